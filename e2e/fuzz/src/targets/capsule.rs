//! Whoever knows a capsule's passphrase can make it give an error, but no more bytes than it declares.
//!
//! An input is the table of contents at a capsule's end, which is sealed here after an example's frames.

use pico_capsules::{About, Chain, Codec, Part, Secret, Writer};
use pico_control::snapshots::{Preamble, master_key};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use std::sync::LazyLock;
use zerocopy::FromBytes;

const APP_KEY: [u8; 32] = [7; 32];

struct Example {
    /// All that comes before the table.
    frames: Vec<u8>,
    key: LessSafeKey,
    table: Vec<u8>,
}

static EXAMPLE: LazyLock<Example> = LazyLock::new(|| {
    let mut writer = Writer::new(Vec::new(), Secret::AppKey(&APP_KEY), &Codec::IN_THIS_PROCESS).unwrap();
    writer.add(Part::Boot, &b"a boot block"[..]).unwrap();
    writer.add(Part::Segment(1), &[5; 3000][..]).unwrap();
    writer.add_block(4, b"a block").unwrap();
    writer.add_block(9, b"another").unwrap();
    let file = writer.finish(About { link: "pico://a.test/app".into(), ..About::default() }).unwrap();

    let key = Preamble::read_from_prefix(&file).unwrap().0.key(&master_key(&APP_KEY)).unwrap();
    let key = LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).unwrap());
    let (rest, length) = file.split_last_chunk().unwrap();
    let (frames, sealed) = rest.split_at(rest.len() - u32::from_le_bytes(*length) as usize);
    let table = key.open_in_place(nonce(frames), Aad::empty(), &mut sealed.to_vec()).unwrap().to_vec();
    Example { frames: frames.into(), key, table }
});

/// That of the table, which follows these frames.
fn nonce(frames: &[u8]) -> Nonce {
    let mut nonce = [1; 12];
    nonce[..8].copy_from_slice(&(frames.len() as u64).to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![EXAMPLE.table.clone()]
}

pub fn run(input: &[u8]) -> bool {
    let mut sealed = input.to_vec();
    EXAMPLE.key.seal_in_place_append_tag(nonce(&EXAMPLE.frames), Aad::empty(), &mut sealed).unwrap();
    let bytes = [&EXAMPLE.frames[..], &sealed, &(sealed.len() as u32).to_le_bytes()].concat();
    let file = pico_profile::memory_file(&bytes).unwrap();
    Chain::single(file, Secret::AppKey(&APP_KEY), &Codec::IN_THIS_PROCESS)
        .and_then(|capsule| read_all(&capsule))
        .is_ok()
}

fn read_all(capsule: &Chain) -> pico_capsules::Result {
    capsule.authenticate()?;
    for (part, length) in capsule.parts() {
        assert_eq!(capsule.read(part, 1 << 20)?.len() as u64, length);
    }
    let mut count = 0;
    let mut size = 0;
    capsule.each_block(|_, block| {
        count += 1;
        size += block.len() as u64;
        pico_capsules::Result::Ok(())
    })?;
    assert_eq!((count, size), capsule.data_size());
    Ok(())
}
