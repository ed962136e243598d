//! The bridge between an X server and a tab.
//!
//! The bridge is a client of Xvfb, and its window manager. It carries the server's pixels, the cursor, the title and
//! what is copied to the tab, and the tab's size, input and what is pasted to the server. It does no I/O itself: its caller
//! implements [`Server`] and [`Tab`], and says what time it is.
#![no_std]

extern crate alloc;

mod atoms;
mod bridge;
mod clipboard;
mod connection;
mod cursor;
mod dropping;
mod first_frame;
mod host;
mod icon;
mod keyboard;
mod painter;
mod pointer;
mod screen;
mod settings;
mod windows;

pub use bridge::Bridge;
pub use cursor::{cursor_file, cursor_names};
pub use host::{Error, Server, Tab};
