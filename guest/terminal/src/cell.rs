//! A row of character cells.

use crate::style::Style;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    pub letter: char,
    /// Combining marks, or NULs. Any more are dropped.
    pub marks: [char; 2],
    pub style: Style,
    pub part: Part,
}

/// Both cells of a wide character hold it, so that each can be painted alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Left,
    Right,
}

#[derive(Clone, Default)]
pub struct Row {
    /// The rest of the row is blank.
    pub cells: Vec<Cell>,
    /// Whether its line goes on in the next row.
    pub wraps: bool,
}

impl Cell {
    pub const BLANK: Self = Self { letter: ' ', marks: ['\0'; 2], style: Style::PLAIN, part: Part::Whole };

    pub fn erased(style: Style) -> Self {
        Self { style: style.background_only(), ..Self::BLANK }
    }

    pub fn characters(&self) -> impl Iterator<Item = char> {
        [self.letter, self.marks[0], self.marks[1]].into_iter().filter(|&character| character != '\0')
    }
}

impl Row {
    pub fn erased(columns: usize, style: Style) -> Self {
        let mut row = Self::default();
        row.erase_from(0, columns, style);
        row
    }

    /// Cells that the caller will overwrite.
    pub fn claim(&mut self, range: Range<usize>) -> &mut [Cell] {
        self.split_at(range.start);
        self.split_at(range.end);
        self.pad_to(range.end);
        &mut self.cells[range]
    }

    pub fn erase_from(&mut self, column: usize, columns: usize, style: Style) {
        self.cut_to(column);
        self.wraps = false;
        if Cell::erased(style) != Cell::BLANK {
            self.claim(column..columns).fill(Cell::erased(style));
        }
    }

    pub fn insert(&mut self, range: Range<usize>, columns: usize, style: Style) {
        self.split_at(range.start);
        self.cut_to(columns - range.len());
        self.pad_to(range.start);
        self.cells.resize(self.cells.len() + range.len(), Cell::erased(style));
        self.cells[range.start..].rotate_right(range.len());
    }

    pub fn delete(&mut self, range: Range<usize>, columns: usize, style: Style) {
        self.claim(range.clone());
        self.cells.drain(range.clone());
        self.erase_from(columns - range.len(), columns, style);
    }

    /// Adds a mark to the character in a column.
    pub fn combine(&mut self, column: usize, mark: char) {
        let span = self.span(column);
        for cell in self.cells.get_mut(span).unwrap_or_default() {
            if let Some(free) = cell.marks.iter_mut().find(|mark| **mark == '\0') {
                *free = mark;
            }
        }
    }

    /// The columns of the character in a column.
    pub fn span(&self, column: usize) -> Range<usize> {
        match self.cells.get(column).map(|cell| cell.part) {
            Some(Part::Left) => column..column + 2,
            Some(Part::Right) => column - 1..column + 1,
            _ => column..column + 1,
        }
    }

    pub fn cut_to(&mut self, columns: usize) {
        self.split_at(columns);
        self.cells.truncate(columns);
    }

    pub fn pad_to(&mut self, columns: usize) {
        self.cells.resize(self.cells.len().max(columns), Cell::BLANK);
    }

    /// Erases a wide character that lies across a column's left edge, so that no half is ever left alone.
    fn split_at(&mut self, column: usize) {
        if let Some(&Cell { part: Part::Right, style, .. }) = self.cells.get(column) {
            self.cells[column - 1..=column].fill(Cell::erased(style));
        }
    }
}
