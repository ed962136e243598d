//! Turns the cells that changed into pixels.

use crate::cell::{Cell, Part, Row};
use crate::font::Font;
use crate::frame::Frame;
use crate::style::{BACKGROUND, Style, blend};
use alloc::vec;
use pico_services::display::{MAX_SIDE, Rect, Size};

/// In logical pixels.
const CELL_WIDTH: usize = 8;
const CELL_HEIGHT: usize = 16;
const MARGIN: usize = 4;

pub struct Painter {
    size: Size,
    margin: usize,
    font: Font,
    /// What is on the canvas, if anything.
    painted: Option<Frame>,
}

impl Painter {
    pub fn new(size: Size) -> Self {
        // The limits bound the number of cells, and the size of a glyph.
        let scaled = |length: usize| (length * size.scale.clamp(50, 800) as usize + 50) / 100;
        let font = Font::new(scaled(CELL_WIDTH), scaled(CELL_HEIGHT));
        Self { size, margin: scaled(MARGIN), font, painted: None }
    }

    pub fn resize(&mut self, size: Size) {
        if size.scale == self.size.scale {
            (self.size, self.painted) = (size, None);
        } else {
            *self = Self::new(size);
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

    fn within_margins(&self, length: u32) -> usize {
        (length.min(MAX_SIDE) as usize).saturating_sub(2 * self.margin)
    }

    /// Works out how much ink covers each pixel of a cell.
    fn shape(&mut self, cell: &Cell, ink: &mut [u8]) {
        let (width, height, stroke) = (self.font.width, self.font.height, self.font.stroke());
        let start = if cell.part == Part::Right { width } else { 0 };
        ink.fill(0);
        for (index, letter) in cell.characters().enumerate() {
            if index > 0 && !self.font.has(letter) {
                continue;
            }
            let glyph = self.font.glyph(letter, cell.part != Part::Whole, cell.style.has(Style::BOLD));
            for (row, source) in ink.chunks_mut(width).zip(glyph.chunks(glyph.len() / height)) {
                row.iter_mut().zip(&source[start..]).for_each(|(ink, &more)| *ink = more.max(*ink));
            }
        }
        for (effect, y) in [(Style::UNDERLINE, height - 2 * stroke), (Style::STRUCK, height / 2)] {
            if cell.style.has(effect) {
                ink[y * width..(y + stroke) * width].fill(255);
            }
        }
    }

    /// Returns the part of the canvas that the cell covers.
    fn stamp(&self, (x, y): (usize, usize), ink: &[u8], style: Style, pixels: &mut [u32]) -> Rect {
        let (width, height) = (self.font.width, self.font.height);
        let (x, y) = ((self.margin + x * width) as u32, (self.margin + y * height) as u32);
        let area = Rect { x, y, width: width as u32, height: height as u32 }.clipped(self.size);
        let (colour, paper) = style.colours();
        for (span, ink) in area.rows(self.size).zip(ink.chunks(width)) {
            for (pixel, &coverage) in pixels.get_mut(span).unwrap_or_default().iter_mut().zip(ink) {
                *pixel = if coverage == 0 { paper } else { blend(colour, paper, coverage) };
            }
        }
        area
    }
}
