//! The terminal that a command-line program gets on its canvas: the part of xterm that `xterm-256color` describes.
//!
//! It does no I/O. [`Emulator`] follows a program's output, and [`Terminal`] adds the pixels and the user's input.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod cell;
mod editor;
mod emulator;
mod escapes;
mod fallback;
mod font;
mod frame;
mod grid;
mod keys;
mod modes;
mod mouse;
mod painter;
mod palette;
mod reflow;
mod replay;
mod selection;
mod style;
mod tabs;
mod terminal;
mod unread;

pub use editor::{MAX_HISTORY, MAX_LINE};
pub use emulator::Emulator;
pub use grid::MAX_SCROLLBACK;
pub use terminal::{Action, Terminal};
pub use unread::MAX_UNREAD;
