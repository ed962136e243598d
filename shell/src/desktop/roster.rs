//! `tabs.json`: the tabs that the next window opens with.

use crate::client;
use crate::config::Setup;
use crate::core::protocol::Request;
use crate::profile::TABS;
use parking_lot::Mutex;
use pico_launcher::parse_versioned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

const FORMAT: u32 = 1;
/// Changes are written after this long, so that an app can't wear the disk out with titles.
const DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    format: u32,
    pub tabs: Vec<Entry>,
    /// The id of the one in front.
    pub current: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// It names the tab's snapshot.
    pub id: u64,
    pub link: String,
    pub title: String,
    pub accepts_links: bool,
}

pub struct Roster {
    setup: Setup,
    state: Mutex<State>,
    /// What the file has, once this window has written it.
    written: Mutex<Option<Listed>>,
}

struct State {
    listed: Listed,
    is_due: bool,
    is_final: bool,
}

impl Roster {
    /// `None` if the file is a newer Picodesk's, whose tabs are then left as they are.
    pub fn open(setup: &Setup) -> Option<Arc<Self>> {
        let json = std::fs::read(setup.profile.folder().join(TABS)).unwrap_or_default();
        let format = serde_json::from_slice::<serde_json::Value>(&json)
            .ok()
            .and_then(|value| value["format"].as_u64());
        let listed = parse_versioned(&json, FORMAT).unwrap_or(Listed { format: FORMAT, ..Listed::default() });
        let state = Mutex::new(State { listed, is_due: false, is_final: false });
        let this = Self { setup: setup.clone(), state, written: Mutex::default() };
        format.is_none_or(|format| format <= FORMAT.into()).then(|| Arc::new(this))
    }

    pub fn listed(&self) -> Listed {
        self.state.lock().listed.clone()
    }

    pub fn set(self: &Arc<Self>, tabs: Vec<Entry>, current: Option<u64>) {
        let (listed, mut state) = (Listed { format: FORMAT, tabs, current }, self.state.lock());
        if state.is_final || state.listed == listed {
            return;
        }
        state.listed = listed;
        if !std::mem::replace(&mut state.is_due, true) {
            let this = self.clone();
            std::thread::spawn(move || {
                std::thread::sleep(DELAY);
                this.save();
            });
        }
    }

    /// Nothing changes after this. Returns the tabs' ids, the first time.
    pub fn close(&self) -> Vec<u64> {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.is_final, true) { Vec::new() } else { state.listed.ids() }
    }

    /// Writes what is due, and lets go of the snapshots of tabs that were closed.
    pub fn save(&self) {
        let mut written = self.written.lock();
        let mut state = self.state.lock();
        let Some(listed) = std::mem::take(&mut state.is_due).then(|| state.listed.clone()) else { return };
        drop(state);
        let json = serde_json::to_vec_pretty(&listed).unwrap_or_default();
        if let Err(error) = pico_packaging::write_whole(&self.setup.profile.folder().join(TABS), &json, 0o600)
        {
            return crate::console::say("warning", &format!("{error:#}"));
        }
        let ids = listed.ids();
        if written.replace(listed).is_none_or(|old| old.ids().iter().any(|id| !ids.contains(id))) {
            // What stays now goes with the next tab that is closed.
            let _ = client::ask(&self.setup, &Request::KeepTabs(ids));
        }
    }
}

impl Listed {
    fn ids(&self) -> Vec<u64> {
        self.tabs.iter().map(|tab| tab.id).collect()
    }
}
