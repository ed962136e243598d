//! Has `picodesk-tools` do what the window has no code for.

use anyhow::{Context, Result, bail};
use pico_profile::config::Setup;
use pico_profile::programs::Program;
use std::ffi::OsStr;
use std::process::Stdio;

/// Runs a command on this window's profile. Returns what it printed, or else fails with its complaint.
pub fn run(setup: &Setup, words: &[&OsStr]) -> Result<String> {
    let mut command = Program::Tools.command()?;
    if let Some(home) = setup.profile.home() {
        command.env("PICODESK_HOME", home);
    }
    if let Some(config) = &setup.config {
        command.arg("--config").arg(config);
    }
    command.args(words).stdin(Stdio::null());
    let output = command.output().with_context(|| format!("can't run {}", Program::Tools.file_name()))?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
