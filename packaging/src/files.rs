//! An app's files: its `/app`, and for a Linux app the root around that. They stay on disk. The publisher's own are
//! read once to be checked, and again to be packed.

use crate::credentials::{Credential, Detector};
use crate::root::Root;
use crate::selection::{AppFile, LeftOut, Reason, Selection};
use anyhow::{Context, Result, bail, ensure};
use pico_image::listing::{self, Node};
use pico_image::proof::LEAF;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Take, Write};
use std::path::PathBuf;

/// How many files one message names.
const MAX_NAMED: usize = 20;

/// All empty if the app has no files.
#[derive(Default)]
pub struct Files {
    pub listing: Vec<u8>,
    /// The publisher's own, with the on-demand ones last.
    pub entries: Vec<AppFile>,
    pub left_out: Vec<LeftOut>,
    /// Where in the files part the on-demand files begin.
    pub(crate) on_demand_start: Option<u64>,
    /// If there is one, the listing and the files part are its own.
    root: Option<Root>,
    top: PathBuf,
    length: u64,
    /// The hash of each entry as it was checked, so that nothing unchecked is packed.
    hashes: Vec<blake3::Hash>,
}

/// A file that is hashed as it is read.
struct HashingReader {
    file: Take<File>,
    hasher: blake3::Hasher,
}

impl Read for HashingReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        self.hasher.update(&out[..count]);
        Ok(count)
    }
}

impl Files {
    /// Lays out the selected files, and refuses them if any looks like a credential.
    pub(crate) fn check(selection: Selection) -> Result<Self> {
        let Selection { top, files: entries, folders, left_out } = selection;
        let mut files = Self { top, entries, left_out, ..Self::default() };
        files.lay_out(&folders)?;
        files.hashes = files.refuse_credentials()?;
        Ok(files)
    }

    /// The length of the files part.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// All the files of a Linux app.
    pub fn root(&self) -> Option<&Root> {
        self.root.as_ref()
    }

    /// `root` must hold these files already.
    pub(crate) fn set_root(&mut self, root: Root) {
        self.listing = root.listing();
        self.on_demand_start = root.on_demand_start();
        self.length = root.length();
        self.root = Some(root);
    }

    pub(crate) fn take_root(&mut self) -> Option<Root> {
        self.root.take()
    }

    /// One message for each reason that something was left out.
    pub fn left_out_notes(&self) -> Vec<String> {
        let mut by_reason = BTreeMap::<Reason, Vec<String>>::new();
        for entry in &self.left_out {
            by_reason.entry(entry.reason).or_default().push(one_line(&entry.path));
        }
        let note = |(reason, paths): (Reason, Vec<String>)| {
            format!("left out ({}): {}", reason.words(), abridge(paths).join(", "))
        };
        by_reason.into_iter().map(note).collect()
    }

    /// Writes the files part.
    pub fn copy_to(&self, out: &mut impl Write) -> Result<()> {
        match &self.root {
            Some(root) => root.each_chunk(Some(0..root.length()), &mut |chunk, _| Ok(out.write_all(chunk)?)),
            None => self.read_each(&mut |file| Ok(io::copy(file, out).map(drop)?)),
        }
    }

    /// Hands over the files part of a Wasm app, a file at a time. `take` must read each to its end.
    pub(crate) fn read_each(&self, take: &mut dyn FnMut(&mut dyn Read) -> Result<()>) -> Result<()> {
        let mut offset = 0;
        for (entry, checked) in self.entries.iter().zip(&self.hashes) {
            let start = self.start_of(entry, offset);
            if start > offset {
                take(&mut io::repeat(0).take(start - offset))?;
            }
            let mut reader = self.open(entry)?;
            take(&mut reader).with_context(|| format!("can't pack {}", self.shown(entry)))?;
            ensure!(reader.hasher.finalize() == *checked, self.changed(entry));
            offset = start + entry.size;
        }
        Ok(())
    }

    fn lay_out(&mut self, folders: &[String]) -> Result<()> {
        self.entries.sort_by_key(|entry| entry.is_on_demand);
        if self.entries.iter().any(|entry| entry.is_on_demand && entry.size > 0) {
            let ordinary = self.entries.iter().filter(|entry| !entry.is_on_demand);
            // Clients check whole leaves, so one that held both kinds of file would be fetched with the ordinary ones.
            self.on_demand_start = Some(ordinary.map(|entry| entry.size).sum::<u64>().next_multiple_of(LEAF));
        }
        let mut tree = Node::Folder(BTreeMap::new());
        for folder in folders {
            insert(&mut tree, folder, Node::Folder(BTreeMap::new()));
        }
        for entry in &self.entries {
            let start = self.start_of(entry, self.length);
            self.length = start + entry.size;
            insert(&mut tree, &entry.path, Node::File(start..self.length));
        }
        ensure!(
            self.length <= pico_image::MAX_PART,
            "the app's files together are larger than the limit of 4 GiB"
        );
        self.listing = listing::encode(&tree);
        Ok(())
    }

    /// Where an entry starts in the files part, if the one before it ends at `offset`.
    fn start_of(&self, entry: &AppFile, offset: u64) -> u64 {
        match self.on_demand_start {
            Some(start) if entry.is_on_demand => offset.max(start),
            _ => offset,
        }
    }

    /// Returns the hash of each entry.
    fn refuse_credentials(&self) -> Result<Vec<blake3::Hash>> {
        let mut detector = Detector::new()?;
        let mut hashes = Vec::with_capacity(self.entries.len());
        let mut objections = Vec::new();
        for entry in &self.entries {
            let own_name = entry.path.rsplit('/').next();
            let names: Vec<_> = own_name.into_iter().chain(entry.target_name.as_deref()).collect();
            let mut reader = self.open(entry)?;
            let credential = detector.examine(&names, &mut reader);
            match credential.with_context(|| format!("can't read {}", self.shown(entry)))? {
                Some(Credential { what, is_picodesk_key: true }) => bail!(
                    "{} is {what}, or holds one, and that must stay secret\n\
                     Move it out of the app's files. Nothing was packed.",
                    self.shown(entry)
                ),
                Some(Credential { what, .. }) if !entry.is_included => {
                    objections.push(format!("{} looks like {what}", one_line(&entry.path)));
                }
                _ => ensure!(reader.hasher.count() == entry.size, self.changed(entry)),
            }
            hashes.push(reader.hasher.finalize());
        }
        ensure!(
            objections.is_empty(),
            "{} seems to hold credentials, and anyone can download an app's files\n{}\n\
             Move each out, or name it in `exclude` in pico.toml. If it is meant to be public, name it in `include`.",
            self.top.display(),
            abridge(objections).join("\n")
        );
        Ok(hashes)
    }

    fn open(&self, entry: &AppFile) -> Result<HashingReader> {
        let file = File::open(self.top.join(&entry.path))
            .with_context(|| format!("can't read {}", self.shown(entry)))?;
        ensure!(file.metadata()?.len() == entry.size, self.changed(entry));
        Ok(HashingReader { file: file.take(entry.size), hasher: blake3::Hasher::new() })
    }

    fn shown(&self, entry: &AppFile) -> String {
        self.top.join(&entry.path).display().to_string()
    }

    fn changed(&self, entry: &AppFile) -> String {
        format!(
            "{} changed while it was being packed\nPack again once nothing writes to it.",
            self.shown(entry)
        )
    }
}

/// Adds a node to a tree that has its folder already.
fn insert(tree: &mut Node, path: &str, node: Node) {
    let Node::Folder(children) = tree else { return };
    match path.split_once('/') {
        Some((name, rest)) => {
            if let Some(folder) = children.get_mut(name) {
                insert(folder, rest, node);
            }
        }
        None => _ = children.insert(path.into(), node),
    }
}

/// Keeps a file's name from starting a line of its own in a message.
fn one_line(path: &str) -> String {
    path.replace(char::is_control, "\u{fffd}")
}

/// Cuts a list down to what a message has room for.
fn abridge(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_NAMED {
        let more = items.len() - MAX_NAMED;
        items.truncate(MAX_NAMED);
        items.push(format!("and {more} more"));
    }
    items
}
