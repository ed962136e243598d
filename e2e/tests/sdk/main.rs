//! The Rust SDK's timeouts, its HTTPS client, and its stand-in for eframe. Every peer is on loopback.
#![allow(clippy::unwrap_used)]

mod eframe;
mod requests;
