//! Puts a command-line program's terminal on its canvas.

use crate::display::Display;
use crate::local::Local;
use crate::{chores, leave, report, setup};
use alloc::boxed::Box;
use pico_abi::Ready;
use pico_services::display::Event;
use pico_services::session::Report;
use pico_terminal::Terminal;

/// As a shell reports SIGINT.
const INTERRUPTED: u8 = 130;
/// The first frame waits this long, in nanoseconds, so that a quick program is seen only once it has finished.
const FIRST_FRAME: u64 = 100_000_000;

static SCREEN: Local<Option<Screen>> = Local::new(None);

struct Screen {
    display: Display,
    /// Made when the program first prints or reads.
    terminal: Option<Box<Terminal>>,
    /// When to draw first.
    not_before: u64,
    /// When the program began to wait for the shell's standard input.
    waiting_since: Option<u64>,
    finished: bool,
}

pub fn open(display: Display) {
    let screen = Screen { display, terminal: None, not_before: 0, waiting_since: None, finished: false };
    SCREEN.with(|slot| *slot = Some(screen));
    setup::use_terminal();
    chores::start_alarms();
}

pub fn write(bytes: &[u8]) {
    SCREEN.if_free(|screen| screen.terminal().map(|terminal| terminal.write(bytes)));
}

pub fn can_read() -> bool {
    SCREEN.if_free(|screen| screen.terminal().is_none_or(|terminal| terminal.can_read())).unwrap_or(true)
}

pub fn read(out: &mut [u8]) -> usize {
    SCREEN.if_free(|screen| screen.terminal()?.read(out)).flatten().unwrap_or(0)
}

pub fn note_waiting(is_waiting: bool) {
    SCREEN.if_free(|screen| {
        screen.waiting_since = is_waiting.then(|| screen.waiting_since.unwrap_or_else(chores::now))
    });
}

/// Takes input and draws. Returns when it must next be called, whatever packets come.
pub fn attend() -> u64 {
    match SCREEN.if_free(Screen::attend) {
        Some(Ok(next)) => next,
        Some(Err(status)) => leave(status),
        None => Ready::FOREVER,
    }
}

/// Shows the last of the output. In a window, it then stays to be read, until the shell goes.
pub fn close(status: u8) {
    let stays = SCREEN.if_free(|screen| {
        let was_finished = core::mem::replace(&mut screen.finished, true);
        let terminal = screen.terminal.as_mut().filter(|_| !was_finished && !pico_sys::shell_has_gone())?;
        terminal.finish();
        if setup::in_window() {
            report(Report::Finished(status));
        }
        screen.not_before = 0;
        screen.draw();
        setup::in_window().then_some(())
    });
    if stays.flatten().is_some() {
        chores::wait_until(Ready::FOREVER, || false);
    }
}

impl Screen {
    fn terminal(&mut self) -> Option<&mut Terminal> {
        if self.terminal.is_none() {
            self.terminal = Some(Box::new(Terminal::new(self.display.open(&[]).ok()?)));
            self.not_before = chores::now() + FIRST_FRAME;
        }
        self.terminal.as_deref_mut()
    }

    /// Fails with the status that the program must end with.
    fn attend(&mut self) -> Result<u64, u8> {
        let Some(terminal) = &mut self.terminal else { return Ok(Ready::FOREVER) };
        let now = chores::now();
        // Asking for events tells the shell that the app is idle, and so ready for its screenshot.
        let idle_from =
            if setup::in_window() { Some(0) } else { self.waiting_since.map(|since| since + FIRST_FRAME) };
        while idle_from.is_some_and(|from| from <= now) && self.display.poll() == Ok(true) {
            let Some(event) = self.display.unread.pop_front() else { break };
            if event.kind == Event::RESIZE {
                // With no canvas, nothing is drawn until the next resize.
                let _ = self.display.open(&[]).map(|size| terminal.resize(size));
            } else if terminal.input(event).is_some() && !self.finished {
                return Err(INTERRUPTED);
            }
        }
        if now >= self.not_before && !self.display.is_presenting() {
            self.draw();
        }
        Ok([Some(self.not_before), idle_from]
            .into_iter()
            .flatten()
            .filter(|&time| time > now)
            .min()
            .unwrap_or(Ready::FOREVER))
    }

    fn draw(&mut self) {
        if let Some(terminal) = self.terminal.as_mut().filter(|terminal| terminal.needs_drawing())
            && let Some(changed) = self.display.pixels().ok().and_then(|(pixels, _)| terminal.draw(pixels))
        {
            self.display.present(changed);
        }
    }
}
