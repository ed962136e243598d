//! Components for WASI 0.2, with stock Wasmtime as the judge.

use crate::{Site, accept, run};
use pico_e2e::process::{Ran, Run, free_port};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, built, noise, top};
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

const INPUT: &[u8] = b"abcdefg";

fn component(name: &str) -> PathBuf {
    built(&format!("wasm32-wasip2/release/{name}.wasm"))
}

/// Names each line that differs, under its heading.
#[track_caller]
fn assert_same_report(place: &str, ours: Ran, theirs: &str) {
    let report = String::from_utf8_lossy(&ours.stdout);
    let mut heading = "";
    let mut differences = String::new();
    for (ours, theirs) in report.lines().zip(theirs.lines()) {
        if theirs.starts_with('#') {
            heading = theirs;
        }
        if ours != theirs {
            differences += &format!("{heading}\n  ours:   {ours}\n  theirs: {theirs}\n");
        }
    }
    assert!(differences.is_empty(), "in {place}:\n{differences}{}", ours.stderr);
    assert_eq!(ours.text().lines().count(), theirs.lines().count(), "in {place}");
}

#[test]
fn every_function_answers_as_under_stock_wasmtime() {
    let survey = component("survey");
    let site = Site::new(&survey, "");
    let sandbox = &site.sandbox;
    std::fs::create_dir(sandbox.path("plain")).unwrap();
    let options = ["--dir", "plain::/", "--", "."];
    let mut stock = Command::new(built("release/stock-wasmtime"));
    let expected =
        stock.current_dir(sandbox.path("")).arg("compiled").arg(&survey).args(options).feed(INPUT).text();
    assert!(expected.lines().count() > 300 && expected.ends_with("the end"), "{expected}");
    assert_same_report("a shared folder", run(sandbox, &survey, &options).feed(INPUT), &expected);
    for folder in ["tmp", "data"] {
        assert_same_report(folder, site.open(&[folder]).feed(INPUT), &expected);
    }
}

#[test]
fn a_program_has_its_streams_and_its_exit_status() {
    let sandbox = Sandbox::default();
    let bytes = noise(1, 300_000);
    let copied = run(&sandbox, &component("plain"), &["cat"]).feed(&bytes).succeeded();
    assert!(copied == [&bytes[..], b"300000\n"].concat());
    run(&sandbox, &component("plain"), &["fail"]).run().failed(1, "");
    run(&sandbox, &component("plain"), &["unheard-of"]).run().failed(134, "trapped");
}

#[test]
fn the_network_is_reached_only_as_the_policy_allows() {
    let sandbox = Sandbox::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let fetch = format!("fetch {}", listener.local_addr().unwrap());
    let closed = format!("fetch 127.0.0.1:{}", free_port());
    assert_eq!(run(&sandbox, &component("plain"), &[&fetch]).run().text(), "HostUnreachable");
    let mut app = run(&sandbox, &component("plain"), &["--net"]).start();
    app.say(&fetch);
    accept(&listener).write_all(b"from the host").unwrap();
    assert_eq!(app.line(), "from the host");
    assert_eq!(app.ask(&closed), "ConnectionRefused");
    // The sandbox's config allows only the first address of the host's loopback.
    let forbidden = TcpListener::bind("127.0.0.2:0").unwrap();
    assert_eq!(app.ask(&format!("fetch {}", forbidden.local_addr().unwrap())), "PermissionDenied");
}

#[test]
fn a_listener_in_the_container_comes_before_the_hosts() {
    let sandbox = Sandbox::default();
    let on_host = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = on_host.local_addr().unwrap();
    let mut app = run(&sandbox, &component("plain"), &["--net"]).start();
    assert_eq!(app.ask(&format!("listen {address}")), address.to_string());
    assert_eq!(app.ask(&format!("greet localhost:{}", address.port())), "inside");
}

#[test]
fn no_other_app_reaches_a_components_listener() {
    let site = Site::new(&component("plain"), "");
    let mut server = site.open(&[]).start();
    assert_eq!(server.ask("listen [::]:7"), "[::]:7");
    let caller = site.sandbox.pack(app("caller"), &site.origin.url, &[]);
    let mut caller = site.sandbox.open(&caller, &[]).start();
    let found = caller.ask(&format!("find {}", site.link));
    let (address, _) = found.split_once(' ').filter(|_| found.starts_with("fd70:")).expect(&found);
    assert_eq!(caller.ask(&format!("ask [{address}]:7 hello")), "error: Connection refused (os error 14)");
    assert_eq!(server.ask("greet [::1]:7"), "inside");
}

#[test]
fn a_component_goes_on_from_a_capsule() {
    let site = Site::new(&component("plain"), "cwd = '/data/work'");
    let mut app = site.open(&[]).start();
    let before = ["count", "write note kept", "read /app/greeting", "variable HOME"];
    assert_eq!(before.map(|line| app.ask(line)), ["1", "done", "hello", "/data"]);
    let address = app.ask(&format!("listen 127.0.0.1:{}", free_port()));
    let mut resumed = site.resume_elsewhere();
    let after = ["count", "read /data/work/note", "read note", &format!("greet {address}")];
    assert_eq!(after.map(|line| resumed.ask(line)), ["2", "kept", "kept", "inside"]);
}

#[test]
fn a_component_draws_by_the_sdks_wit() {
    assert_eq!(Site::new(&component("drawing"), "").screenshot(&[]).first(), Some(&[0x12, 0x34, 0x56]));
}

#[test]
fn what_the_runtime_lacks_is_refused_by_name() {
    let sandbox = Sandbox::default();
    let cases = [
        ("wasi:http/outgoing-handler@0.2.3", "handle", "provides: wasi:http/outgoing-handler@0.2.3\n"),
        ("wasi:cli/stdout@0.3.0", "get-stdout", "provides: wasi:cli/stdout@0.3.0\n"),
        ("wasi:cli/exit@0.2.0", "explode", "provides: wasi:cli/exit@0.2.0#explode\n"),
        ("wasi:cli/exit@0.2.0", "exit", "doesn't export wasi:cli/run"),
    ];
    for (interface, function, cause) in cases {
        sandbox.write("needy.wasm", importer(interface, function));
        sandbox.picodesk(["run", "needy.wasm"]).run().refused(cause);
        let pack = ["pack", "needy.wasm", "--key", "key", "--host", "demo.test", "--out", "site"];
        sandbox.picodesk(pack).run().refused(cause);
    }
}

/// A component that imports one function, and does nothing else.
fn importer(interface: &str, function: &str) -> Vec<u8> {
    let with_length = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
    // One instance type, of two declarations: the type `func()`, and an export of that type.
    let types =
        [b"\x01\x42\x02\x01\x40\x00\x01\x00\x04\x00", &with_length(function.as_bytes())[..], b"\x01\x00"]
            .concat();
    let imports = [b"\x01\x00", &with_length(interface.as_bytes())[..], b"\x05\x00"].concat();
    [&b"\0asm\x0d\0\x01\0\x07"[..], &with_length(&types), b"\x0a", &with_length(&imports)].concat()
}

#[test]
fn the_python_sample_draws_its_first_dot() {
    let scratch = Sandbox::default();
    let tool = built("programs/componentize-py");
    for folder in ["sample-apps/dots", "sdk/wit"] {
        Command::new("cp")
            .args(["-r", "--parents", folder])
            .arg(scratch.path(""))
            .current_dir(top())
            .run()
            .succeeded();
    }
    let settings = String::from_utf8(scratch.read("sample-apps/dots/pico.toml")).unwrap();
    let build = settings.lines().find_map(|line| line.strip_prefix("build = \"componentize-py ")).unwrap();
    let mut python = Command::new("python3");
    python
        .args(["-c", "import componentize_py; componentize_py.script()"])
        .args(build.trim_end_matches('"').split(' '));
    python.env("PYTHONPATH", tool).current_dir(scratch.path("sample-apps/dots")).run().succeeded();

    let pixels = Site::new(&scratch.path("sample-apps/dots/dots.wasm"), "").screenshot(&[]);
    let first_dot = pixels.iter().filter(|&&pixel| pixel == [230, 69, 69]).count();
    assert_eq!(pixels[0], [0xfa, 0xf6, 0xf0]);
    assert!((1600..2000).contains(&first_dot), "{first_dot} pixels");
}
