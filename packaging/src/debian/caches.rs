//! Adds the caches that packages' install scripts would make, such as those of libraries and of fonts.
//!
//! The packages' own tools make them, since their formats change with those packages. The tools run in a container
//! that has no network, and no folder of this machine. `caches.sh` is the script that it runs.

use super::archive;
use super::install::PACKER;
use super::package::Package;
use super::store::Item;
use super::workshop::{Job, Workshop};
use crate::root::{Bytes, Entry, Root, Tree};
use anyhow::{Context, Result};
use pico_image::listing::Attributes;
use std::collections::BTreeSet;
use std::io::Seek;

const SCRIPT: &str = include_str!("caches.sh");
/// What the script can't do without. The smallest of images may lack them.
const TOOLS: [&str; 4] = ["usr/bin/sh", "usr/bin/find", "usr/bin/mkdir", "usr/bin/tar"];
/// No tool reads these, so they needn't be copied for the container.
const UNREAD: [&str; 3] = ["usr/share/doc/", "usr/share/locale/", "usr/share/man/"];

/// `tree` must hold these packages, and nothing else.
pub fn add(tree: &mut Tree, packages: &[Package], workshop: &Workshop<'_>) -> Result<()> {
    if TOOLS.iter().any(|tool| tree.get(tool).is_none()) {
        log::info!("the image gets no caches, since it lacks a shell or its tools");
        return Ok(());
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes()).update(SCRIPT.as_bytes());
    for package in packages {
        hasher.update(package.pin.sha256.as_bytes());
    }
    let hash = hasher.finalize().to_hex();
    let made = match workshop.store()?.get(&hash, Item::Caches) {
        Some(made) => made,
        None => make(tree, &hash, workshop).context("can't make the caches that the packages need")?,
    };

    // A program distrusts a cache that is older than what it describes.
    let modified = tree.newest();
    for member in archive::read(&made)? {
        let entry =
            Entry { kind: member.kind, attributes: Attributes { mode: 0o644, modified }, owner: PACKER };
        if !entry.is_folder() {
            tree.add_if_absent(&member.path, entry)?;
        }
    }
    Ok(())
}

fn make(tree: &Tree, hash: &str, workshop: &Workshop<'_>) -> Result<Bytes> {
    (workshop.progress)("Making the packages' caches".into());
    let store = workshop.store()?;
    let is_unread = |path: &str| UNREAD.iter().any(|folder| path.starts_with(folder));
    let root = Root::new(tree.clone(), BTreeSet::new(), &is_unread)?;
    let files = store.scratch()?;
    root.copy_required_to(&files)?;
    let mut output = store.scratch()?;
    let job =
        Job { listing: root.listing(), files, command: &["sh", "-c", SCRIPT], output: output.try_clone()? };
    (workshop.run_in_container)(job)?;
    output.rewind()?;
    store.put(hash, Item::Caches, &mut output)
}
