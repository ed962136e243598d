//! The desktop's clipboard. An app reads it only as the user pastes, and writes it only just after a click or a key.

use crate::{bytes, check, text};
use pico_services::clipboard::{self, Format};
use std::io;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn clipboard_read(text: *mut u8, capacity: usize, length: *mut usize) -> i32;
    fn clipboard_write(text: *const u8, length: usize) -> i32;
    fn clipboard_read_as(format: u32, bytes: *mut u8, capacity: usize, length: *mut usize) -> i32;
    fn clipboard_write_as(format: u32, bytes: *const u8, length: usize) -> i32;
}

pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Rows of red, green, blue and alpha, which is not premultiplied.
    pub pixels: Vec<u8>,
}

/// It is denied unless the user has just pasted in this app. After a middle click, it gives the primary selection.
pub fn read() -> io::Result<String> {
    // SAFETY: the import writes the length, and no more than there is room for.
    text(|text, capacity, length| unsafe { clipboard_read(text, capacity, length) })
}

/// It is denied unless the user has just clicked or typed in this app.
pub fn write(text: &str) -> io::Result<()> {
    // SAFETY: the import only reads the text.
    check(unsafe { clipboard_write(text.as_ptr(), text.len()) })
}

/// It is not found if what the user has pasted is not rich text.
pub fn read_html() -> io::Result<String> {
    read_as(Format::Html).map(|html| String::from_utf8_lossy(&html).into())
}

/// `text` is for programs that take no HTML.
pub fn write_html(html: &str, text: &str) -> io::Result<()> {
    write_as(Format::Html, [html, text].join("\0").as_bytes())
}

pub fn read_picture() -> io::Result<Picture> {
    let bytes = read_as(Format::Picture)?;
    let picture = clipboard::Picture::parse(&bytes).ok_or(io::ErrorKind::InvalidData)?;
    Ok(Picture { width: picture.width, height: picture.height, pixels: picture.pixels.into() })
}

pub fn write_picture(Picture { width, height, pixels }: &Picture) -> io::Result<()> {
    let header = clipboard::Picture { width: *width, height: *height, pixels }.header();
    write_as(Format::Picture, &[&header[..], pixels].concat())
}

/// Makes a text the primary selection, which a middle click pastes.
pub fn select(text: &str) -> io::Result<()> {
    write_as(Format::Selection, text.as_bytes())
}

fn read_as(format: Format) -> io::Result<Vec<u8>> {
    // SAFETY: the import writes the length, and no more than there is room for.
    bytes(|bytes, capacity, length| unsafe { clipboard_read_as(format as u32, bytes, capacity, length) })
}

fn write_as(format: Format, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: the import only reads the bytes.
    check(unsafe { clipboard_write_as(format as u32, bytes.as_ptr(), bytes.len()) })
}
