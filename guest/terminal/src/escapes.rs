//! What a program's characters and escapes do to the screen, as under xterm.

use crate::cell::Cell;
use crate::grid::Grid;
use crate::modes::{self, Modes};
use crate::palette::{self, BACKGROUND, FOREGROUND, Palette};
use crate::style::Style;
use crate::tabs::TabStops;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use vte::{Params, Perform};

/// What DEC's line-drawing set shows for the characters from `` ` `` to `~`.
const LINE_DRAWING: &str = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
const INSERT_MODE: u16 = 4;
/// Past this many bytes of replies that nobody has taken, queries go unanswered.
const MAX_REPLIES: usize = 4096;

pub struct Screen {
    pub grid: Grid,
    /// The main screen, while the other one shows.
    covered: Option<Grid>,
    pub pen: Pen,
    pub modes: Modes,
    pub cursor_shape: CursorShape,
    pub inserts: bool,
    /// Whether a line feed also returns the carriage.
    pub feeds_return: bool,
    tab_stops: TabStops,
    palette: Palette,
    /// For the main screen, and for the other.
    saved: [SavedCursor; 2],
    /// What REP repeats.
    last: char,
    /// The answers to the program's queries.
    pub replies: Vec<u8>,
    pub title: String,
    /// The program has asked where its cursor is at the right edge, which is how one with no other way learns the size.
    pub has_been_measured: bool,
}

/// How the next character is written.
#[derive(Clone, Copy)]
pub struct Pen {
    pub style: Style,
    /// Whether each of the character sets G0 and G1 is the one for drawing lines.
    draws_lines: [bool; 2],
    /// Which of those sets is in use.
    set: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CursorShape {
    Block,
    Underline,
    Bar,
}

#[derive(Clone, Copy)]
struct SavedCursor {
    x: usize,
    y: usize,
    pen: Pen,
    is_relative: bool,
}

impl Pen {
    const PLAIN: Self = Self { style: Style::PLAIN, draws_lines: [false; 2], set: 0 };
}

impl SavedCursor {
    const HOME: Self = Self { x: 0, y: 0, pen: Pen::PLAIN, is_relative: false };
}

impl Screen {
    pub fn new(width: usize, height: usize, keeps_scrollback: bool) -> Self {
        Self {
            grid: Grid::new(width, height, keeps_scrollback),
            covered: None,
            pen: Pen::PLAIN,
            modes: Modes::default(),
            cursor_shape: CursorShape::Block,
            inserts: false,
            feeds_return: true,
            tab_stops: TabStops::default(),
            palette: Palette::default(),
            saved: [SavedCursor::HOME; 2],
            last: ' ',
            replies: Vec::new(),
            title: String::new(),
            has_been_measured: false,
        }
    }

    pub fn resize(&mut self, width: usize, height: usize) {
        self.covered.iter_mut().chain([&mut self.grid]).for_each(|grid| grid.resize(width, height));
    }

    pub fn shows_other_screen(&self) -> bool {
        self.covered.is_some()
    }

    fn reset(&mut self) {
        let keeps_scrollback = self.covered.as_ref().unwrap_or(&self.grid).keeps_scrollback;
        *self = Self {
            feeds_return: self.feeds_return,
            replies: core::mem::take(&mut self.replies),
            ..Self::new(self.grid.width, self.grid.height, keeps_scrollback)
        };
    }

    fn soft_reset(&mut self) {
        self.pen = Pen::PLAIN;
        self.inserts = false;
        self.modes.set(modes::SHOW_CURSOR, true);
        self.modes.set(modes::AUTO_WRAP, true);
        self.modes.set(modes::ORIGIN, false);
        self.modes.set(modes::APPLICATION_CURSOR_KEYS, false);
        self.grid.region = 0..self.grid.height;
    }

    fn set_private_mode(&mut self, mode: u16, on: bool) {
        self.modes.set(mode, on);
        match mode {
            modes::ORIGIN => self.place_cursor(0, 0),
            47 | 1047 => self.use_other_screen(on),
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            1049 if on != self.shows_other_screen() => {
                if on {
                    self.save_cursor();
                }
                self.use_other_screen(on);
                // The main screen has kept its own cursor, which moves with the text at a resize.
                if !on {
                    self.pen = self.saved[0].pen;
                }
            }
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
        let is_relative = self.modes.has(modes::ORIGIN);
        self.saved[usize::from(self.shows_other_screen())] =
            SavedCursor { x: self.grid.x, y: self.grid.y, pen: self.pen, is_relative };
    }

    fn restore_cursor(&mut self) {
        let saved = self.saved[usize::from(self.shows_other_screen())];
        self.grid.go_to(saved.x, saved.y);
        self.pen = saved.pen;
        self.modes.set(modes::ORIGIN, saved.is_relative);
    }

    /// The row that a program counts from.
    pub fn origin(&self) -> usize {
        if self.modes.has(modes::ORIGIN) { self.grid.region.start } else { 0 }
    }

    fn place_cursor(&mut self, x: usize, y: usize) {
        let end = if self.modes.has(modes::ORIGIN) { self.grid.region.end } else { self.grid.height };
        self.grid.go_to(x, (self.origin() + y).min(end - 1));
    }

    /// `part` is 0 for the rest of the row, 1 for its start, and 2 for all of it.
    fn erase_in_row(&mut self, part: usize) {
        let Grid { x, y, width, .. } = self.grid;
        let style = self.pen.style;
        let row = self.grid.row(y);
        match part {
            0 => row.erase_from(x, width, style),
            1 => row.claim(0..width.min(x + 1)).fill(Cell::erased(style)),
            2 => row.erase_from(0, width, style),
            _ => {}
        }
    }

    /// As for a row, and 3 is for the scrollback.
    fn erase_in_screen(&mut self, part: usize) {
        let Grid { y, height, .. } = self.grid;
        self.erase_in_row(part);
        match part {
            0 => self.grid.erase_rows(y + 1..height, self.pen.style),
            1 => self.grid.erase_rows(0..y, self.pen.style),
            2 => self.grid.erase_rows(0..height, self.pen.style),
            3 => self.grid.keep_scrollback(0),
            _ => {}
        }
    }

    /// Obeys a control sequence that takes at most two numbers. A number left out is 0.
    fn obey(&mut self, action: char, first: usize, second: usize) {
        let grid = &mut self.grid;
        let style = self.pen.style;
        let count = first.max(1);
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
            'I' => grid.go_to(self.tab_stops.among(x + 1..width).nth(count - 1).unwrap_or(width), y),
            'Z' => grid.go_to(self.tab_stops.among(0..x).nth_back(count - 1).unwrap_or(0), y),
            'g' if first == 0 => self.tab_stops.set(x, false),
            'g' if first == 3 => self.tab_stops.clear(),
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
            'h' | 'l' if first == INSERT_MODE.into() => self.inserts = action == 'h',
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

    /// The answer to a control sequence, if that is a query. No answer holds text that a program has chosen.
    fn answer(&self, intermediates: &[u8], action: char, first: u16) -> Option<String> {
        let grid = &self.grid;
        let row = grid.y.saturating_sub(self.origin()) + 1;
        let state = |on: bool| if on { 1 } else { 2 };
        Some(match (intermediates, action, first) {
            // A VT220 with colour.
            (b"", 'c', 0) => "\x1b[?62;22c".into(),
            // From this release of xterm on, Vim asks for the mouse's reports in the SGR form.
            (b">", 'c', 0) => "\x1b[>1;277;0c".into(),
            (b"", 'n', 5) => "\x1b[0n".into(),
            (b"", 'n', 6) => format!("\x1b[{row};{}R", grid.column() + 1),
            (b"", 't', 18) => format!("\x1b[8;{};{}t", grid.height, grid.width),
            (b"?$", 'p', mode @ (47 | 1047 | 1049)) => {
                format!("\x1b[?{mode};{}$y", state(self.shows_other_screen()))
            }
            (b"?$", 'p', mode) if Modes::is_known(mode) => {
                format!("\x1b[?{mode};{}$y", state(self.modes.has(mode)))
            }
            (b"?$", 'p', mode) => format!("\x1b[?{mode};0$y"),
            _ => return None,
        })
    }

    fn reply(&mut self, text: &str) {
        if self.replies.len() < MAX_REPLIES {
            self.replies.extend_from_slice(text.as_bytes());
        }
    }

    /// Sets a colour of the palette, or answers a query of one.
    fn serve_palette(&mut self, index: &[u8], colour: &[u8], terminator: &str) {
        let Some(index) = palette::parse_index(index) else { return };
        if colour == b"?" {
            let colour = palette::spell(self.palette.colour(index.into()));
            self.reply(&format!("\x1b]4;{index};{colour}{terminator}"));
        } else if let Some(colour) = palette::parse_colour(colour) {
            self.palette.set(index, colour);
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, letter: char) {
        let draws_lines = self.pen.draws_lines[self.pen.set];
        let place = (letter as usize).checked_sub('`' as usize).filter(|_| draws_lines);
        let shown = place.and_then(|place| LINE_DRAWING.chars().nth(place)).unwrap_or(letter);
        let is_near_edge = self.grid.x + 2 > self.grid.width;
        let wraps = is_near_edge && self.modes.has(modes::AUTO_WRAP);
        self.grid.print(shown, self.pen.style, wraps, self.inserts);
        if !letter.is_control() {
            self.last = letter;
        }
    }

    fn execute(&mut self, control: u8) {
        const SHIFT_OUT: u8 = 14;
        const SHIFT_IN: u8 = 15;
        match control {
            8 => self.obey('D', 1, 0),
            b'\t' if self.grid.x < self.grid.width => self.obey('I', 1, 0),
            b'\n' if self.feeds_return => self.grid.new_line(self.pen.style),
            b'\n' | 11 | 12 => self.grid.step_down(self.pen.style),
            b'\r' => self.grid.x = 0,
            SHIFT_OUT => self.pen.set = 1,
            SHIFT_IN => self.pen.set = 0,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], too_long: bool, action: char) {
        if too_long {
            return;
        }
        let numbers = || parameters.iter().map(|parameter| parameter.first().copied().unwrap_or(0));
        let first = numbers().next().unwrap_or(0);
        if let Some(answer) = self.answer(intermediates, action, first) {
            self.has_been_measured |= action == 'n' && self.grid.x + 1 == self.grid.width;
            return self.reply(&answer);
        }
        match (intermediates, action) {
            (b"", 'm') => self.pen.style.apply(parameters, &self.palette),
            (b"", _) | (b"?", 'J' | 'K') => {
                self.obey(action, first.into(), numbers().nth(1).map_or(0, usize::from));
            }
            (b"?", 'h' | 'l') => numbers().for_each(|mode| self.set_private_mode(mode, action == 'h')),
            (b"!", 'p') => self.soft_reset(),
            (b" ", 'q') => {
                self.cursor_shape = match first {
                    3 | 4 => CursorShape::Underline,
                    5 | 6 => CursorShape::Bar,
                    _ => CursorShape::Block,
                }
            }
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _too_long: bool, action: u8) {
        match (intermediates, action) {
            (b"", b'7') => self.save_cursor(),
            (b"", b'8') => self.restore_cursor(),
            (b"", b'D') => self.grid.step_down(self.pen.style),
            (b"", b'E') => self.grid.new_line(self.pen.style),
            (b"", b'H') => self.tab_stops.set(self.grid.column(), true),
            (b"", b'M') => self.grid.step_up(self.pen.style),
            (b"", b'c') => self.reset(),
            (b"(", set) => self.pen.draws_lines[0] = set == b'0',
            (b")", set) => self.pen.draws_lines[1] = set == b'0',
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, fields: &[&[u8]], ends_with_bell: bool) {
        let terminator = if ends_with_bell { "\x07" } else { "\x1b\\" };
        match fields {
            [b"0" | b"2", title @ ..] => self.title = String::from_utf8_lossy(&title.join(&b';')).into(),
            [b"4", pairs @ ..] => {
                for pair in pairs.chunks_exact(2) {
                    self.serve_palette(pair[0], pair[1], terminator);
                }
            }
            [b"104", ..] => self.palette = Palette::default(),
            [b"10", b"?"] => self.reply(&format!("\x1b]10;{}{terminator}", palette::spell(FOREGROUND))),
            [b"11", b"?"] => self.reply(&format!("\x1b]11;{}{terminator}", palette::spell(BACKGROUND))),
            _ => {}
        }
    }
}
