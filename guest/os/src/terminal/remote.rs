//! The user's own terminal, which the shell holds for a headless command.
//!
//! An emulator follows the output. It shows when a program that can't set a mode wants each key, it answers that
//! program's queries, and it repaints the screen after Ctrl+Z or a resume.

use super::tell;
use crate::local::Local;
use crate::setup;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use pico_abi::Service;
use pico_services::MAX_TAIL;
use pico_services::session::{self, Setup, Stream};
use pico_services::terminal::{InputMode, PORT, Request, TerminalSize, TerminalState};
use pico_sys::Line;
use pico_terminal::Emulator;

const ESCAPE: u8 = 0x1b;
/// Past this many unread bytes of replies, queries go unanswered.
const MAX_REPLIES: usize = 4096;

static REMOTE: Local<Option<Remote>> = Local::new(None);

struct Remote {
    /// Its request is answered when the terminal changes.
    watch: Line,
    /// `None` until the program first needs it.
    state: Option<TerminalState>,
    /// Made when the first escape is written.
    emulator: Option<Box<Emulator>>,
    /// The stream that the emulator last followed.
    stream: Stream,
    chosen_mode: Option<InputMode>,
    /// What the shell was last told.
    mode: InputMode,
    replies: VecDeque<u8>,
    has_resized: bool,
}

pub fn init(watch: Line) {
    REMOTE.set(Remote {
        watch,
        state: None,
        emulator: None,
        stream: Stream::Output,
        chosen_mode: None,
        mode: InputMode::Lines,
        replies: VecDeque::new(),
        has_resized: false,
    });
}

pub fn follow(stream: Stream, bytes: &[u8]) {
    if is_terminal(stream) {
        REMOTE.try_with(|remote| remote.follow(stream, bytes));
    }
}

/// The choice is kept even if this terminal is not in use, since the app may be resumed on it.
pub fn choose_mode(mode: InputMode, is_in_use: bool) {
    REMOTE.try_with(|remote| {
        remote.chosen_mode = Some(mode);
        if let Some(emulator) = &mut remote.emulator {
            emulator.choose_mode(mode);
        }
        if is_in_use {
            remote.size();
            remote.update_mode();
        }
    });
}

pub fn size() -> Option<TerminalSize> {
    if !has_keyboard() && !is_terminal(Stream::Output) && !is_terminal(Stream::Error) {
        return None;
    }
    REMOTE.try_with(Remote::size).flatten()
}

pub fn take_resize() -> bool {
    let take = |remote: &mut Remote| {
        remote.size();
        core::mem::take(&mut remote.has_resized)
    };
    REMOTE.try_with(take) == Some(true)
}

pub fn stop_job() {
    tell(PORT, &Request::StopJob, &[]);
}

pub fn has_replies() -> bool {
    REMOTE.try_with(|remote| !remote.replies.is_empty()) == Some(true)
}

pub fn read_replies(out: &mut [u8]) -> usize {
    let read = |remote: &mut Remote| {
        let count = remote.replies.len().min(out.len());
        out.iter_mut().zip(remote.replies.drain(..count)).for_each(|(place, byte)| *place = byte);
        count
    };
    REMOTE.try_with(read).unwrap_or(0)
}

pub fn poll() {
    REMOTE.try_with(Remote::poll);
}

fn is_terminal(stream: Stream) -> bool {
    setup::has(Setup::TERMINAL << (1 + stream as u32))
}

fn has_keyboard() -> bool {
    setup::has(Setup::TERMINAL)
}

impl Remote {
    fn follow(&mut self, stream: Stream, bytes: &[u8]) {
        if self.emulator.is_none()
            && bytes.contains(&ESCAPE)
            && let Some(size) = self.size()
        {
            let emulator = self.emulator.insert(Box::new(Emulator::new(size)));
            self.chosen_mode.into_iter().for_each(|mode| emulator.choose_mode(mode));
        }
        let Some(emulator) = &mut self.emulator else { return };
        emulator.write(bytes);
        self.stream = stream;
        let replies = emulator.take_replies();
        // In raw mode the user's terminal gets the queries, and answers them itself.
        if has_keyboard() && emulator.mode() != InputMode::Raw && self.replies.len() < MAX_REPLIES {
            self.replies.extend(replies);
        }
        self.update_mode();
    }

    /// The first call asks the shell, and begins to watch for changes.
    fn size(&mut self) -> Option<TerminalSize> {
        if self.state.is_none() {
            self.watch.request(Service::SHELL, PORT, &Request::Watch(None), &[]);
            self.take_state();
        }
        self.poll();
        self.state?.size
    }

    fn poll(&mut self) {
        if self.watch.is_idle() || self.watch.is_waiting() {
            return;
        }
        let before = self.state.unwrap_or_default();
        let state = self.take_state();
        self.has_resized |= state.size.is_some();
        if let (Some(emulator), Some(size)) = (&mut self.emulator, state.size) {
            emulator.resize(size);
        }
        if state.tenure != before.tenure {
            self.mode = InputMode::Lines;
            self.update_mode();
            self.repaint();
        }
    }

    /// Takes the shell's answer, and asks for the next. An older shell refuses, and then there is no terminal.
    fn take_state(&mut self) -> TerminalState {
        let answer = self.watch.shell_answer::<TerminalState>().ok().map(|(state, ..)| state);
        if answer.is_some() {
            self.watch.request(Service::SHELL, PORT, &Request::Watch(answer), &[]);
        }
        *self.state.insert(answer.unwrap_or_default())
    }

    fn update_mode(&mut self) {
        let followed = self.emulator.as_ref().map(|emulator| emulator.mode());
        let mode = self.chosen_mode.or(followed).unwrap_or(InputMode::Lines);
        if mode != self.mode && has_keyboard() {
            self.mode = mode;
            tell(PORT, &Request::SetMode(mode), &[]);
        }
    }

    fn repaint(&self) {
        let Some(emulator) = self.emulator.as_ref().filter(|_| is_terminal(self.stream)) else { return };
        for piece in emulator.replay().as_bytes().chunks(MAX_TAIL) {
            tell(session::PORT, &session::Request::Write(self.stream), piece);
        }
    }
}
