//! The picture as a PNG file: in `/data`, and in the user's own files.

use crate::picture::{PAPER, Sheet, blend};
use std::fs;
use std::io::{self, Cursor};

const KEPT: &str = "/data/picture.png";
const MAX_SIDE: u32 = 8192;

/// The picture from last time, if there was one.
pub fn recall() -> io::Result<Option<Sheet>> {
    match fs::read(KEPT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => decode(&bytes?).map(Some),
    }
}

pub fn keep(sheet: &Sheet) -> io::Result<()> {
    fs::write("/data/next", encode(sheet)?).and_then(|()| fs::rename("/data/next", KEPT))
}

/// What is transparent shows the paper.
pub fn decode(file: &[u8]) -> io::Result<Sheet> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    if width.max(height) > MAX_SIDE {
        return Err(io::Error::other(format!("a side is longer than the limit of {MAX_SIDE} pixels")));
    }
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let samples = reader.next_frame(&mut bytes)?.color_type.samples();
    let pixel = |samples: &[u8]| {
        let (colour, alpha) = samples.split_at(if samples.len() < 3 { 1 } else { 3 });
        let colour = (0..3).fold(0, |rgb, index| rgb << 8 | u32::from(colour[index % colour.len()]));
        alpha.first().map_or(colour, |&alpha| blend(PAPER, colour, f32::from(alpha) / 255.0))
    };
    let mut pixels: Vec<_> = bytes.chunks_exact(samples).map(pixel).collect();
    pixels.resize(width as usize * height as usize, PAPER);
    Ok(Sheet::new(width as i32, height as i32, pixels))
}

pub fn encode(sheet: &Sheet) -> io::Result<Vec<u8>> {
    let ((width, height), mut file) = (sheet.extent(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut bytes = Vec::with_capacity(width as usize * height as usize * 3);
    for y in 0..height {
        sheet.row(y)[..width as usize]
            .iter()
            .for_each(|pixel| bytes.extend_from_slice(&pixel.to_be_bytes()[1..]));
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes).and_then(|()| writer.finish())?;
    Ok(file)
}
