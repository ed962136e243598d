//! What containers ask of services; `docs/services.md` is the reference.
//!
//! Published images freeze these messages. Postcard numbers the variants of an enum in order, so add a
//! variant at the end, and never change or remove one.
#![no_std]

pub mod accessibility;
pub mod audio;
pub mod cache;
pub mod children;
pub mod clipboard;
pub mod display;
pub mod documents;
pub mod files;
pub mod links;
pub mod network;
pub mod printing;
pub mod session;
pub mod storage;
pub mod tab;
pub mod terminal;

pub use pico_framing::{Datagram, Exchange, MAX_TAIL, Refusal, Reply, snapshots};
