//! The window, its services and the sample apps, on a real X server with a screen reader's view of the controls.
#![allow(clippy::unwrap_used)]

mod activation;
mod apps;
mod authors;
mod browsing;
mod cleared_pages;
mod desk;
mod displays;
mod documents;
mod everyday;
mod exchange;
mod frames;
mod input;
mod installers;
mod own_pages;
mod panel;
mod puppet;
mod samples;
mod screen_reader;
mod services;
mod session;
mod sharing;
mod sleep;
mod speakers;
mod sway;
mod unsaved;
mod watching;
mod wayland;
mod ways_in;
mod window;
mod windows;
mod workbooks;
