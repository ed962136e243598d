//! Building C and C++ programs as an author would, for Picodesk and for this machine.

use crate::process::Run;
use crate::{built, top};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Lets a command find `picodesk`, Zig and Rust. The compilers' libraries are kept in the target folder, for every test.
pub fn equip(command: &mut Command) -> &mut Command {
    let programs = built("release/picodesk").with_file_name("");
    let for_rust = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    command
        .envs(for_rust.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
        .env("PICODESK_ZIG", built("programs/zig/ziglang/zig"))
        // Or Cargo would fetch it, and no test may use the network.
        .env("PICODESK_SDL_SOURCE", built("programs/sdl2-sys/source"))
        .env("PICODESK_CC_CACHE", built("programs").join("cc-cache"))
}

/// Runs a script in a folder, which it makes, and returns what it printed. `$OURS` is the folder of the tests' own C
/// programs, and `$THEIRS/NAME/source` is a third party's.
#[track_caller]
pub fn script(folder: &Path, text: &str) -> String {
    std::fs::create_dir_all(folder).unwrap();
    let mut shell = Command::new("sh");
    shell.env_clear().current_dir(folder).args(["-ec", text]);
    shell.env("OURS", top().join("e2e/programs/c")).env("THEIRS", built("programs"));
    equip(&mut shell).env("PICODESK_HOME", folder.join("home")).run().text()
}

/// One program, built both ways.
pub struct Builds {
    pub module: PathBuf,
    pub native: PathBuf,
    /// It has no space in its path, which few build systems would survive.
    _folder: tempfile::TempDir,
}

impl Builds {
    /// Runs the script once for each. It must make `program` with `$CC` or `$CXX`.
    #[track_caller]
    pub fn by(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let build = |name: &str, settings: &str| {
            script(&folder.path().join(name), &format!("export {settings}\n{text}"));
            folder.path().join(name).join("program")
        };
        let module = build("wasm", "CC='picodesk cc' CXX='picodesk c++'");
        let native = build("native", "CC=cc CXX=c++");
        Self { module, native, _folder: folder }
    }
}
