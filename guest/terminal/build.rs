//! Copies the font out of its crate, which would bring `std` into the runtime.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(out.join("font.ttf"), epaint_default_fonts::HACK_REGULAR)?)
}
