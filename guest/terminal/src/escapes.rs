//! What a program's characters and escapes do to the screen, as under xterm.

use crate::cell::Cell;
use crate::grid::{Grid, TAB};
use crate::style::Style;
use vte::{Params, Perform};

/// What DEC's line-drawing set shows for the characters from `` ` `` to `~`.
const LINE_DRAWING: &str = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

pub struct Screen {
    pub grid: Grid,
    /// The main screen, while the other one shows.
    covered: Option<Grid>,
    pub style: Style,
    pub shows_cursor: bool,
    wraps: bool,
    inserts: bool,
    /// Whether rows are counted from the top of the scroll region.
    relative: bool,
    draws_lines: bool,
    saved: (usize, usize, Style),
    /// What REP repeats.
    last: char,
}

impl Screen {
    pub fn new(width: usize, height: usize) -> Self {
        Self {
            grid: Grid::new(width, height, true),
            covered: None,
            style: Style::PLAIN,
            shows_cursor: true,
            wraps: true,
            inserts: false,
            relative: false,
            draws_lines: false,
            saved: (0, 0, Style::PLAIN),
            last: ' ',
        }
    }

    pub fn resize(&mut self, width: usize, height: usize) {
        self.covered.iter_mut().chain([&mut self.grid]).for_each(|grid| grid.resize(width, height));
    }

    fn reset_modes(&mut self) {
        (self.style, self.shows_cursor, self.wraps) = (Style::PLAIN, true, true);
        (self.inserts, self.relative, self.draws_lines) = (false, false, false);
        self.grid.region = 0..self.grid.height;
    }

    fn set_private_mode(&mut self, mode: u16, on: bool) {
        match mode {
            6 => {
                self.relative = on;
                self.place_cursor(0, 0);
            }
            7 => self.wraps = on,
            25 => self.shows_cursor = on,
            47 | 1047 | 1049 => self.use_other_screen(on),
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            _ => {}
        }
    }

    /// Each screen has its own cursor, so the main one's is as it was left.
    fn use_other_screen(&mut self, on: bool) {
        if on && self.covered.is_none() {
            let mut other = Grid::new(self.grid.width, self.grid.height, false);
            other.go_to(self.grid.x, self.grid.y);
            self.covered = Some(core::mem::replace(&mut self.grid, other));
        } else if let Some(main) = self.covered.take_if(|_| !on) {
            self.grid = main;
        }
    }

    fn save_cursor(&mut self) {
        self.saved = (self.grid.x, self.grid.y, self.style);
    }

    fn restore_cursor(&mut self) {
        self.grid.go_to(self.saved.0, self.saved.1);
        self.style = self.saved.2;
    }

    fn place_cursor(&mut self, x: usize, y: usize) {
        let rows = if self.relative { self.grid.region.clone() } else { 0..self.grid.height };
        self.grid.go_to(x, (rows.start + y).min(rows.end - 1));
    }

    /// `part` is 0 for the rest of the row, 1 for its start, and 2 for all of it.
    fn erase_in_row(&mut self, part: usize) {
        let Grid { x, y, width, .. } = self.grid;
        let row = self.grid.row(y);
        match part {
            0 => row.erase_from(x, width, self.style),
            1 => row.claim(0..width.min(x + 1)).fill(Cell::erased(self.style)),
            2 => row.erase_from(0, width, self.style),
            _ => {}
        }
    }

    /// As for a row, and 3 is for the scrollback.
    fn erase_in_screen(&mut self, part: usize) {
        let Grid { y, height, .. } = self.grid;
        self.erase_in_row(part);
        match part {
            0 => self.grid.erase_rows(y + 1..height, self.style),
            1 => self.grid.erase_rows(0..y, self.style),
            2 => self.grid.erase_rows(0..height, self.style),
            3 => self.grid.keep_scrollback(0),
            _ => {}
        }
    }

    /// Obeys a control sequence that takes at most two numbers. A number left out is 0.
    fn obey(&mut self, action: char, first: usize, second: usize) {
        let (grid, style, count) = (&mut self.grid, self.style, first.max(1));
        let (x, y, width, region) = (grid.column(), grid.y, grid.width, grid.region.clone());
        let above = y.saturating_sub(count).max(if y >= region.start { region.start } else { 0 });
        let below = (y + count).min(if y < region.end { region.end } else { grid.height } - 1);
        let ahead = x..width.min(x + count);
        match action {
            'A' => grid.go_to(x, above),
            'B' | 'e' => grid.go_to(x, below),
            'C' | 'a' => grid.go_to(x + count, y),
            'D' => grid.go_to(x.saturating_sub(count), y),
            'E' => grid.go_to(0, below),
            'F' => grid.go_to(0, above),
            'G' | '`' => grid.go_to(count - 1, y),
            'H' | 'f' => self.place_cursor(second.max(1) - 1, count - 1),
            'd' => self.place_cursor(x, count - 1),
            'I' => grid.go_to((x / TAB + count) * TAB, y),
            'Z' => grid.go_to(x.div_ceil(TAB).saturating_sub(count) * TAB, y),
            'J' => self.erase_in_screen(first),
            'K' => self.erase_in_row(first),
            'X' => grid.row(y).claim(ahead).fill(Cell::erased(style)),
            '@' => grid.row(y).insert(ahead, width, style),
            'P' => grid.row(y).delete(ahead, width, style),
            'L' if region.contains(&y) => {
                grid.insert_rows(y, count, style);
                grid.x = 0;
            }
            'M' if region.contains(&y) => {
                grid.delete_rows(y, count, style);
                grid.x = 0;
            }
            'S' => grid.scroll(count, style),
            'T' => grid.insert_rows(region.start, count, style),
            'b' => (0..count.min(width * grid.height)).for_each(|_| self.print(self.last)),
            'h' | 'l' if first == 4 => self.inserts = action == 'h',
            'r' => {
                let end = if second == 0 { grid.height } else { second.min(grid.height) };
                if count < end {
                    grid.region = count - 1..end;
                    self.place_cursor(0, 0);
                }
            }
            's' => self.save_cursor(),
            'u' => self.restore_cursor(),
            _ => {}
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, letter: char) {
        let place = (letter as usize).checked_sub('`' as usize).filter(|_| self.draws_lines);
        let shown = place.and_then(|place| LINE_DRAWING.chars().nth(place)).unwrap_or(letter);
        self.grid.print(shown, self.style, self.wraps, self.inserts);
        if !letter.is_control() {
            self.last = letter;
        }
    }

    fn execute(&mut self, control: u8) {
        match control {
            8 => self.obey('D', 1, 0),
            b'\t' if self.grid.x < self.grid.width => self.obey('I', 1, 0),
            b'\n' => self.grid.new_line(self.style),
            11 | 12 => self.grid.step_down(self.style),
            b'\r' => self.grid.x = 0,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], too_long: bool, action: char) {
        let mut numbers = parameters.iter().map(|parameter| parameter.first().copied().unwrap_or(0));
        match (intermediates, action) {
            _ if too_long => {}
            (b"", 'm') => self.style.apply(parameters),
            (b"", _) => {
                let mut next = || numbers.next().map_or(0, usize::from);
                self.obey(action, next(), next());
            }
            (b"?", 'h' | 'l') => numbers.for_each(|mode| self.set_private_mode(mode, action == 'h')),
            (b"!", 'p') => self.reset_modes(),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _too_long: bool, action: u8) {
        match (intermediates, action) {
            (b"", b'7') => self.save_cursor(),
            (b"", b'8') => self.restore_cursor(),
            (b"", b'D') => self.grid.step_down(self.style),
            (b"", b'E') => self.grid.new_line(self.style),
            (b"", b'M') => self.grid.step_up(self.style),
            (b"", b'c') => *self = Self::new(self.grid.width, self.grid.height),
            (b"(", set) => self.draws_lines = set == b'0',
            _ => {}
        }
    }
}
