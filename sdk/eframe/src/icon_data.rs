//! Reads an icon. The tab shows the one in `pico.toml`, whatever the app does with this.

use egui::IconData;
use png::{ColorType, Decoder, DecodingError, Transformations};
use std::io::Cursor;

pub fn from_png_bytes(bytes: &[u8]) -> Result<IconData, DecodingError> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let mut pixels = vec![0; reader.output_buffer_size().ok_or(DecodingError::LimitsExceeded)?];
    let info = reader.next_frame(&mut pixels)?;
    if info.color_type == ColorType::GrayscaleAlpha {
        pixels = pixels.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect();
    }
    Ok(IconData { width: info.width, height: info.height, rgba: pixels })
}
