//! WASI preview 1 as the WebAssembly project's test suite meets it, with stock Wasmtime as the judge.
#![allow(clippy::unwrap_used)]

use pico_e2e::process::{self, Ran, Run};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, built, noise};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs;
use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

/// The same run under stock Wasmtime, then under Picodesk.
fn both(sandbox: &Sandbox, wasm: &Path, options: &[&str], arguments: &[&str]) -> [Command; 2] {
    let (mut stock, mut ours) = (Command::new(built("release/stock-wasmtime")), sandbox.picodesk(["run"]));
    stock.current_dir(sandbox.path("")).arg(wasm.with_extension("compiled").file_name().unwrap());
    stock.arg(wasm).args(options).arg("--").args(arguments);
    ours.args(options).arg(wasm).arg("--").args(arguments);
    [stock, ours]
}

/// Where Wasmtime departs from Linux, and Picodesk doesn't: a heading, the start of a line, and its right result.
/// The suite requires the first.
const CORRECTIONS: [(&str, &str, &str); 3] = [
    ("## changing \"empty/\"", "remove folder", "Ok(())"),
    ("## \"file/\"", "folder.stat_at", "Err(NOTDIR)"),
    ("## \"file///\"", "folder.stat_at", "Err(NOTDIR)"),
];

/// Names each line that differs, under its heading.
#[track_caller]
fn assert_same_report(place: &str, ours: Ran, theirs: &str) {
    let (report, mut heading, mut differences) = (String::from_utf8_lossy(&ours.stdout), "", String::new());
    for (ours, theirs) in report.lines().zip(theirs.lines()) {
        heading = if theirs.starts_with('#') { theirs } else { heading };
        let correction =
            CORRECTIONS.iter().find(|(under, start, _)| heading == *under && theirs.starts_with(start));
        if !correction.map_or(ours == theirs, |(.., result)| ours.contains(&format!(" = {result}"))) {
            differences += &format!("{heading}\n  ours:   {ours}\n  theirs: {theirs}\n");
        }
    }
    assert!(differences.is_empty(), "in {place}:\n{differences}");
    assert_eq!(ours.text().lines().count(), theirs.lines().count(), "in {place}");
}

#[test]
fn every_call_answers_as_under_stock_wasmtime_in_a_shared_folder_in_tmp_and_in_data() {
    let (sandbox, program) = (Sandbox::default(), app("conformance"));
    fs::create_dir(sandbox.path("plain")).unwrap();
    let [mut stock, mut shared] = both(&sandbox, &program, &["--dir", "plain::/"], &["/"]);
    let expected = stock.run().text();
    assert!(expected.lines().count() > 900 && expected.contains("the end"), "{expected}");
    assert_same_report("a shared folder", shared.run(), &expected);
    assert_eq!(fs::read_dir(sandbox.path("plain")).unwrap().count(), 0);
    // `/tmp` is a preopen of its own beside a shared folder, and otherwise a folder under `/`.
    for options in [&["--dir", "plain::/plain"][..], &[]] {
        let [_, mut in_memory] = both(&sandbox, &program, options, &["/tmp"]);
        assert_same_report("/tmp", in_memory.run(), &expected);
    }
    let origin = pico_e2e::origin::Origin::serve(&sandbox);
    let link = sandbox.pack(&program, &origin.url, &[]);
    assert_same_report("/data", sandbox.open(&link, &["/data"]).run(), &expected);
}

#[test]
fn a_program_starts_with_the_same_arguments_variables_and_folders() {
    let (sandbox, program) = (Sandbox::default(), app("surroundings"));
    ["b", "a.dir"].iter().for_each(|folder| fs::create_dir(sandbox.path(folder)).unwrap());
    let variables = ["--env", "z=two\nlines", "--env", "a=\"quoted\" = é", "--env", "empty="];
    // The last of each is what Picodesk adds, after all that was asked for.
    let cases: [(&[&str], &[&str], &str); 4] = [
        (&[], &[], "3 /\n"),
        (&variables, &["one", "", "say \"two\"", "--dir", "--", "-3"], "3 /\n"),
        (&["--dir", "b::/"], &["/"], ""),
        (&["--dir", "b::/z", "--dir", "a.dir", "--dir", "b::."], &["a.dir"], "6 /tmp\n"),
    ];
    for (options, arguments, added) in cases {
        let [theirs, ours] =
            both(&sandbox, &program, options, arguments).map(|mut run| run.run().succeeded());
        let expected = String::from_utf8(theirs).unwrap() + added;
        assert_eq!(String::from_utf8(ours).unwrap(), expected);
        let without_dashes = sandbox.picodesk(["run"]).args(options).arg(&program).args(arguments).run();
        assert_eq!(String::from_utf8(without_dashes.succeeded()).unwrap(), expected);
    }
}

#[test]
fn the_exit_status_is_the_same() {
    let sandbox = Sandbox::default();
    let exits = [0, 1, 33, 125, 256, -1].map(|status| format!("(call $exit (i32.const {status}))"));
    for (index, body) in exits.iter().map(String::as_str).chain(["", "unreachable"]).enumerate() {
        let exit = r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
        let text = format!(r#"(module {exit} (memory (export "memory") 1) (func (export "_start") {body}))"#);
        let wasm = sandbox.write(&format!("{index}.wasm"), wat::parse_str(text).unwrap());
        let [theirs, ours] = both(&sandbox, &wasm, &[], &[]).map(|mut command| command.run().status);
        assert_eq!(ours, theirs, "{body}");
    }
}

#[test]
fn input_of_any_kind_is_read_to_its_end() {
    let (sandbox, bytes) = (Sandbox::default(), [&noise(1, 300_000)[..], b"\r\n\x04\x1b]0;\0"].concat());
    let file = sandbox.write("input", &bytes);
    for mut cat in both(&sandbox, &app("probe"), &[], &["cat"]) {
        assert!(cat.feed(&bytes).succeeded() == bytes && cat.run().succeeded().is_empty());
        assert!(cat.stdin(fs::File::open(&file).unwrap()).output().unwrap().stdout == bytes);
        let nothing = cat.stdin(Stdio::null()).output().unwrap();
        assert!(nothing.status.success() && nothing.stdout.is_empty());
    }
}

#[test]
fn a_closed_pipe_ends_a_program_in_the_same_way() {
    let sandbox = Sandbox::default();
    let [theirs, ours] = both(&sandbox, &app("probe"), &[], &["yes"]).map(|mut yes| {
        let mut child = yes.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let ended = child.wait_with_output().unwrap();
        // The error itself differs: Wasmtime reports EIO, and Picodesk EPIPE.
        (ended.status, ended.stderr.starts_with(b"Error: Os"))
    });
    assert!(ours == theirs && ours.1, "{ours:?}, {theirs:?}");
}

#[test]
fn control_c_ends_a_program_by_its_signal_whether_it_waits_or_computes() {
    let sandbox = Sandbox::default();
    for spins in [false, true] {
        for mut command in both(&sandbox, &app("probe"), &[], &["script"]) {
            // A script's background job, as these tests may be, starts with the signal ignored.
            // SAFETY: `signal` may be called between `fork` and `exec`.
            unsafe {
                command.pre_exec(|| {
                    libc::signal(libc::SIGINT, libc::SIG_DFL);
                    Ok(())
                })
            };
            let mut running = command.start();
            running.ask("list /");
            if spins {
                running.say("spin");
            }
            let helpers = process::children(running.child.id().cast_signed());
            // As a terminal sends it.
            kill_process_group(Pid::from_child(&running.child), Signal::INT).unwrap();
            let status = process::eventually("the exit", || running.child.try_wait().unwrap());
            assert_eq!(status.signal(), Some(Signal::INT.as_raw()));
            process::eventually("the helpers to go", || {
                (!helpers.iter().any(|&pid| process::is_alive(pid))).then_some(())
            });
        }
    }
}
