//! The files of a site: what they are called, and how to tell them from a publisher's own.

use crate::{app_list, landing};
use anyhow::{Context, Result, ensure};
use pico_abi::boot::{BootBlock, Malformed};
use pico_image::recipe::Recipe;
use pico_image::{Cpu, MAX_OBJECT, Manifest, Object};
use pico_names::audience::{self, Audience};
use pico_names::{AppName, Channel};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

pub const PACKS: &str = "packs";
pub const RELEASES: &str = "releases";
pub const APP_LIST: &str = "picodesk.apps";
/// Holds the files that a running `pack` or `publish` has yet to put in place.
pub const DRAFTS: &str = ".picodesk-drafts";
/// Exists while a `pack` or `publish` is using the folder.
pub const LOCK: &str = ".picodesk-lock";
/// Picodesk writes no longer file to a site.
pub const MAX_FILE: u64 = MAX_OBJECT as u64;

/// The kinds of file, in the order in which they are put in place. None refers to a file of a later kind, so a
/// site works at every step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Pack,
    Release,
    Page,
    Boot,
    AppList,
}

impl Kind {
    /// The kind of a path that this module has made.
    pub fn of(path: &str) -> Self {
        match path.split_once('/') {
            Some((PACKS, _)) => Self::Pack,
            Some(_) => Self::Release,
            None if path == APP_LIST => Self::AppList,
            None if path.ends_with(".html") => Self::Page,
            None => Self::Boot,
        }
    }
}

/// What stands at a path of a site.
#[derive(PartialEq)]
pub enum Found {
    Nothing,
    /// A bucket answered 403, which S3 also does for a missing file if the user may not list the bucket.
    Denied,
    /// A file that Picodesk wrote.
    Ours(Vec<u8>),
    /// Anything else, which is never replaced.
    Foreign,
}

impl Found {
    pub fn from_bytes(path: &str, bytes: Vec<u8>) -> Self {
        let is_ours = match Kind::of(path) {
            Kind::Pack => Object::of(&bytes).path() == path,
            Kind::Release | Kind::Boot => !matches!(BootBlock::parse(&bytes), Err(Malformed::NotABootBlock)),
            Kind::Page => landing::link_if_unedited(&bytes).is_some_and(|link| page_path(&link.app) == path),
            Kind::AppList => app_list::is_list(&bytes),
        };
        if is_ours { Self::Ours(bytes) } else { Self::Foreign }
    }

    /// Looks at a path of the site in `folder`.
    pub fn in_folder(folder: &Path, path: &str) -> Result<Self> {
        let file = folder.join(path);
        let look = || match file.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::Nothing),
            Err(error) => Err(error),
            Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_FILE => Ok(Self::Foreign),
            Ok(_) => fs::read(&file).map(|bytes| Self::from_bytes(path, bytes)),
        };
        look().with_context(|| format!("can't read {}", file.display()))
    }

    pub fn ours(self) -> Option<Vec<u8>> {
        match self {
            Self::Ours(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// The error for a file that must be written where a foreign one stands.
pub fn in_the_way(shown: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!(
        "{shown} is in the way, and is not a file that Picodesk wrote\nMove it, or use another folder. Nothing was changed."
    )
}

/// The path of an app's *head* on a channel: the boot block of its newest release there.
pub fn boot_path(name: &AppName, channel: &Channel) -> String {
    audience::boot_file(name.as_str(), channel.as_str())
}

pub fn page_path(name: &AppName) -> String {
    format!("{name}.html")
}

pub fn release_path(name: &AppName, number: u64) -> String {
    format!("{RELEASES}/{name}.{number}.boot")
}

/// The app and the channel whose head would have this file name.
pub fn head_of_file(file_name: &str) -> Option<(AppName, Channel)> {
    let stem = file_name.strip_suffix(".boot")?;
    let (name, channel) = stem.split_once('.').unwrap_or((stem, audience::STABLE));
    let name = name.parse().ok()?;
    let channel = channel.parse().ok()?;
    (boot_path(&name, &channel) == file_name).then_some((name, channel))
}

/// Whether a file is a head for this channel. A copy that the publisher has named `notes.old.boot` is not.
pub fn is_head_of(channel: &Channel, bytes: &[u8]) -> bool {
    channel.is_stable()
        || BootBlock::parse(bytes)
            .is_ok_and(|(block, ..)| Audience(block.hosts).channel() == channel.as_str())
}

/// The app and the channel of each head in a site's folder, in order of name.
pub fn heads(site: &Path) -> Result<Vec<(AppName, Channel)>> {
    let mut heads = Vec::new();
    for (name, channel) in names_in(site)?.iter().filter_map(|file_name| head_of_file(file_name)) {
        let found = Found::in_folder(site, &boot_path(&name, &channel))?;
        if found.ours().is_some_and(|bytes| is_head_of(&channel, &bytes)) {
            heads.push((name, channel));
        }
    }
    Ok(heads)
}

/// The apps that have a boot block in a site's folder, in order of name.
pub fn apps(site: &Path) -> Result<Vec<AppName>> {
    let mut apps: Vec<_> = heads(site)?.into_iter().map(|(name, _)| name).collect();
    apps.dedup();
    Ok(apps)
}

/// The app and the number of each release that a site's folder keeps.
pub fn releases(site: &Path) -> Result<Vec<(AppName, u64)>> {
    let parse = |file_name: &str| {
        let (name, number) = file_name.strip_suffix(".boot")?.split_once('.')?;
        Some((name.parse::<AppName>().ok()?, number.parse::<u64>().ok()?))
    };
    let mut releases = Vec::new();
    for (name, number) in names_in(&site.join(RELEASES))?.iter().filter_map(|file_name| parse(file_name)) {
        if Found::in_folder(site, &release_path(&name, number))?.ours().is_some() {
            releases.push((name, number));
        }
    }
    Ok(releases)
}

/// Whether `pack` or `publish` has made a site in this folder.
pub fn is_site(folder: &Path) -> bool {
    folder.join(PACKS).is_dir() && apps(folder).is_ok_and(|apps| !apps.is_empty())
}

/// Whether an entry at the top of a site's folder is part of the site.
pub fn is_site_entry(site: &Path, name: &str) -> bool {
    let has_known_name = name == APP_LIST || name.ends_with(".boot") || name.ends_with(".html");
    [PACKS, RELEASES, DRAFTS, LOCK].contains(&name)
        || has_known_name && matches!(Found::in_folder(site, name), Ok(Found::Ours(_)))
}

/// Reads a pack, a recipe or a delta, and checks it.
pub fn load_object(file: &Path, object: &Object) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(object.size as usize + 1);
    File::open(file)
        .and_then(|file| file.take(u64::from(object.size) + 1).read_to_end(&mut bytes))
        .with_context(|| format!("can't read {}", file.display()))?;
    ensure!(Object::of(&bytes) == *object, "{} is damaged", file.display());
    Ok(bytes)
}

/// Every file at the origin that a manifest leads to. `load` gives a recipe.
pub fn objects_of(manifest: &Manifest, load: &dyn Fn(&Object) -> Result<Vec<u8>>) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for part in manifest.served_parts() {
        objects.extend(Recipe::parse(&load(&part.recipe)?, &part.id)?.packs);
        objects.extend(part.deltas.iter().map(|delta| delta.patch).chain([part.recipe]));
    }
    objects.extend(manifest.about.as_ref().map(|about| about.page));
    Ok(objects)
}

/// What a client with an empty cache fetches to have a release offline, on-demand files aside. `load` gives a recipe.
pub fn download_size(manifest: &Manifest, load: &dyn Fn(&Object) -> Result<Vec<u8>>) -> Result<u64> {
    let mut size = 0;
    for part in manifest.whole(Cpu::V3) {
        let recipe = Recipe::parse(&load(&part.recipe)?, &part.id)?;
        // Chunks are numbered in order of first use, so those that are required come first.
        let mut offset = 0;
        let mut required_chunks = 0;
        for &index in &recipe.order {
            if offset >= manifest.required_length(part) {
                break;
            }
            offset += u64::from(recipe.chunks[index as usize].length);
            required_chunks = required_chunks.max(index as usize + 1);
        }
        let runs = recipe.run_chunks().take_while(|(_, chunks)| chunks.start < required_chunks);
        size += runs.map(|(run, _)| u64::from(run.size)).sum::<u64>();
    }
    Ok(size)
}

/// Every object that some release in a site's folder names, each once.
pub fn needed_objects(site: &Path) -> Result<Vec<Object>> {
    let mut paths: Vec<_> = heads(site)?.iter().map(|(name, channel)| boot_path(name, channel)).collect();
    paths.extend(releases(site)?.iter().map(|(name, number)| release_path(name, *number)));
    let mut needed = Vec::new();
    for path in paths {
        let file = site.join(path);
        let objects = || {
            let bytes = fs::read(&file)?;
            let manifest = Manifest::parse(BootBlock::parse(&bytes)?.0.manifest)?;
            objects_of(&manifest, &|object| load_object(&site.join(object.path()), object))
        };
        needed.extend(objects().with_context(|| format!("can't use {}", file.display()))?);
    }
    needed.sort_by_key(|object| object.hash);
    needed.dedup();
    Ok(needed)
}

pub fn names_in(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        entries => entries.with_context(|| format!("can't read the folder {}", folder.display()))?,
    };
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
}
