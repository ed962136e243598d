//! Runs the tests of all three workspaces.

use crate::shell::{Result, cargo, cargo_unoptimised, packages, run, target};
use std::fs::File;
use std::process::Command;
use std::{env, io, thread};

/// The crates of `guest/` and of `sample-apps/` whose tests run on the host.
const TESTED_GUEST_CRATES: &[&str] = &["pico-os", "pico-terminal", "pico-x11", "pico-atspi", "pico-linux"];
const TESTED_SAMPLE_CRATES: &[&str] = &["sheets-workbook", "paint"];
/// Tests that each take minutes of CPU. `compat` runs them, and so does `test` if it is given a filter.
const LONG_TESTS: &[&str] = &[
    "cargo_install_gives_a_picodesk",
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
/// Many tests spend most of their time waiting, so this many more run at once than there are cores.
const EXTRA_THREADS: usize = 2;
const THREADS: &str = "RUST_TEST_THREADS";

pub fn host(filter: &[String]) -> Command {
    let mut command = cargo(".", "test");
    command.args(["--workspace", "--no-fail-fast"]).args(filter);
    command
}

pub fn run_matching(filter: &[String]) -> Result {
    run(&mut host(filter)).and(run_guest_and_samples(filter))
}

/// Cargo runs one suite at a time, and a test on the emulated machine outlasts the rest of its suite. So those tests
/// run beside all the others, and their report comes afterwards.
pub fn run_all_but_long() -> Result {
    let threads = thread::available_parallelism()?.get() + EXTRA_THREADS;
    run(host(&[]).arg("--no-run"))?;

    let mut under_kvm = host(&[]);
    under_kvm.args(["--tests", "--", UNDER_KVM]).args(skip(LONG_TESTS));
    let report = target().join("under-kvm.log");
    let file = File::create(&report)?;
    let mut under_kvm = under_kvm.stdout(file.try_clone()?).stderr(file).spawn()?;

    let mut others = host(&[]);
    others.args(["--", "--skip", UNDER_KVM]).args(skip(LONG_TESTS));
    if env::var_os(THREADS).is_none() {
        others.env(THREADS, threads.to_string());
    }
    let others = run(&mut others).and(run_guest_and_samples(&[]));

    let status = under_kvm.wait()?;
    io::copy(&mut File::open(&report)?, &mut io::stdout())?;
    if !status.success() {
        return Err(format!("the tests under KVM failed: {status}").into());
    }
    others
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
