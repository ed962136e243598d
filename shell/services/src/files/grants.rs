//! The folders and the file that `open` gives to one instance of an app.

use super::private_paths;
use anyhow::{Context, Result};
use pico_files::SharedFolders;
use pico_profile::config::Setup;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub kind: GrantKind,
    /// A canonical path.
    pub host: OsString,
    /// Where the app finds it. It is absolute.
    pub guest: OsString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GrantKind {
    Folder,
    ReadOnlyFolder,
    /// The app is given its path as its last argument.
    File,
}

impl Grant {
    fn add_to(&self, folders: &mut SharedFolders) -> Result<()> {
        let host = Path::new(&self.host);
        let added = match self.kind {
            GrantKind::Folder => folders.share(host, &self.guest, true),
            GrantKind::ReadOnlyFolder => folders.share(host, &self.guest, false),
            GrantKind::File => folders.share_file(host, self.guest.as_ref(), true),
        };
        added.with_context(|| format!("can't share {}", host.display()))
    }

    /// The name of the shared folder that stands for it.
    fn guest_folder(&self) -> &Path {
        let guest = Path::new(&self.guest);
        if self.kind == GrantKind::File { guest.parent().unwrap_or(guest) } else { guest }
    }
}

/// Fails if any of them can't be given.
pub fn check(setup: &Setup, grants: &[Grant]) -> Result<()> {
    if grants.is_empty() {
        return Ok(());
    }
    let mut folders = SharedFolders::without(private_paths(setup));
    grants.iter().try_for_each(|grant| grant.add_to(&mut folders))
}

/// What follows the app's other arguments.
pub fn arguments(grants: &[Grant]) -> impl Iterator<Item = OsString> {
    grants.iter().filter(|grant| grant.kind == GrantKind::File).map(|grant| grant.guest.clone())
}

/// Opens them for one container. One that has gone since it was granted becomes an empty folder.
pub fn open(setup: &Setup, grants: &[Grant]) -> Option<SharedFolders> {
    if grants.is_empty() {
        return None;
    }
    let mut folders = SharedFolders::without(private_paths(setup));
    // An earlier container may have replaced one granted folder with a symbolic link, by way of another.
    folders.refuse_symbolic_links();
    folders.limit_open_files(open_file_allowance());
    for grant in grants {
        if let Err(error) = grant.add_to(&mut folders) {
            log::warn!("an app gets an empty folder in place of a grant: {error:#}");
            if let Err(error) = folders.share_nothing(grant.guest_folder()) {
                log::warn!("an app gets none of its grants: {error}");
                return None;
            }
        }
    }
    Some(folders)
}

/// The window holds an app's open files, so one app may have only a part of the descriptors that it can get.
fn open_file_allowance() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let limit = match setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        Ok(()) => maximum,
        Err(error) => {
            log::info!("the limit on open files can't be raised: {error}");
            current
        }
    };
    limit.map_or(usize::MAX, |limit| limit as usize / 4)
}
