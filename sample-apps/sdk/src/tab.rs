//! How the app's tab looks. With no window, these do nothing.

use crate::Rect;
pub use pico_services::tab::Cursor;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn title_set(text: *const u8, length: usize) -> i32;
    fn cursor_set(shape: u32) -> i32;
    fn caret_set(rect: *const Rect) -> i32;
}

/// An empty title brings back the one in `pico.toml`.
pub fn set_title(title: &str) {
    // SAFETY: the import only reads the text.
    unsafe { title_set(title.as_ptr(), title.len()) };
}

pub fn set_cursor(cursor: Cursor) {
    // SAFETY: it takes no pointer.
    unsafe { cursor_set(cursor as u32) };
}

/// Says where text is being typed, which turns input methods on. What they compose comes as text events.
pub fn set_caret(caret: Option<Rect>) {
    // SAFETY: the import reads one rectangle.
    unsafe { caret_set(&caret.unwrap_or_default()) };
}

/// As it was when the app started. [`Event::THEME`](crate::Event::THEME) tells of a change.
pub fn prefers_dark() -> bool {
    std::env::var_os("PICO_THEME").is_some_and(|theme| theme == "dark")
}

/// The link of the app whose tab this one is a frame of.
pub fn embedder() -> Option<String> {
    std::env::var("PICO_EMBEDDER").ok()
}
