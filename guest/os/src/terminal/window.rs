//! What the terminal on the canvas asks of the window: the clipboard, and its tab's title, caret and shortcuts.

use super::{LINE, tell};
use alloc::string::String;
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::clipboard::{self, MAX_TEXT};
use pico_services::display::Rect;
use pico_services::{MAX_TAIL, Refusal, tab};
use pico_sys::Line;
use pico_terminal::Terminal;

/// What the tab was last told.
#[derive(Default)]
pub struct Tab {
    title: String,
    caret: Rect,
    takes_shortcuts: bool,
}

impl Tab {
    pub fn update(&mut self, terminal: &Terminal) {
        if self.title != terminal.title() {
            self.title = terminal.title().into();
            tell(tab::PORT, &tab::Request::Title, self.title.as_bytes());
        }
        if self.takes_shortcuts != terminal.passes_keys() {
            self.takes_shortcuts = terminal.passes_keys();
            tell(tab::PORT, &tab::Request::TakeShortcuts(self.takes_shortcuts), &[]);
        }
        if self.caret != terminal.caret() && !terminal.caret().is_empty() {
            self.caret = terminal.caret();
            tell(tab::PORT, &tab::Request::Caret(self.caret), &[]);
        }
    }
}

pub fn copy(text: &str) {
    let text = &text.as_bytes()[..text.floor_char_boundary(MAX_TEXT)];
    if let Some(Err(refusal)) = LINE.try_with(|line| write_clipboard(line, text)) {
        log::warn!("the terminal's selection was not copied: {refusal:?}");
    }
}

/// Returns the text that the user has just pasted.
pub fn paste() -> String {
    match LINE.try_with(read_clipboard).unwrap_or(Err(Refusal::Failed)) {
        Ok(text) => String::from_utf8_lossy(&text).into(),
        Err(refusal) => {
            log::warn!("nothing was pasted into the terminal: {refusal:?}");
            String::new()
        }
    }
}

fn write_clipboard(line: &mut Line, text: &[u8]) -> Result<(), Refusal> {
    for (offset, piece) in (0..).step_by(MAX_TAIL).zip(text.chunks(MAX_TAIL)) {
        let last = offset as usize + piece.len() == text.len();
        line.request(Service::SHELL, clipboard::PORT, &clipboard::Request::Write { offset, last }, piece);
        line.shell_answer::<()>()?;
    }
    Ok(())
}

fn read_clipboard(line: &mut Line) -> Result<Vec<u8>, Refusal> {
    let mut text = Vec::new();
    loop {
        let request = clipboard::Request::Read { offset: text.len() as u32 };
        line.request(Service::SHELL, clipboard::PORT, &request, &[]);
        let (length, piece, _) = line.shell_answer::<u32>()?;
        text.extend_from_slice(piece);
        if piece.is_empty() || text.len() >= length as usize {
            return Ok(text);
        }
    }
}
