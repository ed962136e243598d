//! Where a profile's files are, and its lock.

pub mod replacement;

use crate::known::{self, KnownApps};
use crate::snapshots::SnapshotStore;
use crate::{drafts, tabs};
use anyhow::{Context, Result, ensure};
use pico_control::storage::BLOCKS_FILE;
use pico_profile_base::{files, layout};
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

pub use files::random;
pub use layout::HOST_KEY;

pub const PLACES: &str = "places.json";
/// All of a profile that can't be made again.
pub const PARTS: [&str; 13] = [
    layout::APPS,
    layout::FORMER,
    layout::CHOICES,
    layout::RELEASES,
    layout::PERMISSIONS,
    known::GRANTS,
    PLACES,
    tabs::FILE,
    layout::SNAPSHOTS,
    layout::IMPORTED,
    layout::ANCHORS,
    layout::STORAGE,
    HOST_KEY,
];
/// A core may stay this long after its last client.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Profile {
    trusted: PathBuf,
    pub cache: PathBuf,
    pub default_config: PathBuf,
}

impl Profile {
    /// Creates nothing. If an import was interrupted, that is settled first, so that no command reads half of each profile.
    pub fn locate() -> Result<Self> {
        let profile = Self::from_environment()?;
        if replacement::is_unfinished(&profile)
            && let Err(error) = profile.try_lock()
        {
            log::warn!("{error:#}");
        }
        Ok(profile)
    }

    pub(crate) fn from_environment() -> Result<Self> {
        if let Some(home) = variable("PICODESK_HOME") {
            return Ok(Self::at(std::path::absolute(home)?));
        }
        let xdg = |name: &str, default: &str| xdg(name, default).map(|base| base.join("picodesk"));
        let default_config = xdg("XDG_CONFIG_HOME", ".config")?.join("config.toml");
        Ok(Self {
            trusted: xdg("XDG_DATA_HOME", ".local/share")?,
            cache: xdg("XDG_CACHE_HOME", ".cache")?,
            default_config,
        })
    }

    /// All in one folder.
    pub fn at(home: PathBuf) -> Self {
        Self { cache: home.join("cache"), default_config: home.join("config.toml"), trusted: home }
    }

    /// The value of `PICODESK_HOME` that leads another process here, if it needs one.
    pub fn home(&self) -> Option<&Path> {
        (self.cache == self.trusted.join("cache")).then_some(&self.trusted)
    }

    /// Makes the folders, for this user alone.
    pub fn create(&self) -> Result<()> {
        [&self.trusted, &self.cache, &self.trusted.join(layout::ANCHORS)].into_iter().try_for_each(|folder| {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
                .with_context(|| format!("can't create {}", folder.display()))
        })
    }

    pub fn folder(&self) -> &Path {
        &self.trusted
    }

    /// The core holds a lock on it, and writes in it where it listens.
    pub fn lock(&self) -> PathBuf {
        self.trusted.join("core.lock")
    }

    /// `None` if another process has the lock. Whoever takes it first tidies up after the last holder.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let path = self.lock();
        let failed = || format!("can't lock {}", path.display());
        // NFS gives an exclusive lock only on a file that is open for writing.
        let lock =
            File::options().write(true).create(true).truncate(false).open(&path).with_context(failed)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
        }
        replacement::finish(self)?;
        drafts::sweep(&self.trusted);
        // Release 0.2.0 unpacked an import here, and left it if it was interrupted.
        drafts::remove_or_warn(&self.trusted.join("import.part"));
        self.snapshots().sweep();
        Ok(Some(lock))
    }

    /// Keeps the core and the storage service from running, while the file is held.
    pub fn take(&self) -> Result<File> {
        self.create()?;
        let began = Instant::now();
        loop {
            if let Some(lock) = self.try_lock()? {
                self.wait_for_storage()
                    .with_context(|| format!("can't lock the store in {}", self.storage().display()))?;
                return Ok(lock);
            }
            ensure!(
                began.elapsed() < PATIENCE,
                "Picodesk is running on this profile\nClose its window and its apps, and try again."
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// What `run` has compiled. It is trusted, so it isn't the cache's.
    pub fn compiled(&self) -> PathBuf {
        self.trusted.join("compiled")
    }

    /// Which files those came from.
    pub fn memos(&self) -> PathBuf {
        self.trusted.join("compiled-from")
    }

    /// History, bookmarks and the theme.
    pub fn places(&self) -> PathBuf {
        self.trusted.join(PLACES)
    }

    pub fn snapshots(&self) -> SnapshotStore {
        SnapshotStore::new(&self.trusted)
    }

    /// Untrusted, but not the cache's: it can't be fetched again.
    pub fn storage(&self) -> PathBuf {
        self.trusted.join(layout::STORAGE)
    }

    /// Whether anything is stored that only the host key can open.
    pub fn holds_data(&self) -> bool {
        layout::holds_data(&self.trusted)
    }

    pub fn is_in_use(&self) -> bool {
        self.holds_data() || !self.known_apps().list().is_empty()
    }

    pub fn known_apps(&self) -> KnownApps {
        KnownApps::new(&self.trusted)
    }

    /// Makes the host key if there is none, and fails if it is damaged. Call it under the lock.
    pub fn check_host_key(&self) -> Result<()> {
        pico_profile_base::host_key::read_or_create(&self.trusted).map(drop)
    }

    /// A storage service outlives its core by a moment, and holds a lock on its blocks until it has gone.
    fn wait_for_storage(&self) -> io::Result<()> {
        // NFS gives an exclusive lock only on a file that is open for writing.
        let blocks = files::if_present(File::options().write(true).open(self.storage().join(BLOCKS_FILE)))?;
        blocks.map_or(Ok(()), |blocks| blocks.lock())
    }
}

/// Whether a relative path stays within the folder that it starts from.
pub fn is_inside(path: &Path) -> bool {
    path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
}

/// Where the desktop looks for this user's menu entries and icons.
pub fn data_home() -> Result<PathBuf> {
    xdg("XDG_DATA_HOME", ".local/share")
}

fn xdg(name: &str, default: &str) -> Result<PathBuf> {
    let base = variable(name)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(default)));
    base.context("there is no home folder\nSet PICODESK_HOME to a folder for the profile.")
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
