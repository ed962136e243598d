//! The apps in the window's tabs: starting them, serving them, suspending them, and remembering them for next time.
//!
//! The rest of the crate sees all this only through the traits `Shell` and `App`.

mod chores;
mod config;
mod details;
mod devices;
mod fallback;
mod frames;
mod handle;
mod history;
mod label;
mod notices;
mod offers;
mod places;
mod printing;
mod services;
mod session_store;
mod shared_clipboard;
mod sharing;
mod sleep;
mod standing;
mod tab;
mod tasks;
mod tools;
mod unsaved;
mod window;

pub use window::Window;
