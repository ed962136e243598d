//! The 256 colours that have numbers.

use alloc::format;
use alloc::string::String;

pub const FOREGROUND: u32 = 0xd8dae0;
pub const BACKGROUND: u32 = 0x16181d;
const NAMED: [u32; 16] = [
    0x282c34, 0xe0565f, 0x7fbf5f, 0xe0b95c, 0x5596e6, 0xc072d8, 0x4db5bd, 0xc4c7cf, 0x6b7280, 0xff7b85,
    0xa2e37f, 0xffd97a, 0x82b8ff, 0xe19cf7, 0x74dde5, 0xffffff,
];

/// A change affects only the text that is written after it.
pub struct Palette([u32; 256]);

impl Default for Palette {
    fn default() -> Self {
        Self(core::array::from_fn(|index| standard(index as u8)))
    }
}

impl Palette {
    pub fn colour(&self, index: u16) -> u32 {
        self.0[usize::from(index.min(255))]
    }

    pub fn set(&mut self, index: u8, colour: u32) {
        self.0[usize::from(index)] = colour;
    }
}

/// The 16 named colours, then xterm's cube and greys.
pub fn standard(index: u8) -> u32 {
    let level = |step: u32| if step == 0 { 0 } else { 55 + 40 * step };
    match u32::from(index) {
        named @ ..16 => NAMED[named as usize],
        grey @ 232.. => (8 + 10 * (grey - 232)) * 0x010101,
        cube => level((cube - 16) / 36) << 16 | level((cube - 16) / 6 % 6) << 8 | level((cube - 16) % 6),
    }
}

pub fn parse_index(text: &[u8]) -> Option<u8> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Reads `rgb:RR/GG/BB`, in which a channel may have four digits too.
pub fn parse_colour(text: &[u8]) -> Option<u32> {
    let mut channels = str::from_utf8(text).ok()?.strip_prefix("rgb:")?.split('/');
    let mut next = || u8::from_str_radix(channels.next()?.get(..2)?, 16).ok();
    Some(u32::from_be_bytes([0, next()?, next()?, next()?]))
}

/// Writes a colour as xterm does in its replies.
pub fn spell(colour: u32) -> String {
    let [_, red, green, blue] = colour.to_be_bytes();
    format!("rgb:{red:02x}{red:02x}/{green:02x}{green:02x}/{blue:02x}{blue:02x}")
}
