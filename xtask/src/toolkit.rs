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
    let module = fs::read(built.join("egui-base.wasm"))?;
    if String::from_utf8_lossy(&module).contains("/registry/src/") {
        eprintln!(
            "warning: egui was built without `cargo xtask`, so apps that this Picodesk packs share no code with other \
             publishers'. Remove {}, and build again.",
            built.display()
        );
    }
    Ok(fs::write(target().join("release").join(FILE), module)?)
}
