//! Turns the cells that changed into pixels.

use crate::cell::{Cell, Part, Row};
use crate::fallback::Fallback;
use crate::font::Font;
use crate::frame::Frame;
use crate::mouse::Position;
use crate::palette::BACKGROUND;
use crate::style::{Style, blend};
use alloc::vec;
use pico_services::display::{MAX_SIDE, Rect, Size};

/// In logical pixels.
const CELL_WIDTH: usize = 8;
const CELL_HEIGHT: usize = 16;
const MARGIN: usize = 4;
/// How far the window says that one click of a wheel goes.
const WHEEL_CLICK: usize = 40;

pub struct Painter {
    size: Size,
    margin: usize,
    font: Font,
    fallback: Fallback,
    /// What is on the canvas, if anything.
    painted: Option<Frame>,
}

impl Painter {
    pub fn new(size: Size) -> Self {
        let font = Font::new(scaled(CELL_WIDTH, size), scaled(CELL_HEIGHT, size));
        Self { size, margin: scaled(MARGIN, size), font, fallback: Fallback::default(), painted: None }
    }

    pub fn resize(&mut self, size: Size) {
        if size.scale == self.size.scale {
            (self.size, self.painted) = (size, None);
        } else {
            *self = Self { fallback: core::mem::take(&mut self.fallback), ..Self::new(size) };
        }
    }

    pub fn columns(&self) -> usize {
        (self.within_margins(self.size.width) / self.font.width).max(2)
    }

    pub fn rows(&self) -> usize {
        (self.within_margins(self.size.height) / self.font.height).max(1)
    }

    pub fn row_height(&self) -> usize {
        self.font.height
    }

    /// In pixels. It is rounded down, so that no click is lost.
    pub fn wheel_click(&self) -> i32 {
        (WHEEL_CLICK * percent(self.size) / 100) as i32
    }

    /// The cell that is nearest to a pixel.
    pub fn cell_at(&self, x: i32, y: i32) -> Position {
        let inside = |pixel: i32| (pixel.max(0) as usize).saturating_sub(self.margin);
        Position {
            column: (inside(x) / self.font.width).min(self.columns() - 1),
            row: (inside(y) / self.font.height).min(self.rows() - 1),
        }
    }

    /// 1 for a pixel above the canvas, -1 for one below it, and otherwise 0.
    pub fn edge_passed(&self, y: i32) -> isize {
        match u32::try_from(y) {
            Err(_) => 1,
            Ok(y) if y >= self.size.height => -1,
            Ok(_) => 0,
        }
    }

    pub fn caret(&self) -> Rect {
        self.painted.as_ref().map_or(Rect::default(), |frame| self.area(frame.caret.column, frame.caret.row))
    }

    pub fn wanted_font_page(&self) -> Option<usize> {
        self.fallback.wanted_page()
    }

    pub fn add_font_page(&mut self, number: usize, bytes: &[u8]) {
        self.fallback.add_page(number, bytes);
        self.painted = None;
    }

    pub fn paint(&mut self, frame: Frame, pixels: &mut [u32]) -> Option<Rect> {
        let (mut left, mut top, mut right, mut bottom) = (u32::MAX, u32::MAX, 0, 0);
        let old = self.painted.take().unwrap_or_else(|| {
            pixels.fill(BACKGROUND);
            (left, top, right, bottom) = (0, 0, self.size.width, self.size.height);
            Frame::default()
        });
        let (blank, mut ink) = (Row::default(), vec![0; self.font.width * self.font.height]);
        for (y, row) in frame.rows.iter().enumerate() {
            let old = old.rows.get(y).unwrap_or(&blank);
            for x in 0..row.cells.len().max(old.cells.len()) {
                let [cell, was] = [row, old].map(|row| row.cells.get(x).unwrap_or(&Cell::BLANK));
                if cell != was {
                    self.shape(cell, &mut ink);
                    let area = self.stamp((x, y), &ink, cell.style, pixels);
                    (left, right) = (left.min(area.x), right.max(area.x + area.width));
                    (top, bottom) = (top.min(area.y), bottom.max(area.y + area.height));
                }
            }
        }
        self.painted = Some(frame);
        (left < right && top < bottom).then(|| Rect {
            x: left,
            y: top,
            width: right - left,
            height: bottom - top,
        })
    }

    /// The part of the canvas that a cell covers.
    fn area(&self, column: usize, row: usize) -> Rect {
        let x = (self.margin + column * self.font.width) as u32;
        let y = (self.margin + row * self.font.height) as u32;
        Rect { x, y, width: self.font.width as u32, height: self.font.height as u32 }.clipped(self.size)
    }

    fn within_margins(&self, length: u32) -> usize {
        (length.min(MAX_SIDE) as usize).saturating_sub(2 * self.margin)
    }

    /// Works out how much ink covers each pixel of a cell.
    fn shape(&mut self, cell: &Cell, ink: &mut [u8]) {
        let (width, height, stroke) = (self.font.width, self.font.height, self.font.stroke());
        let start = if cell.part == Part::Right { width } else { 0 };
        ink.fill(0);
        let is_wide = cell.part != Part::Whole;
        for (index, letter) in cell.characters().enumerate() {
            let is_in_font = self.font.has(letter);
            let bitmap = if is_in_font { None } else { self.fallback.find(letter) };
            let scaled = bitmap.map(|bitmap| bitmap.scaled(width << usize::from(is_wide), height, is_wide));
            let glyph = match &scaled {
                Some(glyph) => glyph,
                None if index > 0 && !is_in_font => continue,
                None => self.font.glyph(letter, is_wide, cell.style.has(Style::BOLD)),
            };
            for (row, source) in ink.chunks_mut(width).zip(glyph.chunks(glyph.len() / height)) {
                row.iter_mut().zip(&source[start..]).for_each(|(ink, &more)| *ink = more.max(*ink));
            }
        }
        if cell.style.has(Style::ITALIC) && !is_wide {
            slant(ink, width);
        }
        if cell.style.has(Style::BAR) {
            ink.chunks_mut(width).for_each(|row| row[..stroke].fill(255));
        }
        for (effect, y) in [(Style::UNDERLINE, height - 2 * stroke), (Style::STRUCK, height / 2)] {
            if cell.style.has(effect) {
                ink[y * width..(y + stroke) * width].fill(255);
            }
        }
    }

    /// Returns the part of the canvas that the cell covers.
    fn stamp(&self, (x, y): (usize, usize), ink: &[u8], style: Style, pixels: &mut [u32]) -> Rect {
        let area = self.area(x, y);
        let (colour, paper) = style.colours();
        for (span, ink) in area.rows(self.size).zip(ink.chunks(self.font.width)) {
            for (pixel, &coverage) in pixels.get_mut(span).unwrap_or_default().iter_mut().zip(ink) {
                *pixel = if coverage == 0 { paper } else { blend(colour, paper, coverage) };
            }
        }
        area
    }
}

/// The limits bound the number of cells, and the size of a glyph.
fn percent(size: Size) -> usize {
    size.scale.clamp(50, 800) as usize
}

fn scaled(length: usize, size: Size) -> usize {
    (length * percent(size) + 50) / 100
}

/// Leans a cell's ink to the right: an eighth of its width at the top, and as much the other way at the bottom.
fn slant(ink: &mut [u8], width: usize) {
    const STEPS: usize = 16;
    let height = ink.len() / width;
    for (y, row) in ink.chunks_mut(width).enumerate() {
        let upright = row.to_vec();
        let at = |index: usize| -> usize {
            index.checked_sub(width).and_then(|x| upright.get(x)).map_or(0, |&ink| ink.into())
        };
        for (x, pixel) in row.iter_mut().enumerate() {
            // In sixteenths of a pixel, and a cell's width further on, so that it is never negative.
            let source = STEPS * (width + x) + STEPS * width * y / (4 * height) - STEPS * width / 8;
            let share = source % STEPS;
            let mixed: usize = at(source / STEPS) * (STEPS - share) + at(source / STEPS + 1) * share;
            *pixel = (mixed / STEPS) as u8;
        }
    }
}
