//! Turns a screen back into escapes, for a terminal that has lost it.

use crate::cell::{Part, Row};
use crate::escapes::Screen;
use crate::style::Style;
use alloc::format;
use alloc::string::String;

/// The main screen's text is left out, since the user's shell has written there since.
pub fn of(screen: &Screen) -> String {
    let grid = &screen.grid;
    let mut out = String::new();
    if screen.shows_other_screen() {
        out += "\x1b[?1049h\x1b[r\x1b[m\x1b[2J";
        for (index, row) in grid.rows.iter().enumerate() {
            out += &format!("\x1b[{}H", index + 1);
            add_row(&mut out, row);
        }
        if grid.region.len() < grid.height {
            out += &format!("\x1b[{};{}r", grid.region.start + 1, grid.region.end);
        }
    }
    for (mode, on) in screen.modes.changes() {
        out += &format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' });
    }
    if screen.shows_other_screen() {
        let row = grid.y.saturating_sub(screen.origin()) + 1;
        out += &format!("\x1b[{row};{}H", grid.column() + 1);
        out += &screen.pen.style.escape();
    }
    out
}

fn add_row(out: &mut String, row: &Row) {
    let mut style = Style::PLAIN;
    for cell in row.cells.iter().filter(|cell| cell.part != Part::Right) {
        if cell.style != style {
            style = cell.style;
            *out += &style.escape();
        }
        out.extend(cell.characters());
    }
    *out += "\x1b[m";
}
