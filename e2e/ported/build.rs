//! Copies an example out of the source of `egui_tiles`, which Cargo has unpacked as a dependency.

use std::path::PathBuf;
use std::{env, fs};

const EXAMPLE: &str = "egui_tiles-0.15.0/examples/advanced.rs";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries = fs::read_dir(home.ok_or("Cargo has no home")?.join("registry/src"))?;
    let source =
        registries.flatten().find_map(|registry| fs::read_to_string(registry.path().join(EXAMPLE)).ok());
    let source = source.ok_or(format!("no registry has {EXAMPLE}"))?;
    // `include!` takes no attributes of the whole crate. The example's are for Windows and for lints.
    let lines: Vec<_> = source.lines().filter(|line| !line.starts_with("#![")).collect();
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("tiles.rs"), lines.join("\n"))?)
}
