//! Threads and sockets.

use crate::agree;
use pico_e2e::app;
use pico_e2e::compilers::Builds;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use std::io::{Read, Write};
use std::net::TcpListener;

const SOCKETS: &str = r#"$CC -O1 "$OURS/sockets.c" -pthread -o program"#;

#[test]
fn threads_behave_as_on_linux() {
    agree(&Builds::by(r#"$CC -O1 "$OURS/threads.c" -pthread -o program"#), &[], &[]);
}

#[test]
fn zstandards_workers_give_the_native_bytes() {
    let builds = Builds::by(
        r#"zstd=$THEIRS/zstd-sys/source
        $CC -DZSTD_MULTITHREAD -DZSTD_NO_INLINE -I "$zstd" "$OURS/squeeze.c" "$zstd"/common/*.c "$zstd"/compress/*.c \
            -pthread -o program"#,
    );
    let text: String = (0..400_000u64).map(|number| format!("{} ", number * number % 99_991)).collect();
    let compressed = agree(&builds, &[], text.as_bytes());
    assert!(zstd::decode_all(&compressed[..]).unwrap() == text.as_bytes());
}

/// `run` gives the program no network, which its own ports don't need.
#[test]
fn sockets_behave_as_on_linux() {
    agree(&Builds::by(SOCKETS), &[], &[]);
}

#[test]
fn loopback_is_the_hosts_where_the_program_has_no_listener() {
    let builds = Builds::by(SOCKETS);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let length = stream.read_to_end(&mut Vec::new()).unwrap();
        stream.write_all(format!("the host got {length}\n").as_bytes()).unwrap();
    });
    let sandbox = Sandbox::default();
    let printed = sandbox.picodesk(["run", "--net"]).arg(&builds.module).args(["--", &port]).run().text();
    assert!(printed.contains("the host got 3145728\n"), "{printed}");
}

#[test]
fn no_other_app_reaches_a_programs_ports() {
    let builds = Builds::by(SOCKETS);
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    std::fs::copy(&builds.module, sandbox.path("server.wasm")).unwrap();
    let link = sandbox.pack("server.wasm", &origin.url, &[]);
    let server = sandbox.open(&link, &["listen"]).start();
    assert_eq!(server.line(), "listening");
    let mut caller = sandbox.open(&sandbox.pack(app("caller"), &origin.url, &[]), &[]).start();
    let found = caller.ask(&format!("find {link}"));
    let (address, _) = found.split_once(' ').filter(|_| found.starts_with("fd70:")).expect(&found);
    for verb in ["ask", "tell"] {
        assert_eq!(
            caller.ask(&format!("{verb} [{address}]:7 hello")),
            "error: Connection refused (os error 14)"
        );
    }
}
