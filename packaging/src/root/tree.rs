//! The folders, files and links of a root.
//!
//! A *real* path has no first slash, no `.` or `..`, and no link before its last name. The top folder's is empty.

use super::Bytes;
use anyhow::{Result, bail, ensure};
use pico_image::listing::{self, Attributes, MAX_DEPTH, MAX_ENTRIES, MAX_NAME};
use std::collections::BTreeMap;

/// As on Linux.
const MAX_LINKS: u32 = 40;

/// Stands for the package, or other maker, that an entry came from. One owner's files lie together in the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(pub usize);

#[derive(Clone)]
pub enum Kind {
    File(Bytes),
    Folder,
    Symlink(String),
}

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub attributes: Attributes,
    pub owner: Owner,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder)
    }

    pub fn bytes(&self) -> Option<&Bytes> {
        match &self.kind {
            Kind::File(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn is_program(&self) -> bool {
        self.bytes().is_some() && self.attributes.mode & 0o111 != 0
    }

    /// A folder that exists because this entry is inside it.
    fn implied_folder(&self) -> Self {
        let attributes = Attributes { mode: 0o755, modified: self.attributes.modified };
        Self { kind: Kind::Folder, attributes, owner: self.owner }
    }
}

#[derive(Clone)]
pub struct Tree {
    /// By real path.
    entries: BTreeMap<String, Entry>,
}

impl Default for Tree {
    fn default() -> Self {
        let attributes = Attributes { mode: 0o755, modified: 0 };
        let top = Entry { kind: Kind::Folder, attributes, owner: Owner(0) };
        Self { entries: [(String::new(), top)].into() }
    }
}

impl Tree {
    /// What a path leads to, through every link.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.get(&self.resolve(path).ok()?)
    }

    /// The entry with this real path, which may be a link.
    pub fn at(&self, real: &str) -> Option<&Entry> {
        self.entries.get(real)
    }

    /// Every entry with its real path. A folder comes before what is in it.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(path, entry)| (path.as_str(), entry))
    }

    /// The entries directly inside the folder with this real path, each with its name.
    pub fn children(&self, folder: &str) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        let prefix = format!("{folder}/");
        let from_prefix = self.entries.range(prefix.clone()..);
        let inside = from_prefix.map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)));
        inside.filter(|(name, _)| !name.contains('/'))
    }

    /// The latest time of any entry.
    pub fn newest(&self) -> u64 {
        self.entries.values().map(|entry| entry.attributes.modified).max().unwrap_or(0)
    }

    /// The real path of the entry that `path` names, whether or not there is one. Its last name is not followed.
    pub fn place_of(&self, path: &str) -> Result<String> {
        let path = path.trim_matches('/');
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        ensure!(!matches!(name, "." | ".."), "/{path} doesn't end with a name");
        Ok(join(&self.resolve(folder)?, name))
    }

    /// Follows every link. As in any root, `..` at the top stays there. A missing name counts as a folder.
    fn resolve(&self, path: &str) -> Result<String> {
        if self.entries.get(path).is_some_and(Entry::is_folder) {
            return Ok(path.into());
        }
        let mut real = String::new();
        let mut waiting: Vec<&str> = path.rsplit('/').collect();
        let mut links = 0;
        while let Some(name) = waiting.pop() {
            match name {
                "" | "." => continue,
                ".." => {
                    real.truncate(real.rfind('/').unwrap_or(0));
                    continue;
                }
                _ => {}
            }
            let next = join(&real, name);
            let Some(Entry { kind: Kind::Symlink(target), .. }) = self.entries.get(&next) else {
                real = next;
                continue;
            };
            links += 1;
            ensure!(links <= MAX_LINKS, "the links in /{path} form a loop");
            if target.starts_with('/') {
                real.clear();
            }
            waiting.extend(target.rsplit('/'));
        }
        Ok(real)
    }

    /// Puts an entry at a real path, in place of any other, and makes the folders that it needs.
    pub fn insert(&mut self, real: &str, entry: Entry) -> Result<()> {
        ensure!(self.entries.len() < MAX_ENTRIES, "there are more files than the limit of {MAX_ENTRIES}");
        ensure!(
            real.matches('/').count() < MAX_DEPTH.into(),
            "/{real} is past the limit of {MAX_DEPTH} levels of folders"
        );
        let (folder, name) = real.rsplit_once('/').unwrap_or(("", real));
        ensure!(name.len() <= MAX_NAME && !name.contains('\0'), "{name:?} can't be the name of a file");
        if let Kind::Symlink(target) = &entry.kind {
            ensure!(listing::is_valid_target(target), "the link /{real} has an impossible target");
        }
        if !entry.is_folder() && self.entries.get(real).is_some_and(Entry::is_folder) {
            bail!("/{real} is a folder already");
        }
        match self.entries.get(folder) {
            Some(parent) => {
                ensure!(parent.is_folder(), "/{folder} is not a folder, and so can't hold {name}")
            }
            None => self.insert(folder, entry.implied_folder())?,
        }
        self.entries.insert(real.into(), entry);
        Ok(())
    }

    /// Adds an entry, unless the path is taken.
    pub fn add_if_absent(&mut self, path: &str, entry: Entry) -> Result<()> {
        let real = self.place_of(path)?;
        if self.entries.contains_key(&real) { Ok(()) } else { self.insert(&real, entry) }
    }

    /// Adds a link, unless the path is taken.
    pub fn add_link(&mut self, path: &str, target: &str, owner: Owner) -> Result<()> {
        let attributes = Attributes { mode: 0o777, modified: 0 };
        self.add_if_absent(path, Entry { kind: Kind::Symlink(target.into()), attributes, owner })
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}
