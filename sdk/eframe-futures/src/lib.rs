//! Stands in for the part of `wasm-bindgen-futures` that an eframe app's `main` uses to start.

pub use pico_eframe::web::spawn_local;
