//! The bus, with real GTK programs on an X server of their own.
#![allow(clippy::unwrap_used)]

use pico_atspi::{Bus, Kind};
use pico_services::accessibility::{Node, role};
use pico_services::display::Event;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

struct Rig {
    bus: Bus,
    listener: UnixListener,
    sockets: Vec<UnixStream>,
    tree: Vec<u8>,
    start: Instant,
    program: Child,
    server: Child,
}

impl Rig {
    fn run(words: &[&str]) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = server.spawn().unwrap();
        let display = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let name = format!("pico-atspi-{}", server.id());
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut program = Command::new(words[0]);
        program.args(&words[1..]).env_clear().env("HOME", env!("CARGO_TARGET_TMPDIR"));
        program.env("DISPLAY", format!(":{display}")).env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        program.env("LANG", "C.UTF-8").env("AT_SPI_BUS_ADDRESS", format!("unix:abstract={name}"));
        let program = program.stdout(Stdio::piped()).spawn().unwrap();
        let mut bus = Bus::default();
        bus.handle_input(Event { kind: Event::SCREEN_READER, code: 1, ..Event::default() }, 0);
        Self { bus, listener, sockets: Vec::new(), tree: Vec::new(), start: Instant::now(), program, server }
    }

    fn turn(&mut self) {
        assert!(self.start.elapsed() < Duration::from_secs(60), "the tree is {:#?}", self.nodes());
        let now = self.start.elapsed().as_nanos() as u64;
        if let Ok((socket, _)) = self.listener.accept() {
            socket.set_nonblocking(true).unwrap();
            self.bus.connect(self.sockets.len() as u32, Kind::Accessibility);
            self.sockets.push(socket);
        }
        for (number, mut socket) in (0..).zip(&self.sockets) {
            let mut bytes = [0; 65536];
            let length = socket.read(&mut bytes).unwrap_or(0);
            assert!(self.bus.receive(number, &bytes[..length], now));
            let outgoing = self.bus.outgoing(number).unwrap();
            outgoing.drain(..socket.write(outgoing).unwrap_or(0));
        }
        self.tree = self.bus.turn(now).unwrap_or(self.tree.clone());
        std::thread::sleep(Duration::from_millis(1));
    }

    fn nodes(&self) -> Vec<Node<'_>> {
        let mut rest = &self.tree[..];
        std::iter::from_fn(|| Node::take(&mut rest)).collect()
    }

    fn find(&mut self, is_wanted: impl Fn(&Node<'_>) -> bool) -> u32 {
        loop {
            if let Some(node) = self.nodes().into_iter().find(&is_wanted) {
                return node.head.id;
            }
            self.turn();
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        for child in [&mut self.program, &mut self.server] {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[test]
fn a_button_is_found_by_its_name_and_can_be_pressed() {
    let mut rig = Rig::run(&["zenity", "--question", "--text=Sure?", "--cancel-label=Never"]);
    rig.find(|node| node.head.role == role::LABEL && node.name == "Sure?");
    let code = rig.find(|node| node.head.role == role::BUTTON && node.name == "Never");
    rig.bus.handle_input(Event { kind: Event::NODE_PRESS, code, ..Event::default() }, 0);
    while rig.program.try_wait().unwrap().is_none() {
        rig.turn();
    }
    assert_eq!(rig.program.wait().unwrap().code(), Some(1));
}

#[test]
fn the_tree_follows_a_fields_caret() {
    let mut rig = Rig::run(&["zenity", "--entry", "--entry-text=typed é"]);
    let code = rig.find(|node| node.head.role == role::TEXT_FIELD && node.value == "typed é");
    rig.bus.handle_input(Event { kind: Event::NODE_SELECT, code, x: 2, y: 2, modifiers: 0 }, 0);
    rig.find(|node| node.head.id == code && node.head.caret == 2);
}
