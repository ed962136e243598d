//! Lists the SDK's files for `picodesk new` and `picodesk cc` to embed, since an installed Picodesk has no checkout to point to.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each crate's folder here, and its name in a new project.
const CRATES: [(&str, &str); 12] = [
    ("protocol/abi", "abi"),
    ("protocol/framing", "framing"),
    ("protocol/services", "services"),
    ("sdk/rust", "sdk"),
    ("sdk/macros", "macros"),
    ("sdk/raster", "raster"),
    ("sdk/text", "text"),
    ("sdk/egui", "egui"),
    ("sdk/eframe", "eframe"),
    ("sdk/eframe-futures", "eframe-futures"),
    ("sdk/eframe-web-sys", "eframe-web-sys"),
    ("sdk/http", "http"),
];
/// The folders under `sdk` that the C compilers build their libraries from.
const C_FOLDERS: [&str; 6] = ["c/include", "c/libc", "c/toolchain", "sdl/include", "sdl/prefix", "sdl/src"];

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let top = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../..");
    list_crates(&top)?;
    list_c_files(&top.join("sdk"))
}

fn list_c_files(sdk: &Path) -> Result {
    let mut files = Vec::new();
    for folder in C_FOLDERS.map(|folder| sdk.join(folder)) {
        println!("cargo::rerun-if-changed={}", folder.display());
        add_files_under(&folder, &mut files)?;
    }
    files.sort();
    let mut list = String::from("&[");
    for file in files {
        writeln!(list, "({:?}, include_str!({file:?})),", file.strip_prefix(sdk)?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("c_sdk.rs"), list + "]")?)
}

fn add_files_under(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { add_files_under(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

fn list_crates(top: &Path) -> Result {
    let mut list = String::from("&[");
    for (folder, name) in CRATES.map(|(folder, name)| (top.join(folder), name)) {
        println!("cargo::rerun-if-changed={}", folder.join("src").display());
        let mut files = fs::read_dir(folder.join("src"))?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<PathBuf>>>()?;
        files.push(folder.join("Cargo.toml"));
        files.sort();
        for file in files {
            writeln!(
                list,
                "({:?}, include_str!({file:?})),",
                Path::new(name).join(file.strip_prefix(&folder)?)
            )?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), list + "]")?)
}
