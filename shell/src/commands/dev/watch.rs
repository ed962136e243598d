//! Noticing that a project's files have changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Looking, not listening, sees every way that an editor has of saving, on every file system.
const GLANCE: Duration = Duration::from_millis(150);
const MAX_DEPTH: usize = 16;
/// What builds make, or fetch.
const IGNORED: [&str; 5] = ["target", "build", "site", "node_modules", "zig-out"];

/// The time and the size of each file.
#[derive(PartialEq)]
pub struct Files(BTreeMap<PathBuf, (Option<SystemTime>, u64)>);

impl Files {
    pub fn of(folder: &Path) -> Self {
        let mut files = Self(BTreeMap::new());
        files.walk(folder, 0);
        files
    }

    /// Returns once they differ, and have stopped changing. `made` is the build's own work, and doesn't count.
    pub fn wait_for_change(mut self, folder: &Path, made: Option<&Path>) {
        let look = || {
            std::thread::sleep(GLANCE);
            Self::of(folder).without(made)
        };
        self = self.without(made);
        while look() == self {}
        while std::mem::replace(&mut self, look()) != self {}
    }

    fn without(mut self, made: Option<&Path>) -> Self {
        self.0.retain(|path, _| Some(&**path) != made && !path.ends_with("Cargo.lock"));
        self
    }

    fn walk(&mut self, folder: &Path, depth: usize) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            match fs::metadata(entry.path()) {
                // Editors' own files, and version control's.
                _ if name.starts_with(['.', '#']) || name.ends_with('~') => {}
                Ok(found) if found.is_file() => {
                    _ = self.0.insert(entry.path(), (found.modified().ok(), found.len()))
                }
                Ok(_) if depth < MAX_DEPTH && !IGNORED.contains(&&*name) => {
                    self.walk(&entry.path(), depth + 1)
                }
                _ => {}
            }
        }
    }
}
