//! The files that the user has granted each app. Like its permissions, they follow the app's id.

use crate::KnownApps;
use crate::known::{hex, parse_versioned};
use anyhow::{Context, Result, anyhow};
use pico_abi::AppId;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use url::Url;

const FORMAT: u32 = 1;

pub struct Grant {
    pub number: u32,
    pub path: PathBuf,
    pub writable: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Grants {
    format: u32,
    /// No number is used twice, so that what an app remembers never comes to mean another file.
    last: u32,
    /// The last chosen first.
    files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    number: u32,
    /// A `file:` URL, since a path needn't be UTF-8.
    url: String,
    writable: bool,
}

impl KnownApps {
    pub fn grants(&self, app: AppId) -> Result<Vec<Grant>> {
        let grant = |Entry { number, url, writable }: Entry| {
            Some(Grant { number, path: Url::parse(&url).ok()?.to_file_path().ok()?, writable })
        };
        Ok(self.read_grants(app)?.files.into_iter().filter_map(grant).collect())
    }

    /// A file that was granted before keeps its number, and all that it allowed.
    pub fn grant(&self, app: AppId, path: PathBuf, writable: bool) -> Result<u32> {
        let url = String::from(
            Url::from_file_path(&path).map_err(|()| anyhow!("{} is not a whole path", path.display()))?,
        );
        self.change_grants(app, |grants| {
            let old = grants
                .files
                .iter()
                .position(|entry| entry.url == url)
                .map(|index| grants.files.remove(index));
            grants.last += u32::from(old.is_none());
            let (number, writable) =
                old.map_or((grants.last, writable), |old| (old.number, old.writable || writable));
            grants.files.insert(0, Entry { number, url, writable });
            number
        })
    }

    /// Returns whether there was such a grant.
    pub fn revoke(&self, app: AppId, number: u32) -> Result<bool> {
        self.change_grants(app, |grants| {
            grants.files.extract_if(.., |entry| entry.number == number).count() > 0
        })
    }

    pub(crate) fn grants_path(&self, app: AppId) -> PathBuf {
        self.0.join("grants").join(hex(app))
    }

    fn read_grants(&self, app: AppId) -> Result<Grants> {
        let path = self.grants_path(app);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Grants::default()),
            bytes => bytes
                .map_err(Into::into)
                .and_then(|bytes| parse_versioned(&bytes, FORMAT))
                .with_context(|| format!("can't use {}", path.display())),
        }
    }

    /// Under a lock, since the window and a command may both be at it.
    fn change_grants<T>(&self, app: AppId, change: impl FnOnce(&mut Grants) -> T) -> Result<T> {
        let lock = File::open(&self.0)?;
        lock.lock()?;
        let mut grants = self.read_grants(app)?;
        let outcome = change(&mut grants);
        let contents = serde_json::to_vec(&Grants { format: FORMAT, ..grants })?;
        pico_packaging::write_whole(&self.grants_path(app), &contents, 0o600).map(|()| outcome)
    }
}
