//! Stands in for the crate of this name, of which softbuffer uses two functions.
//!
//! The real one loads Xlib before `main`, which would slow every command and every helper.

use as_raw_xcb_connection::{AsRawXcbConnection, xcb_connection_t};
use std::ffi::c_void;
use x11_dl::xlib_xcb::Xlib_xcb;

pub struct Display(*mut xcb_connection_t);

impl Display {
    /// # Safety
    /// `display` must be an open Xlib display, for as long as its connection is in use.
    ///
    /// # Panics
    /// If the library is missing; but winit has loaded it to open the display.
    pub unsafe fn from_ptr(display: *mut c_void) -> Self {
        let library = Xlib_xcb::open().expect("winit has loaded this library");
        // SAFETY: the caller's promise.
        Self(unsafe { (library.XGetXCBConnection)(display.cast()) }.cast())
    }

    pub fn connection(&self) -> *mut c_void {
        self.0.cast()
    }
}

// SAFETY: it is the connection of an open display.
unsafe impl AsRawXcbConnection for Display {
    fn as_raw_xcb_connection(&self) -> *mut xcb_connection_t {
        self.0
    }
}
