//! Between a client and the core. A connection carries one request, for as long as that lasts.

use crate::ending::Ending;
use crate::isolation::Choice;
use pico_control::cache::{Answer, Command, Holding, Progress};
use pico_jail::{Channel, Descriptors};
use pico_launcher::Network;
use pico_services::links::Found;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io;
use std::os::fd::BorrowedFd;

/// Both ends must be the same release. It is sent first, and alone, so that any release can read it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    /// The digest of the client's settings.
    pub settings: [u8; 32],
    /// An encoded [`Request`].
    pub request: Vec<u8>,
}

/// Links travel as text.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// `afresh` passes over the remembered release.
    Launch {
        link: String,
        isolation: Choice,
        afresh: bool,
    },
    Close(String),
    /// Asks to be the profile's window. The answer is `Done`, then a `Guest` for each handover.
    BeWindow,
    /// The answer is a `Guest` that leads to the window.
    FindWindow,
    /// Fetches all of the newest release.
    Update {
        link: String,
        keep: bool,
        trust: bool,
    },
    Remove(String),
    Inspect(String),
    /// Asks to act on an app's data, for as long as the connection lasts.
    Deputy(String),
    Cache(Command),
    /// Asks what an app may reach, after setting it if that is given.
    Network(String, Option<Network>),
    /// Asks where an app is, for the container at the address `asker`.
    Find {
        asker: [u8; 16],
        link: String,
    },
    /// Asks for the link of the app at an address.
    Name {
        asker: [u8; 16],
        address: [u8; 16],
    },
}

/// What a launching client says later.
#[derive(Serialize, Deserialize)]
pub enum Milestone {
    Started,
    Settled,
    Listening,
    /// The program has exited, and only its terminal stays.
    Finished,
    /// The app waits for a part of its image.
    Stuck,
    /// Answered with `Done`, so that the next command finds all that the others have changed.
    Over,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// Always first. Says whether the core runs on the client's own settings.
    Welcome(bool),
    Failed(String),
    Done,
    Progress(Progress),
    /// The container runs. The two channels of the shell's port for it come with this.
    Running(Box<Label>),
    Ended(Ending),
    /// One end of a channel between a command and the window.
    Guest,
    /// There is no window to find, or no room for another; or the asker may not know.
    Declined,
    /// The releases before and after.
    Updated(Option<u64>, u64),
    /// With the size of the app's data, unless the store can't say.
    Holding(Holding, Option<u64>),
    /// The deputy's address. The two channels of its port come with this.
    Deputy([u8; 16]),
    Cache(Answer),
    Network(Network),
    /// It is for this client to start the app that it looks for. `Found` follows once that listens.
    NotRunning,
    Found(Found),
    Name(String),
}

/// What the user must be told of a running app.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    /// A link that opens the app again.
    pub link: String,
    pub app: [u8; 32],
    pub release: u64,
    /// The publisher's, from the first to the present one.
    pub keys: Vec<[u8; 32]>,
    pub icon: Option<Vec<u8>>,
    /// The publisher's own words.
    pub title: String,
    /// The key's fingerprint, if only the link vouches for it.
    pub unverified_key: Option<String>,
    /// When the name was last verified, if that wasn't for this launch.
    pub remembered_from: Option<i64>,
    /// The fingerprint of an unrelated key that has since taken the name.
    pub rival: Option<String>,
    pub kvm: bool,
}

pub const WEAKER_ISOLATION: &str = "process isolation, which is weaker than KVM";

impl Label {
    pub fn weaknesses(&self) -> Vec<String> {
        let name =
            self.unverified_key.iter().map(|key| format!("key {key}: the name {} is unverified", self.name));
        name.chain((!self.kvm).then(|| WEAKER_ISOLATION.into())).collect()
    }
}

pub fn send(channel: &Channel, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    channel.send_message(&pico_control::encode(message), descriptors)
}

pub fn receive<T: DeserializeOwned>(channel: &Channel) -> io::Result<(T, Descriptors)> {
    let (bytes, descriptors) = channel.receive_message()?;
    Ok((pico_control::decode(&bytes).ok_or(io::ErrorKind::InvalidData)?, descriptors))
}

/// Whether the other end is this user's own process. The socket has no path, and so no permissions.
pub fn is_own(channel: &Channel) -> bool {
    rustix::net::sockopt::socket_peercred(channel).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}
