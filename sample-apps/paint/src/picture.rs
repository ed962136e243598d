//! The picture, the tools' marks on it, and its history.

use std::collections::VecDeque;

pub const PAPER: u32 = 0xff_ffff;
/// Past this many bytes of history, the oldest steps are forgotten.
const HISTORY: usize = 256 << 20;

pub type Point = (i32, i32);

/// A rectangle that leaves out its right and bottom edges.
#[derive(Clone, Copy)]
pub struct Area {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Area {
    pub const EMPTY: Self =
        Self { left: i32::MAX / 2, top: i32::MAX / 2, right: i32::MIN / 2, bottom: i32::MIN / 2 };

    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    pub fn moved(self, (x, y): Point) -> Self {
        Self { left: self.left + x, top: self.top + y, right: self.right + x, bottom: self.bottom + y }
    }

    fn points(self) -> impl Iterator<Item = Point> {
        (self.top..self.bottom).flat_map(move |y| (self.left..self.right).map(move |x| (x, y)))
    }
}

#[derive(Clone, Default)]
pub struct Sheet {
    pub width: i32,
    pub height: i32,
    pixels: Vec<u32>,
    /// The size of the file that it came from.
    original: Option<Point>,
}

#[derive(Default)]
pub struct Picture {
    pub sheet: Sheet,
    past: VecDeque<Sheet>,
    future: Vec<Sheet>,
    noise: u32,
}

impl Sheet {
    pub fn new(width: i32, height: i32, pixels: Vec<u32>) -> Self {
        Self { width, height, pixels, original: Some((width, height)) }
    }

    pub fn row(&self, y: i32) -> &[u32] {
        &self.pixels[(y * self.width) as usize..][..self.width as usize]
    }

    /// The size to save: a file that was opened grows only to hold what was drawn beyond it.
    pub fn extent(&self) -> Point {
        let Some(original) = self.original else { return (self.width, self.height) };
        let end =
            |y: i32| self.row(y).iter().rposition(|&pixel| pixel != PAPER).map(|x| (x as i32 + 1, y + 1));
        (0..self.height).filter_map(end).fold(original, |size, end| (size.0.max(end.0), size.1.max(end.1)))
    }
}

impl Picture {
    /// It never shrinks, so a smaller window loses nothing.
    pub fn grow(&mut self, width: i32, height: i32) {
        let (width, height) = (width.max(self.sheet.width), height.max(self.sheet.height));
        if (width, height) != (self.sheet.width, self.sheet.height) {
            let mut pixels = vec![PAPER; (width * height) as usize];
            (0..self.sheet.height).for_each(|y| {
                pixels[(y * width) as usize..][..self.sheet.width as usize].copy_from_slice(self.sheet.row(y))
            });
            self.sheet = Sheet { width, height, pixels, original: self.sheet.original };
        }
    }

    /// Marks the state that the next undo returns to.
    pub fn checkpoint(&mut self) {
        self.future.clear();
        self.past.push_back(self.sheet.clone());
        while self.past.len() > 1 && self.past.len() * self.sheet.pixels.len() * 4 > HISTORY {
            self.past.pop_front();
        }
    }

    pub fn undo(&mut self) {
        self.future.extend(self.past.pop_back().map(|sheet| std::mem::replace(&mut self.sheet, sheet)));
    }

    pub fn redo(&mut self) {
        self.past.extend(self.future.pop().map(|sheet| std::mem::replace(&mut self.sheet, sheet)));
    }

    /// Each tool returns the area that it may have changed.
    pub fn stroke(&mut self, from: Point, to: Point, radius: f32, colour: u32) -> Area {
        let area = self.around(from, to, radius);
        let exact = |(x, y): Point| (x as f32, y as f32);
        for point in area.points() {
            let cover = radius + 0.5 - distance_to_line(exact(point), exact(from), exact(to));
            if let Some(pixel) = self.pixel(point) {
                *pixel = blend(*pixel, colour, cover);
            }
        }
        area
    }

    pub fn spray(&mut self, centre: Point, radius: f32, colour: u32) -> Area {
        for _ in 0..(radius * 1.5) as u32 {
            let (angle, reach) = (self.random() * std::f32::consts::TAU, self.random().sqrt() * radius);
            if let Some(pixel) =
                self.pixel((centre.0 + (angle.cos() * reach) as i32, centre.1 + (angle.sin() * reach) as i32))
            {
                *pixel = colour;
            }
        }
        self.around(centre, centre, radius)
    }

    /// Recolours all that is joined to the point, and of its colour.
    pub fn fill(&mut self, start: Point, colour: u32) -> Area {
        let Some(&mut old) = self.pixel(start).filter(|old| **old != colour) else { return Area::EMPTY };
        let mut queue = VecDeque::from([start]);
        while let Some((x, y)) = queue.pop_front() {
            if let Some(pixel) = self.pixel((x, y)).filter(|pixel| **pixel == old) {
                *pixel = colour;
                queue.extend([(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]);
            }
        }
        Area { left: 0, top: 0, right: self.sheet.width, bottom: self.sheet.height }
    }

    fn around(&self, one: Point, other: Point, radius: f32) -> Area {
        let reach = radius as i32 + 2;
        let (left, top) = ((one.0.min(other.0) - reach).max(0), (one.1.min(other.1) - reach).max(0));
        Area {
            left,
            top,
            right: (one.0.max(other.0) + reach).min(self.sheet.width),
            bottom: (one.1.max(other.1) + reach).min(self.sheet.height),
        }
    }

    fn pixel(&mut self, (x, y): Point) -> Option<&mut u32> {
        let Sheet { width, height, pixels, .. } = &mut self.sheet;
        ((0..*width).contains(&x) && (0..*height).contains(&y))
            .then(|| &mut pixels[(y * *width + x) as usize])
    }

    /// From 0 to 1.
    fn random(&mut self) -> f32 {
        self.noise = self.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.noise >> 8) as f32 / (1 << 24) as f32
    }
}

pub fn distance_to_line(point: (f32, f32), from: (f32, f32), to: (f32, f32)) -> f32 {
    let (line, offset) = ((to.0 - from.0, to.1 - from.1), (point.0 - from.0, point.1 - from.1));
    let along = ((offset.0 * line.0 + offset.1 * line.1) / (line.0 * line.0 + line.1 * line.1).max(1e-6))
        .clamp(0.0, 1.0);
    let away = (offset.0 - along * line.0, offset.1 - along * line.1);
    (away.0 * away.0 + away.1 * away.1).sqrt()
}

/// Lays `over` on `under`; `cover` counts from 0 to 1.
pub fn blend(under: u32, over: u32, cover: f32) -> u32 {
    let share = (cover.clamp(0.0, 1.0) * 256.0) as u32;
    [0xff_00ff, 0x00_ff00]
        .map(|mask| (((under & mask) * (256 - share) + (over & mask) * share) >> 8) & mask)
        .iter()
        .sum()
}
