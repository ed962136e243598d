//! Joins the parts: it routes the tab's events and the server's, and decides when to paint.

use crate::clipboard::Clipboard;
use crate::connection::{Connection, RawEvent};
use crate::dropping::Dropping;
use crate::first_frame::{FirstFrame, Step};
use crate::host::{Error, Server, Tab};
use crate::keyboard::Keyboard;
use crate::painter::Painter;
use crate::pointer::Pointer;
use crate::screen::Screen;
use crate::settings::Settings;
use crate::windows::Windows;
use crate::{cursor, icon};
use alloc::boxed::Box;
use alloc::string::String;
use pico_services::display::{Event, Rect, Size, key};
use pico_services::tab::Cursor;
use x11rb_protocol::protocol::xproto::{self, Window};
use x11rb_protocol::protocol::{damage, xfixes};

/// The height of a line of text, in logical pixels.
const CARET_HEIGHT: u32 = 16;
const MIDDLE_BUTTON: u32 = 2;

pub struct Bridge {
    x: Connection,
    screen: Screen,
    settings: Settings,
    windows: Windows,
    painter: Painter,
    keyboard: Keyboard,
    pointer: Pointer,
    clipboard: Clipboard,
    dropping: Dropping,
    stage: Stage,
    /// That of the X server's screen.
    size: Size,
    is_cursor_stale: bool,
    /// What the tab was last told.
    cursor: Cursor,
    title: String,
    is_unsaved: bool,
}

enum Stage {
    AwaitingWindow,
    AwaitingPaint(Window, FirstFrame),
    Showing,
}

impl Bridge {
    /// Start the app once this has returned.
    pub fn start(server: Box<dyn Server>, tab: &mut dyn Tab) -> Result<Self, Error> {
        let mut x = Connection::open(server)?;
        cursor::watch(&mut x);
        let mut bridge = Self {
            screen: Screen::new(&mut x)?,
            settings: Settings::new(&mut x),
            windows: Windows::new(&mut x),
            painter: Painter::new(&mut x)?,
            keyboard: Keyboard::new(&mut x)?,
            pointer: Pointer::default(),
            clipboard: Clipboard::new(&mut x),
            dropping: Dropping::new(&mut x),
            x,
            stage: Stage::AwaitingWindow,
            size: Size::default(),
            is_cursor_stale: false,
            cursor: Cursor::Arrow,
            title: String::new(),
            is_unsaved: false,
        };
        bridge.resize(tab)?;
        bridge.place_caret(tab);
        bridge.x.catch_up();
        bridge.x.flush()?;
        Ok(bridge)
    }

    /// Whether the app has a window open, other than a splash screen or a menu.
    pub fn has_window(&self) -> bool {
        self.windows.principal().is_some()
    }

    /// Whether the app's first window has been painted.
    pub fn is_showing(&self) -> bool {
        matches!(self.stage, Stage::Showing)
    }

    /// For a launch that begins from another's snapshot. If its tab has another size, the first frame waits for the app
    /// to have followed that.
    pub fn begin_new_launch(&mut self, tab: &mut dyn Tab) -> Result<(), Error> {
        let earlier_size = self.size;
        self.resize(tab)?;
        if self.size != earlier_size {
            self.stage = Stage::AwaitingWindow;
        }
        Ok(())
    }

    /// Drops a file on the app's active window, once it has one.
    pub fn drop_file(&mut self, path: &[u8]) {
        self.dropping.add(path);
    }

    /// Whether a frame waits only for the tab to have taken the last one.
    pub fn wants_to_paint(&self) -> bool {
        self.is_showing() && self.painter.has_changes()
    }

    /// Takes an event of the tab's. Call [`turn`](Self::turn) after the last that has come.
    pub fn handle_input(&mut self, tab: &mut dyn Tab, event: Event) -> Result<(), Error> {
        let x = &mut self.x;
        if (Event::POINTER_MOVE..=Event::TEXT).contains(&event.kind) {
            self.keyboard.follow_modifiers(x, event);
        }
        match event.kind {
            Event::RESIZE => self.resize(tab)?,
            Event::POINTER_MOVE => self.pointer.move_to(x, event),
            Event::POINTER_DOWN | Event::POINTER_UP => {
                if event.kind == Event::POINTER_DOWN && event.code == MIDDLE_BUTTON {
                    self.clipboard.paste_selection(x, tab);
                }
                self.pointer.move_to(x, event);
                self.pointer.set_button(x, event.code as usize, event.kind == Event::POINTER_DOWN);
                if event.kind == Event::POINTER_UP {
                    // The click may give another window the keyboard, which the next key must find done.
                    self.x.catch_up();
                    self.handle_server_events(tab);
                    self.x.flush()?;
                    self.place_caret(tab);
                }
            }
            Event::POINTER_LEAVE => self.pointer.leave(x),
            Event::WHEEL => self.pointer.scroll(x, event),
            Event::KEY_DOWN => {
                if is_paste(event) {
                    self.clipboard.paste(x, tab);
                }
                self.keyboard.key_down(x, event);
            }
            Event::KEY_UP => self.keyboard.key_up(x, event.code),
            Event::TEXT => {
                if let Some(character) = char::from_u32(event.code) {
                    self.keyboard.type_character(x, character);
                }
            }
            Event::FOCUS => {
                if event.code == 0 {
                    self.release_all();
                }
                self.windows.set_tab_focus(&mut self.x, event.code != 0);
            }
            Event::CLOSE => self.windows.close_all(x),
            Event::RESUME => {
                self.release_all();
                self.resize(tab)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Does the work that is due. `now` is in nanoseconds.
    ///
    /// Call it again at the time that it returns, when the server has sent more, or when a frame that it
    /// [wants to paint](Self::wants_to_paint) can be presented.
    pub fn turn(&mut self, tab: &mut dyn Tab, now: u64) -> Result<Option<u64>, Error> {
        self.x.flush()?;
        self.x.receive(false);
        self.handle_server_events(tab);
        self.clipboard.fetch(&mut self.x, self.pointer.is_dragging());
        self.update_title(tab);
        self.update_cursor(tab);
        if let Some(pixels) = self.windows.take_new_icon().and_then(|window| icon::read(&mut self.x, window))
        {
            tab.set_icon(&pixels);
        }
        let due = self.await_first_frame(tab, now);
        if let Some(client) = self.windows.active().filter(|_| matches!(self.stage, Stage::Showing)) {
            self.dropping.offer(&mut self.x, client.window, client.centre());
        }
        if self.wants_to_paint() && !tab.is_presenting() {
            self.painter.paint(&mut self.x, tab);
        }
        self.x.flush()?;
        // More events may have come with a reply.
        Ok(if self.x.has_events() { Some(now) } else { due })
    }

    fn handle_server_events(&mut self, tab: &mut dyn Tab) {
        while let Some(event) = self.x.next_event() {
            self.handle_server_event(tab, &event);
        }
    }

    fn handle_server_event(&mut self, tab: &mut dyn Tab, event: &RawEvent) {
        let x = &mut self.x;
        if event.code() == x.event_code(damage::X11_EXTENSION_NAME, damage::NOTIFY_EVENT) {
            self.painter.note_damage();
        } else if event.code() == x.event_code(xfixes::X11_EXTENSION_NAME, xfixes::CURSOR_NOTIFY_EVENT) {
            self.is_cursor_stale = true;
        } else if Windows::is_answer_to_ping(x, event) {
            if let Stage::AwaitingPaint(_, first_frame) = &mut self.stage {
                first_frame.note_answer();
            }
        } else if event.code() == xproto::MAP_REQUEST_EVENT && matches!(self.stage, Stage::AwaitingWindow) {
            self.map_first_window(tab, event);
        } else if !self.dropping.handle(x, event) {
            self.windows.handle(x, tab, event);
            self.clipboard.handle(x, tab, event);
        }
    }

    /// Forgets the damage of the window's background, so that any more is the app's own drawing. The server attends to no
    /// other client meanwhile, or else a quick app's drawing would be forgotten too.
    fn map_first_window(&mut self, tab: &mut dyn Tab, request: &RawEvent) {
        let x = &mut self.x;
        x.send(xproto::GrabServerRequest);
        self.windows.handle(x, tab, request);
        self.painter.take_damage(x);
        x.send(xproto::UngrabServerRequest);
        x.catch_up();
    }

    fn resize(&mut self, tab: &mut dyn Tab) -> Result<(), Error> {
        let canvas = tab.open_canvas().ok_or(Error::NoCanvas)?;
        let x = &mut self.x;
        let screen = self.screen.resize(x, canvas);
        self.painter.resize(canvas, screen);
        // After a resume, only the canvas is new, and the apps are best left asleep.
        if screen == self.size {
            return Ok(());
        }
        self.size = screen;
        self.settings.set_scale(x, screen.scale);
        self.windows.resize(x, screen);
        self.pointer.resize(x, screen);
        Ok(())
    }

    fn release_all(&mut self) {
        self.keyboard.release_all(&mut self.x);
        self.pointer.release_all(&mut self.x);
    }

    /// Turns input methods on. X does not say where an app's caret is, so they compose where the user last clicked.
    fn place_caret(&self, tab: &mut dyn Tab) {
        let (x, y) = self.pointer.place.unwrap_or_default();
        let height = CARET_HEIGHT * self.size.scale / 100;
        tab.set_caret(Rect { x, y: y.saturating_sub(height / 2), width: 1, height });
    }

    fn update_title(&mut self, tab: &mut dyn Tab) {
        let title = self.windows.principal().map_or("", |client| &client.title);
        if title != self.title {
            self.title = title.into();
            tab.set_title(title);
        }
        let is_unsaved = self.windows.document_titles().any(marks_unsaved_work);
        if is_unsaved != self.is_unsaved {
            self.is_unsaved = is_unsaved;
            tab.set_unsaved(is_unsaved);
        }
    }

    fn update_cursor(&mut self, tab: &mut dyn Tab) {
        self.painter.set_pointer(self.pointer.place);
        if !core::mem::take(&mut self.is_cursor_stale) {
            return;
        }
        let (shape, sprite) = cursor::current(&mut self.x);
        self.painter.set_sprite(sprite);
        if shape != self.cursor {
            self.cursor = shape;
            tab.set_cursor(shape);
        }
    }

    /// Returns when to call it again.
    fn await_first_frame(&mut self, tab: &mut dyn Tab, now: u64) -> Option<u64> {
        let x = &mut self.x;
        loop {
            match (&mut self.stage, self.windows.principal()) {
                (Stage::Showing, _) => return None,
                (_, None) => {
                    self.stage = Stage::AwaitingWindow;
                    return None;
                }
                (Stage::AwaitingPaint(window, first_frame), Some(client)) if *window == client.window => {
                    match first_frame.next_step(now) {
                        Step::WaitUntil(due) => return Some(due),
                        Step::Ping => client.ping(x),
                        Step::EndRound => {
                            let has_drawn = !self.painter.take_damage(x).is_empty();
                            first_frame.end_round(now, has_drawn);
                            if has_drawn {
                                self.painter.preview(x, tab);
                            }
                        }
                        Step::Show => self.stage = Stage::Showing,
                    }
                }
                (_, Some(client)) => {
                    self.stage =
                        Stage::AwaitingPaint(client.window, FirstFrame::new(now, client.answers_pings()));
                }
            }
        }
    }
}

/// Whether the shell offers the desktop's clipboard with this key.
fn is_paste(event: Event) -> bool {
    let is_control_v = event.modifiers & Event::CONTROL != 0 && event.code == u32::from('v');
    let is_shift_insert = event.modifiers & Event::SHIFT != 0 && event.code == key::INSERT;
    is_control_v || is_shift_insert
}

/// X has no word for unsaved work. By custom, a title has a star or a dot before or after the document's name.
fn marks_unsaved_work(title: &str) -> bool {
    title.split(' ').any(|word| word.starts_with(['*', '•']) || word.ends_with('*'))
}
