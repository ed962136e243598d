//! Builds the program that `pack` makes each egui app's deltas against.

use crate::shell::{Result, cargo, run, target};
use crate::system;
use std::fs;

/// `pack` looks for this file beside its own program.
pub const FILE: &str = "picodesk-egui.wasm";
const WASM: &str = "wasm32-wasip1";

pub fn build() -> Result {
    system::rust_part("target", WASM)?;
    // With the whole workspace's features, egui is built once for this and for the sample apps.
    run(cargo("sample-apps", "build").args(["--workspace", "--bin", "egui-base", "--target", WASM]))?;
    let built = target().join(WASM).join("release");
    let mut module = fs::read(built.join("egui-base.wasm"))?;
    blank_hash_in_name(&mut module);
    if String::from_utf8_lossy(&module).contains("/registry/src/") {
        eprintln!(
            "warning: egui was built without `cargo xtask`, so apps that this Picodesk packs share no code with other \
             publishers'. Remove {}, and build again.",
            built.display()
        );
    }
    Ok(fs::write(target().join("release").join(FILE), module)?)
}

/// The linker names a module `egui_base-HASH.wasm`, and Cargo's hash there depends on where the checkout is.
fn blank_hash_in_name(module: &mut [u8]) {
    const PREFIX: &[u8] = b"egui_base-";
    const DIGITS: usize = 16;
    const SUFFIX: &[u8] = b".wasm";
    let is_name = |text: &[u8]| text.starts_with(PREFIX) && text.ends_with(SUFFIX);
    if let Some(start) = module.windows(PREFIX.len() + DIGITS + SUFFIX.len()).position(is_name) {
        module[start + PREFIX.len()..][..DIGITS].fill(b'0');
    }
}
