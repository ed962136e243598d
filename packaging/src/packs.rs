//! Cuts a part into chunks, compresses those in runs, and gathers the runs into packs.
//!
//! Content chooses every boundary, so a change to one place leaves the other runs and packs as they were.

use crate::image::{self, Contents};
use anyhow::{Context, Result, ensure};
use blake3::hazmat::HasherExt;
use fastcdc::v2020::StreamCDC;
use pico_image::proof::LEAF;
use pico_image::recipe::{AVERAGE_CHUNK, Chunk, MAX_CHUNK, MAX_RUN, MIN_CHUNK, Recipe, Run};
use pico_image::{Hash, MAX_OBJECT, Object, Part, PartId};
use rayon::prelude::*;
use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// Longer runs compress better; shorter ones make a page fault, and a small change, cheaper to fetch.
pub const SHORT_RUNS: Range<usize> = 192 << 10..512 << 10;
/// For a part that is only ever fetched whole, or by a delta.
pub const LONG_RUNS: Range<usize> = 1024 << 10..1280 << 10;
const MIN_PACK: usize = 4 << 20;
/// How many runs are compressed side by side. With one pack, they are all that is held of a part's bytes.
const RUNS_AT_ONCE: usize = 32;

pub struct Compression {
    pub level: i32,
    /// The lengths that a run may have before it is compressed.
    pub run_lengths: Range<usize>,
}

/// Keeps an object at the site.
type Store<'a> = &'a dyn Fn(&[u8]) -> Result<Object>;

/// Runs that the site has already, compressed at the level that is wanted. Each is found by its chunks.
#[derive(Default)]
pub struct KnownRuns {
    places: HashMap<Vec<Hash>, (PathBuf, Run)>,
}

impl KnownRuns {
    /// `file_of` says where a pack is.
    pub fn add(&mut self, recipe: &Recipe, file_of: impl Fn(&Object) -> PathBuf) {
        for (run, chunks) in recipe.run_chunks() {
            let hashes = recipe.chunks[chunks].iter().map(|chunk| chunk.hash).collect();
            self.places.insert(hashes, (file_of(&recipe.packs[run.pack as usize]), *run));
        }
    }

    /// The frame that unpacks to this run, if the site has a sound one.
    fn frame(&self, raw: &RawRun) -> Option<Vec<u8>> {
        let (pack, run) = self.places.get(&raw.hashes)?;
        let read = || {
            let mut frame = vec![0; run.size as usize];
            File::open(pack)?.read_exact_at(&mut frame, run.offset.into())?;
            ensure!(zstd::bulk::decompress(&frame, raw.bytes.len())? == raw.bytes, "it is damaged");
            Ok(frame)
        };
        read().inspect_err(|error| log::warn!("can't reuse {}: {error:#}", pack.display())).ok()
    }
}

/// Packs a part as it is read. Returns its id and its recipe.
pub fn write(
    contents: Contents<'_>,
    compression: Compression,
    known: &KnownRuns,
    store: Store<'_>,
) -> Result<(PartId, Object)> {
    let mut packer = Packer::new(compression, known, store);
    match contents {
        Contents::Memory(mut bytes) => packer.add_file(&mut bytes)?,
        Contents::Paged(bytes) => {
            for leaf in bytes.chunks(LEAF as usize) {
                packer.hash(leaf);
                packer.add_chunk(leaf)?;
                packer.end_run()?;
            }
        }
        Contents::Scratch { mut file, .. } => {
            file.rewind()?;
            packer.add_file(&mut file)?;
        }
        Contents::Files(files) => files.read_each(&mut |file| {
            // A run is fetched whole, so none may hold both ordinary and on-demand files.
            if files.on_demand_start == Some(packer.whole.count()) {
                packer.end_run()?;
            }
            packer.add_file(file)
        })?,
        Contents::Root { root, spans } => {
            root.each_chunk(image::ranges_of(root, spans), &mut |chunk, starts_group| {
                // A client that has one package from another app then needs none of its runs.
                if starts_group {
                    packer.end_run()?;
                }
                packer.hash(chunk);
                packer.add_chunk(chunk)
            })?
        }
    }
    packer.finish()
}

struct Packer<'a> {
    compression: Compression,
    known: &'a KnownRuns,
    store: Store<'a>,
    recipe: Recipe,
    /// The hash of the part so far.
    whole: blake3::Hasher,
    /// The hash of the leaf that is being filled.
    leaf: blake3::Hasher,
    /// The index in the recipe of each chunk.
    indices: HashMap<Hash, u32>,
    /// The run that is being filled.
    run: RawRun,
    /// The runs that wait to be compressed.
    full_runs: Vec<RawRun>,
    /// The pack that is being filled.
    pack: Vec<u8>,
}

#[derive(Default)]
struct RawRun {
    bytes: Vec<u8>,
    /// One for each chunk.
    hashes: Vec<Hash>,
    may_end_pack: bool,
}

impl<'a> Packer<'a> {
    fn new(compression: Compression, known: &'a KnownRuns, store: Store<'a>) -> Self {
        Self {
            compression,
            known,
            store,
            recipe: Recipe::default(),
            whole: blake3::Hasher::new(),
            leaf: blake3::Hasher::new(),
            indices: HashMap::new(),
            run: RawRun::default(),
            full_runs: Vec::new(),
            pack: Vec::new(),
        }
    }

    /// Each file starts a chunk, so that apps can share it.
    fn add_file(&mut self, file: &mut dyn Read) -> Result<()> {
        for chunk in StreamCDC::new(file, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK) {
            let bytes = chunk.map_err(std::io::Error::from)?.data;
            self.hash(&bytes);
            self.add_chunk(&bytes)?;
        }
        Ok(())
    }

    fn hash(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = (LEAF - self.leaf.count()) as usize;
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            self.whole.update(piece);
            self.leaf.update(piece);
            if self.leaf.count() == LEAF {
                self.recipe.leaves.push(self.leaf.finalize_non_root());
                self.leaf = blake3::Hasher::new();
                self.leaf.set_input_offset(self.whole.count());
            }
            bytes = rest;
        }
    }

    fn add_chunk(&mut self, bytes: &[u8]) -> Result<()> {
        let hash: Hash = blake3::hash(bytes).into();
        let next_index = self.recipe.chunks.len() as u32;
        let index = *self.indices.entry(hash).or_insert(next_index);
        self.recipe.order.push(index);
        if index != next_index {
            return Ok(());
        }
        self.recipe.chunks.push(Chunk { hash, length: bytes.len() as u32 });
        check_recipe_size(self.recipe.chunks.len() * size_of::<Hash>())?;

        if self.run.bytes.len() + bytes.len() > self.compression.run_lengths.end {
            self.end_run()?;
        }
        if self.run.hashes.is_empty() {
            self.run.may_end_pack = hash[1].is_multiple_of(32);
        }
        self.run.bytes.extend_from_slice(bytes);
        self.run.hashes.push(hash);
        if hash[0].is_multiple_of(8) && self.run.bytes.len() >= self.compression.run_lengths.start {
            self.end_run()?;
        }
        Ok(())
    }

    fn end_run(&mut self) -> Result<()> {
        if !self.run.hashes.is_empty() {
            self.full_runs.push(std::mem::take(&mut self.run));
        }
        if self.full_runs.len() >= RUNS_AT_ONCE {
            self.compress_runs()?;
        }
        Ok(())
    }

    fn compress_runs(&mut self) -> Result<()> {
        let runs = std::mem::take(&mut self.full_runs);
        let level = self.compression.level;
        let known = self.known;
        let compress =
            |run: &RawRun| known.frame(run).map_or_else(|| zstd::bulk::compress(&run.bytes, level), Ok);
        let frames: Result<Vec<_>, _> = runs.par_iter().map(compress).collect();
        for (run, frame) in runs.into_iter().zip(frames?) {
            if self.pack.len() + frame.len() > MAX_OBJECT as usize {
                self.end_pack()?;
            }
            self.recipe.runs.push(Run {
                pack: self.recipe.packs.len() as u32,
                offset: self.pack.len() as u32,
                size: frame.len() as u32,
                chunks: run.hashes.len() as u32,
            });
            self.pack.extend_from_slice(&frame);
            if run.may_end_pack && self.pack.len() >= MIN_PACK {
                self.end_pack()?;
            }
        }
        Ok(())
    }

    fn end_pack(&mut self) -> Result<()> {
        if !self.pack.is_empty() {
            self.recipe.packs.push((self.store)(&self.pack)?);
            self.pack.clear();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(PartId, Object)> {
        self.end_run()?;
        self.compress_runs()?;
        self.end_pack()?;
        if self.leaf.count() > 0 {
            self.recipe.leaves.push(self.leaf.finalize_non_root());
        }
        let id = PartId { hash: self.whole.finalize().into(), length: self.whole.count() };
        let recipe = self.recipe.encode();
        check_recipe_size(recipe.len())?;
        Ok((id, (self.store)(&recipe)?))
    }
}

fn check_recipe_size(size: usize) -> Result<()> {
    ensure!(
        size <= MAX_OBJECT as usize,
        "the app has too many different files: their recipe is past the limit of 24 MiB"
    );
    Ok(())
}

/// Puts a part together again. `load` gives an object.
pub fn read(part: &Part, load: &dyn Fn(&Object) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let recipe = Recipe::parse(&load(&part.recipe)?, &part.id)?;
    let packs = recipe.packs.iter().map(load).collect::<Result<Vec<_>>>()?;
    let mut unique = Vec::new();
    for run in &recipe.runs {
        zstd::stream::copy_decode(
            &packs[run.pack as usize][run.offset as usize..][..run.size as usize],
            &mut unique,
        )?;
    }
    let mut rest = unique.as_slice();
    let chunks: Option<Vec<_>> =
        recipe.chunks.iter().map(|chunk| rest.split_off(..chunk.length as usize)).collect();
    let bytes = chunks
        .map(|chunks| recipe.order.iter().map(|&index| chunks[index as usize]).collect::<Vec<_>>().concat());
    bytes.filter(|bytes| PartId::of(bytes) == part.id).context("its packs don't give the bytes that it names")
}

/// Returns some of a part's chunks, end to end. `indices` ascend.
pub fn read_chunks(
    recipe: &Recipe,
    indices: &[usize],
    load: &dyn Fn(&Object) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let is_wanted = |index: &usize| indices.binary_search(index).is_ok();
    let mut bytes = Vec::new();
    let mut last_pack = None;
    let mut pack = Vec::new();
    for (run, chunks) in
        recipe.run_chunks().filter(|(_, chunks)| chunks.clone().any(|index| is_wanted(&index)))
    {
        if last_pack.replace(run.pack) != Some(run.pack) {
            pack = load(&recipe.packs[run.pack as usize])?;
        }
        let unpacked = zstd::bulk::decompress(&pack[run.offset as usize..][..run.size as usize], MAX_RUN)?;
        let mut rest = unpacked.as_slice();
        for index in chunks {
            let chunk =
                rest.split_off(..recipe.chunks[index].length as usize).context("a run is cut short")?;
            if is_wanted(&index) {
                bytes.extend(chunk);
            }
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    fn at_level(level: i32) -> Compression {
        Compression { level, run_lengths: SHORT_RUNS }
    }

    /// `Recipe::describe` and `FastCDC` work on a whole part in memory, so they are a second opinion.
    #[test]
    fn streaming_gives_the_chunks_of_the_whole() {
        for length in [1, LEAF as usize, LEAF as usize + 1, 4 * LEAF as usize, 3_000_001] {
            let mut bytes = vec![0; length];
            blake3::Hasher::new().finalize_xof().fill(&mut bytes[..length / 2]);
            let last_object = RefCell::new(Vec::new());
            let store = |object: &[u8]| {
                last_object.replace(object.to_vec());
                Ok(Object::of(object))
            };
            let (id, _) =
                write(Contents::Memory(&bytes), at_level(1), &KnownRuns::default(), &store).unwrap();
            let streamed = Recipe::parse(&last_object.borrow(), &id).unwrap();

            let cuts = fastcdc::v2020::FastCDC::new(&bytes, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK);
            let (whole, _) = Recipe::describe(&bytes, cuts.map(|chunk| chunk.length));
            assert_eq!(id, PartId::of(&bytes));
            assert_eq!(Recipe { packs: Vec::new(), runs: Vec::new(), ..streamed }, whole);
        }
    }

    #[test]
    fn each_leaf_of_paged_code_is_a_run_of_its_own() {
        let mut bytes = vec![0; 3 * LEAF as usize + 1];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        let last_object = RefCell::new(Vec::new());
        let store = |object: &[u8]| {
            last_object.replace(object.to_vec());
            Ok(Object::of(object))
        };
        let (id, _) = write(Contents::Paged(&bytes), at_level(1), &KnownRuns::default(), &store).unwrap();
        let recipe = Recipe::parse(&last_object.borrow(), &id).unwrap();
        assert_eq!((id, recipe.runs.len()), (PartId::of(&bytes), 4));
    }

    /// The second level differs from the first, so only a copy can give the same recipe.
    #[test]
    fn a_run_that_the_site_has_is_copied_unless_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let file_of = |object: &Object| folder.path().join(blake3::Hash::from(object.hash).to_string());
        let store = |bytes: &[u8]| {
            std::fs::write(file_of(&Object::of(bytes)), bytes)?;
            Ok(Object::of(bytes))
        };
        let contents = Contents::Memory(include_bytes!("packs.rs"));
        let mut known = KnownRuns::default();
        let (id, first) = write(contents, at_level(1), &known, &store).unwrap();
        let recipe = Recipe::parse(&std::fs::read(file_of(&first)).unwrap(), &id).unwrap();
        known.add(&recipe, file_of);
        assert_eq!(write(contents, at_level(19), &known, &store).unwrap().1, first);

        std::fs::write(file_of(&recipe.packs[0]), vec![0; recipe.packs[0].size as usize]).unwrap();
        assert_ne!(write(contents, at_level(19), &known, &store).unwrap().1, first);
    }
}
