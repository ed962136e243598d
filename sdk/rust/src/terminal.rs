//! The terminal of a program that has no canvas of its own. With none, a call fails with `ENOTTY`.

use crate::{check, output};
pub use pico_services::terminal::{InputMode, TerminalSize};
use std::io;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn terminal_mode_set(mode: u32) -> i32;
    fn terminal_size_get(out: *mut [u16; 2]) -> i32;
    fn terminal_resize_take(out: *mut u32) -> i32;
}

/// The user's own terminal is put back as it was, however the program ends.
pub fn set_mode(mode: InputMode) -> io::Result<()> {
    // SAFETY: the import takes no pointer.
    check(unsafe { terminal_mode_set(mode as u32) })
}

pub fn size() -> io::Result<TerminalSize> {
    // SAFETY: the import writes two numbers.
    let [columns, rows] = output(|out| unsafe { terminal_size_get(out) })?;
    Ok(TerminalSize { columns, rows })
}

/// Whether the terminal has been resized since the last call. It never waits.
pub fn take_resize() -> bool {
    // SAFETY: the import writes one number.
    output(|out| unsafe { terminal_resize_take(out) }).is_ok_and(|has_resized| has_resized != 0)
}
