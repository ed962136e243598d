//! Processes that need the same addresses.

use crate::machine::{Machine, Way};
use pico_e2e::process::Run;
use pico_e2e::top;
use std::process::Command;

#[test]
fn large_forks_each_keep_their_own_memory() {
    let machine = Machine::new(Way::Run);
    let program = machine.path("work/forks");
    Command::new("gcc").arg("-o").arg(&program).arg(top().join("e2e/programs/forks.c")).run().succeeded();
    assert_eq!(Command::new(program).run().text(), "each kept its own");
    assert_eq!(machine.picodesk(["run", "work/forks"]).run().text(), "each kept its own");
}
