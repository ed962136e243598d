//! The isolation under test beside process isolation, on the same work. Only a real KVM's times mean anything.

use crate::timing::{Timing, interleave_for, sample, time_command};
use crate::{Row, compute, idle_memory, input, minimal_guest};
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::{Sandbox, isolation};
use pico_e2e::{app, built};
use std::process::Command;
use std::time::Duration;

/// Lets the core replace the ready container that a launch has used.
const REST: Duration = Duration::from_millis(200);
/// Lets Linux take the last virtual machine apart, so that the next side isn't slowed by that.
const TEARDOWN: Duration = Duration::from_millis(25);

pub fn rows() -> Vec<Row> {
    let mut rows = vec![hot_launch()];
    rows.extend(small_module());
    rows.push(key_press());
    rows.extend(memory());
    rows
}

pub fn compute_rows() -> Vec<Row> {
    vec![go_program(), yosys()]
}

fn sides() -> [String; 2] {
    [isolation(), "process".into()]
}

fn row(case: &str, [ours, process]: [Timing; 2], target: f64) -> Row {
    ours.row(case).against("process isolation", process.median(), Some(target))
}

fn hot_launch() -> Row {
    // A core keeps containers ready for one isolation, so each side has a profile of its own.
    let sides = sides().map(|isolation| {
        let sandbox = Sandbox::default();
        let origin = Origin::serve(&sandbox);
        let link = sandbox.pack(app("workload"), &origin.url, &[]);
        let words =
            ["--isolation", &isolation, "open", &link, "--headless", "--", "script"].map(String::from);
        let mut shell = sandbox.picodesk(&words).start();
        shell.ask("nothing");
        (shell, origin, sandbox, words)
    });
    let timings = sample(41, |side| {
        let (_, _, sandbox, words) = &sides[side];
        std::thread::sleep(REST);
        let start = std::time::Instant::now();
        let mut app = sandbox.picodesk(words).start();
        assert_eq!(app.ask("nothing"), "done");
        start.elapsed()
    });
    row("Hot launch, from link to first frame", timings, 1.5)
}

/// The same `run` under each isolation, with what it must print.
fn runs(sandbox: &Sandbox, add_arguments: impl Fn(&mut Command)) -> [(Command, String); 2] {
    let mut commands = sides().map(|isolation| sandbox.picodesk(["--isolation", &isolation, "run"]));
    commands.iter_mut().for_each(add_arguments);
    let expected = commands[1].run().text();
    assert!(!expected.is_empty());
    commands.map(|command| (command, expected.trim().to_owned()))
}

/// `run` has no ready container, so it pays for making a virtual machine. The floor is the least that it could take:
/// its time under process isolation, plus what the isolation under test adds to a guest that only exits.
fn small_module() -> [Row; 3] {
    let sandbox = Sandbox::default();
    let mut commands = runs(&sandbox, |command| _ = command.arg(app("probe")));
    let isolations = sides();
    let [ours, process, minimal_ours, minimal_process] = sample(101, |side| {
        std::thread::sleep(TEARDOWN);
        match commands.get_mut(side) {
            Some((command, expected)) => time_command(command, expected),
            None => minimal_guest::time(&isolations[side - 2]),
        }
    });
    let case = "`run` on a small module";
    let floor = process.median() + minimal_ours.median() - minimal_process.median();
    let minimal = minimal_ours.row("A guest that only exits, under a new kernel");
    [
        row(case, [ours, process], 1.5),
        minimal.against("process isolation", minimal_process.median(), None),
        ours.row(case).against("the floor", floor, Some(1.25)),
    ]
}

fn yosys() -> Row {
    let sandbox = Sandbox::default();
    let commands = runs(&sandbox, |command| compute::synthesise(&sandbox, command));
    row("Yosys, synthesising a multiplier", interleave_for(11, commands, || {}), 1.15)
}

fn go_program() -> Row {
    let sandbox = Sandbox::default();
    let commands = runs(&sandbox, |command| {
        command.arg(built("programs/esbuild/esbuild.wasm"));
        command.args(["--dir", &format!("{}::/", built("programs/lodash").display())]);
        command.args(["--", "--minify", "/lodash.js"]);
    });
    row("esbuild, a Go program, minifying lodash", interleave_for(11, commands, || {}), 1.15)
}

/// The floor is the figure under process isolation, plus what the isolation under test adds to a guest that only waits.
fn memory() -> [Row; 3] {
    let [ours, process] = sides().map(|isolation| idle_memory::for_each_app(&isolation));
    let [minimal_ours, minimal_process] =
        sides().map(|isolation| idle_memory::for_each_minimal_guest(&isolation));
    let row = || Row::new("Memory for each further idle app, with Linux's share", "KiB", ours);
    let minimal = Row::new("Memory for each further guest that only waits", "KiB", minimal_ours);
    [
        row().against("process isolation", process, Some(1.5)),
        minimal.against("process isolation", minimal_process, None),
        row().against("the floor", process + minimal_ours - minimal_process, Some(1.25)),
    ]
}

fn key_press() -> Row {
    let mut windows = sides().map(|isolation| input::Flasher::open(&isolation));
    row("Key press to pixels, at 1920 by 1080", sample(41, |side| windows[side].press()), 1.25)
}
