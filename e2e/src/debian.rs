//! Packs apps from Debian's real packages, with no network.
//!
//! Each folder of `e2e/debian` pins a *set* of packages. `cargo xtask test` fetches those beforehand, and `cargo xtask
//! compat` those of `e2e/debian/long` too, and `bench` all. To add a set, write its `pico.toml` and run `picodesk lock` on it.

use crate::process::Run;
use crate::sandbox::{HOST, PACKS_THOROUGHLY, Sandbox};
use crate::top;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;

/// What the packages' install scripts would add, as far as Python and its tests need it.
const FINISH_ROOT: &str = r#"
mkdir -p dev mnt proc tmp
printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' > etc/passwd
printf 'root:x:0:\nnogroup:x:65534:\n' > etc/group
printf '127.0.0.1 localhost %s\n::1 localhost\n' "$(uname -n)" > etc/hosts
bwrap --unshare-all --bind . / --chdir / /usr/bin/python3 -m compileall -q -x '/tests?/(?!support)' /usr/lib
"#;

/// Makes the project `app` in the sandbox, from a set such as `vim` or `long/gimp`.
///
/// `settings` go at the top of its `pico.toml`, as `files = 'files'` must. An empty `command` keeps the set's own.
pub fn project(sandbox: &Sandbox, app: &str, set: &str, command: &[&str], settings: &str) {
    let folder = folder_of(set);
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

/// The size of each `.deb` file of a set, by its package's name.
pub fn package_sizes(set: &str) -> BTreeMap<String, u64> {
    let lock = fs::read_to_string(folder_of(set).join("pico.lock")).unwrap();
    let values = |key: &'static str| lock.lines().filter_map(move |line| line.strip_prefix(key));
    values("name = ")
        .map(|name| name.trim_matches('"').into())
        .zip(values("size = ").map(|size| size.parse().unwrap()))
        .collect()
}

/// The folder that holds those packages.
pub fn cache() -> PathBuf {
    fetched().join("cache")
}

/// Returns a folder that has the files of a set with Python in it, so that it can run natively too.
pub fn unpacked(set: &str) -> PathBuf {
    let root = fetched().join("roots").join(set);
    fs::create_dir_all(&root).unwrap();
    let turn = File::create(root.with_extension("turn")).unwrap();
    turn.lock().unwrap();
    let lock = fs::read_to_string(folder_of(set).join("pico.lock")).unwrap();
    let stamp = format!("{lock}{FINISH_ROOT}");
    if !fs::read_to_string(root.with_extension("stamp")).is_ok_and(|old| old == stamp) {
        fs::remove_dir_all(&root).unwrap();
        unpack(&lock, &root);
        fs::write(root.with_extension("stamp"), stamp).unwrap();
    }
    root
}

fn unpack(lock: &str, root: &Path) {
    for merged in ["bin", "lib", "lib64", "sbin"] {
        fs::create_dir_all(root.join("usr").join(merged)).unwrap();
        std::os::unix::fs::symlink(format!("usr/{merged}"), root.join(merged)).unwrap();
    }
    for hash in lock.lines().filter_map(|line| line.strip_prefix("sha256 = ")) {
        let archive = cache().join(format!("{}.pico-data", hash.trim_matches('"')));
        let mut tar = Command::new("tar");
        tar.args(["--no-same-owner", "--keep-directory-symlink", "-xf"]).arg(archive);
        tar.current_dir(root).run().succeeded();
    }
    Command::new("sh").args(["-ec", FINISH_ROOT]).current_dir(root).run().succeeded();
}

/// The folder that has a set's `pico.toml` and `pico.lock`.
fn folder_of(set: &str) -> PathBuf {
    // xtask has made this copy if the mirror no longer has what the repository pins.
    let repinned = fetched().join(set);
    if repinned.join("pico.lock").exists() { repinned } else { top().join("e2e/debian").join(set) }
}

fn fetched() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let profile = test.ancestors().find(|folder| folder.join("deps").is_dir()).unwrap();
    profile.with_file_name("debian")
}
