//! Text and pictures, to and from the desktop's clipboard.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 9;
/// In bytes of UTF-8.
pub const MAX_TEXT: usize = 16 << 20;
pub const MAX_PIXELS: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Reads the text that the user has just pasted. The reply is its length, a `u32`, with what fits from `offset` on.
    Read {
        offset: u32,
    },
    /// The tail is the next piece of a text. The clipboard changes with the last. The reply is `()`.
    Write {
        offset: u32,
        last: bool,
    },
    /// The same in any format. One that the clipboard doesn't have is `Unknown`.
    ReadAs {
        format: Format,
        offset: u32,
    },
    WriteAs {
        format: Format,
        offset: u32,
        last: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Text,
    /// HTML, in UTF-8. To write it, add a NUL, and then the same as plain text.
    Html,
    /// A [`Picture`]: raw, so that the shell decodes no stranger's image.
    Picture,
    /// Text for the primary selection. It is only written: a middle click pastes it as `Text`.
    Selection,
}

pub struct Picture<'a> {
    pub width: u32,
    pub height: u32,
    /// Rows of red, green, blue and alpha, which is not premultiplied.
    pub pixels: &'a [u8],
}

impl Format {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Text, Self::Html, Self::Picture, Self::Selection].get(number as usize).copied()
    }

    /// In bytes.
    pub fn max_size(self) -> usize {
        if self == Self::Picture { Picture::HEADER + 4 * MAX_PIXELS } else { MAX_TEXT }
    }
}

impl<'a> Picture<'a> {
    const HEADER: usize = 8;

    /// `None` unless it has pixels, and as many as its header says.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (width, rest) = bytes.split_first_chunk()?;
        let (height, pixels) = rest.split_first_chunk()?;
        let picture = Self { width: u32::from_le_bytes(*width), height: u32::from_le_bytes(*height), pixels };
        let count = u64::from(picture.width) * u64::from(picture.height);
        (count > 0 && count.checked_mul(4) == Some(pixels.len() as u64)).then_some(picture)
    }

    /// What precedes the pixels: the width and the height, little-endian.
    pub fn header(&self) -> [u8; 8] {
        (u64::from(self.height) << 32 | u64::from(self.width)).to_le_bytes()
    }
}
