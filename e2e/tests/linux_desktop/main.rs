//! Debian's desktop apps, from a link, in the real window. Each result is checked from outside the container.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../desktop/desk.rs"]
mod desk;
mod editor;
mod instant_start;
mod large_apps;
mod launch;
#[allow(dead_code)]
#[path = "../desktop/puppet.rs"]
mod puppet;
mod terminal;
