//! The build of Picodesk that the demo's first window waits for.
//!
//! The window, the core and the services are those of a release. `picodesk-tools` has only to pack one small module, so
//! it lacks the feature `whole`, and its compiler is not optimised. The whole build reuses all the other libraries.

use crate::shell::{Result, cargo, packages, run, target, top};
use std::fs;
use std::path::{Path, PathBuf};

/// Whether this target folder has had a whole build, which is quicker to bring up to date than a stopgap is to build.
pub fn has_whole_build() -> bool {
    target().join("release/picodesk-tools").exists()
}

/// Builds the programs, and moves them to `folder`, where nothing can take them for a whole build.
pub fn build(folder: &Path) -> Result {
    let mut command = cargo(".", "build");
    command.arg("--config").arg(top().join("xtask/stopgap/unoptimised.toml"));
    command.args(["--no-default-features", "--bins"]).args(packages(&["picodesk", "pico-stopgap"]));
    run(&mut command)?;
    fs::create_dir_all(folder)?;
    for program in programs_in(&target().join("release"))? {
        let destination = folder.join(program.file_name().unwrap_or_default());
        // The last run's may be a link to the same file, and then `rename` would leave both.
        if destination.exists() {
            fs::remove_file(&destination)?;
        }
        fs::rename(program, destination)?;
    }
    Ok(())
}

/// The programs of the package `picodesk`, in order.
pub fn programs_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("picodesk") && entry.path().extension().is_none() {
            programs.push(entry.path());
        }
    }
    programs.sort();
    Ok(programs)
}
