//! The rows of one screen, beneath those that scrolled off it.

use crate::cell::{Cell, Part, Row};
use crate::style::Style;
use alloc::collections::VecDeque;
use core::ops::Range;
use unicode_width::UnicodeWidthChar;

/// How many rows are kept above the screen. A screen of over 200 columns keeps fewer in proportion.
pub const MAX_SCROLLBACK: usize = 10_000;
pub const TAB: usize = 8;

pub struct Grid {
    /// The scrollback, then `height` rows of screen.
    pub rows: VecDeque<Row>,
    /// At least 2, so that a wide character fits.
    pub width: usize,
    pub height: usize,
    /// The cursor's column. It is `width` once the row is full, until the next character wraps.
    pub x: usize,
    pub y: usize,
    /// The screen rows that scroll. It is never empty.
    pub region: Range<usize>,
    /// How many rows the user has scrolled back.
    pub back: usize,
    pub keeps_scrollback: bool,
    /// How many rows have left the top of the scrollback.
    pub forgotten: usize,
}

impl Grid {
    pub fn new(width: usize, height: usize, keeps_scrollback: bool) -> Self {
        let rows = (0..height).map(|_| Row::default()).collect();
        Self { rows, width, height, x: 0, y: 0, region: 0..height, back: 0, keeps_scrollback, forgotten: 0 }
    }

    /// The index of the screen's first row.
    pub fn top(&self) -> usize {
        self.rows.len() - self.height
    }

    pub fn row(&mut self, y: usize) -> &mut Row {
        let index = self.top() + y;
        &mut self.rows[index]
    }

    /// Finds a row by its number, which counts those that have been forgotten too.
    pub fn numbered(&self, number: usize) -> Option<&Row> {
        self.rows.get(number.checked_sub(self.forgotten)?)
    }

    /// The number of the top row that the user sees.
    pub fn first_in_view(&self) -> usize {
        self.forgotten + self.top() - self.back
    }

    /// The column that the cursor shows in.
    pub fn column(&self) -> usize {
        self.x.min(self.width - 1)
    }

    pub fn go_to(&mut self, x: usize, y: usize) {
        (self.x, self.y) = (x.min(self.width - 1), y.min(self.height - 1));
    }

    pub fn print(&mut self, letter: char, style: Style, wrap: bool, insert: bool) {
        let parts: &[Part] = match letter.width() {
            None => return,
            Some(0) if self.x == 0 => return,
            Some(0) => {
                let column = self.x - 1;
                return self.row(self.y).combine(column, letter);
            }
            Some(2) => &[Part::Left, Part::Right],
            Some(_) => &[Part::Whole],
        };
        let (x, width) = (self.x, self.width);
        if x + parts.len() > width && wrap {
            let row = self.row(self.y);
            row.cut_to(x);
            row.pad_to(x);
            row.wraps = true;
            self.new_line(style);
        }
        let start = self.x.min(width - parts.len());
        let (span, row) = (start..start + parts.len(), self.row(self.y));
        if insert {
            row.insert(span.clone(), width, style);
        }
        for (cell, &part) in row.claim(span).iter_mut().zip(parts) {
            *cell = Cell { letter, style, part, ..Cell::BLANK };
        }
        self.x = start + parts.len();
    }

    /// Prints a typed character.
    pub fn echo(&mut self, letter: char, style: Style) {
        if letter != '\t' {
            return self.print(letter, style, true, false);
        }
        let x = self.x % self.width;
        (0..(TAB - x % TAB).min(self.width - x)).for_each(|_| self.print(' ', style, true, false));
    }

    pub fn new_line(&mut self, style: Style) {
        self.x = 0;
        self.step_down(style);
    }

    pub fn step_down(&mut self, style: Style) {
        self.x = self.column();
        if self.y + 1 == self.region.end {
            self.scroll(1, style);
        } else {
            self.y = (self.y + 1).min(self.height - 1);
        }
    }

    pub fn step_up(&mut self, style: Style) {
        self.x = self.column();
        if self.y == self.region.start {
            self.insert_rows(self.y, 1, style);
        } else {
            self.y = self.y.saturating_sub(1);
        }
    }

    /// Moves the region's rows up. Those that leave the top of the screen join the scrollback.
    pub fn scroll(&mut self, count: usize, style: Style) {
        if self.region.start > 0 {
            return self.delete_rows(self.region.start, count, style);
        }
        for _ in 0..count.min(self.region.len()) {
            self.row(0).cells.shrink_to_fit();
            self.rows.insert(self.top() + self.region.end, Row::erased(self.width, style));
            // What the user is reading stays still.
            self.back += usize::from(self.back > 0);
        }
        self.limit_scrollback();
    }

    /// `y` is in the region.
    pub fn delete_rows(&mut self, y: usize, count: usize, style: Style) {
        let (top, end) = (self.top(), self.region.end);
        for _ in 0..count.min(end - y) {
            self.rows.remove(top + y);
            self.rows.insert(top + end - 1, Row::erased(self.width, style));
        }
    }

    /// `y` is in the region.
    pub fn insert_rows(&mut self, y: usize, count: usize, style: Style) {
        let (top, end) = (self.top(), self.region.end);
        for _ in 0..count.min(end - y) {
            self.rows.remove(top + end - 1);
            self.rows.insert(top + y, Row::erased(self.width, style));
        }
    }

    pub fn erase_rows(&mut self, rows: Range<usize>, style: Style) {
        // What is written here next is no part of the line above.
        if let Some(above) = (self.top() + rows.start).checked_sub(1).filter(|_| !rows.is_empty()) {
            self.rows[above].wraps = false;
        }
        rows.for_each(|y| *self.row(y) = Row::erased(self.width, style));
    }

    pub fn limit_scrollback(&mut self) {
        let most = MAX_SCROLLBACK * 200 / self.width.max(200);
        self.keep_scrollback(if self.keeps_scrollback { most } else { 0 });
    }

    pub fn keep_scrollback(&mut self, rows: usize) {
        let excess = self.top().saturating_sub(rows);
        self.rows.drain(..excess);
        self.forgotten += excess;
        self.back = self.back.min(self.top());
    }

    /// Says whether the view moved.
    pub fn look_back(&mut self, rows: isize) -> bool {
        let back = self.back.saturating_add_signed(rows).min(self.top());
        core::mem::replace(&mut self.back, back) != back
    }
}
