//! Packing a large Go program again, after a small change.

use crate::Row;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{built, forge, top};
use std::fs;
use std::process::Command;
use std::time::Instant;

const MARK: &str = "// The benchmark's changes go here.";
/// A site that keeps three releases makes deltas from two.
const RELEASES: usize = 3;
const RUNS: usize = 5;

pub fn rows() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let mut link = String::new();
    let mut packing = 0.0;
    for release in 1..=RELEASES {
        build(&sandbox, release);
        packing = milliseconds(|| link = sandbox.pack("toolbox.wasm", &origin.url, &[]));
        let site = sandbox.path("site");
        let code = forge::contents(&site, forge::manifest(&site, "toolbox").part(forge::code()).unwrap());
        sandbox.write(&format!("code-{release}"), code);
        origin.take_log();
        sandbox.picodesk(["apps", "update", &link]).run().succeeded();
    }
    let update: u64 = origin.take_log().iter().map(|served| served.bytes).sum();
    let (plain_packing, plain_patch) = pack_plainly(&sandbox);
    let plain_update = plain_patch + sandbox.read("site/toolbox.boot").len() as f64;

    let megabytes = sandbox.read("toolbox.wasm").len() as f64 / 1e6;
    let case = format!("Packing a Go program of {megabytes:.0} MB again, after a one-line change");
    vec![
        Row::new(&case, "ms", packing).against(
            "compiling and `zstd -19 --patch-from` for each of two CPUs",
            plain_packing,
            Some(0.25),
        ),
        Row::new("That update, with its boot block", "bytes", update as f64).against(
            "the same by `zstd -19 --patch-from`",
            plain_update,
            Some(1.25),
        ),
        speed(&sandbox, &link),
    ]
}

/// Each release prints one line more.
fn build(sandbox: &Sandbox, release: usize) {
    let source = fs::read_to_string(top().join("e2e/programs/toolbox.go")).unwrap();
    let lines: String =
        (0..release).map(|line| format!("fmt.Println(\"line {line}:\", packed.Len())\n")).collect();
    sandbox.write("toolbox.go", source.replace(MARK, &lines));
    // `cargo xtask` fetches a Go only if the machine has none that will do.
    let fetched = built("programs").join("go/env/bin/go");
    let mut go = Command::new(if fetched.exists() { fetched } else { "go".into() });
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("GOTOOLCHAIN", "local")])
        .env("GOCACHE", built("go-cache"));
    go.args(["build", "-o", "toolbox.wasm", "toolbox.go"]).current_dir(sandbox.path("")).run().succeeded();
}

/// Returns the time for two CPUs' code and deltas, done with stock tools, and the size of the newest delta.
fn pack_plainly(sandbox: &Sandbox) -> (f64, f64) {
    let patches =
        "for old in 1 2; do zstd -q -19 --patch-from code-$old code-3 -o patch-$old 2>/dev/null & done; wait";
    let mut stock = Command::new(built("release/stock-wasmtime"));
    stock.args(["stock", "toolbox.wasm", "--", "toolbox"]).current_dir(sandbox.path(""));
    // The second run compiles nothing.
    let compiling =
        milliseconds(|| drop(stock.run().succeeded())) - milliseconds(|| drop(stock.run().succeeded()));
    let patching =
        milliseconds(|| drop(Command::new("sh").args(["-c", patches]).current_dir(sandbox.path("")).run()));
    (2.0 * (compiling + patching), sandbox.read("patch-2").len() as f64)
}

/// The packed program has code for x86-64-v2 alone, and `run` compiles for this CPU.
fn speed(sandbox: &Sandbox, link: &str) -> Row {
    let mut commands = [sandbox.open(link, &[]), sandbox.picodesk(["run", "toolbox.wasm"])];
    let expected = commands[1].run().text();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(milliseconds(|| assert_eq!(command.run().text(), expected)));
        }
    }
    let [packed, local] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[RUNS / 2]
    });
    Row::new("Running that program from its link", "ms", packed).against("`run`", local, Some(1.1))
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}
