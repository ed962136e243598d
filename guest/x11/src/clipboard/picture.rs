//! X programs exchange pictures as PNG, and the shell takes raw pixels.

use alloc::vec::Vec;
use pico_services::clipboard::{MAX_PIXELS, Picture};
use zune_png::zune_core::bit_depth::BitDepth;
use zune_png::zune_core::bytestream::ZCursor;
use zune_png::zune_core::colorspace::ColorSpace;
use zune_png::zune_core::options::{DecoderOptions, EncoderOptions};
use zune_png::{PngDecoder, PngEncoder};

pub fn from_png(png: &[u8]) -> Option<Vec<u8>> {
    let options = DecoderOptions::default().png_set_strip_to_8bit(true);
    let mut decoder = PngDecoder::new_with_options(ZCursor::new(png), options);
    decoder.decode_headers().ok()?;
    let (width, height) = decoder.dimensions()?;
    let count = width.checked_mul(height).filter(|count| (1..=MAX_PIXELS).contains(count))?;
    let samples = decoder.decode_raw().ok()?;
    let header = Picture { width: width as u32, height: height as u32, pixels: &[] }.header();
    let mut picture = Vec::with_capacity(header.len() + 4 * count);
    picture.extend(header);
    for pixel in samples.chunks_exact((samples.len() / count).max(1)) {
        picture.extend(match *pixel {
            [grey] => [grey, grey, grey, u8::MAX],
            [grey, alpha] => [grey, grey, grey, alpha],
            [red, green, blue] => [red, green, blue, u8::MAX],
            [red, green, blue, alpha] => [red, green, blue, alpha],
            _ => return None,
        });
    }
    Some(picture)
}

pub fn to_png(picture: &[u8]) -> Option<Vec<u8>> {
    let Picture { width, height, pixels } = Picture::parse(picture)?;
    let options = EncoderOptions::new(width as usize, height as usize, ColorSpace::RGBA, BitDepth::Eight);
    let mut png = Vec::new();
    PngEncoder::new(pixels, options).encode(&mut png).ok()?;
    Some(png)
}
