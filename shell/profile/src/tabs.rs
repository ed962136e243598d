//! `tabs.json`: the tabs that the next window opens with, and the closed ones that can be brought back.

use pico_profile_base::versioned::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILE: &str = "tabs.json";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listed {
    pub tabs: Vec<Entry>,
    /// The id of the one in front of the first window.
    pub current: Option<u64>,
    /// The last to be closed comes last.
    #[serde(default)]
    pub closed: Vec<Entry>,
}

impl Versioned for Listed {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// It names the tab's snapshot.
    pub id: u64,
    pub link: String,
    pub title: String,
    pub accepts_links: bool,
    #[serde(default)]
    pub has_unsaved_work: bool,
    /// Tabs with the same number share a window.
    #[serde(default)]
    pub window: u32,
    /// It is the one that its window shows.
    #[serde(default)]
    pub is_in_front: bool,
}

/// The ids of a profile's closed tabs. A file that can't be read lists none.
pub fn closed_tabs(profile: &Path) -> Vec<u64> {
    let listed: Listed = versioned::read(&profile.join(FILE)).unwrap_or_default().unwrap_or_default();
    listed.closed.iter().map(|entry| entry.id).collect()
}
