//! Joins X's clipboard and primary selection to the desktop's.
//!
//! The shell gives what the desktop has only when the user pastes, by keys or by a middle click. The bridge then becomes
//! the owner of X's selection, just before the app sees that input. It owns the clipboard from the start too, since some
//! apps turn their Paste command off while nobody offers text.

mod picture;
mod selection;

use crate::connection::{Connection, RawEvent};
use crate::host::Tab;
use alloc::string::String;
use pico_services::clipboard::Format;
use selection::{Contents, Selection};
use x11rb_protocol::protocol::xproto::AtomEnum;

pub struct Clipboard {
    clipboard: Selection,
    primary: Selection,
}

impl Clipboard {
    pub fn new(x: &mut Connection) -> Self {
        let mut clipboard = Selection::watch(x, x.atoms.clipboard);
        clipboard.offer(x, Contents::default());
        Self { clipboard, primary: Selection::watch(x, AtomEnum::PRIMARY.into()) }
    }

    /// Offers the app what the user is pasting by keys.
    pub fn paste(&mut self, x: &mut Connection, tab: &mut dyn Tab) {
        let Some(text) = read_text(tab) else { return };
        let contents = Contents {
            html: tab.read_clipboard(Format::Html).unwrap_or_default(),
            picture: tab.read_clipboard(Format::Picture).unwrap_or_default(),
            text: text.clone(),
        };
        self.clipboard.offer(x, contents);
        // Terminals paste the primary selection. Taking that from an app would unselect what the paste is to replace.
        if !self.primary.is_the_apps() {
            self.primary.offer(x, Contents { text, ..Contents::default() });
        }
    }

    /// Offers the app the desktop's primary selection, for a middle click.
    pub fn paste_selection(&mut self, x: &mut Connection, tab: &mut dyn Tab) {
        if let Some(text) = read_text(tab) {
            self.primary.offer(x, Contents { text, ..Contents::default() });
        }
    }

    /// Asks the app for what it has copied or selected. A selection may still grow while the user `is_dragging`.
    pub fn fetch(&mut self, x: &mut Connection, is_dragging: bool) {
        self.clipboard.fetch_if_new(x);
        if !is_dragging {
            self.primary.fetch_if_new(x);
        }
    }

    pub fn handle(&mut self, x: &mut Connection, tab: &mut dyn Tab, event: &RawEvent) {
        if let Some(copied) = self.clipboard.handle(x, event)
            && copy(tab, &copied)
        {
            self.clipboard.note_shared(copied);
        }
        if let Some(selected) = self.primary.handle(x, event)
            && !selected.text.is_empty()
            && tab.write_clipboard(Format::Selection, selected.text.as_bytes())
        {
            self.primary.note_shared(selected);
        }
    }
}

fn read_text(tab: &mut dyn Tab) -> Option<String> {
    Some(String::from_utf8_lossy(&tab.read_clipboard(Format::Text)?).into_owned())
}

/// If the app has copied something of another kind, the text is empty, so that older text isn't pasted in its place.
fn copy(tab: &mut dyn Tab, contents: &Contents) -> bool {
    let text = contents.text.as_bytes();
    if !contents.picture.is_empty() {
        tab.write_clipboard(Format::Picture, &contents.picture)
    } else if !contents.html.is_empty() {
        tab.write_clipboard(Format::Html, &[&contents.html, text].join(&0))
    } else {
        tab.write_clipboard(Format::Text, text)
    }
}
