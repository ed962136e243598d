//! The small, raw copy of an app's icon that its boot block carries.

use pico_image::ICON_SIDE;

const MAX_SIDE: u32 = 4096;

/// It keeps its proportions, in the middle of the square. `None` if the file can't be decoded.
pub fn shrink(file: &[u8]) -> Option<Vec<u8>> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8() | png::Transformations::ALPHA);
    let mut reader = decoder
        .read_info()
        .ok()
        .filter(|reader| reader.info().width.max(reader.info().height) <= MAX_SIDE)?;
    let mut bytes = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut bytes).ok()?;
    let (width, height, samples) = (frame.width as usize, frame.height as usize, frame.color_type.samples());
    let side = width.max(height);
    // With its colours weighed by its alpha, so that those of clear pixels don't show at the edges.
    let pixel = |x: usize, y: usize| {
        let x = x.checked_sub((side - width) / 2).filter(|&x| x < width)?;
        let y = y.checked_sub((side - height) / 2).filter(|&y| y < height)?;
        let (&alpha, colour) = bytes[(y * width + x) * samples..][..samples].split_last()?;
        Some([0, 1, 2, 3].map(|channel| {
            usize::from(alpha) * if channel == 3 { 1 } else { usize::from(colour[channel % colour.len()]) }
        }))
    };
    let span = |index: usize| index * side / ICON_SIDE..((index + 1) * side).div_ceil(ICON_SIDE);
    let average = |index: usize| {
        let (across, down) = (span(index % ICON_SIDE), span(index / ICON_SIDE));
        let count = across.len() * down.len();
        let covered = down.flat_map(|y| across.clone().filter_map(move |x| pixel(x, y)));
        let sums =
            covered.fold([0; 4], |sums, pixel| [0, 1, 2, 3].map(|channel| sums[channel] + pixel[channel]));
        [0, 1, 2, 3].map(|channel| (sums[channel] / if channel == 3 { count } else { sums[3].max(1) }) as u8)
    };
    Some((0..ICON_SIDE * ICON_SIDE).flat_map(average).collect())
}
