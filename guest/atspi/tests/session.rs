//! The session bus, asked by D-Bus's own `dbus-send`.
#![allow(clippy::unwrap_used)]

use pico_atspi::{Bus, Kind};
use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::process::{Command, Stdio};

/// Returns what it prints for the answer.
fn ask(destination: &str, method: &str, arguments: &[&str]) -> String {
    let name = format!("pico-session-{}-{method}", std::process::id());
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let mut command = Command::new("dbus-send");
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:abstract={name}"));
    command.args(["--print-reply=literal", &format!("--dest={destination}"), "/"]);
    command.arg(format!("{destination}.{method}")).args(arguments);
    let program = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();

    let (mut socket, _) = listener.accept().unwrap();
    let mut bus = Bus::default();
    bus.connect(0, Kind::Session);
    let mut bytes = [0; 4096];
    while let Ok(length @ 1..) = socket.read(&mut bytes) {
        assert!(bus.receive(0, &bytes[..length], 0));
        socket.write_all(&std::mem::take(bus.outgoing(0).unwrap())).unwrap();
    }
    let output = program.wait_with_output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap().trim().into()
}

#[test]
fn a_program_gets_its_name_and_finds_no_service() {
    const DAEMON: &str = "org.freedesktop.DBus";
    assert_eq!(ask(DAEMON, "RequestName", &["string:org.example.App", "uint32:4"]), "uint32 1");
    assert!(ask(DAEMON, "GetNameOwner", &["string:org.example.Tray"]).contains("Error.NameHasNoOwner"));
    assert!(ask("org.example.Tray", "Show", &[]).contains("Error.ServiceUnknown"));
}
