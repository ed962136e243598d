//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub fn top() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// The one target folder that all three workspaces share.
pub fn target() -> PathBuf {
    let folder = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| top().join("target"), PathBuf::from);
    folder.canonicalize().unwrap_or(folder)
}

pub fn cargo(workspace: &str, verb: &str) -> Command {
    let mut command = cargo_unoptimised(workspace, verb);
    command.arg("--release");
    command
}

/// For what shares no library with the release build, and takes longer to optimise than to run.
pub fn cargo_unoptimised(workspace: &str, verb: &str) -> Command {
    let mut command = Command::new("cargo");
    // Some build scripts watch the variables that describe xtask itself, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    if workspace == "sample-apps" {
        command.env("RUSTC_WRAPPER", top().join("xtask/portable-rustc"));
    }
    command.current_dir(top().join(workspace)).args([verb, "--locked"]).env("CARGO_TARGET_DIR", target());
    command
}

pub fn packages<'a>(names: &[&'a str]) -> impl Iterator<Item = &'a str> {
    names.iter().flat_map(|&name| ["--package", name])
}

pub fn run(command: &mut Command) -> Result {
    let status = spawn(command)?.wait()?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed: {status}").into()) }
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| format!("can't run {:?}: {error}", command.get_program()).into())
}

/// Its standard output, if it succeeds.
pub fn output(command: &mut Command) -> Option<String> {
    let output = command.stderr(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn has(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).chain(["/usr/sbin".into()]).any(|folder| folder.join(program).is_file())
}
