//! A screen with its pixels, and with the input that waits for the program.

mod keyboard;
mod pointer;

use crate::editor::Editor;
use crate::emulator::Emulator;
use crate::escapes::Screen;
use crate::frame::Frame;
use crate::modes;
use crate::painter::Painter;
use crate::selection::Selection;
use crate::unread::Unread;
use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::accessibility::{Head, Node, role, state};
use pico_services::display::{Event, Rect, Size};
use pico_services::terminal::InputMode;
use pointer::Pointer;

/// What the user has asked for, and only the terminal's owner can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// End the program.
    Interrupt,
    /// Put this text on the clipboard.
    Copy(String),
    /// Make this text the primary selection.
    Select(String),
    /// Give the clipboard's text to [`Terminal::paste`].
    Paste,
}

pub struct Terminal {
    emulator: Emulator,
    editor: Editor,
    unread: Unread,
    /// The rest of a paste of more lines than may wait unread.
    pasted: VecDeque<char>,
    painter: Painter,
    pointer: Pointer,
    selection: Option<Selection>,
    finished: bool,
    changed: bool,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        let painter = Painter::new(size);
        Self {
            emulator: Emulator::of(Screen::new(painter.columns(), painter.rows(), true)),
            editor: Editor::default(),
            unread: Unread::default(),
            pasted: VecDeque::new(),
            painter,
            pointer: Pointer::default(),
            selection: None,
            finished: false,
            changed: true,
        }
    }

    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    /// Wraps the text anew. The next draw is whole.
    pub fn resize(&mut self, size: Size) {
        let before = self.emulator.size();
        self.painter.resize(size);
        self.emulator.screen.resize(self.painter.columns(), self.painter.rows());
        if self.emulator.size() != before {
            self.selection = None;
        }
        self.changed = true;
    }

    /// Takes the program's output, which may be split anywhere.
    pub fn write(&mut self, bytes: &[u8]) {
        let showed_other_screen = self.emulator.shows_other_screen();
        self.emulator.write(bytes);
        if self.emulator.shows_other_screen() != showed_other_screen {
            self.selection = None;
        }
        self.release_typed_ahead();
        self.unread.push_bytes(&self.emulator.take_replies());
        self.changed |= !bytes.is_empty();
    }

    pub fn choose_mode(&mut self, mode: InputMode) {
        self.emulator.choose_mode(mode);
        self.release_typed_ahead();
    }

    /// Takes any event but `RESIZE`, which is the caller's to handle. The time tells a double click from two clicks.
    pub fn input(&mut self, event: Event, milliseconds: u64) -> Option<Action> {
        match event.kind {
            Event::KEY_DOWN | Event::TEXT => return self.take_key(event),
            Event::WHEEL => self.take_wheel(event),
            Event::POINTER_DOWN | Event::POINTER_MOVE | Event::POINTER_UP => {
                return self.take_pointer(event, milliseconds);
            }
            Event::FOCUS if self.passes_keys() && self.emulator.screen.modes.has(modes::FOCUS_REPORTS) => {
                self.unread.push_bytes(if event.code == 0 { b"\x1b[O" } else { b"\x1b[I" });
            }
            _ => {}
        }
        None
    }

    pub fn can_read(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Gives at most one line. `None` means nothing yet, and `Some(0)` an end of input, once for each Ctrl-D.
    pub fn read(&mut self, out: &mut [u8]) -> Option<usize> {
        let count = self.unread.read(out);
        self.type_pasted();
        count
    }

    /// The program has ended: there is no more cursor or typing, but scrolling, copying and resizing go on.
    pub fn finish(&mut self) {
        self.editor = Editor::default();
        self.pasted.clear();
        self.finished = true;
        self.changed = true;
    }

    pub fn needs_drawing(&self) -> bool {
        self.changed
    }

    /// Paints what changed, and says where. `pixels` must be the same canvas each time, until a resize.
    pub fn draw(&mut self, pixels: &mut [u32]) -> Option<Rect> {
        if !core::mem::take(&mut self.changed) {
            return None;
        }
        self.painter.paint(self.frame(), pixels)
    }

    /// Where on the canvas the cursor was at the last draw. It is empty while a whole draw is due.
    pub fn caret(&self) -> Rect {
        self.painter.caret()
    }

    /// The title that the program has given itself, which may be empty.
    pub fn title(&self) -> &str {
        &self.emulator.screen.title
    }

    /// A page of the fallback font that a draw has lacked.
    pub fn wanted_font_page(&self) -> Option<usize> {
        self.painter.wanted_font_page()
    }

    /// With no bytes, the page's characters stay boxes.
    pub fn add_font_page(&mut self, number: usize, bytes: &[u8]) {
        self.painter.add_font_page(number, bytes);
        self.changed = true;
    }

    /// The visible rows, joined by line feeds, without the blanks at the end of each or of the whole.
    pub fn text(&self) -> String {
        self.frame().text()
    }

    /// The visible text and the cursor, as a screen reader is given them.
    pub fn accessibility_tree(&self) -> Vec<u8> {
        let frame = self.frame();
        let text = frame.text();
        let mut lines = text.split('\n').map(|line| line.chars().count());
        let line_start: usize = lines.by_ref().take(frame.caret.row).map(|length| length + 1).sum();
        let caret = (line_start + frame.caret.column.min(lines.next().unwrap_or(0))) as u32;
        let head = Head {
            role: role::TERMINAL,
            states: state::FOCUSABLE | state::FOCUSED,
            // The shell clips it to the canvas.
            bounds: Rect { x: 0, y: 0, width: u32::MAX, height: u32::MAX },
            anchor: caret,
            caret,
            ..Head::default()
        };
        let mut tree = Vec::new();
        Node { head, name: "Terminal", value: &text }.encode(|bytes| tree.extend(bytes));
        tree
    }

    fn frame(&self) -> Frame {
        let screen = &self.emulator.screen;
        let shows_cursor = screen.modes.has(modes::SHOW_CURSOR) && !self.finished;
        Frame::compose(screen, &self.editor, shows_cursor, self.selection.as_ref())
    }

    /// Whether input goes straight to the program, and not to the line editor.
    pub fn passes_keys(&self) -> bool {
        !self.finished && self.emulator.mode() != InputMode::Lines
    }

    fn scroll(&mut self, rows_back: isize) {
        self.changed |= self.emulator.screen.grid.look_back(rows_back);
    }
}
