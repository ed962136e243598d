//! What the pages for apps, tasks and settings show, and what the user can ask for there.

use crate::view::{Details, Place};
use pico_profile::Choice;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Overview {
    /// `None` until they have been looked at.
    pub apps: Option<Arc<[AppRecord]>>,
    pub tasks: Arc<[Task]>,
    pub config: Option<Config>,
    /// How the last chore went.
    pub message: Option<String>,
    /// The user is waiting for a chore.
    pub is_busy: bool,
}

/// A known app.
pub struct AppRecord {
    pub place: Place,
    /// In bytes.
    pub size: u64,
    pub data_size: Option<u64>,
    pub details: Details,
}

/// An app in a tab or a frame.
pub struct Task {
    pub id: u64,
    pub place: Place,
    /// `None` if it has no container just now.
    pub usage: Option<Usage>,
    pub has_unsaved_work: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// In percent of one CPU.
    pub cpu: f64,
    /// In bytes, without what it shares with other apps.
    pub memory: u64,
    /// In bytes a second.
    pub network: f64,
}

/// What the config file says, which counts from the next start.
#[derive(Clone)]
pub struct Config {
    pub path: String,
    pub isolation: Choice,
    /// In seconds, or 0 for never.
    pub suspend_after: u64,
    pub cache_size: u64,
    pub quota: u64,
}

#[derive(Clone, Copy)]
pub enum ConfigChange {
    Isolation(Choice),
    SuspendAfter(u64),
    CacheSize(u64),
    Quota(u64),
}

pub enum Chore {
    ListApps,
    MeasureTasks,
    ReadConfig,
    ChangeConfig(ConfigChange),
    EmptyCache,
    EndTask(u64),
    /// `reach` is as in [`Details`].
    SetNetwork {
        link: String,
        reach: usize,
    },
    Revoke {
        link: String,
        grant: u32,
    },
    Remove {
        link: String,
    },
    /// Asks the user for a file, and saves a capsule there.
    BackUp {
        link: String,
        passphrase: String,
    },
    /// Asks the user for a capsule, and loads it.
    Restore {
        passphrase: String,
    },
}
