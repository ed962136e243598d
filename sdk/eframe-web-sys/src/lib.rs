//! Stands in for the part of `web-sys` that an eframe app's `main` uses to find its canvas.

pub use pico_eframe::web_sys::*;
