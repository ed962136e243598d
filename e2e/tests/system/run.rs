//! `run`, and the runtime as a program sees it.

use pico_e2e::process::{self, Ran, Run};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, noise};
use std::io::Read;
use std::process::{Command, Stdio};

pub fn probe(sandbox: &Sandbox, options: &[&str], arguments: &[&str]) -> Command {
    let mut command = sandbox.picodesk(["run"]);
    command.arg(app("probe")).args(options).arg("--").args(arguments);
    command
}

/// Runs a module whose `_start` has this body, with `$exit` at hand.
fn run_text(sandbox: &Sandbox, fields: &str, body: &str) -> Ran {
    let exit = r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
    sandbox.write(
        "test.wasm",
        wat::parse_str(format!(r#"(module {exit} {fields} (func $start (export "_start") {body}))"#))
            .unwrap(),
    );
    sandbox.picodesk(["run", "test.wasm"]).run()
}

#[test]
fn streams_arguments_environment_and_status_pass_through() {
    let (sandbox, bytes) = (Sandbox::default(), noise(1, 3 << 20));
    assert!(probe(&sandbox, &[], &["cat"]).feed(&bytes).succeeded() == bytes);
    let long = "é".repeat(50_000);
    assert_eq!(
        probe(&sandbox, &[], &["args", "", "a b", &long]).run().text(),
        format!("{:?}", ["probe.wasm", "args", "", "a b", &long])
    );
    let mut with_variables =
        probe(&sandbox, &["--env", "A=b=c", "--env", "OURS", "--env", "UNSET"], &["env"]);
    assert_eq!(
        with_variables.env("OURS", "1").env("SECRET", "2").run().text(),
        r#"[("A", "b=c"), ("OURS", "1")]"#
    );
    assert_eq!(
        [0, 7, 125].map(|status| probe(&sandbox, &[], &["exit", &status.to_string()]).run().status),
        [0, 7, 125]
    );
    probe(&sandbox, &[], &["nonsense"]).run().failed(1, "no such command");
    assert_eq!(std::fs::read_dir(sandbox.path("home/compiled")).unwrap().count(), 1);
    sandbox.picodesk(["run"]).run().failed(2, "PROGRAM");
}

#[test]
fn clocks_sleep_and_randomness_work() {
    let sandbox = Sandbox::default();
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let times: Vec<u64> = probe(&sandbox, &[], &["sleep", "50"])
        .run()
        .text()
        .split(' ')
        .map(|number| number.parse().unwrap())
        .collect();
    assert!(
        times[0] >= 50 && (before..=std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()).contains(&times[1])
    );
    assert_ne!(
        probe(&sandbox, &[], &["random"]).run().text(),
        probe(&sandbox, &[], &["random"]).run().text()
    );
}

#[test]
fn a_closed_pipe_is_an_error_that_the_program_sees() {
    let sandbox = Sandbox::default();
    let mut child =
        probe(&sandbox, &[], &["yes"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert!(String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr).contains("BrokenPipe"));
}

#[test]
fn limits_on_time_and_memory_end_a_program_and_so_does_ending_the_command() {
    let sandbox = Sandbox::default();
    probe(&sandbox, &["--timeout", "0.2"], &["spin"]).run().failed(124, "--timeout");
    probe(&sandbox, &["--memory", "64MiB"], &["hoard", "1000"]).run().failed(134, "memory limit");
    probe(&sandbox, &["--memory", "64MiB"], &["hoard", "32"]).run().succeeded();
    let mut running = probe(&sandbox, &[], &["script"]).start();
    running.ask("list /");
    let (pid, helpers) =
        (running.child.id().cast_signed(), process::children(running.child.id().cast_signed()));
    running.say("spin");
    process::kill(pid);
    process::eventually("the container to go", || {
        (helpers.len() == 2 && !helpers.iter().any(|&pid| process::is_alive(pid))).then_some(())
    });
}

#[test]
fn traps_are_reported_with_a_backtrace() {
    let sandbox = Sandbox::default();
    let ran = probe(&sandbox, &[], &["out-of-bounds"]).run();
    ran.failed(134, "out of bounds memory access\n  0: probe::read_far_away\n  1: probe::obey");
    probe(&sandbox, &[], &["recurse"]).run().failed(134, "call stack exhausted");
    run_text(&sandbox, "", "i32.const 1 i32.const 0 i32.div_u drop").failed(134, "divide by zero");
    let ran = run_text(&sandbox, r#"(func $f (@name "a\1b]0;b\07") unreachable)"#, "call $f");
    ran.failed(134, "unreachable` instruction executed\n  0: a\u{fffd}]0;b\u{fffd}\n  1: start");
}

#[test]
fn simd_rounding_and_exceptions_compute_the_right_values() {
    let sandbox = Sandbox::default();
    let simd = "v128.const i32x4 1 2 3 4 v128.const i32x4 5 6 7 8 i32x4.mul i32x4.extract_lane 2 call $exit";
    assert_eq!(run_text(&sandbox, "", simd).status, 21);
    assert_eq!(
        run_text(
            &sandbox,
            "(global $x (mut f64) (f64.const 2.25))",
            "global.get $x f64.ceil i32.trunc_f64_s call $exit"
        )
        .status,
        3
    );
    let catch =
        "(block $caught (result i32) (try_table (catch $tag $caught) call $throw) i32.const 0) call $exit";
    assert_eq!(
        run_text(&sandbox, "(tag $tag (param i32)) (func $throw i32.const 42 throw $tag)", catch).status,
        42
    );
}

#[test]
fn memory_copy_and_fill_are_right_at_every_length_and_overlap() {
    let (sandbox, start) = (Sandbox::default(), noise(1, 8192));
    let (mut expected, mut body, mut random) = (start.clone(), String::new(), fastrand::Rng::with_seed(1));
    for length in (0..100).chain([255, 256, 1023, 1024, 1025, 3000]).flat_map(|length| [length; 4]) {
        let from = random.usize(200..4000);
        let (to, spot) = (
            if random.bool() { from + random.usize(0..160) - 80 } else { random.usize(0..4000) },
            random.usize(0..5000),
        );
        expected.copy_within(from..from + length, to);
        body += &format!("(call $copy (i32.const {to}) (i32.const {from}) (i32.const {length}))");
        if random.u8(..8) == 0 {
            expected[spot..spot + length].fill(to as u8);
            body += &format!("(call $fill (i32.const {spot}) (i32.const {to}) (i32.const {length}))");
        }
    }
    let data: String = start.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let wrap = |name: &str| {
        format!(
            "(func ${name} (param i32 i32 i32) (memory.{name} (local.get 0) (local.get 1) (local.get 2)))"
        )
    };
    let write =
        r#"(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))"#;
    let fields = format!(
        r#"{write} (memory (export "memory") 1) (data (i32.const 0) "{data}\00\00\00\00\00\20") {} {}"#,
        wrap("copy"),
        wrap("fill")
    );
    body += "(drop (call $write (i32.const 1) (i32.const 8192) (i32.const 1) (i32.const 8200)))";
    assert!(run_text(&sandbox, &fields, &body).succeeded() == expected);
}

#[test]
fn initial_memory_is_mapped_from_the_code_and_not_copied() {
    let sandbox = Sandbox::default();
    let mut running = probe(&sandbox, &[], &["script"]).start();
    running.ask("list /");
    let maps: String = process::children(running.child.id().cast_signed())
        .iter()
        .map(|pid| std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap())
        .collect();
    assert!(maps.lines().any(|line| line.contains(" rw-p ") && line.contains("/compiled/")), "{maps}");
}

#[test]
fn every_import_that_packing_accepts_is_one_that_the_runtime_provides() {
    let sandbox = Sandbox::default();
    let folder = pico_e2e::top().join("guest/wasm/src");
    let pico_tables = std::fs::read_dir(folder.join("imports")).unwrap().map(|entry| entry.unwrap().path());
    let tables = pico_tables.chain([folder.join("wasi/mod.rs")]);
    let source: Vec<String> = tables.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for (module, name) in pico_engine::IMPORTS
        .iter()
        .flat_map(|(module, names)| names.split(' ').map(move |name| (module, name)))
    {
        assert!(
            source
                .iter()
                .any(|text| text.contains(&format!(" {name}(")) || text.contains(&format!("\"{name}\""))),
            "{module}::{name}"
        );
    }
    run_text(&sandbox, r#"(import "pico" "canvas_open" (func (param f32)))"#, "")
        .refused("incompatible import type for `pico::canvas_open`");
}

#[test]
fn a_module_that_changes_but_keeps_its_size_and_time_is_compiled_again() {
    let sandbox = Sandbox::default();
    let exit = r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
    let write = |status: i32| {
        let module = format!(r#"(module {exit} (func (export "_start") (call $exit (i32.const {status}))))"#);
        let path = sandbox.write("same.wasm", wat::parse_str(module).unwrap());
        std::fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    let memos = || {
        std::fs::read_dir(sandbox.path("home/compiled-from"))
            .into_iter()
            .flatten()
            .flat_map(|memo| std::fs::read_link(memo.unwrap().path()))
            .collect::<Vec<_>>()
    };
    for status in [1, 2] {
        write(status);
        let before = memos();
        pico_e2e::process::eventually("it to be remembered", || {
            sandbox.picodesk(["run", "same.wasm"]).run().failed(status, "");
            (memos() != before).then_some(())
        });
        sandbox.picodesk(["run", "same.wasm"]).run().failed(status, "");
    }
    std::fs::remove_dir_all(sandbox.path("home/compiled")).unwrap();
    sandbox.picodesk(["run", "same.wasm"]).run().failed(2, "");
}

#[test]
fn a_file_that_can_not_run_is_told_why() {
    let sandbox = Sandbox::default();
    let whole = std::fs::read(app("probe")).unwrap();
    let library = wat::parse_str("(module)").unwrap();
    let files: [(&[u8], &str); 7] = [
        (b"#!/bin/sh", "not a WebAssembly file"),
        (b"", "not a WebAssembly file"),
        (&whole[..2], "cut short"),
        (&whole[..6], "cut short"),
        (&whole[..5000], "cut short"),
        (b"\0asm\x0d\0\x01\0", "component"),
        (&library, "_start"),
    ];
    for (contents, cause) in files {
        sandbox.write("bad.wasm", contents);
        sandbox.picodesk(["run", "bad.wasm"]).run().refused(cause);
    }
    run_text(&sandbox, r#"(import "env" "one" (func)) (import "pico" "two" (func))"#, "")
        .refused("nothing provides: env::one, pico::two");
    // Cut between two sections, what is left still parses.
    let types_only = wat::parse_str("(module (type (func)))").unwrap();
    sandbox.write("bad.wasm", [&types_only[..], b"\x03\x02\x01\0"].concat());
    sandbox.picodesk(["run", "bad.wasm"]).run().refused("cut short");
    run_text(
        &sandbox,
        r#"(import "wasi_snapshot_preview1" "no_such" (func)) (import "env" "memory" (memory 1))"#,
        "",
    )
    .refused("nothing provides: wasi_snapshot_preview1::no_such, env::memory");
    run_text(&sandbox, "", "i32.add").refused("not valid Wasm");
    sandbox.picodesk(["run", "absent.wasm"]).run().refused("absent.wasm");
    assert_eq!(std::fs::read_dir(sandbox.path("home/compiled")).unwrap().count(), 0);
}

#[test]
fn a_terminal_is_warned_of_weaker_isolation_and_shielded_from_escapes_and_a_pipe_is_not() {
    let sandbox = Sandbox::default();
    let text = "\x1b[31mred\x1b]52;c;aGk=\x07!";
    sandbox.write("shared/text", text);
    let mut command = probe(&sandbox, &["--dir", "shared::/", "--isolation", "process"], &["cat", "/text"]);
    let piped = command.run();
    assert_eq!((piped.stderr.clone(), piped.text()), (String::new(), text.into()));
    let shown = process::on_a_terminal(&command).run().text();
    assert_eq!(shown, "warning: process isolation, which is weaker than KVM\r\n\x1b[31mred!");
}
