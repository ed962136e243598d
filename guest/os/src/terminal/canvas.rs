//! Puts a command-line program's terminal on its canvas. Without [`open`], each function here does nothing.

use super::font;
use super::window::{self, Tab};
use crate::display::Display;
use crate::local::Local;
use crate::time::{self, MILLISECOND, NEVER};
use crate::{event_loop, report, setup};
use alloc::boxed::Box;
use pico_services::display::Event;
use pico_services::session::{Report, Setup};
use pico_services::terminal::{InputMode, TerminalSize};
use pico_terminal::{Action, Terminal};

/// The first frame waits this long, so that a quick program is seen only once it has finished.
const FIRST_FRAME_DELAY: u64 = 100 * MILLISECOND;
/// How long the last frame of a screenshot waits for the fallback font.
const FONT_PATIENCE: u64 = 30_000 * MILLISECOND;

static CONSOLE: Local<Option<Console>> = Local::new(None);

struct Console {
    display: Display,
    /// Made when the program first prints, reads, or asks for its size.
    terminal: Option<Box<Terminal>>,
    chosen_mode: Option<InputMode>,
    has_resized: bool,
    tab: Tab,
    /// `NEVER` until the program has printed or read.
    first_frame_at: u64,
    /// When the program began to wait for the shell's standard input.
    awaiting_input_since: Option<u64>,
    has_exited: bool,
}

/// The user has pressed Ctrl+C.
pub struct Interrupted;

pub fn open(display: Display) {
    CONSOLE.set(Console {
        display,
        terminal: None,
        chosen_mode: None,
        has_resized: false,
        tab: Tab::default(),
        first_frame_at: NEVER,
        awaiting_input_since: None,
        has_exited: false,
    });
    setup::use_terminal();
    event_loop::start_alarms();
}

/// An app that was resumed with no window still has its terminal, but nobody sees that.
pub fn is_in_use() -> bool {
    setup::has(Setup::CANVAS_TERMINAL) && CONSOLE.try_with(|_| ()).is_some()
}

pub fn write(bytes: &[u8]) {
    with_terminal(|terminal| terminal.write(bytes));
}

pub fn can_read() -> bool {
    with_terminal(|terminal| terminal.can_read()).unwrap_or(true)
}

pub fn read(out: &mut [u8]) -> usize {
    with_terminal(|terminal| terminal.read(out)).flatten().unwrap_or(0)
}

/// Unlike [`can_read`], it doesn't put the terminal on the canvas.
pub fn has_input() -> bool {
    holds(Terminal::can_read)
}

pub fn shows_other_screen() -> bool {
    holds(|terminal| terminal.emulator().shows_other_screen())
}

pub fn choose_mode(mode: InputMode) {
    CONSOLE.try_with(|console| {
        console.chosen_mode = Some(mode);
        if let Some(terminal) = &mut console.terminal {
            terminal.choose_mode(mode);
        }
    });
}

pub fn size() -> Option<TerminalSize> {
    CONSOLE.try_with(Console::size).flatten()
}

pub fn take_resize() -> bool {
    CONSOLE.try_with(|console| core::mem::take(&mut console.has_resized)) == Some(true)
}

pub fn set_awaiting_input(is_awaiting: bool) {
    CONSOLE.try_with(|console| {
        if is_awaiting {
            console.awaiting_input_since.get_or_insert_with(time::now);
        } else {
            console.awaiting_input_since = None;
        }
    });
}

/// Takes input and draws. Returns when it must next be called, whatever packets come.
pub fn poll() -> Result<u64, Interrupted> {
    CONSOLE.try_with(Console::poll).unwrap_or(Ok(NEVER))
}

/// Shows the last of the output. In a window, it then stays to be read, until the shell goes.
pub fn close(status: u8) {
    if CONSOLE.try_with(|console| console.finish(status)) == Some(true) {
        event_loop::wait_until(NEVER, || false);
    }
    if holds(font::is_awaited) && !pico_sys::shell_has_gone() {
        event_loop::wait_until(time::now() + FONT_PATIENCE, || !holds(font::is_awaited));
        CONSOLE.try_with(Console::draw);
    }
}

fn with_terminal<R>(work: impl FnOnce(&mut Terminal) -> R) -> Option<R> {
    CONSOLE.try_with(|console| console.begin().map(work)).flatten()
}

fn holds(condition: impl FnOnce(&Terminal) -> bool) -> bool {
    CONSOLE.try_with(|console| console.terminal.as_deref().is_some_and(condition)) == Some(true)
}

impl Console {
    fn terminal(&mut self) -> Option<&mut Terminal> {
        if self.terminal.is_none() {
            let size = self.display.open_canvas(&[]).ok()?;
            let terminal = self.terminal.insert(Box::new(Terminal::new(size)));
            self.chosen_mode.into_iter().for_each(|mode| terminal.choose_mode(mode));
        }
        self.terminal.as_deref_mut()
    }

    /// Returns the terminal, which is shown from now on.
    fn begin(&mut self) -> Option<&mut Terminal> {
        if self.first_frame_at == NEVER && self.terminal().is_some() {
            self.first_frame_at = time::now() + FIRST_FRAME_DELAY;
        }
        self.terminal.as_deref_mut()
    }

    fn size(&mut self) -> Option<TerminalSize> {
        Some(self.terminal()?.emulator().size())
    }

    fn poll(&mut self) -> Result<u64, Interrupted> {
        if self.first_frame_at == NEVER {
            return Ok(NEVER);
        }
        let now = time::now();
        let idle_at = self.idle_at();
        let packets = pico_sys::packet_count();
        if idle_at <= now {
            self.take_events(now)?;
        }
        if self.first_frame_at <= now && !self.display.is_presenting() {
            self.draw();
        }
        let Some(terminal) = &mut self.terminal else { return Ok(NEVER) };
        if setup::has(Setup::WINDOW) {
            self.tab.update(terminal);
        }
        let wanted_page = terminal.wanted_font_page();
        let font_due = font::poll(terminal, now);
        let has_new_page = terminal.wanted_font_page() != wanted_page;
        // Packets that came while the clipboard was waited for may be work for the event loop's other sources.
        let has_packets = packets != pico_sys::packet_count();
        if has_new_page || has_packets || self.idle_at() != idle_at {
            return Ok(now);
        }
        let if_to_come = |time: u64| if time > now { time } else { NEVER };
        Ok(if_to_come(self.first_frame_at).min(if_to_come(idle_at)).min(font_due))
    }

    /// When to start asking for events. Asking tells the shell that the app is idle, and so ready for its screenshot.
    fn idle_at(&self) -> u64 {
        if setup::terminal_replaces_streams() {
            return 0;
        }
        if self.terminal.as_deref().is_some_and(font::is_awaited) {
            return NEVER;
        }
        self.awaiting_input_since.map_or(NEVER, |since| since + FIRST_FRAME_DELAY)
    }

    fn take_events(&mut self, now: u64) -> Result<(), Interrupted> {
        let Some(terminal) = &mut self.terminal else { return Ok(()) };
        while self.display.poll_events() == Ok(true)
            && let Some(event) = self.display.next_event()
        {
            let before = terminal.emulator().size();
            match event.kind {
                Event::RESIZE => match self.display.open_canvas(&[]) {
                    Ok(size) => terminal.resize(size),
                    Err(_) => log::warn!("the terminal has no canvas until it is next resized"),
                },
                Event::RESUME => self.tab = Tab::default(),
                Event::SCREEN_READER => self.tab.set_screen_reader(event.code == 1, terminal),
                _ => match terminal.input(event, now / MILLISECOND) {
                    Some(Action::Interrupt) if !self.has_exited => return Err(Interrupted),
                    Some(Action::Copy(text)) => window::copy(&text),
                    Some(Action::Select(text)) => window::select(&text),
                    Some(Action::Paste) => terminal.paste(&window::paste()),
                    _ => {}
                },
            }
            self.has_resized |= terminal.emulator().size() != before;
        }
        Ok(())
    }

    fn draw(&mut self) {
        if let Some(terminal) = &mut self.terminal
            && terminal.needs_drawing()
            && let Ok((pixels, _)) = self.display.pixels()
            && let Some(changed) = terminal.draw(pixels)
        {
            self.display.present(changed);
            self.tab.update_tree(terminal);
        }
    }

    /// Draws the last frame. Returns whether the terminal is to stay.
    fn finish(&mut self, status: u8) -> bool {
        let had_exited = core::mem::replace(&mut self.has_exited, true);
        let Some(terminal) = &mut self.terminal else { return false };
        if had_exited || self.first_frame_at == NEVER || pico_sys::shell_has_gone() {
            return false;
        }
        terminal.finish();
        let stays = setup::terminal_replaces_streams();
        if stays {
            report::notify(Report::Finished(status));
        }
        self.first_frame_at = 0;
        self.draw();
        stays
    }
}
