//! An accepted recipe adds up to its part, and every index and range in it can be followed.

use pico_image::recipe::{MAX_CHUNK, MAX_RUN, Recipe, Run};
use pico_image::{Object, PartId, proof};
use std::sync::LazyLock;

/// The first byte of an input chooses one. A part of one leaf takes any hash for that leaf.
static CONTENTS: LazyLock<[Vec<u8>; 2]> =
    LazyLock::new(|| [vec![7; 100], vec![7; proof::LEAF as usize + 100]]);
static PARTS: LazyLock<[PartId; 2]> = LazyLock::new(|| CONTENTS.each_ref().map(|bytes| PartId::of(bytes)));

pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(number, bytes): (u8, &Vec<u8>)| {
        let (mut recipe, _) =
            Recipe::describe(bytes, [40, 40, bytes.len() - 100, 20].into_iter().filter(|&cut| cut > 0));
        recipe.packs = vec![Object { hash: [1; 32], size: 90 }];
        let run = |index: u32| Run { pack: 0, offset: 30 * index, size: 30, chunks: 1 };
        recipe.runs = (0..recipe.chunks.len() as u32).map(run).collect();
        [vec![number], recipe.encode()].concat()
    };
    (0..).zip(&*CONTENTS).map(seed).collect()
}

pub fn run(input: &[u8]) -> bool {
    let Some((&number, bytes)) = input.split_first() else { return false };
    let part = &PARTS[usize::from(number % 2)];
    let Ok(recipe) = Recipe::parse(bytes, part) else { return false };
    let lengths = recipe.order.iter().map(|&index| u64::from(recipe.chunks[index as usize].length));
    assert_eq!(lengths.sum::<u64>(), part.length);
    assert!(recipe.chunks.iter().all(|chunk| (1..=MAX_CHUNK).contains(&(chunk.length as usize))));
    assert_eq!(recipe.leaves.len() as u64, part.length.div_ceil(proof::LEAF));
    for (run, chunks) in recipe.run_chunks() {
        assert!(run.range().end <= recipe.packs[run.pack as usize].size.into());
        assert!(
            (1..=MAX_RUN).contains(&recipe.chunks[chunks].iter().map(|chunk| chunk.length as usize).sum())
        );
    }
    assert!(recipe.run_chunks().last().is_none_or(|(_, chunks)| chunks.end == recipe.chunks.len()));
    // A delta of files may name any length.
    for length in [0, 1, part.length, u64::MAX] {
        assert!(recipe.chunks_not_in(&recipe, length).is_empty());
        let added = recipe.chunks_not_in(&Recipe::default(), length);
        assert_eq!(recipe.size_of(&added) == 0, length == 0);
    }
    assert_eq!(Recipe::parse(&recipe.encode(), part), Ok(recipe));
    true
}
