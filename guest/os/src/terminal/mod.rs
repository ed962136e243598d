//! The program's terminal: the one on its canvas if it has that, and otherwise the user's own, by way of the shell.

mod canvas;
mod font;
mod remote;
mod window;

pub use canvas::{Interrupted, close, open, set_awaiting_input, shows_other_screen};
pub use font::set_part as set_font;

use crate::local::Local;
use crate::{event_loop, setup};
use pico_abi::Service;
use pico_services::session::Stream;
use pico_services::terminal::{InputMode, TerminalSize};
use pico_sys::Line;
use serde::Serialize;

/// For requests whose replies don't matter, or are waited for outside the event loop.
static LINE: Local<Option<Line>> = Local::new(None);

pub fn init([requests, watch, font]: [Line; 3]) {
    LINE.set(requests);
    remote::init(watch);
    font::init(font);
}

/// Shows the output on the canvas, if it has a terminal, and follows what it asks of the user's own.
pub fn write(stream: Stream, bytes: &[u8]) {
    canvas::write(bytes);
    if !canvas::is_in_use() {
        remote::follow(stream, bytes);
    }
    if canvas::has_input() || remote::has_replies() {
        event_loop::tasks::notify_waiters();
    }
}

/// Whether the next read is the terminal's to answer, and not the shell's: always in a window, and elsewhere while the
/// answer to a query waits.
pub fn is_next_input() -> bool {
    setup::terminal_replaces_streams() || remote::has_replies()
}

pub fn can_read() -> bool {
    if setup::terminal_replaces_streams() { canvas::can_read() } else { remote::has_replies() }
}

pub fn read(out: &mut [u8]) -> usize {
    if setup::terminal_replaces_streams() { canvas::read(out) } else { remote::read_replies(out) }
}

pub fn choose_mode(mode: InputMode) {
    canvas::choose_mode(mode);
    remote::choose_mode(mode, !canvas::is_in_use());
}

pub fn size() -> Option<TerminalSize> {
    if canvas::is_in_use() { canvas::size() } else { remote::size() }
}

pub fn take_resize() -> bool {
    if canvas::is_in_use() { canvas::take_resize() } else { remote::take_resize() }
}

pub fn stop_job() {
    if !canvas::is_in_use() {
        remote::stop_job();
    }
}

/// Takes input and draws. Returns when it must next be called, whatever packets come.
pub fn poll() -> Result<u64, Interrupted> {
    remote::poll();
    canvas::poll()
}

/// Makes a request of the shell, and doesn't wait for the reply.
fn tell(port: u16, request: &impl Serialize, tail: &[u8]) {
    LINE.try_with(|line| line.request(Service::SHELL, port, request, tail));
}
