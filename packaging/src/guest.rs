//! The code that goes into every image, as `build.rs` made it.

use pico_image::{Head, PartId, RuntimeLayout};

/// The runtime's part.
pub const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.bin"));
const RUNTIME_LAYOUT: [u32; 3] = include!(concat!(env!("OUT_DIR"), "/runtime.rs"));
const BOOT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/boot.bin"));
const BOOT_LAYOUT: [u32; 3] = include!(concat!(env!("OUT_DIR"), "/boot.rs"));

/// The boot block's code, with its zeroed memory spelled out, and its entry.
pub fn boot_code() -> (Vec<u8>, u32) {
    let [entry, _, size] = BOOT_LAYOUT;
    let mut code = BOOT.to_vec();
    code.resize(size as usize, 0);
    (code, entry)
}

pub fn head(runtime: PartId, local: bool) -> Head {
    let [entry, data_offset, memory_size] = RUNTIME_LAYOUT;
    Head { runtime, layout: RuntimeLayout { entry, data_offset, memory_size }, local }
}
