//! The text that the user has marked with the pointer.

use crate::cell::{Part, Row};
use crate::grid::Grid;
use alloc::string::String;
use core::ops::Range;

/// A cell. Rows are counted from the first that the grid ever had, so a place stays with its text as that scrolls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub row: usize,
    pub column: usize,
}

/// What one, two and three clicks select by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Character,
    Word,
    Line,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Selection {
    /// Where the drag began.
    pub anchor: Place,
    pub end: Place,
    pub unit: Unit,
    pub is_dragging: bool,
}

impl Unit {
    pub fn after_another_click(self) -> Self {
        match self {
            Self::Character => Self::Word,
            Self::Word => Self::Line,
            Self::Line => Self::Character,
        }
    }
}

impl Selection {
    /// The selected cells, in reading order. A click with no drag selects none.
    pub fn places(&self, grid: &Grid) -> Range<Place> {
        let first = self.anchor.min(self.end);
        let last = self.anchor.max(self.end);
        if first == last && self.unit == Unit::Character {
            return first..first;
        }
        self.unit_at(first, grid).start..self.unit_at(last, grid).end
    }

    /// Wrapped rows are joined, and the others lose the blanks at their ends.
    pub fn text(&self, grid: &Grid) -> String {
        let places = self.places(grid);
        let mut text = String::new();
        for number in places.start.row..=places.end.row {
            let Some(row) = grid.numbered(number) else { continue };
            let columns = columns_in(&places, number, grid.width);
            let cells = row.cells.iter().take(columns.end).skip(columns.start);
            text.extend(cells.filter(|cell| cell.part != Part::Right).flat_map(|cell| cell.characters()));
            if !row.wraps {
                text.truncate(text.trim_end_matches(' ').len());
                text.extend((number < places.end.row).then_some('\n'));
            }
        }
        text
    }

    fn unit_at(&self, place: Place, grid: &Grid) -> Range<Place> {
        let Some(row) = grid.numbered(place.row) else { return place..place };
        let columns = match self.unit {
            Unit::Character => row.span(place.column),
            Unit::Word => word_at(row, place.column),
            Unit::Line => return line_at(place.row, grid),
        };
        Place { column: columns.start, ..place }..Place { column: columns.end, ..place }
    }
}

/// The columns of one row that lie among `places`.
pub fn columns_in(places: &Range<Place>, row: usize, width: usize) -> Range<usize> {
    if !(places.start.row..=places.end.row).contains(&row) {
        return 0..0;
    }
    let start = if row == places.start.row { places.start.column } else { 0 };
    let end = if row == places.end.row { places.end.column } else { width };
    start.min(end)..end
}

/// A word takes in the signs of paths and URLs.
fn word_at(row: &Row, column: usize) -> Range<usize> {
    let is_in_word = |column: usize| {
        let letter = row.cells.get(column).map_or(' ', |cell| cell.letter);
        !letter.is_whitespace() && !"\"'`()[]{}<>,;|│".contains(letter)
    };
    if !is_in_word(column) {
        return row.span(column);
    }
    let start = (0..column).rfind(|&before| !is_in_word(before)).map_or(0, |gap| gap + 1);
    let end = (column..row.cells.len()).find(|&after| !is_in_word(after)).unwrap_or(row.cells.len());
    start..end
}

fn line_at(number: usize, grid: &Grid) -> Range<Place> {
    let wraps = |number: usize| grid.numbered(number).is_some_and(|row| row.wraps);
    let first = (0..number).rfind(|&above| !wraps(above)).map_or(0, |above| above + 1);
    let last = (number..usize::MAX).find(|&below| !wraps(below)).unwrap_or(number);
    Place { row: first, column: 0 }..Place { row: last, column: grid.width }
}
