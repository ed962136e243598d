//! What a client may ask of the core. Each request has its own type of reply, in the table at the end.

use crate::changes::{Capsule, Change};
use crate::instance::{Launch, Update, Wish};
use pico_control::cache::{Answer, Command};
use pico_control::snapshots::Keys;
use pico_identity::AppLink;
use pico_profile_base::permissions::Network;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub trait Request: Into<AnyRequest> {
    type Reply: Serialize + DeserializeOwned;
    /// What the client may say after the request.
    type FollowUp: Serialize + DeserializeOwned;
}

/// Keeps the core running for as long as the connection lasts.
#[derive(Serialize, Deserialize)]
pub struct KeepAlive;

/// Ends every instance of the app with this name.
#[derive(Serialize, Deserialize)]
pub struct Close(pub String);

/// Whether the app with this id has an instance.
#[derive(Serialize, Deserialize)]
pub struct IsRunning(pub [u8; 32]);

/// Fetches all of an app's newest release, and remembers it.
#[derive(Serialize, Deserialize)]
pub struct Upgrade {
    pub link: AppLink,
    /// The cache is never to evict the release.
    pub keep: bool,
    /// The user accepts a change of publisher.
    pub trust: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Upgraded {
    pub previous_release: Option<u64>,
    pub release: u64,
}

/// Passes a command to the cache.
#[derive(Serialize, Deserialize)]
pub struct AskCache(pub Command);

/// Asks what an app may reach, after setting that if `set` is given. The app needn't have been opened yet.
#[derive(Serialize, Deserialize)]
pub struct Reach {
    pub link: AppLink,
    pub set: Option<Network>,
}

/// Asks where an app is, for the container at the address `asker`.
#[derive(Serialize, Deserialize)]
pub struct Find {
    pub asker: [u8; 16],
    pub link: AppLink,
}

#[derive(Serialize, Deserialize)]
pub enum Search {
    /// The asker is not on the network.
    Denied,
    /// It is for this client to start the app. `Found` follows once the app listens.
    NotRunning,
    Found {
        address: [u8; 16],
        app: [u8; 32],
    },
}

/// Asks for the link of the app at an address, for the container at the address `asker`.
#[derive(Serialize, Deserialize)]
pub struct NameOf {
    pub asker: [u8; 16],
    pub address: [u8; 16],
}

/// Asks what the container at an address uses.
#[derive(Serialize, Deserialize)]
pub struct Measure(pub [u8; 16]);

#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub processes: Vec<i32>,
    pub network_bytes: u64,
}

/// Asks for a deputy: a port that acts on an app's data, until the client sends a [`Finish`] or leaves.
#[derive(Serialize, Deserialize)]
pub struct OpenData {
    pub app: [u8; 32],
    /// If this is given, the deputy acts under the app's staging id, to store a capsule beside what the app has.
    pub capsule: Option<Capsule>,
}

#[derive(Serialize, Deserialize)]
pub enum Deputy {
    /// The two channels of the port come with this.
    Lent { address: [u8; 16], key: [u8; 32] },
    /// The answer to a [`Finish`]. The space of whatever was not committed is free again.
    Finished,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    /// All of the capsule is durable, and is to replace what the app has.
    CommitCapsule,
    Close,
}

/// Has an app's data, snapshots and records changed, all or nothing.
#[derive(Serialize, Deserialize)]
pub struct ChangeApp {
    pub app: [u8; 32],
    pub change: Change,
}

/// Asks for a snapshot of the app with this id, which then stands still for as long as the connection lasts.
#[derive(Serialize, Deserialize)]
pub struct Pause(pub [u8; 32]);

#[derive(Serialize, Deserialize)]
pub enum Paused {
    /// The snapshot's file comes with this.
    Captured,
    NotRunning,
    /// Why the app gave no snapshot. It runs on.
    NotCaptured(String),
}

/// Asks for the keys of the release that has this boot block, to put them in a capsule.
#[derive(Serialize, Deserialize)]
pub struct ExportKeys(pub Vec<u8>);

macro_rules! requests {
    ($($request:ident: $reply:ty, $follow_up:ty;)*) => {
        /// A request as it travels.
        #[derive(Serialize, Deserialize)]
        pub enum AnyRequest {
            $($request($request),)*
        }

        $(impl Request for $request {
            type Reply = $reply;
            type FollowUp = $follow_up;
        }

        impl From<$request> for AnyRequest {
            fn from(request: $request) -> Self {
                Self::$request(request)
            }
        })*
    };
}

// Each request, its reply, and what the client may say later.
requests! {
    Launch: Update, Wish;
    KeepAlive: (), ();
    Close: (), ();
    IsRunning: bool, ();
    Upgrade: Upgraded, ();
    AskCache: Answer, ();
    Reach: Network, ();
    Find: Search, ();
    NameOf: Option<String>, ();
    OpenData: Deputy, Finish;
    ChangeApp: (), ();
    Pause: Paused, ();
    ExportKeys: Keys, ();
    Measure: Measured, ();
}
