//! `new`

use crate::console;
use anyhow::{Context, Result, ensure};
use pico_cli::arguments::Template;
use pico_names::AppName;
use std::fs;
use std::path::Path;

/// Each file's path under `pico/`, and its text.
const SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
/// The line that puts a crate of the SDK in the checkout's workspace. A project's copy is in the project's own.
const SDK_WORKSPACE: &str = "workspace = \"../../sample-apps\"\n";

/// The name of the app whose project is to be in this folder, which must be empty or missing.
pub fn name_for(folder: &Path) -> Result<AppName> {
    let title = folder.file_name().unwrap_or_default().to_string_lossy();
    let name: AppName = title.parse().context("the folder's name is the app's")?;
    let is_free =
        fs::read_dir(folder).map_or_else(|_| !folder.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} is there already\nChoose another name, or move it away.", folder.display());
    Ok(name)
}

pub fn run(folder: &Path, template: Template) -> Result<u8> {
    let name = name_for(folder)?;
    let title = folder.file_name().unwrap_or_default().to_string_lossy();
    for (path, text) in files(&name, title.trim(), template) {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("can't write {}", path.display()))?;
    }
    let needs = match template {
        Template::C => "Zig, which compiles C for WASI",
        Template::Sdl => "Zig, Rust, and `rustup target add wasm32-wasip1-threads`",
        Template::Canvas | Template::Egui => "Rust, and `rustup target add wasm32-wasip1`",
    };
    console::say(
        "note",
        &format!("made {}; it needs {needs}\nIn that folder, run `picodesk dev`.", folder.display()),
    );
    Ok(0)
}

fn files(name: &AppName, title: &str, template: Template) -> Vec<(String, String)> {
    // Cargo refuses a name that starts with a digit, or that is one of its own folders'.
    let package = format!("app-{name}");
    let (module, build) = match template {
        Template::C => (
            format!("target/{name}.wasm"),
            format!("mkdir -p target && zig cc --target=wasm32-wasi -O2 -o target/{name}.wasm *.c"),
        ),
        Template::Sdl => (
            format!("target/{name}.wasm"),
            format!("mkdir -p target && picodesk cc -O2 -o target/{name}.wasm *.c -lSDL2"),
        ),
        _ => (
            format!("target/wasm32-wasip1/release/{package}.wasm"),
            "cargo build --release --target-dir target".into(),
        ),
    };
    let description =
        format!("name = \"{name}\"\ntitle = \"{title}\"\nmodule = \"{module}\"\nbuild = \"{build}\"\n");
    let mut files = vec![("pico.toml", description), (".gitignore", "/target\n/site\n*.key\n".into())];
    let (main, dependencies) = match template {
        Template::C => {
            files.push(("main.c", include_str!("../../../../../sdk/c/examples/starter.c").into()));
            files.push(("pico.h", include_str!("../../../../../sdk/c/include/pico.h").into()));
            return files.into_iter().map(|(path, text)| (path.into(), text)).collect();
        }
        Template::Sdl => {
            files.push(("main.c", include_str!("../../../../../sdk/sdl/examples/starter.c").into()));
            return files.into_iter().map(|(path, text)| (path.into(), text)).collect();
        }
        Template::Canvas => {
            (include_str!("../../../../../sdk/rust/examples/starter.rs"), "pico-sdk.workspace = true")
        }
        Template::Egui => (
            include_str!("../../../../../sdk/egui/examples/starter.rs"),
            "pico-egui = { path = \"pico/egui\" }\npico-sdk.workspace = true",
        ),
    };
    let manifest = include_str!("../../templates/Cargo.toml.in")
        .replace("@CRATE@", &package)
        .replace("@DEPENDENCIES@", dependencies);
    let config = include_str!("../../../../../sample-apps/.cargo/config.toml");
    files.extend([
        ("Cargo.toml", manifest.replace("@VERSION@", env!("CARGO_PKG_VERSION"))),
        // The versions that the SDK was tested with. Cargo drops those that the project doesn't use.
        ("Cargo.lock", include_str!("../../../../../sample-apps/Cargo.lock").into()),
        (".cargo/config.toml", format!("[build]\ntarget = \"wasm32-wasip1\"\n\n{config}")),
        ("src/main.rs", main.into()),
    ]);
    let sdk = SDK.iter().map(|(path, text)| (format!("pico/{path}"), text.replace(SDK_WORKSPACE, "")));
    files.into_iter().map(|(path, text)| (path.into(), text)).chain(sdk).collect()
}
