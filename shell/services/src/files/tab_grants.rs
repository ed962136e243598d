//! A tab's grants, which last as long as the tab does: while it is suspended, and into the next window.
//!
//! Each such tab has a file in the profile's `tab-grants`, named by its id.

use super::Folders;
use super::grants::{self, Grant, GrantKind};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use pico_files::{OpenFile, SharedFolders};
use pico_profile::config::Setup;
use pico_profile::versioned::{self, Versioned};
use pico_profile::{drafts, files};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

const FOLDER: &str = "tab-grants";
/// The most that one tab is given, with those that have been revoked.
const MAX_GRANTS: usize = 1024;

/// A container's end and the user's grant may change one file at the same time.
static RECORDS: Mutex<()> = Mutex::new(());

pub struct TabGrants {
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    /// By number. One that has been revoked leaves a gap.
    grants: Vec<Option<Grant>>,
    /// Those of the tab's container, while it has one.
    folders: Weak<Mutex<SharedFolders>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    grants: Vec<Option<Grant>>,
    /// What the tab's last container had open.
    open: Vec<OpenFile>,
}

impl Versioned for Record {
    const FORMAT: u32 = 1;
}

impl TabGrants {
    /// For a new tab.
    pub fn new(setup: &Setup, tab: u64, grants: Vec<Grant>) -> Self {
        let state = State { grants: grants.into_iter().map(Some).collect(), folders: Weak::new() };
        Self { path: setup.profile.folder().join(FOLDER).join(tab.to_string()), state: Mutex::new(state) }
    }

    /// For a tab that was suspended.
    pub fn load(setup: &Setup, tab: u64) -> Self {
        let mut this = Self::new(setup, tab, Vec::new());
        this.state.get_mut().grants = read(&this.path).grants;
        this
    }

    /// Each with its number.
    pub fn list(&self) -> Vec<(u32, Grant)> {
        let grants = self.state.lock().grants.clone();
        (0..).zip(grants).filter_map(|(number, grant)| Some((number, grant?))).collect()
    }

    /// Opens them for the tab's next container, with the files that the last one had open if this one `resumes` it.
    pub fn open(&self, setup: &Setup, resumes: bool) -> Folders {
        let mut state = self.state.lock();
        let mut folders = SharedFolders::default();
        for grant in &state.grants {
            match grant {
                Some(grant) => grant.give_again(setup, &mut folders),
                None => folders.skip_share(),
            }
        }
        let open = if resumes { read(&self.path).open } else { Vec::new() };
        folders.reopen(&open);
        if !state.grants.is_empty() {
            // The window may be killed, and the core then suspends the tab with no word to it.
            update(&self.path, |record| *record = Record { grants: state.grants.clone(), open });
        }
        let path = self.path.clone();
        folders.on_close(Box::new(move |open| update(&path, |record| record.open = open)));
        let folders = Arc::new(Mutex::new(folders));
        state.folders = Arc::downgrade(&folders);
        folders
    }

    /// Gives the tab one more, at once. Returns its number, which is the same as before if the tab has it already.
    pub fn add(&self, setup: &Setup, kind: GrantKind, path: &Path) -> Result<u32> {
        let mut state = self.state.lock();
        let taken: Vec<PathBuf> =
            state.grants.iter().flatten().map(|grant| grant.guest_folder().into()).collect();
        let grant = Grant::in_home(kind, path, &taken)?;
        let is_same = |other: &Option<Grant>| {
            other.as_ref().is_some_and(|other| other.kind == kind && other.host == grant.host)
        };
        if let Some(number) = state.grants.iter().position(is_same) {
            return Ok(number as u32);
        }
        let number = state.grants.len();
        ensure!(
            number < MAX_GRANTS,
            "a tab can be given at most {MAX_GRANTS} files and folders; share their folder instead"
        );
        match state.folders.upgrade() {
            Some(folders) => grant.give(setup, &mut folders.lock())?,
            None => grants::check(setup, std::slice::from_ref(&grant))?,
        }
        state.grants.push(Some(grant));
        update(&self.path, |record| record.grants.clone_from(&state.grants));
        Ok(number as u32)
    }

    /// Takes one away at once, with every file that the app has open in it.
    pub fn revoke(&self, number: u32) {
        let mut state = self.state.lock();
        let Some(grant) = state.grants.get_mut(number as usize) else { return };
        *grant = None;
        if let Some(folders) = state.folders.upgrade() {
            folders.lock().revoke(number as usize);
        }
        update(&self.path, |record| record.grants.clone_from(&state.grants));
    }

    /// Forgets the grants of every tab but these.
    pub fn discard_others(setup: &Setup, tabs: &[u64]) {
        let folder = setup.profile.folder().join(FOLDER);
        for name in files::names_in(&folder) {
            if name.parse().is_ok_and(|tab| !tabs.contains(&tab)) {
                drafts::remove_or_warn(&folder.join(name));
            }
        }
    }
}

fn read(path: &Path) -> Record {
    let record = versioned::read(path).unwrap_or_else(|error| {
        log::warn!("a tab has lost its grants, since {} can't be read: {error:#}", path.display());
        None
    });
    record.unwrap_or_default()
}

/// A tab that has never had a grant has no file.
fn update(path: &Path, change: impl FnOnce(&mut Record)) {
    let _turn = RECORDS.lock();
    let mut record = read(path);
    change(&mut record);
    if record.grants.is_empty() {
        return;
    }
    let made = fs::create_dir_all(files::folder_of(path)).map_err(Into::into);
    if let Err(error) = made.and_then(|()| versioned::write(path, &record)) {
        log::warn!("a change to a tab's grants will be lost if it is suspended: {error:#}");
    }
}
