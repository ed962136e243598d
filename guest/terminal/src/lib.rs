//! The terminal that a command-line program gets on its canvas.
//!
//! It does no I/O, and answers no queries: a program reads only what the user typed.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod cell;
mod editor;
mod escapes;
mod font;
mod frame;
mod grid;
mod painter;
mod reflow;
mod style;

pub use editor::{MAX_HISTORY, MAX_LINE};
pub use grid::MAX_SCROLLBACK;

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use editor::Editor;
use escapes::Screen;
use frame::Frame;
use painter::Painter;
use pico_services::display::{Event, Rect, Size, key};

/// How many lines may be typed ahead of the program. Enter does nothing beyond that.
pub const MAX_UNREAD: usize = 1000;

const ENTER: u32 = 13;

/// The user pressed Ctrl-C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupt;

pub struct Terminal {
    parser: vte::Parser<0>,
    screen: Screen,
    editor: Editor,
    /// Lines that the program has yet to read. An empty one is an end of input.
    unread: VecDeque<Vec<u8>>,
    painter: Painter,
    /// The wheel's travel that doesn't yet make a row, in pixels.
    travel: i32,
    finished: bool,
    changed: bool,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        let painter = Painter::new(size);
        Self {
            parser: vte::Parser::default(),
            screen: Screen::new(painter.columns(), painter.rows()),
            editor: Editor::default(),
            unread: VecDeque::new(),
            painter,
            travel: 0,
            finished: false,
            changed: true,
        }
    }

    /// Wraps the text anew. The next draw is whole.
    pub fn resize(&mut self, size: Size) {
        self.painter.resize(size);
        self.screen.resize(self.painter.columns(), self.painter.rows());
        self.changed = true;
    }

    /// Takes the program's output, which may be split anywhere. A line feed also returns the carriage.
    pub fn write(&mut self, bytes: &[u8]) {
        // When vte completes a split character, it can lose the one after it. Byte by byte, it doesn't.
        let (head, rest) = bytes.split_at(bytes.len().min(3));
        for piece in head.chunks(1).chain([rest]).filter(|piece| !piece.is_empty()) {
            self.parser.advance(&mut self.screen, piece);
            self.changed = true;
        }
    }

    /// Takes any event but `RESIZE`, which is the caller's to handle.
    pub fn input(&mut self, event: Event) -> Option<Interrupt> {
        let held = |modifier: u32| event.modifiers & modifier != 0;
        let page = self.painter.rows().saturating_sub(1).max(1).cast_signed();
        match (event.kind, event.code) {
            (Event::WHEEL, _) => {
                let (travel, row) = (self.travel.saturating_add(event.y), self.painter.row_height() as i32);
                self.travel = travel % row;
                self.scroll((travel / row) as isize);
            }
            (Event::KEY_DOWN, key::PAGE_UP) if held(Event::SHIFT) => self.scroll(page),
            (Event::KEY_DOWN, key::PAGE_DOWN) if held(Event::SHIFT) => self.scroll(-page),
            _ if self.finished => {}
            (Event::KEY_DOWN, code) if code == 'c'.into() && held(Event::CONTROL) => {
                self.end_line("^C", true);
                self.unread.clear();
                return Some(Interrupt);
            }
            (Event::KEY_DOWN, code) if code == 'd'.into() && held(Event::CONTROL) && self.editor.at_end() => {
                self.send(false);
            }
            (Event::KEY_DOWN, ENTER) => self.send(true),
            _ if self.editor.edit(event) => self.show_typing(),
            _ => {}
        }
        None
    }

    pub fn can_read(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Gives at most one line. `None` means nothing yet, and `Some(0)` an end of input, once for each Ctrl-D.
    pub fn read(&mut self, out: &mut [u8]) -> Option<usize> {
        let line = self.unread.front_mut()?;
        let count = line.len().min(out.len());
        out[..count].copy_from_slice(&line[..count]);
        line.drain(..count);
        if line.is_empty() && !out.is_empty() {
            self.unread.pop_front();
        }
        Some(count)
    }

    /// The program has ended: there is no more cursor or typing, but scrolling and resizing go on.
    pub fn finish(&mut self) {
        self.editor = Editor::default();
        self.finished = true;
        self.changed = true;
    }

    pub fn needs_drawing(&self) -> bool {
        self.changed
    }

    /// Paints what changed, and says where. `pixels` must be the same canvas each time, until a resize.
    pub fn draw(&mut self, pixels: &mut [u32]) -> Option<Rect> {
        if !core::mem::take(&mut self.changed) {
            return None;
        }
        self.painter.paint(self.frame(), pixels)
    }

    /// The visible rows, joined by line feeds, without the blanks at the end of each or of the whole.
    pub fn text(&self) -> String {
        self.frame().text()
    }

    fn frame(&self) -> Frame {
        Frame::compose(&self.screen, &self.editor, self.screen.shows_cursor && !self.finished)
    }

    fn scroll(&mut self, rows_back: isize) {
        self.changed |= self.screen.grid.look_back(rows_back);
    }

    fn show_typing(&mut self) {
        self.scroll(isize::MIN);
        self.changed = true;
    }

    fn send(&mut self, with_line_feed: bool) {
        if self.unread.len() < MAX_UNREAD {
            self.editor.remember();
            let mut line = self.end_line("", with_line_feed);
            line.extend(with_line_feed.then_some('\n'));
            self.unread.push_back(line.into_bytes());
        }
    }

    /// Moves the line out of the editor and onto the screen. It bypasses the parser, which may be mid-escape.
    fn end_line(&mut self, mark: &str, with_line_feed: bool) -> String {
        let (line, Screen { grid, style, .. }) = (self.editor.take(), &mut self.screen);
        line.chars().chain(mark.chars()).for_each(|letter| grid.echo(letter, *style));
        if with_line_feed {
            grid.new_line(*style);
        }
        self.show_typing();
        line
    }
}
