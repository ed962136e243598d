//! The cells that the user sees at one moment.
//!
//! The line being typed is laid over the screen here, and joins it only when sent. So neither output nor a
//! resize can disturb it.

use crate::cell::{Part, Row};
use crate::editor::Editor;
use crate::escapes::{CursorShape, Screen};
use crate::grid::Grid;
use crate::modes;
use crate::mouse::Position;
use crate::selection::{self, Selection};
use crate::style::Style;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Default)]
pub struct Frame {
    pub rows: Vec<Row>,
    /// Where the next typed character will show.
    pub caret: Position,
}

impl Frame {
    pub fn compose(
        screen: &Screen,
        editor: &Editor,
        with_cursor: bool,
        selection: Option<&Selection>,
    ) -> Self {
        let grid = &screen.grid;
        let (mut typed, (caret_row, caret_column)) = lay_out(screen, editor);
        if with_cursor {
            let row = &mut typed.rows[caret_row];
            let span = row.span(caret_column);
            match screen.cursor_shape {
                CursorShape::Block => toggle(row, span, Style::INVERSE),
                CursorShape::Underline => toggle(row, span, Style::UNDERLINE),
                CursorShape::Bar => toggle(row, span.start..span.start + 1, Style::BAR),
            }
        }
        // A line that runs off the bottom lifts the view, but never so far as to hide the caret.
        let lift = (grid.y + typed.rows.len()).saturating_sub(grid.height).min(grid.y + caret_row);
        let first = if grid.back > 0 { grid.top() - grid.back } else { grid.top() + lift };
        let selected = selection.map(|selection| selection.places(grid));
        let row = |index: usize| {
            let over = index.checked_sub(grid.top() + grid.y).and_then(|index| typed.rows.get(index));
            let mut row = over.or(grid.rows.get(index)).cloned().unwrap_or_default();
            if let Some(places) = &selected {
                let columns = selection::columns_in(places, grid.forgotten + index, grid.width);
                toggle(&mut row, columns, Style::INVERSE);
            }
            if screen.modes.has(modes::REVERSE_VIDEO) {
                toggle(&mut row, 0..grid.width, Style::INVERSE);
            }
            row
        };
        let caret = Position { column: caret_column, row: grid.y + caret_row - lift };
        Self { rows: (first..first + grid.height).map(row).collect(), caret }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for row in &self.rows {
            let cells = row.cells.iter().filter(|cell| cell.part != Part::Right);
            text.extend(cells.flat_map(|cell| cell.characters()));
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

fn toggle(row: &mut Row, columns: Range<usize>, effect: u8) {
    row.pad_to(columns.end);
    row.cells[columns].iter_mut().for_each(|cell| cell.style.toggle(effect));
}

/// Echoes the line onto a copy of the cursor's row. Returns the rows that makes, and the caret's place in them.
fn lay_out(screen: &Screen, editor: &Editor) -> (Grid, (usize, usize)) {
    let grid = &screen.grid;
    let mut typed = Grid::new(grid.width, 1, true);
    typed.rows[0] = grid.rows[grid.top() + grid.y].clone();
    typed.x = grid.x;
    let (before, after) = editor.line.split_at(editor.caret);
    before.chars().for_each(|letter| typed.echo(letter, screen.pen.style));
    let mut caret = (typed.top(), typed.column());
    // A caret at the end of a full row shows at the start of the next.
    let spare = (after.is_empty() && !before.is_empty() && typed.x == typed.width).then_some(' ');
    for (index, letter) in after.chars().chain(spare).enumerate() {
        typed.echo(letter, screen.pen.style);
        if index == 0 && typed.top() != caret.0 {
            caret = (typed.top(), 0);
        }
    }
    (typed, caret)
}
