//! The bridge on the host, with a real Xvfb and real programs: `xterm`, and the GTK editor `l3afpad`.
#![allow(clippy::unwrap_used)]

mod clipboard;
mod input;
mod rig;
mod windows;
