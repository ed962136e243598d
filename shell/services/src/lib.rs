//! The host's end of what an app asks of the desktop. The window and the headless commands both use it.
//!
//! [`host`] reads one container's requests, and passes each to the module for its service. This crate links no toolkit
//! and no sound library: the window brings the file dialog and the sound device.

pub mod accessibility;
pub mod background;
pub mod clipboard;
pub mod console;
pub mod display;
pub mod documents;
pub mod files;
pub mod handover;
pub mod host;
pub mod input;
pub mod links;
pub mod locale;
pub mod menu;
pub mod observer;
mod pending;
mod runtime_log;
mod session;
pub mod sound;
mod streams;
pub mod terminal;
pub mod upload;
pub mod visit;
pub mod window_process;
