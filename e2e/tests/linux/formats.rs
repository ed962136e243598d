//! Each way in which a program can be linked.

use crate::machine::{Machine, Way};
use crate::native;
use pico_e2e::process::Run;
use std::process::Command;

/// What `native.c` prints when it is given no arguments.
pub const WORK: &str = "total 1000000, signal 10, child 7";

#[track_caller]
fn runs_as_natively(compiler: &str) {
    let machine = Machine::new(Way::Run);
    machine.build_native(compiler);
    assert_eq!(Command::new(machine.path("work/native")).run().text(), WORK);
    assert_eq!(machine.picodesk(["run", "work/native"]).run().text(), WORK);
}

#[test]
fn a_position_independent_program_runs() {
    runs_as_natively(native::POSITION_INDEPENDENT);
}

#[test]
fn a_program_with_fixed_addresses_runs() {
    runs_as_natively(native::FIXED_ADDRESSES);
}

#[test]
fn a_static_program_runs() {
    runs_as_natively(native::STATIC);
}

#[test]
fn a_static_position_independent_program_runs() {
    runs_as_natively(native::STATIC_POSITION_INDEPENDENT);
}

#[test]
fn a_program_on_musl_runs() {
    runs_as_natively(native::MUSL);
}

#[test]
fn a_static_program_on_musl_runs() {
    runs_as_natively(native::STATIC_MUSL);
}

#[test]
fn a_go_program_runs() {
    let lines: String = (0..50_000).map(|number| format!("line {}\n", number * 7919 % 100_003)).collect();
    let native = Command::new("/usr/bin/fzf").env_clear().arg("--filter=987").feed(lines.as_bytes()).text();
    assert!(native.lines().count() > 100);
    let machine = Machine::new(Way::Run);
    let said = machine.picodesk(["run", "/usr/bin/fzf", "--", "--filter=987"]).feed(lines.as_bytes()).text();
    assert_eq!(said, native);
}
