//! The filter that deltas from a toolkit go through.
#![cfg(feature = "alloc")]

use pico_image::Span;
use pico_image::call_targets::{blank, max_length, rejoin, separate};

#[test]
fn any_bytes_come_back_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let length = random.usize(..40);
        let code: Vec<u8> = (0..length).map(|_| [0xe8, 0, 0, 0xff, 0x7f, 0x80][random.usize(..6)]).collect();
        let separated = separate(code.clone(), &[]);
        assert!(separated.len() <= max_length(length));
        assert_eq!(rejoin(separated, length, &[]), code);
    }
}

#[test]
fn one_function_in_two_programs_becomes_the_same_bytes() {
    let mut one = [0x55, 0xe8, 0x10, 0x20, 0x03, 0x00, 0xc3];
    let mut other = [0x55, 0xe8, 0x99, 0x88, 0xf7, 0xff, 0xc3];
    assert_ne!(blank(&mut one, &[]), blank(&mut other, &[]));
    assert_eq!(one, other);
}

#[test]
fn calls_to_one_function_from_two_spans_have_one_target() {
    let pages = [3, 70];
    let spans = pages.map(|first_page| Span { code: true, first_page, pages: 1 });
    let mut code = Vec::new();
    for page in pages {
        code.push(0xe8);
        code.extend(0x2_0000_u32.wrapping_sub(page * 4096 + 1).to_le_bytes());
        code.resize(code.len().next_multiple_of(4096), 0x90);
    }
    let separated = separate(code.clone(), &spans);
    assert_eq!(separated[code.len()..], [2, 0, 0, 2, 0, 0]);
    assert_eq!(rejoin(separated, code.len(), &spans), code);
}
