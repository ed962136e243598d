//! Runs the tests of all three workspaces.

use crate::job::Job;
use crate::shell::{Result, cargo, cargo_unoptimised, packages, run};
use std::process::Command;

/// The crates of `guest/` and of `sample-apps/` whose tests run on the host.
const TESTED_GUEST_CRATES: &[&str] = &["pico-os", "pico-terminal", "pico-x11", "pico-atspi", "pico-linux"];
const TESTED_SAMPLE_CRATES: &[&str] = &["sheets-workbook", "paint"];
/// Tests that each take about a minute of CPU, or many. `compat` runs them, and so does `test` with a filter.
const LONG_TESTS: &[&str] = &[
    "cargo_install_gives_a_picodesk",
    "the_real_stopgap",
    "esbuild_bundles_a_project",
    "esbuild_runs_from_a_link",
    "yosys_synthesises_a_design",
    "two_thousand_",
    "the_whole_of_",
    "debians_gimp",
    "debians_inkscape",
    "debians_netsurf",
    "game::doom",
    "cxx_builds_a_muparser",
    "the_python_sample",
    "sheets_moves_in_the_middle_of_an_edit",
];
/// This is in the name of each test that only repeats others under KVM.
pub const UNDER_KVM: &str = "under_kvm";
/// Tests that outlast the rest of their suites: they run on the emulated machine, or wait for a timeout.
const SLOW_TESTS: &[&str] = &[UNDER_KVM, "under_both_isolations", "origins::", "hostile_cache::"];

pub fn host(filter: &[String]) -> Command {
    let mut command = cargo(".", "test");
    command.args(["--workspace", "--no-fail-fast"]).args(filter);
    command
}

pub fn run_matching(filter: &[String]) -> Result {
    run(&mut host(filter)).and(run_guest_and_samples(filter))
}

pub fn compile() -> Result {
    run(host(&[]).arg("--no-run"))
}

pub fn compile_guest_and_samples() -> Result {
    run_guest_and_samples(&["--no-run".to_owned()])
}

/// Cargo runs one suite at a time, so the slow tests run beside all the others.
pub fn run_all_but_long() -> Result {
    let mut slow = host(&[]);
    slow.args(["--tests", "--"]).args(SLOW_TESTS).args(skip(LONG_TESTS));
    let slow = Job::start("slow-tests", &mut slow)?;
    let others = run(host(&[]).arg("--").args(skip(SLOW_TESTS)).args(skip(LONG_TESTS)));
    others.and(run_guest_and_samples(&[])).and(slow.finish())
}

fn skip(names: &[&'static str]) -> impl Iterator<Item = &'static str> {
    names.iter().flat_map(|&name| ["--skip", name])
}

fn run_guest_and_samples(filter: &[String]) -> Result {
    let mut guest = cargo_unoptimised("guest", "test");
    guest.arg("--no-fail-fast").args(packages(TESTED_GUEST_CRATES)).args(filter);
    let mut samples = cargo_unoptimised("sample-apps", "test");
    samples.arg("--no-fail-fast").args(packages(TESTED_SAMPLE_CRATES)).args(filter);
    run(&mut guest).and(run(&mut samples))
}
