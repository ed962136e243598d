//! The cells that the user sees at one moment.
//!
//! The line being typed is laid over the screen here, and joins it only when sent. So neither output nor a
//! resize can disturb it.

use crate::cell::{Part, Row};
use crate::editor::Editor;
use crate::escapes::Screen;
use crate::grid::Grid;
use alloc::string::String;
use alloc::vec::Vec;

#[derive(Default)]
pub struct Frame {
    pub rows: Vec<Row>,
}

impl Frame {
    pub fn compose(screen: &Screen, editor: &Editor, with_cursor: bool) -> Self {
        let grid = &screen.grid;
        let (mut typed, (caret_row, caret_column)) = lay_out(screen, editor);
        if with_cursor {
            let row = &mut typed.rows[caret_row];
            let span = row.span(caret_column);
            row.pad_to(span.end);
            row.cells[span].iter_mut().for_each(|cell| cell.style = cell.style.under_cursor());
        }
        // A line that runs off the bottom lifts the view, but never so far as to hide the caret.
        let lift = (grid.y + typed.rows.len()).saturating_sub(grid.height).min(grid.y + caret_row);
        let first = if grid.back > 0 { grid.top() - grid.back } else { grid.top() + lift };
        let row = |index: usize| {
            let over = index.checked_sub(grid.top() + grid.y).and_then(|index| typed.rows.get(index));
            over.or(grid.rows.get(index)).cloned().unwrap_or_default()
        };
        Self { rows: (first..first + grid.height).map(row).collect() }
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

/// Echoes the line onto a copy of the cursor's row. Returns the rows that makes, and the caret's place in them.
fn lay_out(screen: &Screen, editor: &Editor) -> (Grid, (usize, usize)) {
    let grid = &screen.grid;
    let mut typed = Grid::new(grid.width, 1, true);
    typed.rows[0] = grid.rows[grid.top() + grid.y].clone();
    typed.x = grid.x;
    let (before, after) = editor.line.split_at(editor.caret);
    before.chars().for_each(|letter| typed.echo(letter, screen.style));
    let mut caret = (typed.top(), typed.column());
    // A caret at the end of a full row shows at the start of the next.
    let spare = (after.is_empty() && !before.is_empty() && typed.x == typed.width).then_some(' ');
    for (index, letter) in after.chars().chain(spare).enumerate() {
        typed.echo(letter, screen.style);
        if index == 0 && typed.top() != caret.0 {
            caret = (typed.top(), 0);
        }
    }
    (typed, caret)
}
