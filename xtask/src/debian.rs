//! Fetches the Debian packages that the tests pack, which `e2e/debian` pins, into `target/debian/cache`.

use crate::shell::{Result, run, target, top};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The sets of every run of the tests.
pub const QUICK: &str = "";
/// The sets that only the long tests use.
pub const LONG: &str = "long";
/// The sets that only the benchmark uses.
pub const BENCH: &str = "bench";

/// `picodesk` must have been built.
pub fn fetch(group: &str) -> Result {
    let pinned = top().join("e2e/debian").join(group);
    for entry in fs::read_dir(&pinned).into_iter().flatten() {
        let set = entry?.path();
        if !set.join("pico.toml").exists() {
            continue;
        }
        let copy = target().join("debian").join(group).join(set.strip_prefix(&pinned)?);
        if lock(&set).is_ok() {
            let _ = fs::remove_dir_all(copy);
            continue;
        }
        eprintln!(
            "The packages pinned in {} can't be had, so the tests will use this machine's.",
            set.display()
        );
        fs::create_dir_all(&copy)?;
        fs::copy(set.join("pico.toml"), copy.join("pico.toml"))?;
        lock(&copy)?;
    }
    Ok(())
}

fn lock(set: &Path) -> Result {
    let folder = target().join("debian");
    let mut command = Command::new(target().join("release/picodesk"));
    command.env("PICODESK_HOME", folder.join("profile")).env("PICODESK_PACKAGE_CACHE", folder.join("cache"));
    run(command.arg("lock").arg(set))
}
