//! Where keys and pastes go: to the terminal itself, to the line editor, or straight to the program.

use super::{Action, Terminal};
use crate::escapes::Screen;
use crate::keys::{self, ENTER};
use crate::modes;
use alloc::string::String;
use pico_services::display::{Event, key};
use pico_services::terminal::InputMode;

const KEY_C: u32 = 'c' as u32;
const KEY_D: u32 = 'd' as u32;
const KEY_V: u32 = 'v' as u32;

impl Terminal {
    /// Types a text. Its control characters are left out, so that it can't end a bracketed paste or press keys.
    pub fn paste(&mut self, text: &str) {
        if self.finished {
            return;
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let letters = text.chars().filter(|&letter| !letter.is_control() || matches!(letter, '\t' | '\n'));
        self.show_typing();
        if !self.passes_keys() {
            self.pasted = letters.collect();
            return self.type_pasted();
        }
        let is_bracketed = self.emulator.screen.modes.has(modes::BRACKETED_PASTE);
        let mut typed = String::from(if is_bracketed { "\x1b[200~" } else { "" });
        typed.extend(letters.map(|letter| if letter == '\n' { '\r' } else { letter }));
        self.unread.push_bytes(typed.as_bytes());
        if is_bracketed {
            self.unread.push_bytes(b"\x1b[201~");
        }
    }

    pub(super) fn take_key(&mut self, event: Event) -> Option<Action> {
        let has_shift = event.modifiers & Event::SHIFT != 0;
        let has_control = event.modifiers & Event::CONTROL != 0;
        let page = self.painter.rows().saturating_sub(1).max(1).cast_signed();
        let has_scrollback = !self.emulator.shows_other_screen();
        match (event.kind == Event::KEY_DOWN).then_some(event.code) {
            Some(key::PAGE_UP) if has_shift && has_scrollback => self.scroll(page),
            Some(key::PAGE_DOWN) if has_shift && has_scrollback => self.scroll(-page),
            Some(KEY_C) if has_control && has_shift => return self.copy(),
            Some(key::INSERT) if has_control => return self.copy(),
            _ if self.finished => {}
            Some(KEY_V) if has_control && (has_shift || !self.passes_keys()) => return Some(Action::Paste),
            Some(key::INSERT) if has_shift => return Some(Action::Paste),
            Some(KEY_C) if has_control && self.emulator.mode() != InputMode::Raw => {
                self.end_line("^C", true);
                self.unread.clear();
                self.pasted.clear();
                return Some(Action::Interrupt);
            }
            _ if self.passes_keys() => self.pass_key(event),
            Some(KEY_D) if has_control && self.editor.at_end() => self.send(false),
            Some(ENTER) => self.send(true),
            _ if self.editor.edit(event) => self.show_typing(),
            _ => {}
        }
        None
    }

    /// Sends the program a key's bytes.
    pub(super) fn pass_key(&mut self, event: Event) {
        let is_application_mode = self.emulator.screen.modes.has(modes::APPLICATION_CURSOR_KEYS);
        let text = match event.kind {
            Event::TEXT => char::from_u32(event.code).map(String::from),
            _ => keys::encode(event.code, event.modifiers, is_application_mode),
        };
        if let Some(text) = text {
            self.unread.push_bytes(text.as_bytes());
            self.show_typing();
        }
    }

    /// Gives a program that now takes each key what was typed for a line.
    pub(super) fn release_typed_ahead(&mut self) {
        if self.passes_keys() && !(self.editor.line.is_empty() && self.pasted.is_empty()) {
            let mut typed = self.editor.take();
            typed.extend(self.pasted.drain(..));
            self.unread.push_bytes(typed.as_bytes());
            self.changed = true;
        }
    }

    /// Gives the line editor as much of a paste as may wait for the program.
    pub(super) fn type_pasted(&mut self) {
        while self.unread.has_room_for_line()
            && let Some(letter) = self.pasted.pop_front()
        {
            if letter == '\n' {
                self.send(true);
            } else if !self.editor.insert(letter) {
                self.send(false);
                self.editor.insert(letter);
            }
            self.changed = true;
        }
    }

    fn copy(&self) -> Option<Action> {
        let text = self.selection?.text(&self.emulator.screen.grid);
        (!text.is_empty()).then_some(Action::Copy(text))
    }

    fn show_typing(&mut self) {
        self.scroll(isize::MIN);
        self.selection = None;
        self.changed = true;
    }

    fn send(&mut self, with_line_feed: bool) {
        if self.unread.has_room_for_line() {
            self.editor.remember();
            let mut line = self.end_line("", with_line_feed);
            line.extend(with_line_feed.then_some('\n'));
            self.unread.push_line(line.into_bytes());
        }
    }

    /// Moves the line out of the editor and onto the screen. It bypasses the parser, which may be mid-escape.
    fn end_line(&mut self, mark: &str, with_line_feed: bool) -> String {
        let line = self.editor.take();
        let Screen { grid, pen, .. } = &mut self.emulator.screen;
        line.chars().chain(mark.chars()).for_each(|letter| grid.echo(letter, pen.style));
        if with_line_feed {
            grid.new_line(pen.style);
        }
        self.show_typing();
        line
    }
}
