//! What the terminal on the canvas asks of the window: the clipboard, a screen reader, and its tab's title, caret
//! and shortcuts.

use super::{LINE, tell};
use alloc::string::String;
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::clipboard::{self, Format, MAX_TEXT};
use pico_services::display::Rect;
use pico_services::{MAX_TAIL, Refusal, accessibility, tab};
use pico_sys::Line;
use pico_terminal::Terminal;
use serde::Serialize;

/// What the tab was last told.
#[derive(Default)]
pub struct Tab {
    title: String,
    caret: Rect,
    takes_shortcuts: bool,
    /// Whether it has been told that there is a tree to be had.
    has_offered_tree: bool,
    /// While a screen reader listens.
    tree: Option<Vec<u8>>,
}

impl Tab {
    pub fn set_screen_reader(&mut self, is_listening: bool, terminal: &Terminal) {
        self.tree = is_listening.then(Vec::new);
        self.update_tree(terminal);
    }

    /// Call it after each draw.
    pub fn update_tree(&mut self, terminal: &Terminal) {
        let Some(told) = &mut self.tree else { return };
        let tree = terminal.accessibility_tree();
        if *told == tree {
            return;
        }
        let request = |offset: u32, last: bool| accessibility::Request::Write { offset, last };
        if let Some(Err(refusal)) = LINE.try_with(|line| upload(line, accessibility::PORT, request, &tree)) {
            log::warn!("a screen reader was not given the terminal's text: {refusal:?}");
        }
        *told = tree;
    }

    pub fn update(&mut self, terminal: &Terminal) {
        if !core::mem::replace(&mut self.has_offered_tree, true) {
            tell(accessibility::PORT, &accessibility::Request::Write { offset: 0, last: true }, &[]);
        }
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
    write_clipboard(text, |offset, last| clipboard::Request::Write { offset, last });
}

/// Makes a text the desktop's primary selection.
pub fn select(text: &str) {
    write_clipboard(text, |offset, last| clipboard::Request::WriteAs {
        format: Format::Selection,
        offset,
        last,
    });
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

fn write_clipboard(text: &str, request: fn(u32, bool) -> clipboard::Request) {
    let text = &text.as_bytes()[..text.floor_char_boundary(MAX_TEXT)];
    if let Some(Err(refusal)) = LINE.try_with(|line| upload(line, clipboard::PORT, request, text)) {
        log::warn!("the terminal's selection was not copied: {refusal:?}");
    }
}

/// Sends `bytes` in pieces. `request` is given each one's offset, and whether it is the last.
fn upload<R: Serialize>(
    line: &mut Line,
    port: u16,
    request: fn(u32, bool) -> R,
    bytes: &[u8],
) -> Result<(), Refusal> {
    for (offset, piece) in (0..).step_by(MAX_TAIL).zip(bytes.chunks(MAX_TAIL)) {
        let last = offset as usize + piece.len() == bytes.len();
        line.request(Service::SHELL, port, &request(offset, last), piece);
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
