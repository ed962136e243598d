//! Lays a tree's files out in a files part, so that they can be mapped, and shared between apps.
//!
//! The part is a row of *pieces*, each of whole pages: one file that may be mapped, or a batch of one owner's small
//! files. A piece is cut into chunks of a fixed size from its start. So a package gives the same chunks in any image,
//! and since chunks are whole pages, a startup set can be made of the very same ones.

use super::bytes::Identity;
use super::{Bytes, Kind, Owner, Tree};
use anyhow::{Context, Result, ensure};
use pico_image::listing::{self, Contents, UnixNode};
use pico_image::proof::LEAF;
use pico_image::{MAX_PART, PAGE};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

const CHUNK: u64 = 4 * PAGE;
/// A batch that is this long ends with its folder, so that a change to one folder moves no other's files.
const MIN_BATCH: u64 = 32 << 10;

pub struct Root {
    tree: Tree,
    pieces: Vec<Piece>,
    /// The indices of the pieces, in the order of the part.
    order: Vec<usize>,
    places: HashMap<Identity, Place>,
    /// The owners that the app is about, whose files are wanted even if its start-up doesn't use them.
    principals: BTreeSet<Owner>,
    on_demand_start: Option<u64>,
    length: u64,
}

/// Pieces of one group lie together, and no run of chunks holds two groups.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    is_on_demand: bool,
    owner: Owner,
}

struct Piece {
    group: Group,
    /// Each file, with its offset in the piece.
    files: Vec<(u64, Bytes)>,
    /// The end of its last file.
    used: u64,
    /// Its bytes in the part, with the zeroes that follow it.
    range: Range<u64>,
}

#[derive(Clone, Copy)]
struct Place {
    piece: usize,
    offset: u64,
}

/// The piece that is taking a group's small files.
struct Batch<'a> {
    piece: usize,
    /// The folder of its last file.
    folder: &'a str,
}

pub struct RootFile<'a> {
    /// It has no first slash.
    pub path: &'a str,
    pub size: u64,
    pub is_on_demand: bool,
}

impl Root {
    /// `is_on_demand` is asked of each file's real path.
    pub fn new(tree: Tree, principals: BTreeSet<Owner>, is_on_demand: &dyn Fn(&str) -> bool) -> Result<Self> {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut places = HashMap::new();
        let mut batches: BTreeMap<Group, Batch<'_>> = BTreeMap::new();
        for (path, entry) in tree.iter() {
            let Some(bytes) = entry.bytes() else { continue };
            if bytes.size == 0 || places.contains_key(&bytes.identity()) {
                continue;
            }
            let group = Group { is_on_demand: is_on_demand(path), owner: entry.owner };
            let mut index = pieces.len();
            if !may_be_mapped(bytes).with_context(|| format!("can't read /{path}"))? {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                let is_open =
                    |batch: &&Batch<'_>| batch.folder == folder || pieces[batch.piece].used < MIN_BATCH;
                index = batches.get(&group).filter(is_open).map_or(index, |batch| batch.piece);
                batches.insert(group, Batch { piece: index, folder });
            }
            if index == pieces.len() {
                pieces.push(Piece { group, files: Vec::new(), used: 0, range: 0..0 });
            }
            let piece = &mut pieces[index];
            places.insert(bytes.identity(), Place { piece: index, offset: piece.used });
            piece.files.push((piece.used, bytes.clone()));
            piece.used += bytes.size;
        }
        let order = (0..pieces.len()).collect();
        let mut root = Self { tree, pieces, order, places, principals, on_demand_start: None, length: 0 };
        root.arrange()?;
        Ok(root)
    }

    /// Gives each piece its range, with the on-demand ones last.
    fn arrange(&mut self) -> Result<()> {
        self.order.sort_by_key(|&index| (self.pieces[index].group, index));
        let required = self.order.partition_point(|&index| !self.pieces[index].group.is_on_demand);
        let has_on_demand = required < self.order.len();
        self.on_demand_start = (has_on_demand && required == 0).then_some(0);
        self.length = 0;
        for (position, &index) in self.order.iter().enumerate() {
            let start = self.length;
            self.length += self.pieces[index].used.next_multiple_of(PAGE);
            if has_on_demand && position + 1 == required {
                // Clients check whole leaves, so one that held both kinds of file would be fetched unasked.
                self.length = self.length.next_multiple_of(LEAF);
                self.on_demand_start = Some(self.length);
            }
            self.pieces[index].range = start..self.length;
        }
        ensure!(self.length <= MAX_PART, "the app's files together are larger than the limit of 4 GiB");
        Ok(())
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Where in the files part the on-demand files begin.
    pub fn on_demand_start(&self) -> Option<u64> {
        self.on_demand_start
    }

    pub fn files(&self) -> impl Iterator<Item = RootFile<'_>> {
        self.tree.iter().filter_map(|(path, entry)| {
            let bytes = entry.bytes()?;
            let place = self.places.get(&bytes.identity());
            let is_on_demand = place.is_some_and(|place| self.pieces[place.piece].group.is_on_demand);
            Some(RootFile { path, size: bytes.size, is_on_demand })
        })
    }

    pub(crate) fn listing(&self) -> Vec<u8> {
        let mut nodes = self.tree.iter().map(|(path, entry)| {
            let contents = match &entry.kind {
                Kind::File(bytes) => Contents::File(self.range_of(bytes)),
                Kind::Folder => Contents::Folder(BTreeMap::new()),
                Kind::Symlink(target) => Contents::Symlink(target.clone()),
            };
            (path, UnixNode { attributes: entry.attributes, contents })
        });
        let Some((_, mut top)) = nodes.next() else { return Vec::new() };
        for (path, node) in nodes {
            insert(&mut top, path, node);
        }
        listing::encode_unix(&top)
    }

    fn range_of(&self, bytes: &Bytes) -> Range<u64> {
        let Some(place) = self.places.get(&bytes.identity()) else { return 0..0 };
        let start = self.pieces[place.piece].range.start + place.offset;
        start..start + bytes.size
    }

    /// The index of the piece that holds an offset of the part.
    fn piece_at(&self, offset: u64) -> Option<usize> {
        let position = self.order.partition_point(|&index| self.pieces[index].range.end <= offset);
        self.order.get(position).copied()
    }

    /// Hands over the chunks in these ranges of the part, each of which must start where a chunk does. `take` is
    /// also told whether the chunk starts a group.
    pub(crate) fn each_chunk(
        &self,
        ranges: impl IntoIterator<Item = Range<u64>>,
        take: &mut dyn FnMut(&[u8], bool) -> Result<()>,
    ) -> Result<()> {
        let mut last_group = None;
        for Range { mut start, end } in ranges {
            while start < end
                && let Some(index) = self.piece_at(start)
            {
                let piece = &self.pieces[index];
                let mut chunk = vec![0; (piece.end_of_chunk(start).min(end) - start) as usize];
                piece.read(start - piece.range.start, &mut chunk).context("can't read a package's files")?;
                let starts_group = last_group.replace(piece.group) != Some(piece.group);
                take(&chunk, starts_group)?;
                start += chunk.len() as u64;
            }
        }
        Ok(())
    }

    /// Makes `file` a copy of the part, with a hole in place of the on-demand files.
    pub(crate) fn copy_required_to(&self, file: &File) -> Result<()> {
        let required = 0..self.on_demand_start.unwrap_or(self.length);
        let mut offset = 0;
        self.each_chunk([required], &mut |chunk, _| {
            file.write_all_at(chunk, offset)?;
            offset += chunk.len() as u64;
            Ok(())
        })?;
        Ok(file.set_len(self.length)?)
    }

    /// Lays the part out again, for an app whose start-up used these pages. Their pieces are no longer on demand.
    /// With `defers_unused`, the pieces of each owner that it didn't use become so, unless that is a principal.
    ///
    /// Returns the pages, in the new layout, of every chunk that was used.
    pub(crate) fn favour(&mut self, pages: &[u32], defers_unused: bool) -> Result<BTreeSet<u32>> {
        let mut used = Vec::new();
        for &page in pages {
            let offset = u64::from(page) * PAGE;
            let Some(piece) = self.piece_at(offset) else { continue };
            let offset = offset - self.pieces[piece].range.start;
            if offset < self.pieces[piece].used {
                used.push(Place { piece, offset: offset / CHUNK * CHUNK });
            }
        }
        let mut wanted = self.principals.clone();
        for place in &used {
            let group = &mut self.pieces[place.piece].group;
            group.is_on_demand = false;
            wanted.insert(group.owner);
        }
        for piece in &mut self.pieces {
            piece.group.is_on_demand |= defers_unused && !wanted.contains(&piece.group.owner);
        }
        self.arrange()?;
        let pages_of_chunk = |place: &Place| {
            let piece = &self.pieces[place.piece];
            let start = piece.range.start + place.offset;
            (start / PAGE) as u32..(piece.end_of_chunk(start) / PAGE) as u32
        };
        Ok(used.iter().flat_map(pages_of_chunk).collect())
    }
}

impl Piece {
    /// Both are offsets in the part. Zeroes past the piece's last page are a chunk apart, since other images lack them.
    fn end_of_chunk(&self, start: u64) -> u64 {
        let last_page_end = self.range.start + self.used.next_multiple_of(PAGE);
        if start < last_page_end { last_page_end.min(start + CHUNK) } else { self.range.end }
    }

    /// Copies the files from `start` on over `out`, which must hold zeroes.
    fn read(&self, start: u64, out: &mut [u8]) -> io::Result<()> {
        let end = start + out.len() as u64;
        let first = self.files.partition_point(|(offset, bytes)| offset + bytes.size <= start);
        for (offset, bytes) in self.files[first..].iter().take_while(|(offset, _)| *offset < end) {
            let from = start.max(*offset);
            let to = end.min(offset + bytes.size);
            bytes.read_at(from - offset, &mut out[(from - start) as usize..(to - start) as usize])?;
        }
        Ok(())
    }
}

fn may_be_mapped(bytes: &Bytes) -> io::Result<bool> {
    Ok(bytes.size >= PAGE || bytes.read_up_to(4)? == b"\x7fELF")
}

/// Adds a node to a tree that has its folder already.
fn insert(folder: &mut UnixNode, path: &str, node: UnixNode) {
    let Contents::Folder(children) = &mut folder.contents else { return };
    match path.split_once('/') {
        Some((name, rest)) => {
            if let Some(inner) = children.get_mut(name) {
                insert(inner, rest, node);
            }
        }
        None => _ = children.insert(path.into(), node),
    }
}
