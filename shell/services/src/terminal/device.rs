//! What an app has changed of the terminal, and how to change it back.

use super::janitor::{Janitor, Orders};
use super::{PATIENCE, any_descriptor, signals};
use crate::pending::PendingReply;
use pico_profile::text::{Access, TerminalFilter};
use pico_services::session::Stream;
use pico_services::terminal::{InputMode, TerminalSize, TerminalState};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios,
};
use std::io;
use std::os::fd::BorrowedFd;
use std::time::SystemTime;

/// For a terminal that doesn't know its own.
const USUAL_SIZE: TerminalSize = TerminalSize { columns: 80, rows: 24 };

#[derive(Default)]
pub struct Device {
    holder: Holder,
    filter: TerminalFilter,
    /// The stream that the app last wrote to the terminal by.
    output: Option<Stream>,
    /// What the app has asked for.
    mode: InputMode,
    /// `None` while the terminal has the user's own settings.
    line_settings: Option<LineSettings>,
    tenure: u32,
    watcher: Option<Watcher>,
    janitor: Janitor,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Holder {
    /// Output is only shown, as by the window of `dev`.
    #[default]
    Nobody,
    App,
    /// The command has been stopped, and is not back in the foreground.
    UserForNow,
    /// The app has ended, or been given up on.
    User,
}

struct LineSettings {
    original: Termios,
    applied: Termios,
    mode: InputMode,
}

struct Watcher {
    known: Option<TerminalState>,
    request: PendingReply,
}

impl Device {
    /// Gives the terminal to a new container.
    pub fn claim(&mut self) {
        // A resumed app must find another tenure than the one in its snapshot.
        let tenure = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_nanos());
        *self = Self {
            holder: Holder::App,
            tenure,
            janitor: std::mem::take(&mut self.janitor),
            ..Self::default()
        };
    }

    pub fn release(&mut self) {
        self.withdraw(Holder::User);
    }

    /// Restores the terminal until [`Self::resume`].
    pub fn pause(&mut self) {
        if self.holder == Holder::App {
            self.withdraw(Holder::UserForNow);
        }
    }

    /// Takes the terminal again after the command was stopped, unless it is now in the background.
    pub fn resume(&mut self) {
        if !matches!(self.holder, Holder::App | Holder::UserForNow) || !is_in_foreground() {
            return;
        }
        // After SIGSTOP, which allows no pause, the user's shell has put its own settings in place.
        if let Some(settings) = &self.line_settings {
            set_line_settings(&settings.applied);
        }
        self.holder = Holder::App;
        self.tenure = self.tenure.wrapping_add(1);
        self.apply_mode();
        self.tell_watcher();
    }

    pub fn set_mode(&mut self, mode: InputMode) {
        self.mode = mode;
        self.apply_mode();
    }

    /// A job in the background leaves the keyboard to the one in front.
    pub fn apply_mode(&mut self) {
        if self.holder == Holder::UserForNow {
            return self.resume();
        }
        if self.holder != Holder::App {
            return;
        }
        let mode = if is_in_foreground() { self.mode } else { InputMode::Lines };
        self.apply_line_mode(mode);
        self.set_access(match mode {
            InputMode::Lines => Access::Screen,
            InputMode::Keys => Access::Keys,
            InputMode::Raw => Access::Queries,
        });
    }

    pub fn filter(&mut self, stream: Stream, bytes: &[u8]) -> Vec<u8> {
        if self.holder == Holder::User {
            return Vec::new();
        }
        self.output = Some(stream);
        let text = self.filter.pass(bytes, true);
        self.instruct_janitor();
        text
    }

    pub fn needs_restoring(&self) -> bool {
        self.holder == Holder::App && (self.line_settings.is_some() || !self.filter.undo().is_empty())
    }

    pub fn watch(&mut self, known: Option<TerminalState>, request: PendingReply) {
        self.watcher = Some(Watcher { known, request });
        self.tell_watcher();
    }

    /// Answers the app's request, if the terminal is no longer as the app knows it.
    pub fn tell_watcher(&mut self) {
        let state = TerminalState { size: Some(size()), tenure: self.tenure };
        if let Some(watcher) = self.watcher.take_if(|watcher| watcher.known != Some(state)) {
            watcher.request.send_value(&state);
        }
    }

    fn withdraw(&mut self, holder: Holder) {
        let had_keyboard = self.line_settings.is_some();
        self.set_access(Access::Withdrawn);
        if had_keyboard && self.filter.has_asked_for_reports() {
            // Or the user's shell would read them as a command.
            let flushed = signals::even_in_background(|| termios::tcflush(stdin(), QueueSelector::IFlush));
            flushed.unwrap_or_else(|error| log::info!("can't drop the terminal's unread reports: {error}"));
        }
        self.apply_line_mode(InputMode::Lines);
        self.instruct_janitor();
        self.holder = holder;
    }

    fn set_access(&mut self, access: Access) {
        let escapes = self.filter.set_access(access);
        if let Some(stream) = self.output
            && let Err(error) = write_briefly(descriptor(stream), escapes.as_bytes())
        {
            log::info!("can't change the terminal's settings: {error}");
        }
        self.instruct_janitor();
    }

    fn apply_line_mode(&mut self, mode: InputMode) {
        if mode == self.line_settings.as_ref().map_or(InputMode::Lines, |settings| settings.mode) {
            return;
        }
        let original = match self.line_settings.take() {
            Some(settings) => settings.original,
            None => match termios::tcgetattr(stdin()) {
                Ok(original) => original,
                Err(error) => return log::info!("can't read the terminal's settings: {error}"),
            },
        };
        let applied = settings_for(mode, original.clone());
        if mode != InputMode::Lines {
            self.line_settings = Some(LineSettings { original, applied: applied.clone(), mode });
            self.instruct_janitor();
        }
        set_line_settings(&applied);
    }

    fn instruct_janitor(&mut self) {
        if self.holder == Holder::App {
            let mut orders = Orders::new(self.filter.undo());
            if let Some(settings) = &self.line_settings {
                orders = orders.with_line_settings(&settings.applied, &settings.original);
            }
            self.janitor.instruct(orders);
        }
    }
}

fn settings_for(mode: InputMode, mut settings: Termios) -> Termios {
    match mode {
        InputMode::Lines => {}
        InputMode::Keys => {
            settings.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN;
            settings.input_modes -= InputModes::ICRNL | InputModes::IXON;
            settings.special_codes[SpecialCodeIndex::VMIN] = 1;
            settings.special_codes[SpecialCodeIndex::VTIME] = 0;
        }
        InputMode::Raw => settings.make_raw(),
    }
    settings
}

fn set_line_settings(settings: &Termios) {
    let changed = signals::even_in_background(|| termios::tcsetattr(stdin(), OptionalActions::Now, settings));
    changed.unwrap_or_else(|error| log::info!("can't set the terminal's mode: {error}"));
}

/// A terminal that doesn't control this process has no background.
fn is_in_foreground() -> bool {
    termios::tcgetpgrp(any_descriptor()).ok().is_none_or(|group| group == rustix::process::getpgrp())
}

fn size() -> TerminalSize {
    let size =
        [stdout(), stderr(), stdin()].into_iter().find_map(|stream| termios::tcgetwinsize(stream).ok());
    let known = size.filter(|size| size.ws_col > 0 && size.ws_row > 0);
    known.map_or(USUAL_SIZE, |size| TerminalSize { columns: size.ws_col, rows: size.ws_row })
}

fn descriptor(stream: Stream) -> BorrowedFd<'static> {
    match stream {
        Stream::Output => stdout(),
        Stream::Error => stderr(),
    }
}

/// Writes a few bytes, unless the terminal takes none for too long.
fn write_briefly(terminal: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    let patience = Timespec::try_from(PATIENCE).unwrap_or_default();
    while !bytes.is_empty() {
        let mut waits = [PollFd::from_borrowed_fd(terminal, PollFlags::OUT)];
        if rustix::io::retry_on_intr(|| poll(&mut waits, Some(&patience)))? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let count = signals::even_in_background(|| rustix::io::write(terminal, bytes))?;
        bytes = &bytes[count..];
    }
    Ok(())
}
