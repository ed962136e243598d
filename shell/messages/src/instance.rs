//! One opening of a link. The client sends wishes and what it has seen, and the core says what has come of them.

use crate::connection::IsolationOnWire;
use pico_identity::AppLink;
use pico_kernel::{Exit, Isolation};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub link: AppLink,
    #[serde(with = "IsolationOnWire")]
    pub isolation: Isolation,
    pub resume: Resume,
}

/// Which snapshots a launch may resume.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Resume {
    /// A tab's number. The app is suspended under it if the client goes without a word.
    pub tab: Option<u64>,
    /// Failing the tab's, a snapshot that a capsule has brought.
    pub takes_loaded: bool,
    /// Launches that are given files have a start-up snapshot of their own.
    pub has_grants: bool,
}

/// From the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    /// The app is to end, and not be suspended.
    Close,
    /// If the app can't be suspended, it is closed with `or_close`, and else runs on.
    Suspend { or_close: bool },
    /// Passes on what the app has told only the shell's port.
    Seen(Sign),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sign {
    /// The app has shown something, or waits for input: its start-up is over.
    Settled,
    Listening,
    /// The program has exited, and only its terminal stays.
    Finished,
    /// The app waits for a part of its image.
    Stuck,
    /// The container has left the shell's port, and all that it sent there has been read.
    Gone(Complaint),
    /// The app has drawn a frame of its own, or its program has exited with success.
    Worked,
}

/// What a runtime gave as the cause of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Complaint {
    None,
    /// The image can't be run.
    Refused,
    /// The store gave something wrong.
    BadData,
    /// The snapshot doesn't match the app's stored data.
    WrongData,
    /// The snapshot needs what this CPU lacks.
    WrongCpu,
}

/// From the core.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Update {
    /// A container starts, and the two channels of the shell's port for it come with this. If it fails early, the core
    /// may fall back to another.
    Starting(Box<Facts>),
    /// The app's own code runs.
    Running,
    /// Why the app runs on, though it was to be suspended.
    NotSuspended(String),
    /// The last message, if no container could be started.
    Refused(String),
    /// The last message otherwise.
    Ended(Outcome),
}

/// What the core knows of a container's app.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// A link that opens the app again.
    pub link: AppLink,
    pub app: [u8; 32],
    /// The container's.
    pub address: [u8; 16],
    pub release: u64,
    /// The publisher's keys, from the first to the present one.
    pub keys: Vec<[u8; 32]>,
    /// The release's manifest, which has its title and icon. The core doesn't read it.
    pub manifest: Vec<u8>,
    /// When the name was last verified, if that wasn't for this launch.
    pub remembered_from: Option<i64>,
    /// The fingerprint of an unrelated key that has since taken the name.
    pub rival: Option<String>,
    /// The app's data and keys came from a capsule.
    pub imported: bool,
    pub beginning: Beginning,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Beginning {
    #[default]
    Fresh,
    /// From the end of the app's start-up.
    ShortCut,
    /// From where the app was suspended, here or in a capsule.
    Resumed,
    /// Fresh, though the app had been suspended, for this reason.
    Lost(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Which of the launch's containers this is about, counting from 0. A fallback that fails too is not reported.
    pub container: usize,
    pub stop: Stop,
    /// A snapshot could not be resumed just now, and stays for another try.
    pub keeps_snapshot: bool,
}

/// Why a container has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    Exit(#[serde(with = "ExitOnWire")] Exit),
    Closed,
    Suspended,
    /// The app needs more of a release that has left its origin.
    Withdrawn,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Exit")]
enum ExitOnWire {
    Status(u8),
    Killed,
    Fault(u64),
    ForbiddenCall,
    OutOfMemory,
    Misbehaved,
    Signal(i32),
    MonitorFailed(i32),
}
