#![allow(clippy::unwrap_used)]

use crate::preamble;
use crate::{About, Chain, Codec, Error, Part, Result, Secret, Writer};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

const KEY: Secret<'_> = Secret::AppKey(&[7; 32]);

/// Segments, then blocks.
type State = [BTreeMap<u64, Vec<u8>>; 2];

fn write(path: &Path, [segments, blocks]: &State, base: Option<&Chain>) {
    let file = File::create(path).unwrap();
    let mut writer = if let Some(base) = base {
        Writer::after(file, base)
    } else {
        Writer::new(file, KEY, &Codec::IN_THIS_PROCESS)
    }
    .unwrap();
    segments.iter().for_each(|(&key, bytes)| writer.add(Part::Segment(key), &bytes[..]).unwrap());
    blocks.iter().for_each(|(&number, bytes)| writer.add_block(number, bytes).unwrap());
    writer.finish(About::default()).unwrap();
}

fn read(path: &Path) -> Result<State> {
    let (chain, [mut segments, mut blocks]) =
        (Chain::open(path, KEY, &Codec::IN_THIS_PROCESS)?, State::default());
    for (part, _) in chain.parts() {
        let Part::Segment(key) = part else { continue };
        segments.insert(key, chain.read(part, 16 << 20)?);
    }
    chain.each_block(|number, bytes| {
        blocks.insert(number, bytes.into()).map_or(Ok(()), |_| Err(Error::Foreign))
    })?;
    Ok([segments, blocks])
}

fn change(state: &mut State, random: &mut fastrand::Rng) {
    for (map, lengths) in state.iter_mut().zip([1..3000, 0..3]) {
        for _ in 0..4 {
            map.insert(random.u64(..8), (0..random.usize(lengths.clone())).map(|_| random.u8(..)).collect());
        }
        map.remove(&random.u64(..8));
    }
}

#[test]
fn every_file_of_a_chain_reads_as_what_was_written() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    // Enough of each for more than one frame.
    let mut state = [
        [(9, vec![1; 5 << 20])].into(),
        (100..200).map(|number| (number, vec![number as u8; 50_000])).collect(),
    ];
    let (mut base, mut history) = (None, Vec::new());
    for step in 0..8 {
        let path = folder.path().join(step.to_string());
        change(&mut state, &mut random);
        write(&path, &state, base.as_ref());
        base = Some(Chain::open(&path, KEY, &Codec::IN_THIS_PROCESS).unwrap());
        history.push((path, state.clone()));
    }
    assert!(history.iter().all(|(path, state)| read(path).unwrap() == *state));
}

#[test]
fn no_byte_can_change_and_whoever_has_the_key_can_cause_no_worse_than_an_error() {
    let (folder, mut random, mut state) =
        (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(2), State::default());
    let (path, copy) = (folder.path().join("file"), folder.path().join("copy"));
    change(&mut state, &mut random);
    write(&path, &state, None);
    let (bytes, read_as) =
        (fs::read(&path).unwrap(), |bytes: &[u8]| fs::write(&copy, bytes).map(|()| read(&copy)).unwrap());
    for at in (0..bytes.len()).filter(|at| at % 17 == 0 || !(100..bytes.len() - 100).contains(at)) {
        assert!(
            read_as(&[&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat()).is_err()
                && read_as(&bytes[..at]).is_err(),
            "at {at}"
        );
    }

    let preamble = preamble::read(&File::open(&path).unwrap()).unwrap();
    let cipher =
        preamble::Cipher::new(&preamble.key(&KEY.master(0, &preamble.salt).unwrap()).unwrap()).unwrap();
    let (rest, length) = bytes.split_last_chunk().unwrap();
    let (frames, sealed) = rest.split_at(rest.len() - u32::from_le_bytes(*length) as usize);
    let accepted = (0..2000).filter(|_| {
        let mut contents = cipher.open(frames.len() as u64, true, sealed.into()).unwrap();
        let at = random.usize(..contents.len());
        contents.splice(
            at..=at,
            [vec![0xff; random.usize(..9) * random.usize(..2)], vec![random.u8(..)]].concat(),
        );
        cipher.seal(frames.len() as u64, true, &mut contents).unwrap();
        read_as(&[frames, &contents, &(contents.len() as u32).to_le_bytes()].concat()).is_ok()
    });
    assert!((1..1000).contains(&accepted.count()));
}
