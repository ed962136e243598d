//! The app's own copy of its last frame, in Wasm memory. It is packed away with the canvas, until it is next touched.

use crate::local::Local;
use crate::picture::Picture;
use core::ops::Range;
use pico_abi::{Access, PAGE};
use pico_sys::calls;

const WORDS_IN_PAGE: usize = PAGE as usize / 4;

/// The whole pages that were last presented. The app may have put them to another use since: any words pack.
static PLACE: Local<Range<u64>> = Local::new(0..0);
/// While there is one, nothing is mapped at its pages.
static PACKED: Local<Option<(Range<u64>, Picture)>> = Local::new(None);

/// `frame` is in Wasm memory.
pub fn note(frame: &[u8]) {
    let Range { start, end } = frame.as_ptr_range();
    PLACE.with(|place| *place = (start as u64).next_multiple_of(PAGE)..end as u64 / PAGE * PAGE);
}

/// Whoever gives Wasm memory to the kernel touches it first, and must not come here in between.
pub fn pack() {
    let place = PLACE.with(|place| place.clone());
    if place.is_empty() || PACKED.with(|packed| packed.is_some()) {
        return;
    }
    // SAFETY: Wasm memory never shrinks, `forget` hears of its end, and the app is not running.
    let Some(picture) = Picture::pack_if_small(unsafe { words(&place) }, WORDS_IN_PAGE) else { return };
    // SAFETY: `page_in` brings the same bytes back.
    if unsafe { calls::map_zeroes(place.start, place.end - place.start, Access::None) }.is_ok() {
        PACKED.with(|packed| *packed = Some((place, picture)));
    }
}

/// Returns false if `address` is not among the packed pages.
pub fn page_in(address: u64) -> bool {
    let Some((place, picture)) = take_if(|place| place.contains(&address)) else { return false };
    // SAFETY: nothing is mapped there, and so nothing is using it.
    unsafe {
        calls::map_zeroes(place.start, place.end - place.start, Access::ReadWrite)
            .map(|()| picture.unpack(words(&place), WORDS_IN_PAGE))
            .is_ok()
    }
}

/// Wasmtime has replaced this range.
pub fn forget(address: u64, length: u64) {
    let is_inside = |place: &Range<u64>| (address..address + length).contains(&place.start);
    take_if(is_inside);
    PLACE.with(|place| *place = if is_inside(place) { 0..0 } else { place.clone() });
}

fn take_if(holds: impl FnOnce(&Range<u64>) -> bool) -> Option<(Range<u64>, Picture)> {
    PACKED.with(|packed| packed.take_if(|(place, _)| holds(place)))
}

/// # Safety
/// The pages must be mapped, if only by way of a fault, and nothing else may use them meanwhile.
unsafe fn words<'a>(place: &Range<u64>) -> &'a mut [u32] {
    // SAFETY: the caller's promise.
    unsafe {
        core::slice::from_raw_parts_mut(place.start as *mut u32, (place.end - place.start) as usize / 4)
    }
}
