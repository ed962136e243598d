//! An app's saved state: a file in `/data` for each key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const APP_KEY: &str = "app";
const FOLDER: &str = "/data/eframe";

pub trait Storage {
    fn get_string(&self, key: &str) -> Option<String>;
    fn set_string(&mut self, key: &str, value: String);
    fn flush(&mut self);
}

#[derive(Default)]
pub struct Files {
    unwritten: BTreeMap<String, String>,
}

/// A folder for the app's own files.
pub fn storage_dir(_app_id: &str) -> Option<PathBuf> {
    Some("/data".into())
}

#[cfg(feature = "ron")]
pub fn get_value<T: serde::de::DeserializeOwned>(storage: &dyn Storage, key: &str) -> Option<T> {
    let text = storage.get_string(key)?;
    ron::from_str(&text).inspect_err(|error| eprintln!("The saved {key:?} can't be read: {error}")).ok()
}

#[cfg(feature = "ron")]
pub fn set_value<T: serde::Serialize>(storage: &mut dyn Storage, key: &str, value: &T) {
    match ron::to_string(value) {
        Ok(text) => storage.set_string(key, text),
        Err(error) => eprintln!("{key:?} can't be saved: {error}"),
    }
}

impl Storage for Files {
    fn get_string(&self, key: &str) -> Option<String> {
        self.unwritten.get(key).cloned().or_else(|| fs::read_to_string(path_of(key)).ok())
    }

    fn set_string(&mut self, key: &str, value: String) {
        if self.get_string(key).as_ref() != Some(&value) {
            self.unwritten.insert(key.into(), value);
        }
    }

    /// A value that can't be written is tried again the next time.
    fn flush(&mut self) {
        self.unwritten.retain(|key, value| {
            let written = replace(&path_of(key), value);
            written.inspect_err(|error| eprintln!("{key:?} can't be saved in {FOLDER}: {error}")).is_err()
        });
    }
}

fn path_of(key: &str) -> PathBuf {
    let name = key.replace('%', "%25").replace('/', "%2F").replace('\0', "%00");
    Path::new(FOLDER).join(name + ".txt")
}

fn replace(path: &Path, value: &str) -> io::Result<()> {
    let draft = Path::new(FOLDER).join("draft");
    fs::create_dir_all(FOLDER)?;
    fs::write(&draft, value)?;
    fs::rename(draft, path)
}
