//! Has `picodesk-tools` do what the window has no code for.

use anyhow::{Context, Result, bail};
use pico_profile::config::Setup;
use pico_profile::programs::Program;
use std::ffi::OsStr;
use std::io::Seek;
use std::process::Stdio;

/// Runs a command on this window's profile. Returns what it printed, or else fails with its complaint.
pub fn run(setup: &Setup, words: &[&OsStr]) -> Result<String> {
    run_with_input(setup, words, Stdio::null())
}

/// The user has agreed to whatever the command would ask.
pub fn run_with_passphrase(setup: &Setup, words: &[&OsStr], passphrase: &str) -> Result<String> {
    let mut input = pico_profile::memory_file(passphrase.as_bytes())?;
    input.rewind()?;
    let options = ["--yes", "--passphrase-file", "/dev/stdin"].map(OsStr::new);
    run_with_input(setup, &[&options, words].concat(), input.into())
}

fn run_with_input(setup: &Setup, words: &[&OsStr], input: Stdio) -> Result<String> {
    let mut command = Program::Tools.command()?;
    if let Some(home) = setup.profile.home() {
        command.env("PICODESK_HOME", home);
    }
    if let Some(config) = &setup.config {
        command.arg("--config").arg(config);
    }
    command.args(words).stdin(input);
    let output = command.output().with_context(|| format!("can't run {}", Program::Tools.file_name()))?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
