//! What the bridge needs of the program around it.

use alloc::vec::Vec;
use core::fmt;
use pico_services::clipboard::Format;
use pico_services::display::{Rect, Size};
use pico_services::tab::Cursor;

/// A running Xvfb, whose screen has a depth of 24.
pub trait Server {
    /// Writes all of the bytes to the server's socket.
    fn send(&mut self, bytes: &[u8]) -> Result<(), Error>;

    /// Reads from the server's socket. Returns 0 if nothing has come, and `may_wait` is false.
    fn receive(&mut self, buffer: &mut [u8], may_wait: bool) -> Result<usize, Error>;

    /// Reads from the memory that the server draws in, which has the format of an XWD file. It must not wait.
    fn read_framebuffer(&self, offset: usize, bytes: &mut [u8]);
}

/// The app's tab, and the shell's services.
pub trait Tab {
    /// Replaces the canvas with one of the tab's present size.
    fn open_canvas(&mut self) -> Option<Size>;

    /// Whether the window has yet to take the last frame.
    fn is_presenting(&self) -> bool;

    fn pixels(&mut self) -> Option<&mut [u32]>;

    fn present(&mut self, changed: Rect);

    /// Shows the whole canvas, which is not yet the app's first frame.
    fn preview(&mut self);

    fn set_title(&mut self, title: &str);

    /// `pixels` are rows of red, green, blue and alpha, in a square of [`ICON_SIDE`](pico_services::tab::ICON_SIDE).
    fn set_icon(&mut self, pixels: &[u8]);

    fn set_unsaved(&mut self, is_unsaved: bool);

    fn set_cursor(&mut self, cursor: Cursor);

    fn set_caret(&mut self, caret: Rect);

    /// Returns what the user has just pasted, if it is to be had in this format.
    fn read_clipboard(&mut self, format: Format) -> Option<Vec<u8>>;

    /// Returns whether the shell took it.
    fn write_clipboard(&mut self, format: Format, bytes: &[u8]) -> bool;

    /// Returns a TrueType font for the titles of dialogs. The bridge asks once, when the first dialog opens.
    fn title_font(&mut self) -> Option<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Disconnected,
    Refused,
    /// The server lacks this extension or feature.
    Unsupported(&'static str),
    NoCanvas,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disconnected => formatter.write_str("the X server has closed its connection"),
            Self::Refused => formatter.write_str("the X server refused the connection"),
            Self::Unsupported(feature) => write!(formatter, "the X server lacks {feature}"),
            Self::NoCanvas => formatter.write_str("this app needs a screen, and has been given none"),
        }
    }
}
