//! Changes to a site's folder, which are written aside and put in place only when all of them are ready.

use crate::layout::{self, DRAFTS, Kind};
use crate::lock;
use anyhow::{Context, Result};
use pico_image::Object;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock};

/// The folders in which this process has drafts. Whoever writes to one holds this lock for reading, so that
/// [`discard_drafts_before`] never cuts a write or a commit short.
static OPEN: RwLock<Vec<Target>> = RwLock::new(Vec::new());

#[derive(Clone, PartialEq)]
struct Target {
    folder: PathBuf,
    /// The folder was made for these drafts, so it goes with them if nothing is committed.
    is_new: bool,
}

/// A folder that is locked against other writers. Dropping this value discards what hasn't been committed.
pub struct Drafts {
    target: Target,
    paths: Mutex<BTreeSet<(Kind, String)>>,
    /// It is `None` only while this value is being dropped.
    lock: Option<File>,
}

impl Drafts {
    /// Makes the folder if need be, and removes any drafts that a killed process has left in it.
    pub fn open(folder: &Path) -> Result<Self> {
        let target = Target { folder: folder.into(), is_new: !folder.exists() };
        let cannot_use = || format!("can't use the folder {}", folder.display());
        let lock = lock::acquire(folder).with_context(cannot_use)?;
        OPEN.write().unwrap_or_else(PoisonError::into_inner).push(target.clone());
        let drafts = Self { target, paths: Mutex::default(), lock: Some(lock) };
        drafts.target.remove_drafts().with_context(cannot_use)?;
        Ok(drafts)
    }

    /// Keeps writers out of a folder that will only be read. `None` if it can't be written, and so can't be locked.
    pub fn open_if_writable(folder: &Path) -> Result<Option<Self>> {
        let is_unwritable = |error: &io::Error| {
            matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::StorageFull
            )
        };
        match Self::open(folder) {
            Err(error) if error.downcast_ref().is_some_and(is_unwritable) => {
                log::info!("reading the site without its lock: {error:#}");
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.target.folder
    }

    /// The folder whose copy of a path will count after the commit: that of the drafts, or else the site's.
    pub fn folder_with(&self, path: &str) -> PathBuf {
        let drafts = self.target.drafts();
        if drafts.join(path).exists() { drafts } else { self.folder().into() }
    }

    /// The folder of the drafts, and then the site's.
    pub fn folders(&self) -> [PathBuf; 2] {
        [self.target.drafts(), self.folder().into()]
    }

    pub fn file_of(&self, object: &Object) -> PathBuf {
        let path = object.path();
        self.folder_with(&path).join(path)
    }

    pub fn load(&self, object: &Object) -> Result<Vec<u8>> {
        layout::load_object(&self.file_of(object), object)
    }

    /// Writes a pack, a recipe or a delta, unless the site has it.
    pub fn store(&self, bytes: &[u8]) -> Result<Object> {
        let object = Object::of(bytes);
        if self.load(&object).is_err() {
            self.write(&object.path(), bytes)?;
        }
        Ok(object)
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let _writing = OPEN.read().unwrap_or_else(PoisonError::into_inner);
        let mut paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        let draft = self.target.drafts().join(path);
        let write = || {
            fs::create_dir_all(draft.parent().unwrap_or(&draft))?;
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_data()
        };
        write().with_context(|| format!("can't write {}", self.folder().join(path).display()))?;
        paths.insert((Kind::of(path), path.into()));
        Ok(())
    }

    /// Puts the drafts in place. Each kind of file reaches the disk before the next kind is moved.
    pub fn commit(&self) -> Result<()> {
        let _committing = OPEN.read().unwrap_or_else(PoisonError::into_inner);
        let paths = std::mem::take(&mut *self.paths.lock().unwrap_or_else(PoisonError::into_inner));
        let paths: Vec<_> = paths.into_iter().collect();
        // The new files that no boot block refers to yet, which a failure takes back.
        let mut unused = Vec::new();
        let outcome = paths
            .chunk_by(|one, next| one.0 == next.0)
            .try_for_each(|stage| self.commit_stage(stage, &mut unused));
        if outcome.is_err() {
            for file in unused {
                if let Err(error) = fs::remove_file(&file) {
                    log::warn!("can't remove {}: {error}", file.display());
                }
            }
        }
        outcome
    }

    /// Moves files of one kind, which share a folder.
    fn commit_stage(&self, stage: &[(Kind, String)], unused: &mut Vec<PathBuf>) -> Result<()> {
        let mut parent = self.folder().to_owned();
        for (kind, path) in stage {
            let file = self.folder().join(path);
            parent = file.parent().unwrap_or(&file).into();
            let is_new = !file.exists();
            fs::create_dir_all(&parent)
                .and_then(|()| fs::rename(self.target.drafts().join(path), &file))
                .with_context(|| format!("can't write {}", file.display()))?;
            if *kind >= Kind::Boot {
                unused.clear();
            } else if is_new {
                unused.push(file);
            }
        }
        let sync = |folder: &Path| File::open(folder)?.sync_all();
        sync(&parent)
            .and_then(|()| sync(self.folder()))
            .with_context(|| format!("can't write to the folder {}", parent.display()))
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        let mut open = OPEN.write().unwrap_or_else(PoisonError::into_inner);
        self.target.remove_own_files();
        // On NFS, a removed file stays in its folder for as long as it is open.
        self.lock = None;
        self.target.remove_folder_if_new();
        open.retain(|target| *target != self.target);
    }
}

impl Target {
    fn drafts(&self) -> PathBuf {
        self.folder.join(DRAFTS)
    }

    fn remove_drafts(&self) -> io::Result<()> {
        match fs::remove_dir_all(self.drafts()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }

    fn remove_own_files(&self) {
        if let Err(error) = self.remove_drafts() {
            log::warn!("can't remove {}: {error}", self.drafts().display());
        }
        lock::remove(&self.folder);
    }

    fn remove_folder_if_new(&self) {
        if self.is_new {
            // This fails, as it should, if anything was committed.
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// Discards this process's drafts, and lets no more be written while `exit` ends the process.
pub fn discard_drafts_before(exit: impl FnOnce()) {
    let open = OPEN.write().unwrap_or_else(PoisonError::into_inner);
    for target in open.iter() {
        target.remove_own_files();
        target.remove_folder_if_new();
    }
    exit();
}
