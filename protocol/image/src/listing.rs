//! The folders and files under `/app`, as a table that is read in place.
//!
//! A count, the records, then their names. Record 0 is the top folder. Folders are laid out breadth first,
//! so the children of each are neighbours, sorted by name.

use crate::Invalid;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub const MAX_ENTRIES: usize = 1 << 20;
pub const MAX_DEPTH: u8 = 64;
pub const MAX_NAME: usize = 255;
/// The longest that a listing within those limits can be.
pub const MAX_SIZE: u64 = (size_of::<U32>() + MAX_ENTRIES * (size_of::<Record>() + MAX_NAME)) as u64;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct Record {
    name_offset: U32,
    name_length: U16,
    is_folder: U16,
    /// A file's bytes in the files part, or a folder's records.
    start: U64,
    length: U64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Its bytes in the files part.
    File(Range<u64>),
    /// The indices of its children.
    Folder(Range<usize>),
}

/// A tree to encode.
pub enum Node {
    File(Range<u64>),
    Folder(BTreeMap<String, Node>),
}

/// A view of a listing. Every accessor checks, so a damaged one has missing entries and nothing worse.
#[derive(Clone, Copy, Default)]
pub struct Listing<'a> {
    records: &'a [Record],
    names: &'a [u8],
}

impl<'a> Listing<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let (count, rest) = U32::read_from_prefix(bytes).map_err(|_| Invalid::Damaged)?;
        let parsed = <[Record]>::ref_from_prefix_with_elems(rest, count.get() as usize);
        parsed.map(|(records, names)| Self { records, names }).map_err(|_| Invalid::Damaged)
    }

    pub fn get(&self, index: usize) -> Option<(&'a str, Entry)> {
        let record = self.records.get(index)?;
        let name =
            self.names.get(record.name_offset.get() as usize..)?.get(..record.name_length.get().into())?;
        let range = record.start.get()..record.start.get().checked_add(record.length.get())?;
        let entry = match record.is_folder.get() {
            0 => Entry::File(range),
            _ if range.end <= self.records.len() as u64 => {
                Entry::Folder(range.start as usize..range.end as usize)
            }
            _ => return None,
        };
        Some((str::from_utf8(name).ok()?, entry))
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

pub fn encode(top: &Node) -> Vec<u8> {
    let (mut records, mut names) = (Vec::new(), Vec::new());
    let mut queue = VecDeque::from([("", top)]);
    while let Some((name, node)) = queue.pop_front() {
        let (is_folder, start, length) = match node {
            Node::File(range) => (0, range.start, range.end - range.start),
            Node::Folder(children) => {
                let start = records.len() + 1 + queue.len();
                queue.extend(children.iter().map(|(name, child)| (name.as_str(), child)));
                (1, start as u64, children.len() as u64)
            }
        };
        records.push(Record {
            name_offset: (names.len() as u32).into(),
            name_length: (name.len() as u16).into(),
            is_folder: is_folder.into(),
            start: start.into(),
            length: length.into(),
        });
        names.extend_from_slice(name.as_bytes());
    }
    [U32::new(records.len() as u32).as_bytes(), records.as_bytes(), &names].concat()
}
