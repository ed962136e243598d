//! The example `advanced` of `egui_tiles`, as its authors wrote it.
#![allow(clippy::all, unused_mut)]

include!(concat!(env!("OUT_DIR"), "/tiles.rs"));
