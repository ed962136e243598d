//! The limits that a user's shell sets with `ulimit`.

use crate::{published, run::probe};
use pico_e2e::app;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::process::Command;

/// The same command, under `ulimit` with these options.
fn limited(options: &str, command: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("ulimit {options} && exec \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.current_dir(command.get_current_dir().unwrap()).env_clear();
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

#[test]
fn a_module_runs_under_a_limit_on_addresses() {
    let sandbox = Sandbox::default();
    limited("-v 16000000", &probe(&sandbox, &[], &["hoard", "600"])).run().succeeded();
}

#[test]
fn a_link_opens_under_a_limit_on_addresses() {
    let (sandbox, _origin, link) = published(&[]);
    assert_eq!(limited("-v 16000000", &sandbox.open(&link, &[])).run().text(), "hello");
}

#[test]
fn a_container_that_a_limit_stops_names_that_limit() {
    let sandbox = Sandbox::default();
    probe(&sandbox, &[], &[]).run().succeeded();
    // Room for the command, and not for the first piece of a container's arena.
    let mut command = limited("-v 250000", &probe(&sandbox, &[], &[]));
    command.env("MALLOC_ARENA_MAX", "1").run().refused("`ulimit -v` limits each process's addresses");
}

#[test]
fn a_canvas_over_a_limit_on_files_is_refused_and_the_command_lives() {
    let (sandbox, origin, link) = published(&[]);
    let starter = sandbox.pack(app("c-starter"), &origin.url, &[]);
    // This one starts the core, which so has no limit.
    let mut unlimited = sandbox.open(&link, &["cat"]).start();
    assert_eq!(unlimited.ask("running"), "running");
    limited("-f 1000", &sandbox.open(&starter, &[])).run().failed(1, "There is no canvas");
}

#[test]
fn doctor_names_a_limit_on_addresses() {
    let sandbox = Sandbox::default();
    let report = limited("-v 16000000", &sandbox.picodesk(["doctor"])).run().text();
    assert!(report.contains("`ulimit -v` limits each process's addresses to 15.3 GiB"), "{report}");
}
