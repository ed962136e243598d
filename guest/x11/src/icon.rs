//! Makes a tab's icon from a window's.

use crate::connection::Connection;
use alloc::vec::Vec;
use pico_services::tab::ICON_SIDE;
use x11rb_protocol::protocol::xproto::Window;

/// In bytes. Toolkits give several sizes, of up to 256 pixels a side.
const MAX_PROPERTY: usize = 2 << 20;

/// Rows of alpha, red, green and blue, each pixel a number.
struct Picture<'a> {
    width: usize,
    height: usize,
    pixels: &'a [u32],
}

/// Returns rows of red, green, blue and alpha. `None` if the window has no icon.
pub fn read(x: &mut Connection, window: Window) -> Option<Vec<u8>> {
    let numbers: Vec<u32> = x.property(window, x.atoms.icon, MAX_PROPERTY)?.value32()?.collect();
    Some(best_picture(&numbers)?.scaled())
}

/// The property is a series of pictures, each after its width and height. The best is the smallest that is large
/// enough, or else the largest.
fn best_picture(mut numbers: &[u32]) -> Option<Picture<'_>> {
    let mut pictures = Vec::new();
    while let [width, height, rest @ ..] = numbers
        && let Some((pixels, rest)) = rest.split_at_checked(*width as usize * *height as usize)
        && !pixels.is_empty()
    {
        pictures.push(Picture { width: *width as usize, height: *height as usize, pixels });
        numbers = rest;
    }
    pictures.into_iter().min_by_key(|picture| (picture.width < ICON_SIDE, picture.width.abs_diff(ICON_SIDE)))
}

impl Picture<'_> {
    fn scaled(&self) -> Vec<u8> {
        (0..ICON_SIDE * ICON_SIDE)
            .flat_map(|index| self.average(index % ICON_SIDE, index / ICON_SIDE))
            .collect()
    }

    /// Averages the pixels that one of the icon's covers. Each colour counts by its alpha.
    fn average(&self, column: usize, row: usize) -> [u8; 4] {
        let covered =
            |index: usize, side: usize| index * side / ICON_SIDE..((index + 1) * side).div_ceil(ICON_SIDE);
        let mut colours = [0u64; 3];
        let mut opacity = 0;
        let mut count = 0;
        for y in covered(row, self.height) {
            for pixel in &self.pixels[y * self.width..][covered(column, self.width)] {
                let [alpha, channels @ ..] = pixel.to_be_bytes().map(u64::from);
                for (sum, channel) in colours.iter_mut().zip(channels) {
                    *sum += channel * alpha;
                }
                opacity += alpha;
                count += 1;
            }
        }
        let [red, green, blue] = colours.map(|sum| (sum / opacity.max(1)) as u8);
        [red, green, blue, (opacity / count) as u8]
    }
}
