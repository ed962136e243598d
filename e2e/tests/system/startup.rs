//! Starting before the whole image has come.

use crate::sum;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::{Sandbox, repeat_under_kvm};
use pico_e2e::{app, checksum, forge, noise};
use pico_image::{Cpu, Role};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// Tells whether a launch with a startup set should need a path at the origin.
fn start_of(sandbox: &Sandbox, name: &str) -> impl Fn(&str) -> bool + use<> {
    let (site, manifest) = (sandbox.path("site"), forge::manifest(&sandbox.path("site"), name));
    let parts = [Role::Runtime, Role::Listing, Role::Startup(Cpu::detect().unwrap())]
        .into_iter()
        .filter_map(|role| manifest.part(role));
    let allowed: Vec<_> = parts
        .flat_map(|part| [forge::recipe(&site, part).packs, vec![part.recipe]].concat())
        .map(|object| object.path())
        .collect();
    move |path| path.ends_with(".boot") || allowed.iter().any(|allowed| allowed == path)
}

fn serve_only_the_start(sandbox: &Sandbox, origin: &Origin, name: &str) {
    let is_of_start = start_of(sandbox, name);
    origin.misbehave(move |request, response| {
        if !is_of_start(&request.path) {
            response.status = 403;
        }
    });
}

#[test]
fn a_recorded_start_needs_only_its_pages_and_the_rest_is_waited_for() {
    let (sandbox, big) = (Sandbox::default(), noise(1, 8 << 20));
    let origin = Origin::serve(&sandbox);
    sandbox.source("app", &[("big", &big)]);
    let record = ["--record-startup", "--", "script"];
    let link = &sandbox.pack_with_only("app", &origin.url, &record, b"page /app/big 4100096\n");
    let manifest = forge::manifest(&sandbox.path("site"), "app");
    for cpu in [Cpu::V2, Cpu::detect().unwrap()] {
        let (startup, code) =
            (manifest.part(Role::Startup(cpu)).unwrap(), manifest.part(Role::Code(cpu)).unwrap());
        assert_eq!(
            startup
                .spans
                .iter()
                .filter(|span| !span.code)
                .map(|span| (span.first_page, span.pages))
                .collect::<Vec<_>>(),
            [(1001, 1)]
        );
        assert!(startup.id.length < code.id.length * 9 / 10);
    }

    serve_only_the_start(&sandbox, &origin, "app");
    let mut app = sandbox.open(link, &["script"]).start();
    assert_eq!(app.ask("page /app/big 4100096"), checksum(0, &big[4_100_096..][..4096]).to_string());
    app.say("sum /app/big");
    app.expect_error("will go on once it can be fetched");
    origin.behave();
    assert_eq!(app.line(), sum(&big));
    // Code that was never recorded, and memory that starts as part of it.
    assert_eq!(
        ["mkdir /tmp/a", "write /tmp/a/b c", "list /tmp/a"].map(|line| app.ask(line)),
        ["done", "done", "b"]
    );
}

#[test]
fn the_rest_arrives_in_the_background_until_the_app_works_offline() {
    let (sandbox, big) = (Sandbox::default(), noise(1, 8 << 20));
    let origin = Origin::serve(&sandbox);
    sandbox.source("app", &[("big", &big)]);
    let link = sandbox.pack("app", &origin.url, &["--record-startup"]);
    let mut app = sandbox.open(&link, &["script"]).start();
    app.ask("list /");
    sandbox.wait_until_offline();
    app.finish();
    sandbox.settle();
    origin.go_down();
    assert_eq!(sandbox.open(&link, &["sum", "/app/big"]).run().text(), sum(&big));
}

#[test]
fn the_rest_leaves_the_network_to_the_app_until_that_has_been_quiet_for_a_while() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    sandbox.source("app", &[("big", &noise(1, 8 << 20))]);
    let link =
        sandbox.pack_with_input("app", &origin.url, &["--record-startup", "--", "script"], b"list /\n");
    let is_of_start = start_of(&sandbox, "app");
    let (asked, requests) = mpsc::channel();
    origin.misbehave(move |request, _| asked.send((request.path.clone(), Instant::now())).unwrap());
    let mut app = sandbox.open(&link, &["script"]).start();
    app.ask("list /");
    sandbox.wait_until_offline();

    let packs = requests.try_iter().filter(|(path, _)| !path.ends_with(".boot"));
    let (start, rest): (Vec<_>, Vec<_>) = packs.partition(|(path, _)| is_of_start(path));
    let lull = rest[0].1.saturating_duration_since(start.last().unwrap().1);
    assert!(lull >= Duration::from_millis(500), "{lull:?}");
}

#[test]
fn unrecorded_code_runs_after_the_first_contents_of_memory_have_brought_all_of_it() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let text = "*".repeat(1 << 18);
    let padding: String =
        (0..8000).map(|n| format!("(i32.store8 offset={n} (local.get 0) (i32.const 1))")).collect();
    // It prints a line. Given any input, it reads far into its data, and then makes its first call of `$cold`.
    let module = format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 5)
        (data (i32.const 0) "\08\00\00\00\04\00\00\00hi!\n{text}")
        (func (export "_start")
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
            (if (i32.load (i32.const 16)) (then (call $cold (i32.load8_u (i32.const 200000))))))
        (func $cold (param i32) {padding} (call $exit (local.get 0))))"#
    );
    let wasm = sandbox.write("cold.wasm", wat::parse_str(module).unwrap());
    let link = sandbox.pack(wasm, &origin.url, &["--record-startup"]);
    serve_only_the_start(&sandbox, &origin, "cold");
    let mut app = sandbox.open(&link, &[]).start();
    assert_eq!(app.line(), "hi!");
    origin.behave();
    sandbox.wait_until_offline();
    // A second launch leaves all of the code in the cache's memory, which then answers any request with that.
    assert_eq!(sandbox.open(&link, &[]).run().text(), "hi!");
    app.say("go");
    assert_eq!(app.finish(), Some(b'*'.into()));
}

#[test]
fn a_first_frame_takes_three_round_trips_and_a_repeat_launch_waits_for_none() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("paint"), &origin.url, &["--record-startup"]);
    serve_only_the_start(&sandbox, &origin, "paint");
    let draw =
        || sandbox.picodesk(["open", &link, "--headless", "--screenshot", "out.png"]).run().succeeded();
    draw();

    // Long enough for requests that don't depend on each other to overlap.
    sandbox.forget();
    sandbox.source("app", &[("note", b"a file")]);
    let probe = sandbox.pack("app", &origin.url, &[]);
    origin.misbehave(|_, _| std::thread::sleep(Duration::from_secs(1)));
    origin.take_log();
    assert_eq!(sandbox.open(&probe, &["read", "/app/note"]).run().text(), "a file");
    assert_eq!(origin.take_log().iter().map(|served| served.depth).max(), Some(3));

    origin.misbehave(|_, response| response.fate = pico_e2e::origin::Fate::Silent);
    assert_eq!(sandbox.open(&probe, &["read", "/app/note"]).run().text(), "a file");
}

#[test]
fn paging_and_traps_work_under_kvm() {
    repeat_under_kvm(
        &[
            "a_recorded_start_needs_only_its_pages",
            "traps_are_reported",
            "initial_memory_is_mapped",
            "auto_picks_kvm",
        ],
        &[],
    );
}
