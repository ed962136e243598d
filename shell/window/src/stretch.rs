//! Shows a canvas larger or smaller than it is, and converts between its pixels and those of its pane.

use pico_services::display::{MAX_SIDE, Rect, Size};

/// A place between two pixels is in this many parts of a pixel.
const PARTS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// How many of the pane's pixels show 100 of the canvas's.
    pub percent: u32,
}

/// What one of the pane's columns, or rows, shows: a mix of two neighbours on the canvas.
#[derive(Clone, Copy)]
struct Sample {
    first: u32,
    second: u32,
    /// The second's share, in [`PARTS`].
    weight: u32,
}

impl Stretch {
    pub const NONE: Self = Self { percent: 100 };

    pub fn factor(self) -> f32 {
        self.percent as f32 / 100.0
    }

    /// Returns the size of the canvas that fills a pane of this size.
    pub fn canvas_for(self, pane: Size) -> Size {
        let side = |pixels: u32| (pixels * 100).div_ceil(self.percent).min(MAX_SIDE);
        Size { width: side(pane.width), height: side(pane.height), ..pane }
    }

    /// Takes a distance from the pane's corner.
    pub fn to_canvas(self, distance: i32) -> i32 {
        distance.saturating_mul(100).div_euclid(self.percent.cast_signed())
    }

    /// Returns where in its pane an area of the canvas is.
    pub fn to_pane(self, area: Rect) -> Rect {
        // An app chooses the area, and no canvas is larger than this.
        let convert = |distance: u32| (distance.min(MAX_SIDE) * self.percent).div_ceil(100);
        let x = convert(area.x);
        let y = convert(area.y);
        let width = convert(area.x.saturating_add(area.width)) - x;
        let height = convert(area.y.saturating_add(area.height)) - y;
        Rect { x, y, width, height }
    }

    /// Returns all of the pane that changes with an area of the canvas.
    pub fn spread(self, area: Rect) -> Rect {
        if self == Self::NONE {
            return area;
        }
        let x = area.x.saturating_sub(2);
        let y = area.y.saturating_sub(2);
        self.to_pane(Rect { x, y, width: area.width + 4, height: area.height + 4 })
    }

    /// Fills `target`, whose rows are `stride` pixels apart, with a part of the pane. `read` does the same for a part of
    /// the canvas.
    pub fn copy(
        self,
        canvas: Size,
        part: Rect,
        target: &mut [u32],
        stride: usize,
        read: impl FnOnce(Rect, &mut [u32], usize),
    ) {
        if self == Self::NONE {
            return read(part, target, stride);
        }
        let columns: Vec<Sample> =
            (part.x..part.x + part.width).map(|x| self.sample(x, canvas.width)).collect();
        let rows: Vec<Sample> =
            (part.y..part.y + part.height).map(|y| self.sample(y, canvas.height)).collect();
        let (Some((x, width)), Some((y, height))) = (span(&columns), span(&rows)) else { return };
        let mut source = vec![0; width as usize * height as usize];
        read(Rect { x, y, width, height }, &mut source, width as usize);

        let at = |column: u32, row: u32| source[((row - y) * width + column - x) as usize];
        for (row, pixels) in rows.iter().zip(target.chunks_mut(stride)) {
            for (column, pixel) in columns.iter().zip(pixels) {
                let upper = mix(at(column.first, row.first), at(column.second, row.first), column.weight);
                let lower = mix(at(column.first, row.second), at(column.second, row.second), column.weight);
                *pixel = mix(upper, lower, row.weight);
            }
        }
    }

    /// `side` is the canvas's length in that direction.
    fn sample(self, place: u32, side: u32) -> Sample {
        let centre = (place * PARTS + PARTS / 2) * 100 / self.percent;
        let from_first_centre = centre.saturating_sub(PARTS / 2);
        let last = side.saturating_sub(1);
        let first = (from_first_centre / PARTS).min(last);
        Sample { first, second: (first + 1).min(last), weight: from_first_centre % PARTS }
    }
}

/// Returns the first pixel that these samples need, and how many they need.
fn span(samples: &[Sample]) -> Option<(u32, u32)> {
    let first = samples.first()?.first;
    Some((first, samples.last()?.second - first + 1))
}

fn mix(first: u32, second: u32, weight: u32) -> u32 {
    // Red and blue are far enough apart to be mixed at once.
    let channels =
        |mask: u32| (((first & mask) * (PARTS - weight) + (second & mask) * weight) / PARTS) & mask;
    channels(0xff_00ff) | channels(0x00_ff00)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PANE: Size = Size { width: 37, height: 23, scale: 100 };

    fn draw(stretch: Stretch, canvas: &[u32], part: Rect, pane: &mut [u32]) {
        let size = stretch.canvas_for(PANE);
        let read = |area: Rect, target: &mut [u32], stride| {
            assert_eq!(area.clipped(size), area);
            for (source, row) in area.rows(size).zip(target.chunks_mut(stride)) {
                row[..source.len()].copy_from_slice(&canvas[source]);
            }
        };
        let target = &mut pane[(part.y * PANE.width + part.x) as usize..];
        stretch.copy(size, part, target, PANE.width as usize, read);
    }

    fn whole(stretch: Stretch, canvas: &[u32]) -> Vec<u32> {
        let mut pane = vec![0; (PANE.width * PANE.height) as usize];
        draw(stretch, canvas, PANE.bounds(), &mut pane);
        pane
    }

    #[test]
    fn drawing_what_a_change_spreads_to_gives_the_same_as_drawing_all() {
        for percent in [50, 67, 90, 100, 110, 175, 300] {
            let stretch = Stretch { percent };
            let size = stretch.canvas_for(PANE);
            let mut canvas = vec![0x10_2030; (size.width * size.height) as usize];
            let mut pane = whole(stretch, &canvas);
            assert!(pane.iter().all(|&pixel| pixel == 0x10_2030));
            for index in (0..size.width * size.height).step_by(7) {
                canvas[index as usize] = 0xff_ffff;
                let changed = Rect { x: index % size.width, y: index / size.width, width: 1, height: 1 };
                let part = stretch.spread(changed).clipped(PANE);
                if !part.is_empty() {
                    draw(stretch, &canvas, part, &mut pane);
                }
                assert_eq!(pane, whole(stretch, &canvas), "at {percent}%");
            }
        }
    }

    #[test]
    fn a_click_anywhere_on_an_area_lands_in_it() {
        for percent in [100, 110, 175, 300] {
            let stretch = Stretch { percent };
            let shown = stretch.to_pane(Rect { x: 7, y: 0, width: 5, height: 1 });
            let ends = [shown.x, shown.x + shown.width - 1].map(|x| stretch.to_canvas(x.cast_signed()));
            assert_eq!(ends, [7, 11], "at {percent}%");
        }
    }
}
