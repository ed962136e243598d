//! The filter that deltas from a toolkit go through.
#![cfg(feature = "alloc")]

use pico_image::call_targets::{blank, max_length, rejoin, separate};

#[test]
fn any_bytes_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let length = random.usize(..40);
        let code: Vec<u8> = (0..length).map(|_| [0xe8, 0, 0, 0xff, 0x7f, 0x80][random.usize(..6)]).collect();
        let separated = separate(code.clone());
        assert!(separated.len() <= max_length(length));
        assert_eq!(rejoin(separated, length), code);
    }
}

#[test]
fn one_function_in_two_programs_becomes_the_same_bytes() {
    let mut one = [0x55, 0xe8, 0x10, 0x20, 0x03, 0x00, 0xc3];
    let mut other = [0x55, 0xe8, 0x99, 0x88, 0xf7, 0xff, 0xc3];
    assert_ne!(blank(&mut one), blank(&mut other));
    assert_eq!(one, other);
}
