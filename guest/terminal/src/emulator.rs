//! A screen that follows a program's output, with no pixels and no keyboard.

use crate::escapes::Screen;
use crate::{modes, replay};
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::terminal::{InputMode, TerminalSize};

/// The most bytes of an escape's text, such as a title, that are kept.
const MAX_STRING: usize = 256;
/// These bound the memory that a screen takes.
const MAX_COLUMNS: u16 = 2048;
const MAX_ROWS: u16 = 1024;

pub struct Emulator {
    parser: vte::Parser<MAX_STRING>,
    pub(crate) screen: Screen,
    /// The mode that the program has asked for, if it has.
    chosen_mode: Option<InputMode>,
}

impl Emulator {
    /// It has no scrollback.
    pub fn new(size: TerminalSize) -> Self {
        let (width, height) = sides(size);
        Self::of(Screen::new(width, height, false))
    }

    pub(crate) fn of(screen: Screen) -> Self {
        Self { parser: vte::Parser::default(), screen, chosen_mode: None }
    }

    pub fn size(&self) -> TerminalSize {
        TerminalSize { columns: self.screen.grid.width as u16, rows: self.screen.grid.height as u16 }
    }

    pub fn resize(&mut self, size: TerminalSize) {
        let (width, height) = sides(size);
        self.screen.resize(width, height);
    }

    /// Takes the program's output, which may be split anywhere.
    pub fn write(&mut self, bytes: &[u8]) {
        // When vte completes a split character, it can lose the one after it. Byte by byte, it doesn't.
        let (head, rest) = bytes.split_at(bytes.len().min(3));
        for piece in head.chunks(1).chain([rest]) {
            self.parser.advance(&mut self.screen, piece);
        }
    }

    pub fn choose_mode(&mut self, mode: InputMode) {
        self.chosen_mode = Some(mode);
        self.screen.feeds_return = mode != InputMode::Raw;
    }

    /// A program that has chosen no mode may have no way to. It gets each key while its output shows that it wants them.
    pub fn mode(&self) -> InputMode {
        let wants_keys = self.shows_other_screen()
            || self.screen.has_been_measured
            || self.screen.modes.mouse().is_some()
            || self.screen.modes.has(modes::APPLICATION_CURSOR_KEYS);
        self.chosen_mode.unwrap_or(if wants_keys { InputMode::Keys } else { InputMode::Lines })
    }

    pub fn shows_other_screen(&self) -> bool {
        self.screen.shows_other_screen()
    }

    /// The answers to the queries that the program has written.
    pub fn take_replies(&mut self) -> Vec<u8> {
        core::mem::take(&mut self.screen.replies)
    }

    /// Output that gives another terminal these modes, and the other screen's contents if that shows.
    pub fn replay(&self) -> String {
        replay::of(&self.screen)
    }
}

fn sides(size: TerminalSize) -> (usize, usize) {
    (size.columns.clamp(2, MAX_COLUMNS).into(), size.rows.clamp(1, MAX_ROWS).into())
}
