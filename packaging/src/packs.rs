//! Cuts a part into chunks, compresses those in runs, and gathers the runs into packs.
//!
//! Content chooses every boundary, so a change to one place leaves the other runs and packs as they were.

use anyhow::{Context, Result, ensure};
use fastcdc::v2020::FastCDC;
use pico_image::recipe::{AVERAGE_CHUNK, MAX_CHUNK, MIN_CHUNK, Recipe, Run};
use pico_image::{MAX_OBJECT, Object, Part, PartId};
use rayon::prelude::*;
use std::ops::Range;

/// Longer runs compress better; shorter ones make a page fault, and a small change, cheaper to fetch.
const RUN: Range<usize> = 192 << 10..512 << 10;
const MIN_PACK: usize = 4 << 20;

/// `lengths` are those of the files in the part, each of which starts a chunk so that apps can share it.
/// `store` keeps an object. Returns the recipe's.
pub fn write(
    bytes: &[u8],
    lengths: &[usize],
    level: i32,
    store: &dyn Fn(&[u8]) -> Result<Object>,
) -> Result<Object> {
    let mut rest = bytes;
    let files = lengths.iter().map_while(|&length| rest.split_off(..length));
    let cuts = files
        .flat_map(|file| FastCDC::new(file, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK))
        .map(|chunk| chunk.length);
    let (mut recipe, contents) = Recipe::describe(bytes, cuts);

    let runs = group(
        contents.iter().zip(&recipe.chunks).map(|(content, chunk)| (content.len(), chunk.hash[0] % 8 == 0)),
        RUN,
    );
    let frames = runs
        .par_iter()
        .map(|run| zstd::bulk::compress(&contents[run.clone()].concat(), level))
        .collect::<Result<Vec<_>, _>>()?;
    let ends_pack = runs.iter().map(|run| recipe.chunks[run.start].hash[1] % 32 == 0);
    for pack in group(frames.iter().map(Vec::len).zip(ends_pack), MIN_PACK..MAX_OBJECT as usize) {
        let mut offset = 0;
        for index in pack.clone() {
            let size = frames[index].len() as u32;
            recipe.runs.push(Run {
                pack: recipe.packs.len() as u32,
                offset,
                size,
                chunks: runs[index].len() as u32,
            });
            offset += size;
        }
        recipe.packs.push(store(&frames[pack].concat())?);
    }
    let recipe = recipe.encode();
    ensure!(
        recipe.len() <= MAX_OBJECT as usize,
        "the app has too many different files: their recipe is past the limit of 24 MiB"
    );
    store(&recipe)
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

/// Groups items, given each one's size and whether it may end a group, into totals within `sizes`.
fn group(items: impl Iterator<Item = (usize, bool)>, sizes: Range<usize>) -> Vec<Range<usize>> {
    let (mut groups, mut total, mut ended) = (Vec::<Range<usize>>::new(), 0, false);
    for (index, (size, may_end)) in items.enumerate() {
        match groups.last_mut().filter(|_| !ended && total + size <= sizes.end) {
            Some(group) => (group.end, total) = (index + 1, total + size),
            None => {
                groups.push(index..index + 1);
                total = size;
            }
        }
        ended = may_end && total >= sizes.start;
    }
    groups
}
