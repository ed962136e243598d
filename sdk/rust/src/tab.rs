//! The app's tab, and the user's settings. With no window, the functions that change the tab do nothing.

use crate::{Event, Rect, text};
pub use pico_services::tab::Cursor;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn title_set(text: *const u8, length: usize) -> i32;
    fn cursor_set(shape: u32) -> i32;
    fn caret_set(rect: *const Rect) -> i32;
    fn edit_menu_show() -> i32;
    #[link_name = "print"]
    fn print_pdf(pdf: *const u8, length: usize) -> i32;
    fn unsaved_set(is_unsaved: u32) -> i32;
    fn grant_path(grant: u32, path: *mut u8, capacity: usize, length: *mut usize) -> i32;
    fn time_zone_get(name: *mut u8, capacity: usize, length: *mut usize) -> i32;
    fn language_get(name: *mut u8, capacity: usize, length: *mut usize) -> i32;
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

/// Returns the path of the file or folder that the user has dropped on the tab, given the [`Event::DROP`] for it.
pub fn dropped_path(event: Event) -> io::Result<PathBuf> {
    // SAFETY: the import writes the length, and no more than there is room for.
    text(|path, capacity, length| unsafe { grant_path(event.code, path, capacity, length) })
        .map(PathBuf::from)
}

/// Call it after a right click in a text field. The menu's items come as Ctrl with X, C, V or A.
pub fn show_edit_menu() {
    // SAFETY: the import takes no pointer.
    unsafe { edit_menu_show() };
}

/// The window asks the user, and then opens the desktop's print dialog. This returns at once.
pub fn print(pdf: &[u8]) -> io::Result<()> {
    // SAFETY: the import only reads the bytes.
    crate::check(unsafe { print_pdf(pdf.as_ptr(), pdf.len()) })
}

/// Says where text is being typed, which turns input methods on. What they compose comes as text events.
pub fn set_caret(caret: Option<Rect>) {
    // SAFETY: the import reads one rectangle.
    unsafe { caret_set(&caret.unwrap_or_default()) };
}

/// Says whether closing or reloading the tab would lose some of the user's work. If so, the window asks first.
///
/// Only a change reaches the window, so it is cheap to call on every frame.
pub fn set_unsaved(is_unsaved: bool) {
    static LAST_SAID: AtomicBool = AtomicBool::new(false);
    if LAST_SAID.swap(is_unsaved, Ordering::Relaxed) != is_unsaved {
        // SAFETY: the import takes no pointer.
        unsafe { unsaved_set(is_unsaved.into()) };
    }
}

/// The user's time zone: an IANA name such as `Europe/Paris`, or a POSIX rule if the user's own `TZ` is one.
///
/// The `TZ` variable stays as it was when the app started. This is up to date after each resume too.
pub fn time_zone() -> Option<String> {
    // SAFETY: the import writes the length, and no more bytes than the capacity.
    crate::text(|name, capacity, length| unsafe { time_zone_get(name, capacity, length) }).ok()
}

/// The user's language, as a tag such as `fr-FR` or `de`. Like [`time_zone`], it is up to date after a resume.
pub fn language() -> Option<String> {
    // SAFETY: the import writes the length, and no more bytes than the capacity.
    let locale =
        crate::text(|name, capacity, length| unsafe { language_get(name, capacity, length) }).ok()?;
    let name = locale.split(['.', '@']).next()?;
    (!matches!(name, "" | "C" | "POSIX")).then(|| name.replace('_', "-"))
}

/// As it was when the app started. [`Event::THEME`](crate::Event::THEME) tells of a change.
pub fn prefers_dark() -> bool {
    std::env::var_os("PICO_THEME").is_some_and(|theme| theme == "dark")
}

/// The link of the app whose tab this one is a frame of.
pub fn embedder() -> Option<String> {
    std::env::var("PICO_EMBEDDER").ok()
}
