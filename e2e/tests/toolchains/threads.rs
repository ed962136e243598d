//! Programs for the target `wasm32-wasip1-threads`.

use crate::{Site, accept, run};
use pico_e2e::built;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::Sandbox;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

fn threaded() -> PathBuf {
    built("wasm32-wasip1-threads/release/threaded.wasm")
}

fn run_alone(mode: &str) -> Ran {
    run(&Sandbox::default(), &threaded(), &[mode]).run()
}

fn run_text(fields: &str) -> Ran {
    let sandbox = Sandbox::default();
    let module = sandbox.write("module.wasm", wat::parse_str(format!("(module {fields})")).unwrap());
    run(&sandbox, &module, &[]).run()
}

#[test]
fn a_program_with_rayon_prints_what_its_native_build_does() {
    let native = Command::new(built("x86_64-unknown-linux-gnu/release/threaded")).arg("tour").run().text();
    assert!(native.lines().count() >= 10, "{native}");
    assert_eq!(run_alone("tour").text(), native);
}

#[test]
fn a_spinning_thread_starves_no_other() {
    assert_eq!(run_alone("spin").text(), "10 turns");
}

#[test]
fn a_thread_past_the_limit_fails_to_start() {
    assert_eq!(run_alone("limit").text(), "4095 threads\nand again");
}

#[test]
fn any_thread_can_end_the_program() {
    let sandbox = Sandbox::default();
    let ending = |mode| run(&sandbox, &threaded(), &[mode]).run();
    ending("exit").failed(7, "");
    ending("panic").failed(134, "threaded::fail_in_a_thread");
    ending("overflow").failed(134, "call stack exhausted");
}

#[test]
fn a_thread_that_waits_to_read_stops_no_other() {
    let sandbox = Sandbox::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut app = run(&sandbox, &threaded(), &["--net=local", "block", &port]).start();
    let mut connection = accept(&listener);
    for round in 0..3 {
        assert_eq!(app.ask("typed"), "typed");
        connection.write_all(&[round]).unwrap();
        assert_eq!(app.line(), format!("byte {round}"));
        let mut lengths = [0; 2];
        connection.read_exact(&mut lengths).unwrap();
        assert_eq!(lengths, [5, 6]);
    }
}

#[test]
fn a_thread_that_waits_to_write_stops_no_other() {
    let sandbox = Sandbox::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut flood = run(&sandbox, &threaded(), &["--net=local", "flood", &port]);
    let mut child = flood.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut connection = accept(&listener);
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    connection.write_all(&[7]).unwrap();
    let mut echo = [0];
    connection.read_exact(&mut echo).unwrap();
    assert_eq!(echo, [7]);
    assert_eq!(child.wait_with_output().unwrap().stdout.len(), (4 << 20) - 1);
}

#[test]
fn a_thread_draws_while_another_waits_for_events() {
    assert_eq!(Site::new(&threaded(), "").screenshot(&["draw"]).first(), Some(&[0x12, 0x34, 0x56]));
}

#[test]
fn a_thousand_threads_go_on_from_a_capsule() {
    let site = Site::new(&threaded(), "");
    let mut app = site.open(&[]).start();
    assert_eq!([app.ask(""), app.ask("")], ["1024", "2048"]);
    let mut resumed = site.resume_elsewhere();
    assert_eq!([resumed.ask(""), resumed.ask("")], ["3072", "4096"]);
    assert_eq!(app.ask(""), "3072");
}

/// Each thread has a heap for them, and a hundred heaps with guard pages would not fit in a container.
#[test]
fn each_of_many_threads_catches_exceptions() {
    let ran = run_text(
        r#"(import "env" "memory" (memory 1 1 shared))
        (import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (tag $failure (param i32))
        (func (export "wasi_thread_start") (param i32 i32) (local $throws i32)
            (loop $again
                (block $caught (result i32) (try_table (catch $failure $caught) (throw $failure (i32.const 1))) unreachable)
                (local.tee $throws (i32.add (local.get $throws)))
                (br_if $again (i32.lt_u (i32.const 3000))))
            (drop (i32.atomic.rmw.add offset=8 (i32.const 0) (i32.const 1)))
            (drop (memory.atomic.notify offset=8 (i32.const 0) (i32.const 1)))
            (drop (memory.atomic.wait64 (i32.const 16) (i64.const 0) (i64.const -1))))
        (func (export "_start") (local $count i32)
            (loop $next
                (drop (call $spawn (i32.const 0)))
                (drop (memory.atomic.wait32 (i32.const 8) (local.get $count) (i64.const -1)))
                (br_if $next (i32.lt_u (local.tee $count (i32.atomic.load (i32.const 8))) (i32.const 100))))
            (call $exit (local.get $count)))"#,
    );
    ran.failed(100, "");
}

#[test]
fn a_second_memory_is_refused() {
    run_text(r#"(memory 1 1 shared) (memory 1) (func (export "_start"))"#).refused("only one memory");
}

#[test]
fn atomics_work_in_a_module_that_starts_no_thread() {
    let ran = run_text(
        r#"(import "env" "memory" (memory 1 1 shared))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (func $prepare (i64.atomic.store16 (i32.const 0) (i64.const 0x10028)) (atomic.fence))
        (start $prepare)
        (func (export "_start")
            (drop (i64.atomic.rmw8.cmpxchg_u (i32.const 0) (i64.const 0x128) (i64.const 0x232)))
            (memory.atomic.wait32 (i32.const 4) (i32.const 0) (i64.const 1000))
            (memory.atomic.wait32 (i32.const 4) (i32.const 1) (i64.const -1))
            (call $exit (i32.add (i32.add) (i32.atomic.load (i32.const 0)))))"#,
    );
    // The new byte, a wait that timed out, and one that found another value.
    ran.failed(0x32 + 2 + 1, "");
}
