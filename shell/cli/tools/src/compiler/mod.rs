//! Makes local modules ready to run.

mod modules;
mod process;

pub use modules::compiled;
pub use process::compiler_main;

use anyhow::Result;
use pico_cli::local::LocalImage;
use pico_image::Role;
use pico_kernel::Verified;
use pico_packaging::Runtime;
use pico_profile::memory_file;
use std::fs::File;

/// Adds the runtime and a boot block to an app's own parts.
pub fn local_image(runtime: Runtime, own_parts: Vec<(Role, File)>) -> Result<LocalImage> {
    let runtime_part = (Role::Runtime, memory_file(runtime.bytes())?);
    let mut lengths = Vec::new();
    let mut parts = Vec::new();
    for (role, file) in [runtime_part].into_iter().chain(own_parts) {
        lengths.push((role, file.metadata()?.len()));
        parts.push(file);
    }
    let boot = Verified::verify(pico_packaging::local_boot_block(runtime, &lengths)?)?;
    Ok(LocalImage { boot, parts })
}
