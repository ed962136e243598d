//! How to put a part together from chunks, and where at the origin to find them.

use crate::{Hash, Invalid, MAX_OBJECT, Object, PartId, proof};
use alloc::vec::Vec;
use core::ops::Range;
use serde::{Deserialize, Serialize};

/// The sizes of content-defined chunks. A file's last chunk may be shorter.
pub const MIN_CHUNK: usize = 4 << 10;
pub const AVERAGE_CHUNK: usize = 16 << 10;
pub const MAX_CHUNK: usize = 64 << 10;
/// The most that one run may unpack to.
pub const MAX_RUN: usize = 4 << 20;
/// The most bytes of chunks that a delta of a files part may make, or be made from.
pub const MAX_CHANGED_CHUNKS: u64 = 32 << 20;
/// The most chunks in a part: one for each file allowed, and those of the longest part.
pub const MAX_CHUNKS: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    pub hash: Hash,
    pub length: u32,
}

/// One zstd frame in a pack. It unpacks to a number of the recipe's chunks, following the last run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub pack: u32,
    pub offset: u32,
    pub size: u32,
    pub chunks: u32,
}

impl Run {
    /// Its bytes in its pack.
    pub fn range(&self) -> Range<u64> {
        self.offset.into()..u64::from(self.offset) + u64::from(self.size)
    }
}

/// Its format is the manifest's, which names it by hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub leaves: Vec<Hash>,
    /// Each once, in order of first use.
    pub chunks: Vec<Chunk>,
    /// The part, as indices into `chunks`.
    pub order: Vec<u32>,
    pub packs: Vec<Object>,
    /// Empty in a recipe that was made from the part itself.
    pub runs: Vec<Run>,
}

impl Recipe {
    /// Describes `bytes`, given the lengths of the chunks that they are cut into.
    pub fn describe(bytes: &[u8], cuts: impl Iterator<Item = usize>) -> (Self, Vec<&[u8]>) {
        let mut recipe = Self { leaves: proof::leaves(bytes).collect(), ..Self::default() };
        let (mut rest, mut contents, mut seen) = (bytes, Vec::new(), alloc::collections::BTreeMap::new());
        for content in cuts.map_while(|length| rest.split_off(..length)) {
            let hash: Hash = blake3::hash(content).into();
            recipe.order.push(*seen.entry(hash).or_insert_with(|| {
                recipe.chunks.push(Chunk { hash, length: content.len() as u32 });
                contents.push(content);
                contents.len() as u32 - 1
            }));
        }
        (recipe, contents)
    }

    /// Every index in the result is in range, and its chunks add up to the part's length.
    pub fn parse(bytes: &[u8], part: &PartId) -> Result<Self, Invalid> {
        let recipe: Self = postcard::from_bytes(bytes).map_err(|_| Invalid::Damaged)?;
        if recipe.order.len() > MAX_CHUNKS || recipe.chunks.len() > recipe.order.len() {
            return Err(Invalid::Limit("2,097,152 chunks in a part"));
        }
        if recipe.packs.iter().any(|pack| pack.size > MAX_OBJECT) {
            return Err(Invalid::Limit("24 MiB in one download"));
        }
        if recipe.chunks.iter().any(|chunk| !(1..=MAX_CHUNK).contains(&(chunk.length as usize))) {
            return Err(Invalid::Limit("64 KiB in a chunk"));
        }
        let mut rest = recipe.chunks.as_slice();
        for run in &recipe.runs {
            let (chunks, pack) = rest
                .split_off(..run.chunks as usize)
                .zip(recipe.packs.get(run.pack as usize))
                .ok_or(Invalid::Damaged)?;
            if chunks.iter().map(|chunk| chunk.length as usize).sum::<usize>() > MAX_RUN {
                return Err(Invalid::Limit("4 MiB in a run"));
            }
            if chunks.is_empty() || run.size == 0 || run.range().end > pack.size.into() {
                return Err(Invalid::Damaged);
            }
        }
        let lengths =
            recipe.order.iter().map(|&index| Some(u64::from(recipe.chunks.get(index as usize)?.length)));
        let adds_up = lengths.sum::<Option<u64>>() == Some(part.length)
            && recipe.chunks.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>() <= part.length;
        let sound = adds_up
            && (rest.is_empty() || recipe.runs.is_empty())
            && proof::leaves_match(part, &recipe.leaves);
        if sound { Ok(recipe) } else { Err(Invalid::Damaged) }
    }

    pub fn encode(&self) -> Vec<u8> {
        // Writing plain data into a vector can't fail.
        postcard::to_allocvec(self).unwrap_or_default()
    }

    /// The indices of the chunks that the part's first `length` bytes have, and that `other` lacks.
    pub fn chunks_not_in(&self, other: &Self, length: u64) -> Vec<usize> {
        let mut offset = 0;
        let mut count = 0;
        for &index in &self.order {
            if offset >= length {
                break;
            }
            offset += u64::from(self.chunks[index as usize].length);
            count = count.max(index as usize + 1);
        }
        let others: alloc::collections::BTreeSet<&Hash> =
            other.chunks.iter().map(|chunk| &chunk.hash).collect();
        (0..count).filter(|&index| !others.contains(&self.chunks[index].hash)).collect()
    }

    /// The bytes in these chunks.
    pub fn size_of(&self, indices: &[usize]) -> u64 {
        indices.iter().map(|&index| u64::from(self.chunks[index].length)).sum()
    }

    /// Each run, with the indices of its chunks.
    pub fn run_chunks(&self) -> impl Iterator<Item = (&Run, Range<usize>)> {
        self.runs.iter().scan(0, |next, run| {
            let first = core::mem::replace(next, *next + run.chunks as usize);
            Some((run, first..*next))
        })
    }
}
