//! The user's own terminal, between a headless app and the command that shows it.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The reply is `()`.
    SetMode(InputMode),
    /// The reply is the [`TerminalState`], as soon as that is not this one.
    Watch(Option<TerminalState>),
    /// Stops the command, as Ctrl+Z would outside raw mode. It is denied unless the user has typed that key. The reply
    /// is `()`.
    StopJob,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputMode {
    /// The user edits a line, which is echoed, and is read after Enter.
    #[default]
    Lines,
    /// Each key is read at once, with no echo. Ctrl+C still ends the program, and a line feed still returns the carriage.
    Keys,
    /// Bytes pass both ways unchanged.
    Raw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalState {
    /// `None` if no standard stream is a terminal.
    pub size: Option<TerminalSize>,
    /// It changes when the app gets a terminal that has lost its screen, as after Ctrl+Z or a resume.
    pub tenure: u32,
}
