//! The runtime and the boot block that every local Linux program uses. Each release of Picodesk keeps its own.

use super::memo::describe;
use super::{open_code, replace};
use crate::local::LocalImage;
use anyhow::Result;
use pico_kernel::Verified;
use pico_profile::config::Setup;
use pico_profile::drafts;
use pico_profile::programs::Program;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// How the names of their files begin, in the folder of memos.
const PREFIX: &str = "linux-";

/// `None` until this release has run a Linux program.
pub(crate) fn recall(setup: &Setup) -> Option<LocalImage> {
    let stem = stem().ok()?;
    let boot = Verified::verify(fs::read(path(setup, &stem, "boot")).ok()?).ok()?;
    let runtime = open_code(&path(setup, &stem, "runtime")).ok()?;
    Some(LocalImage { boot, parts: vec![runtime] })
}

/// Lets [`recall`] find them, and removes those of other releases.
pub fn remember(setup: &Setup, runtime: &[u8], boot: &Verified) -> Result<()> {
    let stem = stem()?;
    setup.profile.create()?;
    fs::create_dir_all(setup.profile.memos())?;
    for entry in fs::read_dir(setup.profile.memos())?.flatten() {
        let name = entry.file_name();
        if name.as_bytes().starts_with(PREFIX.as_bytes()) && !name.as_bytes().starts_with(stem.as_bytes()) {
            drafts::remove_or_warn(&entry.path());
        }
    }
    replace(&path(setup, &stem, "runtime"), &stem, runtime)?;
    replace(&path(setup, &stem, "boot"), &stem, boot.bytes())
}

/// It stands for the file of `picodesk-tools`, which the runtime came from.
fn stem() -> io::Result<String> {
    let tools = describe(&Program::Tools.metadata()?);
    Ok(format!("{PREFIX}{}", blake3::hash(tools.as_bytes())))
}

fn path(setup: &Setup, stem: &str, extension: &str) -> PathBuf {
    setup.profile.memos().join(stem).with_extension(extension)
}
