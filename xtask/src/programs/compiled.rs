//! Builds the C and Go programs of `e2e/programs` for WASI, each as `target/programs/NAME/NAME.wasm`; and an editor.

use super::{Source, fetch_one};
use crate::freshness;
use crate::shell::{Result, cargo_unoptimised, output, run, target, top};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const GO: Source = Source::CondaForge("go-nocgo==1.26.3");
/// The first Go that builds for WASI is 1.21.
const OLDEST_GO: u32 = 21;

/// A full-screen editor, in Rust.
const KIBI: &str = "kibi@0.3.3";

pub fn build() -> Result {
    install_kibi()?;
    let sqlite = sqlite_source()?;
    let mut with_sqlite = zig();
    // WASI has no threads, shared memory or libraries to load, and a program may have no folder for scratch.
    with_sqlite.args(["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-DSQLITE_OMIT_WAL"]);
    with_sqlite.args(["-DSQLITE_TEMP_STORE=3", "-I"]).arg(&sqlite).arg(sqlite.join("sqlite3.c"));
    let programs = [
        ("sqlite", "c", with_sqlite),
        ("records", "c", zig()),
        ("words", "go", go()?),
        ("copy", "go", go()?),
        ("crowd", "go", go()?),
    ];
    // At the same time, since SQLite takes long and uses one core.
    std::thread::scope(|scope| {
        let builds =
            programs.map(|(name, language, compiler)| scope.spawn(move || compile(name, language, compiler)));
        builds.into_iter().try_for_each(|build| build.join().map_err(|_| "a build panicked")?)
    })
}

/// Puts it in `target/programs/kibi/TARGET/bin`, for WASI and for the host.
fn install_kibi() -> Result {
    crate::system::rust_part("target", crate::WASM)?;
    for triple in [crate::WASM, "host-tuple"] {
        let root = super::folder("kibi").join(triple);
        let mut install = cargo_unoptimised(".", "install");
        // A folder of its own spares it the wait for the lock that the unit tests' build holds.
        install.arg("--target-dir").arg(super::folder("kibi").join("target"));
        run(install.args([KIBI, "--quiet", "--debug", "--target", triple, "--root"]).arg(root))?;
    }
    Ok(())
}

/// Does nothing if the source and the command are as they were last time.
fn compile(name: &str, language: &str, mut compiler: Command) -> Result {
    let (source, folder) = (top().join(format!("e2e/programs/{name}.{language}")), super::folder(name));
    let recipe = format!("{compiler:?}\n{}", fs::read_to_string(&source)?);
    if fs::read_to_string(folder.join("recipe")).is_ok_and(|old| old == recipe) {
        return Ok(());
    }
    eprintln!("Building {name}.wasm");
    fs::create_dir_all(&folder)?;
    run(compiler.args(["-o", &format!("{name}.wasm")]).arg(&source).current_dir(&folder))?;
    freshness::record_sources(&folder.join(name), &[source])?;
    Ok(fs::write(folder.join("recipe"), recipe)?)
}

pub fn zig() -> Command {
    let folder = super::folder("zig");
    let mut command = Command::new(folder.join("ziglang/zig"));
    command.envs(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"].map(|name| (name, folder.join("cache"))));
    command.args(["cc", "--target=wasm32-wasi", "-Os", "-s"]);
    command
}

/// The machine's own Go, if it has one that will do.
fn go() -> Result<Command> {
    let minor = output(Command::new("go").args(["env", "GOVERSION"]))
        .and_then(|version| version.trim().split('.').nth(1)?.parse::<u32>().ok());
    let mut command = if minor >= Some(OLDEST_GO) {
        Command::new("go")
    } else {
        fetch_one("go", GO)?;
        Command::new(super::folder("go").join("env/bin/go"))
    };
    command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("GOTOOLCHAIN", "local")]);
    command.env("GOCACHE", target().join("go-cache")).arg("build");
    Ok(command)
}

/// The folder of SQLite's amalgamation, in the crate that the host's own SQLite is built from.
fn sqlite_source() -> Result<PathBuf> {
    let question = ["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"];
    let metadata =
        output(Command::new("cargo").args(question).current_dir(top())).ok_or("`cargo metadata` failed")?;
    let manifest = metadata
        .split('"')
        .find(|text| text.contains("/libsqlite3-sys") && text.ends_with("/Cargo.toml"))
        .ok_or("no crate here uses libsqlite3-sys")?;
    Ok(PathBuf::from(manifest).with_file_name("sqlite3"))
}
