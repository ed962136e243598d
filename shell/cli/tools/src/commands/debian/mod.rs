//! `new --debian` and `lock`, and the packages of `pack` and `dev`.

mod container;

use crate::console::{self, Meter};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use pico_names::AppName;
use pico_packaging::{Description, Locking, Project, Settings, Source, Workshop};
use pico_profile::config::Setup;
use std::path::{Path, PathBuf};

/// Names a folder for downloaded packages, in place of the one in the profile's cache.
const CACHE_VARIABLE: &str = "PICODESK_PACKAGE_CACHE";

/// `new --debian`. Nothing is written unless all goes well.
pub fn new(setup: &Setup, folder: &Path, name: &AppName, package: &str) -> Result<u8> {
    let project = with_workshop(setup, |workshop| Project::for_package(name, package, workshop))?;
    project.write(folder)?;
    for note in &project.notes {
        console::say("note", note);
    }
    console::say("note", &format!("made {}\nIn that folder, run `picodesk dev`.", folder.display()));
    Ok(0)
}

/// `lock`
pub fn lock(setup: &Setup, folder: &Path, update: bool) -> Result<u8> {
    let locking = if update { Locking::Update } else { Locking::Keep };
    let description = Description::load(folder)?;
    let settings = Settings::of(&description)?;
    let settings = settings.with_context(|| format!("{} has no [linux]", description.file().display()))?;
    if let Some(count) = with_workshop(setup, |workshop| workshop.lock(&settings, locking))? {
        console::say("note", &format!("pinned {count} packages in pico.lock"));
    }
    Ok(0)
}

/// Does nothing for a Wasm app.
pub fn add_packages(setup: &Setup, source: &mut Source, locking: Locking) -> Result<()> {
    if source.linux.is_none() {
        return Ok(());
    }
    let is_newly_locked = with_workshop(setup, |workshop| source.add_packages(workshop, locking))?;
    if is_newly_locked && locking != Locking::ReadOnly {
        console::say("note", "pinned the packages in pico.lock");
    }
    Ok(())
}

fn with_workshop<T>(setup: &Setup, work: impl FnOnce(&Workshop<'_>) -> Result<T>) -> Result<T> {
    let cache = match std::env::var_os(CACHE_VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => {
            setup.profile.create()?;
            setup.profile.cache.join("packages")
        }
    };
    let meter = Mutex::new(Meter::default());
    let progress = |message: String| {
        let mut meter = meter.lock();
        // The old line is cleared before the new one is drawn.
        *meter = Meter::default();
        *meter = Meter::spin(message);
    };
    work(&Workshop { cache, progress: &progress, run_in_container: &|job| container::run(setup, job) })
}
