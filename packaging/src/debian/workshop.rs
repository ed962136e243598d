//! Pins and fetches an app's packages, with what the command lends for that.

use super::apt::Sources;
use super::catalogue::Catalogue;
use super::lock::{Lock, Pin};
use super::package::{self, Package};
use super::settings::Settings;
use super::store::Store;
use super::{choice, desktop, index, install};
use anyhow::Result;
use std::fs::File;
use std::path::PathBuf;

pub struct Workshop<'a> {
    /// The folder that keeps downloads.
    pub cache: PathBuf,
    /// Is told what is being done, in a few words.
    pub progress: &'a (dyn Fn(String) + Sync),
    /// Fails unless the program exits with status 0.
    pub run_in_container: &'a dyn Fn(Job<'_>) -> Result<()>,
}

/// A program to run, with an image as its root.
pub struct Job<'a> {
    pub listing: Vec<u8>,
    /// The image's files part.
    pub files: File,
    pub command: &'a [&'a str],
    /// Takes the program's standard output.
    pub output: File,
}

/// What to do about `pico.lock`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locking {
    /// Write it if it is missing, or if `pico.toml` asks for other packages.
    Keep,
    /// Move to the newest packages.
    Update,
    /// Use it if it is good, but never write it.
    ReadOnly,
}

/// An app's packages, in the order of their names.
pub(super) struct Pinned {
    pub lock: Lock,
    pub packages: Vec<Package>,
    /// Whether they have just been chosen.
    pub is_new: bool,
}

impl Workshop<'_> {
    pub(super) fn store(&self) -> Result<Store> {
        Store::open(&self.cache)
    }

    /// Brings `pico.lock` and the cache up to date. Returns the number of packages, if it has chosen them afresh.
    pub fn lock(&self, settings: &Settings, locking: Locking) -> Result<Option<usize>> {
        let pinned = self.pin(settings, locking)?;
        Ok(pinned.is_new.then_some(pinned.packages.len()))
    }

    /// `pico.lock` is written only once every package that it names has been fetched.
    pub(super) fn pin(&self, settings: &Settings, locking: Locking) -> Result<Pinned> {
        let old = Lock::load(&settings.lock_file)?;
        // An app stays on its suite, whichever the machine runs.
        let suite = settings.suite.clone().or_else(|| old.as_ref().map(|lock| lock.suite.clone()));
        let kept = old.filter(|lock| locking != Locking::Update && lock.answers(settings));
        let is_new = kept.is_none();
        let lock = kept.map_or_else(|| self.choose(settings, suite.as_deref()), Ok)?;
        let packages = self.fetch(settings, &lock.suite, &lock.pins)?;
        if is_new && locking != Locking::ReadOnly {
            lock.save(&settings.lock_file)?;
        }
        self.store()?.prune();
        Ok(Pinned { lock, packages, is_new })
    }

    fn choose(&self, settings: &Settings, suite: Option<&str>) -> Result<Lock> {
        let sources = Sources::find(settings, suite)?;
        (self.progress)(format!("Reading the packages of {}", sources.suite));
        let indexes = index::fetch_all(&sources, &self.store()?)?;
        let catalogue = Catalogue::new(&indexes)?;
        let lock = choice::choose(&catalogue, settings, &sources.suite, settings.graphical == Some(true))?;
        if settings.graphical.is_none() && self.lists_a_desktop_app(settings, &lock)? {
            return choice::choose(&catalogue, settings, &sources.suite, true);
        }
        Ok(lock)
    }

    fn lists_a_desktop_app(&self, settings: &Settings, lock: &Lock) -> Result<bool> {
        let listed: Vec<Pin> =
            lock.pins.iter().filter(|pin| settings.packages.contains(&pin.name)).cloned().collect();
        let tree = install::install(&self.fetch(settings, &lock.suite, &listed)?)?;
        Ok(desktop::entries(&tree)?.iter().any(|entry| entry.is_in_menu && !entry.wants_terminal))
    }

    pub(super) fn fetch(&self, settings: &Settings, suite: &str, pins: &[Pin]) -> Result<Vec<Package>> {
        package::fetch_all(pins, &self.store()?, &|| Sources::find(settings, Some(suite)), self.progress)
    }
}
