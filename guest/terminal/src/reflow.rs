//! Fits a grid to a new size.

use crate::cell::{Cell, Part, Row};
use crate::grid::Grid;
use alloc::collections::VecDeque;

/// An index into a grid's rows, and a column.
type Place = (usize, usize);

impl Grid {
    pub fn resize(&mut self, width: usize, height: usize) {
        if (width, height) == (self.width, self.height) {
            return;
        }
        let top = self.top();
        let mut places = [(top + self.y, self.x), (top, 0), (top - self.back, 0)];
        let is_unused = |row: &Row| row.cells.iter().all(|&cell| cell == Cell::BLANK);
        while self.rows.len() > top + self.y + 1 && self.rows.back().is_some_and(is_unused) {
            self.rows.pop_back();
        }
        let was_full = self.rows.len() == top + self.height;
        if self.keeps_scrollback && width != self.width {
            self.rows = rewrap(core::mem::take(&mut self.rows), width, &mut places);
        } else {
            // A program that uses the other screen has placed everything itself.
            self.rows.iter_mut().for_each(|row| row.cut_to(width));
        }
        let [(cursor, x), (old_top, _), (viewed, _)] = places;
        // A full screen draws on the scrollback to stay full, but a cleared one stays clear.
        let top = self.rows.len().saturating_sub(height).max(if was_full { 0 } else { old_top }).min(cursor);
        self.rows.resize_with(top + height, Row::default);
        (self.width, self.height, self.region) = (width, height, 0..height);
        (self.x, self.y) = (x.min(width), cursor - top);
        self.back = if self.back == 0 { 0 } else { top.saturating_sub(viewed) };
        self.limit_scrollback();
        self.rows.shrink_to_fit();
    }
}

/// Breaks each line at a new width, and moves `places` with the text.
fn rewrap(old: VecDeque<Row>, width: usize, places: &mut [Place; 3]) -> VecDeque<Row> {
    let (mut rows, mut row, before) = (VecDeque::new(), Row::default(), *places);
    for (index, mut source) in old.into_iter().enumerate() {
        while !source.wraps && source.cells.last() == Some(&Cell::BLANK) {
            source.cells.pop();
        }
        before.iter().filter(|place| place.0 == index).for_each(|place| source.pad_to(place.1));
        for column in 0..=source.cells.len() {
            let cell = source.cells.get(column);
            if cell.is_some_and(|cell| row.cells.len() + usize::from(cell.part == Part::Left) >= width) {
                row.wraps = true;
                rows.push_back(core::mem::take(&mut row));
            }
            for (place, _) in places.iter_mut().zip(before).filter(|(_, old)| *old == (index, column)) {
                *place = (rows.len(), row.cells.len());
            }
            row.cells.extend(cell);
        }
        if !source.wraps {
            rows.push_back(core::mem::take(&mut row));
        }
    }
    // The last row may have wrapped onto one that is gone.
    if !row.cells.is_empty() || places.iter().any(|place| place.0 == rows.len()) {
        rows.push_back(row);
    }
    rows
}
