//! Sets the targets of calls apart from machine code, so that a delta between two programs finds long matches.
//!
//! A function that two programs share differs at each call, since its callee lies elsewhere. So the distance of each
//! near `call` becomes zeroes, and the targets follow the code, three bytes each. Any bytes survive this unchanged.
//!
//! A startup set comes with its spans, so that calls to one function have one target in all of them. Whole code has none.

use crate::{PAGE, Span};
use alloc::vec::Vec;

const CALL: u8 = 0xe8;
const DISTANCE_SIZE: usize = 4;
const TARGET_SIZE: usize = 3;
/// A call that leads this far or further is left as it is.
const REACH: i32 = 1 << 23;

/// The most bytes that [`separate`] makes of this many.
pub fn max_length(code_length: usize) -> usize {
    code_length + code_length / (1 + DISTANCE_SIZE) * TARGET_SIZE
}

/// Returns the code with no distances, and then the targets.
pub fn separate(mut code: Vec<u8>, spans: &[Span]) -> Vec<u8> {
    let targets = blank(&mut code, spans);
    code.extend(targets);
    code
}

/// Zeroes the distances, and returns the targets.
pub fn blank(code: &mut [u8], spans: &[Span]) -> Vec<u8> {
    let mut targets = Vec::new();
    for_each_call(code, spans, |address, operand| {
        let distance = i32::from_le_bytes(*operand);
        let is_near = (-REACH..REACH).contains(&distance);
        if is_near {
            let [_, target @ ..] = address.wrapping_add_signed(distance).to_be_bytes();
            targets.extend(target);
            *operand = [0; DISTANCE_SIZE];
        }
        is_near
    });
    targets
}

/// Undoes [`separate`]. Bytes that it didn't make give wrong code, which the part's hash then shows.
pub fn rejoin(mut bytes: Vec<u8>, code_length: usize, spans: &[Span]) -> Vec<u8> {
    let targets = bytes.split_off(code_length.min(bytes.len()));
    let mut targets = targets.as_chunks::<TARGET_SIZE>().0.iter();
    for_each_call(&mut bytes, spans, |address, operand| {
        let is_blank = *operand == [0; DISTANCE_SIZE];
        if is_blank && let Some(&[high, middle, low]) = targets.next() {
            let low_bits = u32::from_be_bytes([0, high, middle, low]).wrapping_sub(address);
            let distance = (low_bits << 8).cast_signed() >> 8;
            *operand = distance.to_le_bytes();
        }
        is_blank
    });
    bytes
}

/// Offers `visit` all that looks like a call: its address in the whole code, and its operand. An operand that it accepts
/// is not searched.
fn for_each_call(
    code: &mut [u8],
    spans: &[Span],
    mut visit: impl FnMut(u32, &mut [u8; DISTANCE_SIZE]) -> bool,
) {
    const PAGE_SIZE: u32 = PAGE as u32;
    let pages_of = |span: &Span| span.first_page..span.first_page.saturating_add(span.pages);
    let pages: Vec<u32> = spans.iter().flat_map(pages_of).take(code.len() / PAGE as usize).collect();
    let address_of = |place: u32| match pages.get((place / PAGE_SIZE) as usize) {
        Some(page) => page.wrapping_mul(PAGE_SIZE) + place % PAGE_SIZE,
        None => place,
    };
    let mut place = 0;
    while let Some(found) = code[place..].iter().position(|&byte| byte == CALL) {
        place += found + 1;
        if code[place..].first_chunk_mut().is_some_and(|operand| visit(address_of(place as u32), operand)) {
            place += DISTANCE_SIZE;
        }
    }
}
