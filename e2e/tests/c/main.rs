//! `picodesk cc` and `c++`, and SDL: programs built from unedited sources, beside their native builds.
#![allow(clippy::unwrap_used)]

mod build_systems;
#[allow(dead_code)]
#[path = "../desktop/desk.rs"]
mod desk;
mod game;
mod posix;
#[allow(dead_code)]
#[path = "../desktop/puppet.rs"]
mod puppet;
mod sdl;
#[path = "../desktop/speakers.rs"]
mod speakers;
mod terminal;

use pico_e2e::compilers::Builds;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::process::Command;

/// Runs both builds in a folder that they can write in. Returns what they printed, which must be the same.
#[track_caller]
fn agree(builds: &Builds, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let sandbox = Sandbox::default();
    let folder = sandbox.write("work/.keep", "").with_file_name("");
    let native = Command::new(&builds.native).args(arguments).current_dir(folder).feed(input).succeeded();
    let mut run = sandbox.picodesk(["run", "--dir", "work::."]);
    let ours = run.arg(&builds.module).arg("--").args(arguments).feed(input).succeeded();
    let is_text = std::str::from_utf8(&native).is_ok();
    if is_text {
        assert_eq!(String::from_utf8_lossy(&ours), String::from_utf8_lossy(&native));
    }
    assert!(ours == native && !ours.is_empty(), "{} bytes, and {} natively", ours.len(), native.len());
    ours
}
