//! An image's folders and files, as a table that is read in place.
//!
//! Version 1 is a count, the records, then their names. Record 0 is the top folder. Folders are laid out breadth
//! first, so the children of each are neighbours, sorted by name.
//!
//! Version 2 adds symbolic links, modes and times, for Linux programs. It starts with a mark and its version, and has
//! a table of attributes between the records and the names. The targets of links lie among the names.

use crate::Invalid;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::ops::Range;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub const MAX_ENTRIES: usize = 1 << 20;
pub const MAX_DEPTH: u8 = 64;
pub const MAX_NAME: usize = 255;
/// The longest target of a link, as on Linux.
pub const MAX_TARGET: usize = 4095;
/// The longest listing. Any of version 1 that is within the limits above fits.
pub const MAX_SIZE: u64 = (size_of::<U32>() + MAX_ENTRIES * (size_of::<Record>() + MAX_NAME)) as u64;
/// The bits that a mode may have: those for reading, writing and executing.
pub const MODE_BITS: u16 = 0o777;

/// Stands where version 1 has its count, which is never this large. The version follows it.
const MARK: u32 = u32::MAX;
const VERSION: u16 = 2;

/// The kinds of record.
const FILE: u16 = 0;
const FOLDER: u16 = 1;
const SYMLINK: u16 = 2;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct Record {
    name_offset: U32,
    name_length: U16,
    kind: U16,
    /// A file's bytes in the files part, a folder's records, or a link's target among the names.
    start: U64,
    length: U64,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct StoredAttributes {
    mode: U16,
    modified: U64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Its bytes in the files part. Files that were hard links to each other have the same.
    File(Range<u64>),
    /// The indices of its children.
    Folder(Range<usize>),
    /// [`Listing::link_target`] says where it leads.
    Symlink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attributes {
    /// Within [`MODE_BITS`].
    pub mode: u16,
    /// Seconds since 1970.
    pub modified: u64,
}

/// A tree to encode in version 1.
pub enum Node {
    File(Range<u64>),
    Folder(BTreeMap<String, Node>),
}

/// A tree to encode in version 2.
pub struct UnixNode {
    pub attributes: Attributes,
    pub contents: Contents,
}

pub enum Contents {
    File(Range<u64>),
    Folder(BTreeMap<String, UnixNode>),
    Symlink(String),
}

/// A view of a listing. Every accessor checks, so a damaged one has missing entries and nothing worse.
#[derive(Clone, Copy, Default)]
pub struct Listing<'a> {
    records: &'a [Record],
    /// One for each record. `None` in version 1.
    attributes: Option<&'a [StoredAttributes]>,
    names: &'a [u8],
}

impl<'a> Listing<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let (first, rest) = U32::read_from_prefix(bytes).map_err(|_| Invalid::Damaged)?;
        if first.get() != MARK {
            let (records, names) = take_table(rest, first)?;
            return Ok(Self { records, attributes: None, names });
        }
        let (version, rest) = U16::read_from_prefix(rest).map_err(|_| Invalid::Damaged)?;
        match version.get().cmp(&VERSION) {
            Ordering::Less => return Err(Invalid::Damaged),
            Ordering::Greater => return Err(Invalid::Newer(version.get())),
            Ordering::Equal => {}
        }
        let (count, rest) = U32::read_from_prefix(rest).map_err(|_| Invalid::Damaged)?;
        let (records, rest) = take_table(rest, count)?;
        let (attributes, names) = take_table(rest, count)?;
        Ok(Self { records, attributes: Some(attributes), names })
    }

    /// Whether this is version 2, which only Linux images have.
    pub fn has_attributes(&self) -> bool {
        self.attributes.is_some()
    }

    pub fn get(&self, index: usize) -> Option<(&'a str, Entry)> {
        let record = self.records.get(index)?;
        let range = record.start.get()..record.start.get().checked_add(record.length.get())?;
        let entry = match record.kind.get() {
            FILE => Entry::File(range),
            SYMLINK if self.has_attributes() => Entry::Symlink,
            _ if range.end <= self.records.len() as u64 => {
                Entry::Folder(range.start as usize..range.end as usize)
            }
            _ => return None,
        };
        Some((str::from_utf8(self.name(record)?).ok()?, entry))
    }

    /// `None` if the entry is not a link.
    pub fn link_target(&self, index: usize) -> Option<&'a str> {
        let record = self.records.get(index)?;
        if record.kind.get() != SYMLINK || !self.has_attributes() {
            return None;
        }
        let target = self.names.get(record.start.get() as usize..)?.get(..record.length.get() as usize)?;
        str::from_utf8(target).ok()
    }

    /// In version 1, anyone may read each entry, and its time is 0.
    pub fn attributes(&self, index: usize) -> Option<Attributes> {
        let Some(table) = self.attributes else {
            let is_file = self.records.get(index)?.kind.get() == FILE;
            return Some(Attributes { mode: if is_file { 0o644 } else { 0o755 }, modified: 0 });
        };
        let stored = table.get(index)?;
        Some(Attributes { mode: stored.mode.get() & MODE_BITS, modified: stored.modified.get() })
    }

    /// The index of a folder's child.
    pub fn find(&self, folder: usize, name: &[u8]) -> Option<usize> {
        let (_, Entry::Folder(children)) = self.get(folder)? else { return None };
        let records = self.records.get(children.clone())?;
        let position = records.binary_search_by(|record| self.name(record).cmp(&Some(name))).ok()?;
        Some(children.start + position)
    }

    fn name(&self, record: &Record) -> Option<&'a [u8]> {
        self.names.get(record.name_offset.get() as usize..)?.get(..record.name_length.get().into())
    }

    /// Checks that this is one tree within the limits, whose files lie in a part of this length.
    pub fn check(&self, files_length: u64) -> Result<(), Invalid> {
        if self.records.len() > MAX_ENTRIES {
            return Err(Invalid::Limit("1,048,576 files and folders"));
        }
        let mut depths = alloc::vec![0u8];
        for index in 0..self.records.len() {
            let ((name, entry), &depth) = self.get(index).zip(depths.get(index)).ok_or(Invalid::Damaged)?;
            if index > 0
                && (matches!(name, "" | "." | "..") || name.len() > MAX_NAME || name.contains(['/', '\0']))
            {
                return Err(Invalid::BadName);
            }
            match entry {
                _ if depth > MAX_DEPTH => return Err(Invalid::Limit("64 levels of folders")),
                Entry::File(range) if index > 0 && range.end <= files_length => {}
                Entry::Symlink if index > 0 && self.link_target(index).is_some_and(is_valid_target) => {}
                Entry::Folder(children) if children.start == depths.len() => {
                    depths.resize(children.end, depth + 1);
                    let names = children.map(|child| self.get(child).map(|(name, _)| name));
                    names.is_sorted_by(|one, next| one < next).then_some(()).ok_or(Invalid::Damaged)?;
                }
                _ => return Err(Invalid::Damaged),
            }
        }
        Ok(())
    }
}

/// Whether a link may have this target.
pub fn is_valid_target(target: &str) -> bool {
    (1..=MAX_TARGET).contains(&target.len()) && !target.contains('\0')
}

fn take_table<T: FromBytes + Immutable>(bytes: &[u8], count: U32) -> Result<(&[T], &[u8]), Invalid> {
    <[T]>::ref_from_prefix_with_elems(bytes, count.get() as usize).map_err(|_| Invalid::Damaged)
}

/// Writes version 1, which every release of Picodesk reads.
pub fn encode(top: &Node) -> Vec<u8> {
    let mut tables = Tables::default();
    let mut queue = VecDeque::from([("", top)]);
    while let Some((name, node)) = queue.pop_front() {
        match node {
            Node::File(range) => tables.add(name, FILE, range.clone()),
            Node::Folder(children) => {
                tables.add_folder(name, queue.len(), children.len());
                queue.extend(children.iter().map(|(name, child)| (name.as_str(), child)));
            }
        }
    }
    [tables.count().as_bytes(), tables.records.as_bytes(), &tables.names].concat()
}

/// Writes version 2.
pub fn encode_unix(top: &UnixNode) -> Vec<u8> {
    let mut tables = Tables::default();
    let mut attributes = Vec::new();
    let mut queue = VecDeque::from([("", top)]);
    while let Some((name, node)) = queue.pop_front() {
        let Attributes { mode, modified } = node.attributes;
        attributes.push(StoredAttributes { mode: mode.into(), modified: modified.into() });
        match &node.contents {
            Contents::File(range) => tables.add(name, FILE, range.clone()),
            Contents::Folder(children) => {
                tables.add_folder(name, queue.len(), children.len());
                queue.extend(children.iter().map(|(name, child)| (name.as_str(), child)));
            }
            Contents::Symlink(target) => {
                let start = tables.names.len() as u64;
                tables.names.extend_from_slice(target.as_bytes());
                tables.add(name, SYMLINK, start..start + target.len() as u64);
            }
        }
    }
    [
        U32::new(MARK).as_bytes(),
        U16::new(VERSION).as_bytes(),
        tables.count().as_bytes(),
        tables.records.as_bytes(),
        attributes.as_bytes(),
        &tables.names,
    ]
    .concat()
}

/// What both versions have, as it is being written.
#[derive(Default)]
struct Tables {
    records: Vec<Record>,
    names: Vec<u8>,
}

impl Tables {
    fn add(&mut self, name: &str, kind: u16, range: Range<u64>) {
        self.records.push(Record {
            name_offset: (self.names.len() as u32).into(),
            name_length: (name.len() as u16).into(),
            kind: kind.into(),
            start: range.start.into(),
            length: (range.end - range.start).into(),
        });
        self.names.extend_from_slice(name.as_bytes());
    }

    /// `waiting` records will come between the folder's own and those of its children.
    fn add_folder(&mut self, name: &str, waiting: usize, children: usize) {
        let start = (self.records.len() + 1 + waiting) as u64;
        self.add(name, FOLDER, start..start + children as u64);
    }

    fn count(&self) -> U32 {
        U32::new(self.records.len() as u32)
    }
}
