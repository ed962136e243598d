//! Arguments, standard streams and last words, between an app and the shell.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 2;

/// The exit status of an app that trapped, and of one that could not start.
pub const TRAPPED: u8 = 134;
pub const REFUSED: u8 = 125;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The reply is a [`Setup`]. Its tail is the strings from `offset` on, as many bytes as fit.
    Setup { offset: u32 },
    /// Waits for standard input. The reply is `()`, with up to `most` bytes as its tail; none at the end.
    Read { most: u32 },
    /// Writes the tail. The reply is `()`.
    Write(Stream),
    /// Tells the user something; the tail is UTF-8. The reply is `()`.
    Report(Report),
    /// While recording: this page of the code, or else of the files, was used. The reply is `()`.
    Touched { code: bool, page: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// The image has been checked, and the app's own code is about to run.
    Started,
    /// The image can't be run, or no longer can.
    Refused,
    /// The app trapped. The text has the cause, then a line for each frame.
    Trapped,
    /// The app waits for a part of its image that can't be fetched now.
    Waiting,
    Resumed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// How many of the strings are arguments; the rest are `NAME=value`.
    pub arguments: u32,
    /// The length of all the strings, each with its closing NUL.
    pub length: u32,
    /// Bits, below.
    pub flags: u32,
}

impl Setup {
    /// Shifted left by a stream's descriptor: that stream is a terminal.
    pub const TERMINAL: u32 = 1;
    /// Report each page of the image on its first use.
    pub const RECORD: u32 = 1 << 3;
    /// Use the code for older CPUs, whatever this one can do.
    pub const OLDER_CPU: u32 = 1 << 4;
    /// The shell shares folders of the host.
    pub const SHARED_FOLDERS: u32 = 1 << 5;
}
