//! Lays out GNU Unifont's bitmaps as `pico_image::font` describes.

use std::path::PathBuf;
use std::{env, fs};
use unifont_bitmap::Unifont;

const CHARACTERS: u32 = 0x2_0000;
const GLYPH_SIZE: usize = 32;
/// The font's licence asks that each copy carry its notice.
const NOTICE: &str = "GNU Unifont 14.0.01. Copyright (C) 1998-2021 Roman Czyborra, Paul Hardy, Qianqian Fang, Andrew Miller, \
    Johnnie Weaver, David Corbett, Nils Moskopp, Rebecca Bettencourt, et al. \
    Licensed under the SIL Open Font License, version 1.1: https://openfontlicense.org\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let mut font = Unifont::open();
    // The library gives this bitmap for each character that it lacks.
    let replacement = font.load_bitmap(char::REPLACEMENT_CHARACTER.into()).get_bytes().to_vec();
    let mut part = Vec::new();
    for character in 0..CHARACTERS {
        let bitmap = font.load_bitmap(character);
        let bytes = bitmap.get_bytes();
        if bytes == replacement && character != u32::from(char::REPLACEMENT_CHARACTER) {
            part.extend([0; GLYPH_SIZE]);
        } else if bitmap.is_wide() {
            part.extend(bytes);
        } else {
            part.extend(bytes.iter().flat_map(|&row| [row, 0]));
        }
    }
    part.extend(NOTICE.as_bytes());
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("font.bin"), part)?)
}
