//! The `pico` imports, a table for each subject. `docs/imports.md` describes them.

mod children;
mod desktop;
mod display;
mod keys;
mod network;
mod snapshots;
mod tab;
mod terminal;

use crate::app::App;
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    display::link(linker, wanted)?;
    desktop::link(linker, wanted)?;
    tab::link(linker, wanted)?;
    terminal::link(linker, wanted)?;
    children::link(linker, wanted)?;
    snapshots::link(linker, wanted)?;
    keys::link(linker, wanted)?;
    network::link(linker, wanted)
}
