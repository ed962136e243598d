//! The standard streams. The shell supplies them, unless the terminal on the canvas stands in.

use crate::time::NEVER;
use crate::{Errno, Result, event_loop, setup, terminal};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::session::{self, Report, Request, Setup, Stream};
use pico_services::{MAX_TAIL, Refusal};
use pico_sys::Line;

pub use pico_services::terminal::{InputMode, TerminalSize};

/// How many of the last bytes of output are shown with a crash.
const MAX_RECENT: usize = 2048;

pub struct Stdio {
    input: Line,
    unread: VecDeque<u8>,
    output: Line,
    /// The stream of the write that is under way. The next write awaits it, so the app needn't stand still.
    writing: Option<Stream>,
    /// For each stream, an error that the app has yet to hear of.
    failures: [Option<Errno>; 2],
    /// The output that only the terminal on the canvas has had.
    recent: RecentOutput,
}

/// The end of what a program has printed, kept to be shown if it crashes.
#[derive(Default)]
pub struct RecentOutput(VecDeque<u8>);

/// Puts the terminal's size in the environment, for a program that has no call to ask for it.
pub fn export_size() {
    setup::settle_size_variables(terminal::size);
}

/// Makes [`export_size`] do nothing. Libraries trust those variables over a call, and so would miss each resize.
pub fn withhold_size() {
    setup::settle_size_variables(|| None);
}

impl Stdio {
    pub(crate) fn new(input: Line, output: Line) -> Self {
        Self {
            input,
            unread: VecDeque::new(),
            output,
            writing: None,
            failures: [None; 2],
            recent: RecentOutput::new(),
        }
    }

    pub(crate) fn announce_start(&mut self) {
        self.output.report(Report::Started, &[]);
    }

    /// Once this has been called, the program's output no longer chooses the mode.
    pub fn set_mode(&mut self, mode: InputMode) {
        terminal::choose_mode(mode);
    }

    /// In raw mode, bytes pass both ways unchanged, with no echo, and Ctrl+C is the byte 3.
    pub fn set_raw(&mut self, is_raw: bool) {
        self.set_mode(if is_raw { InputMode::Raw } else { InputMode::Lines });
    }

    /// Returns `None` if no standard stream is a terminal.
    pub fn terminal_size(&mut self) -> Option<TerminalSize> {
        terminal::size()
    }

    /// Whether the terminal has been resized, or must be drawn afresh, since the last call. No other task runs meanwhile.
    pub fn take_resize(&mut self) -> bool {
        terminal::take_resize()
    }

    /// Stops the command that the app runs under, if the user has typed Ctrl+Z in raw mode. It returns at once.
    pub fn stop_job(&mut self) {
        terminal::stop_job();
    }

    /// Whether `read` would return at once. If not, input is asked for.
    pub fn poll_input(&mut self) -> bool {
        if terminal::is_next_input() {
            return terminal::can_read();
        }
        if self.unread.is_empty() && self.input.is_idle() {
            self.input.request(Service::SHELL, session::PORT, &Request::Read { most: MAX_TAIL as u32 }, &[]);
        }
        terminal::set_awaiting_input(self.input.is_waiting());
        !self.input.is_waiting()
    }

    /// Waits for input, and returns how many bytes it read: none at the end.
    pub fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        if self.unread.is_empty() && !out.is_empty() {
            event_loop::wait_until(NEVER, || self.poll_input());
            if terminal::is_next_input() {
                return Ok(terminal::read(out));
            }
            let ((), bytes, _) = self.input.shell_answer().map_err(|_| Errno::IO)?;
            self.unread.extend(bytes);
        }
        let (front, _) = self.unread.as_slices();
        let count = front.len().min(out.len());
        out[..count].copy_from_slice(&front[..count]);
        self.unread.drain(..count);
        Ok(count)
    }

    /// Whether a write of up to one packet would return at once.
    pub fn can_write(&self) -> bool {
        self.writing.is_none() || !self.output.is_waiting()
    }

    pub fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result {
        let was_full_screen = terminal::shows_other_screen();
        terminal::write(stream, bytes);
        // A full screen would garble the terminal in which an author watches the output.
        let is_drawing = stream == Stream::Output && (was_full_screen || terminal::shows_other_screen());
        if setup::terminal_replaces_streams() && (is_drawing || !setup::has(Setup::LIVE_OUTPUT)) {
            self.recent.push(bytes);
            return Ok(());
        }
        self.send(stream, bytes)
    }

    /// Gives the shell the last lines of the terminal, which its page about a crash is about to cover.
    pub(crate) fn send_recent_output(&mut self) {
        let recent = self.recent.take();
        if self.send(Stream::Error, without_cut_line(&recent)).is_err() {
            log::warn!("the output from before a crash did not reach the shell");
        }
    }

    fn send(&mut self, stream: Stream, bytes: &[u8]) -> Result {
        for piece in bytes.chunks(MAX_TAIL) {
            self.finish_write();
            if let Some(failure) = self.failures[stream as usize] {
                return Err(failure);
            }
            self.output.request(Service::SHELL, session::PORT, &Request::Write(stream), piece);
            self.writing = Some(stream);
        }
        Ok(())
    }

    /// Waits for the write that is under way, if there is one, and keeps its outcome.
    fn finish_write(&mut self) {
        let Some(stream) = self.writing.take() else { return };
        event_loop::wait_for_reply(&self.output);
        self.failures[stream as usize] = match self.output.shell_answer::<()>() {
            Ok(_) => None,
            Err(Refusal::Closed) => Some(Errno::PIPE),
            Err(_) => Some(Errno::IO),
        };
    }
}

impl RecentOutput {
    pub const fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[bytes.len().saturating_sub(MAX_RECENT)..]);
        self.0.drain(..self.0.len().saturating_sub(MAX_RECENT));
    }

    pub fn take(&mut self) -> Vec<u8> {
        core::mem::take(&mut self.0).into()
    }
}

/// Leaves out the first line of output that was cut, since it may begin within a character or an escape sequence.
fn without_cut_line(recent: &[u8]) -> &[u8] {
    if recent.len() < MAX_RECENT {
        return recent;
    }
    match recent[..MAX_RECENT / 2].iter().position(|&byte| byte == b'\n') {
        Some(end) => &recent[end + 1..],
        None => recent,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_is_kept_from_the_start_of_a_line() {
        let mut recent = RecentOutput::new();
        for _ in 0..1000 {
            recent.push(b"a line\n");
        }
        assert_eq!(without_cut_line(&recent.take()), b"a line\n".repeat(MAX_RECENT / 7));
    }

    #[test]
    fn short_output_keeps_its_first_line() {
        assert_eq!(without_cut_line(b"one\ntwo\n"), b"one\ntwo\n");
    }
}
