//! The window, its services and the sample apps, on a real X server with a screen reader's view of the controls.
#![allow(clippy::unwrap_used)]

mod activation;
mod apps;
mod authors;
mod browsing;
mod desk;
mod displays;
mod documents;
mod everyday;
mod frames;
mod input;
mod installers;
mod panel;
mod puppet;
mod samples;
mod services;
mod session;
mod sleep;
mod speakers;
mod unsaved;
mod watching;
mod window;
mod workbooks;
