//! No proof passes off bytes that aren't the part's.
//!
//! An input is a part's length, a range of it, a change to make in that range, and then the proof.

use pico_image::PartId;
use pico_image::proof::{self, LEAF};
use std::sync::LazyLock;

const LENGTHS: [u64; 4] = [100, LEAF + 1, 3 * LEAF, 5 * LEAF - 7];

static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| (0..8 * LEAF).map(|at| (at % 251) as u8).collect());
static PARTS: LazyLock<[PartId; 4]> =
    LazyLock::new(|| LENGTHS.map(|length| PartId::of(&BYTES[..length as usize])));

pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |[part, first, count]: [u8; 3]| {
        let (length, mut seed) = (LENGTHS[usize::from(part)], vec![part, first, count, 0, 0, 0]);
        let leaves: Vec<_> = proof::leaves(&BYTES[..length as usize]).collect();
        let range = u64::from(first) * LEAF..length.min(u64::from(first + count) * LEAF);
        proof::prove(length, &leaves, &range, |hash| seed.extend(hash));
        seed
    };
    [[0, 0, 1], [1, 1, 1], [2, 1, 1], [3, 2, 1], [3, 4, 1]].map(seed).into()
}

pub fn run(input: &[u8]) -> bool {
    let Some((&[part, first, count, skew, cut, flip], proof)) = input.split_first_chunk() else {
        return false;
    };
    let part = PARTS[usize::from(part) % PARTS.len()];
    let start = u64::from(first % 6) * LEAF;
    let end = (start + u64::from(count % 3) * LEAF).min(part.length).saturating_sub(cut.into()).max(start);
    let mut bytes = BYTES[start as usize..end as usize].to_vec();
    bytes.iter_mut().take(1).for_each(|byte| *byte ^= flip);
    // The largest skews lead to offsets that overflow.
    let offset = start.wrapping_add(if skew < 128 { skew.into() } else { u64::MAX << (skew % 64) });
    let is_proven = proof::verify(&part, offset, &bytes, proof);
    if is_proven {
        assert_eq!(BYTES[..part.length as usize][offset as usize..][..bytes.len()], bytes);
    }
    is_proven
}
