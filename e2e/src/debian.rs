//! Packs apps from Debian's real packages, with no network.
//!
//! Each folder of `e2e/debian` pins a *set* of packages. `cargo xtask test` fetches those beforehand, and `cargo xtask
//! compat` those of `e2e/debian/long` too. To add a set, write its `pico.toml` and run `picodesk lock` on it.

use crate::process::Run;
use crate::sandbox::{HOST, PACKS_THOROUGHLY, Sandbox};
use crate::top;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::Ordering;

/// Makes the project `app` in the sandbox, from a set such as `vim` or `long/gimp`.
///
/// `settings` go at the top of its `pico.toml`, as `files = 'files'` must. An empty `command` keeps the set's own.
pub fn project(sandbox: &Sandbox, app: &str, set: &str, command: &[&str], settings: &str) {
    // xtask has made this copy if the mirror no longer has what the repository pins.
    let repinned = fetched().join(set);
    let folder =
        if repinned.join("pico.lock").exists() { repinned } else { top().join("e2e/debian").join(set) };
    let original = fs::read_to_string(folder.join("pico.toml")).unwrap();
    let (_, table) = original.split_once("[linux]\n").unwrap();
    let is_kept = |line: &&str| command.is_empty() || !line.starts_with("command");
    let mut table: String = table.split_inclusive('\n').filter(is_kept).collect();
    if !command.is_empty() {
        table += &format!("command = {}\n", serde_json::json!(command));
    }
    // A package that has not been fetched is then an error, and not a download.
    let mirror = "mirror = 'file:///run-cargo-xtask-build-first'";
    sandbox.write(
        &format!("{app}/pico.toml"),
        format!("name = '{app}'\n{settings}\n[linux]\n{mirror}\n{table}"),
    );
    sandbox.write(&format!("{app}/pico.lock"), fs::read(folder.join("pico.lock")).unwrap());
}

/// Packs such a project into `site`, as [`Sandbox::pack`] does. Returns the link that carries the key.
pub fn pack(sandbox: &Sandbox, app: &str, origin: &str, more: &[&str]) -> String {
    let terms = ["--key", "key", "--host", HOST, "--out", "site", "--origin", origin];
    let mut command = picodesk(sandbox, ["--json", "--yes", "pack", app]);
    if !PACKS_THOROUGHLY.load(Ordering::Relaxed) {
        command.arg("--fast");
    }
    command.args(terms).args(more).run().json()["keyed_link"].as_str().unwrap().into()
}

/// Makes and packs an app that is named after its set, and runs `command`.
pub fn publish(sandbox: &Sandbox, set: &str, command: &[&str], origin: &str) -> String {
    let app = set.rsplit('/').next().unwrap();
    project(sandbox, app, set, command, "");
    pack(sandbox, app, origin, &[])
}

/// [`Sandbox::picodesk`], with the packages that xtask has fetched.
pub fn picodesk(sandbox: &Sandbox, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = sandbox.picodesk(arguments);
    command.env("PICODESK_PACKAGE_CACHE", cache());
    command
}

/// The folder that holds those packages.
pub fn cache() -> PathBuf {
    fetched().join("cache")
}

fn fetched() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let profile = test.ancestors().find(|folder| folder.join("deps").is_dir()).unwrap();
    profile.with_file_name("debian")
}
