//! The folders and files that the user gives to one instance of an app.

use super::private_paths;
use anyhow::{Context, Result};
use pico_files::SharedFolders;
use pico_profile::config::Setup;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub const HOME: &str = "/data";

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
    File,
}

impl Grant {
    /// Finds a place in the app's home for what the user calls `path`. `taken` are the places of its other grants.
    pub fn in_home(kind: GrantKind, path: &Path, taken: &[PathBuf]) -> Result<Self> {
        let host = path.canonicalize().with_context(|| format!("can't share {}", path.display()))?;
        // The last name that the user typed counts, unless that is `.` or `..`.
        let name = path.file_name().or(host.file_name()).unwrap_or("root".as_ref());
        let mut guest = free_name(taken, name);
        if kind == GrantKind::File {
            // The file gets a folder of its own name, so that the app can make a temporary file beside it.
            guest.push(name);
        }
        Ok(Self { kind, guest: guest.into(), host: host.into() })
    }

    /// Gives it to a container that may be running.
    pub(super) fn give(&self, setup: &Setup, folders: &mut SharedFolders) -> Result<()> {
        folders.keep_out(private_paths(setup));
        // An earlier container may have replaced one granted folder with a symbolic link, by way of another.
        folders.refuse_symbolic_links();
        folders.limit_open_files(open_file_allowance());
        self.add_to(folders)
    }

    /// What has gone since it was granted becomes an empty folder.
    pub(super) fn give_again(&self, setup: &Setup, folders: &mut SharedFolders) {
        let Err(error) = self.give(setup, folders) else { return };
        log::warn!("an app gets an empty folder in place of a grant: {error:#}");
        if let Err(error) = folders.share_nothing(self.guest_folder()) {
            log::warn!("an app gets nothing in place of a grant: {error}");
            folders.skip_share();
        }
    }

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
    pub fn guest_folder(&self) -> &Path {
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

/// What follows the app's other arguments: the first file.
pub fn argument<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> Option<OsString> {
    grants.into_iter().find(|grant| grant.kind == GrantKind::File).map(|grant| grant.guest.clone())
}

/// Opens them for one container.
pub fn open(setup: &Setup, grants: &[Grant]) -> SharedFolders {
    let mut folders = SharedFolders::default();
    for grant in grants {
        grant.give_again(setup, &mut folders);
    }
    folders
}

/// `/data/NAME`, or else `/data/NAME-2` and so on.
fn free_name(taken: &[PathBuf], name: &OsStr) -> PathBuf {
    let mut path = Path::new(HOME).join(name);
    let mut number = 1;
    while taken.contains(&path) {
        number += 1;
        path = Path::new(HOME).join(name);
        path.as_mut_os_string().push(format!("-{number}"));
    }
    path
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
