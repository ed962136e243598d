//! Sets the targets of calls apart from machine code, so that a delta between two programs finds long matches.
//!
//! A function that two programs share differs at each call, since its callee lies elsewhere. So the distance of each
//! near `call` becomes zeroes, and the targets follow the code, three bytes each. Any bytes survive this unchanged.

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
pub fn separate(mut code: Vec<u8>) -> Vec<u8> {
    let targets = blank(&mut code);
    code.extend(targets);
    code
}

/// Zeroes the distances, and returns the targets.
pub fn blank(code: &mut [u8]) -> Vec<u8> {
    let mut targets = Vec::new();
    for_each_call(code, |place, operand| {
        let distance = i32::from_le_bytes(*operand);
        let is_near = (-REACH..REACH).contains(&distance);
        if is_near {
            let [_, target @ ..] = place.wrapping_add_signed(distance).to_be_bytes();
            targets.extend(target);
            *operand = [0; DISTANCE_SIZE];
        }
        is_near
    });
    targets
}

/// Undoes [`separate`]. Bytes that it didn't make give wrong code, which the part's hash then shows.
pub fn rejoin(mut bytes: Vec<u8>, code_length: usize) -> Vec<u8> {
    let targets = bytes.split_off(code_length.min(bytes.len()));
    let mut targets = targets.as_chunks::<TARGET_SIZE>().0.iter();
    for_each_call(&mut bytes, |place, operand| {
        let is_blank = *operand == [0; DISTANCE_SIZE];
        if is_blank && let Some(&[high, middle, low]) = targets.next() {
            let low_bits = u32::from_be_bytes([0, high, middle, low]).wrapping_sub(place);
            let distance = (low_bits << 8).cast_signed() >> 8;
            *operand = distance.to_le_bytes();
        }
        is_blank
    });
    bytes
}

/// Offers `visit` the place and the operand of all that looks like a call. An operand that it accepts is not searched.
fn for_each_call(code: &mut [u8], mut visit: impl FnMut(u32, &mut [u8; DISTANCE_SIZE]) -> bool) {
    let mut place = 0;
    while let Some(found) = code[place..].iter().position(|&byte| byte == CALL) {
        place += found + 1;
        if code[place..].first_chunk_mut().is_some_and(|operand| visit(place as u32, operand)) {
            place += DISTANCE_SIZE;
        }
    }
}
