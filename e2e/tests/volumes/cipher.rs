//! The cipher, beside its authors' own crate.

use pico_e2e::noise;
use pico_fs::data::aegis::{Aegis, Work};

#[test]
fn both_paths_agree_with_the_reference_at_every_length() {
    for length in (0..300).chain([16 << 10, 65_535]) {
        let (secrets, plain) = (noise(length as u64, 72), noise(!(length as u64), length));
        let (key, nonce) = (secrets[..32].try_into().unwrap(), secrets[32..64].try_into().unwrap());
        let ours = Aegis { key: &key, nonce, associated: secrets[64..].try_into().unwrap() };
        let mut sealed = plain.clone();
        let tag = aegis::aegis256::Aegis256::<16>::new(&key, &nonce)
            .encrypt_in_place(&mut sealed, &ours.associated);
        for apply in [Aegis::apply, Aegis::apply_in_software] {
            let (mut message, mut opened) = (plain.clone(), vec![0; length]);
            assert!(apply(ours, Work::Encrypt(&mut message)) == tag && message == sealed, "{length} bytes");
            assert!(
                apply(ours, Work::Decrypt(&sealed, &mut opened)) == tag && opened == plain,
                "{length} bytes"
            );
        }
    }
}
