//! The line that the user is typing, which the program can't see until it is sent.

use crate::keys::{BACKSPACE, DELETE, TAB};
use alloc::collections::VecDeque;
use alloc::string::String;
use pico_services::display::{Event, key};
use unicode_width::UnicodeWidthChar;

/// The longest line that can be typed, in bytes.
pub const MAX_LINE: usize = 4096;
/// How many earlier lines the Up key reaches.
pub const MAX_HISTORY: usize = 500;

#[derive(Default)]
pub struct Editor {
    pub line: String,
    /// A character boundary in `line`.
    pub caret: usize,
    /// Newest first.
    history: VecDeque<String>,
    /// How far back in the history `line` came from, or 0.
    depth: usize,
    /// The new line, while an earlier one shows.
    draft: String,
}

impl Editor {
    /// Says whether the event is one that edits.
    pub fn edit(&mut self, event: Event) -> bool {
        let letter = char::from_u32(event.code).unwrap_or('\0');
        if event.kind == Event::TEXT && !letter.is_control() {
            self.insert(letter);
            return true;
        }
        let shortcut = if event.modifiers & Event::CONTROL != 0 { letter } else { '\0' };
        let by_word = event.modifiers & (Event::CONTROL | Event::ALT) != 0;
        match (event.code, shortcut) {
            _ if event.kind != Event::KEY_DOWN => return false,
            (key::LEFT, _) if by_word => self.caret = self.word_before(),
            (key::RIGHT, _) if by_word => self.caret = self.word_after(),
            (BACKSPACE, _) if by_word => self.delete_to(self.word_before()),
            (DELETE, _) if by_word => self.delete_to(self.word_after()),
            (key::LEFT, _) | (_, 'b') => self.caret = self.before(),
            (key::RIGHT, _) | (_, 'f') => self.caret = self.after(),
            (key::HOME, _) | (_, 'a') => self.caret = 0,
            (key::END, _) | (_, 'e') => self.caret = self.line.len(),
            (key::UP, _) | (_, 'p') => self.recall(self.depth + 1),
            (key::DOWN, _) | (_, 'n') => self.recall(self.depth.saturating_sub(1)),
            (BACKSPACE, _) | (_, 'h') => self.delete_to(self.before()),
            (DELETE, _) | (_, 'd') => self.delete_to(self.after()),
            (TAB, _) if !by_word => _ = self.insert('\t'),
            (_, 'k') => self.delete_to(self.line.len()),
            (_, 'u') => self.delete_to(0),
            (_, 'w') => self.delete_to(self.word_before()),
            _ => return false,
        }
        true
    }

    pub fn at_end(&self) -> bool {
        self.caret == self.line.len()
    }

    /// Adds the line to the history.
    pub fn remember(&mut self) {
        if !self.line.trim().is_empty() && self.history.front() != Some(&self.line) {
            self.history.truncate(MAX_HISTORY - 1);
            self.history.push_front(self.line.clone());
        }
    }

    pub fn take(&mut self) -> String {
        (self.caret, self.depth) = (0, 0);
        core::mem::take(&mut self.line)
    }

    /// Says whether the line had room.
    pub fn insert(&mut self, letter: char) -> bool {
        let has_room = self.line.len() + letter.len_utf8() <= MAX_LINE;
        if has_room {
            self.line.insert(self.caret, letter);
            self.caret += letter.len_utf8();
        }
        has_room
    }

    fn delete_to(&mut self, place: usize) {
        self.line.drain(place.min(self.caret)..place.max(self.caret));
        self.caret = place.min(self.caret);
    }

    fn recall(&mut self, depth: usize) {
        if depth == self.depth || depth > self.history.len() {
            return;
        }
        if self.depth == 0 {
            self.draft = self.take();
        }
        self.line.clone_from(if depth == 0 { &self.draft } else { &self.history[depth - 1] });
        (self.caret, self.depth) = (self.line.len(), depth);
    }

    fn before(&self) -> usize {
        self.line[..self.caret].rfind(|letter| !is_mark(letter)).unwrap_or(0)
    }

    fn after(&self) -> usize {
        let mut rest = self.line[self.caret..].chars();
        rest.next();
        self.line.len() - rest.as_str().trim_start_matches(is_mark).len()
    }

    fn word_before(&self) -> usize {
        self.line[..self.caret].trim_end().trim_end_matches(is_in_word).len()
    }

    fn word_after(&self) -> usize {
        self.line.len() - self.line[self.caret..].trim_start().trim_start_matches(is_in_word).len()
    }
}

/// The caret passes a character and its marks as one.
fn is_mark(letter: char) -> bool {
    letter.width() == Some(0)
}

fn is_in_word(letter: char) -> bool {
    !letter.is_whitespace()
}
