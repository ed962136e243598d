//! A tab's grants, which last as long as the tab does: while it is suspended, and into the next window.
//!
//! Each such tab has a file in the profile's `tab-grants`, named by its id.

use super::grants::{self, Grant};
use pico_files::{OpenFile, SharedFolders};
use pico_profile::config::Setup;
use pico_profile::versioned::{self, Versioned};
use pico_profile::{drafts, files};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = "tab-grants";

pub struct TabGrants {
    pub grants: Vec<Grant>,
    path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    grants: Vec<Grant>,
    /// What the tab's last container had open.
    open: Vec<OpenFile>,
}

impl Versioned for Record {
    const FORMAT: u32 = 1;
}

impl TabGrants {
    /// For a new tab.
    pub fn new(setup: &Setup, tab: u64, grants: Vec<Grant>) -> Self {
        Self { grants, path: setup.profile.folder().join(FOLDER).join(tab.to_string()) }
    }

    /// For a tab that was suspended.
    pub fn load(setup: &Setup, tab: u64) -> Self {
        let mut this = Self::new(setup, tab, Vec::new());
        this.grants = read(&this.path).grants;
        this
    }

    /// Opens them for the tab's next container, with the files that the last one had open if this one `resumes` it.
    pub fn open(&self, setup: &Setup, resumes: bool) -> Option<SharedFolders> {
        let mut folders = grants::open(setup, &self.grants)?;
        let open = if resumes { read(&self.path).open } else { Vec::new() };
        folders.reopen(&open);
        let path = self.path.clone();
        let grants = self.grants.clone();
        // The window may be killed, and the core then suspends the tab with no word to it.
        write(&path, &Record { grants: grants.clone(), open });
        folders.on_close(Box::new(move |open| write(&path, &Record { grants, open })));
        Some(folders)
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

fn write(path: &Path, record: &Record) {
    let made = fs::create_dir_all(files::folder_of(path)).map_err(Into::into);
    if let Err(error) = made.and_then(|()| versioned::write(path, record)) {
        log::warn!("a tab will lose its grants if it is suspended: {error:#}");
    }
}
