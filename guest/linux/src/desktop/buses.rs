//! Joins the session bus and the accessibility bus to the app's programs, and the second to the shell too.

use super::tab::check;
use crate::embedding::Surroundings;
use crate::errno::*;
use crate::fs::{OpenFile, READABLE};
use crate::net::{Address, Socket};
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::O_NONBLOCK;
use pico_atspi::{Bus, Kind};
use pico_os::services::{Client, accessibility};
use pico_os::time;
use pico_services::display::Event;

const SESSION_SOCKET: &str = "/run/session/bus";
const ACCESSIBILITY_SOCKET: &str = "/run/session/accessibility";
const BACKLOG: usize = 64;

pub struct Buses {
    bus: Bus,
    listeners: Vec<Listener>,
    /// By the numbers that the bus knows them by.
    connections: BTreeMap<u32, Rc<OpenFile>>,
    last_number: u32,
    services: Client,
}

struct Listener {
    kind: Kind,
    socket: Rc<Socket>,
    file: Rc<OpenFile>,
}

impl Listener {
    fn at(path: &str, kind: Kind) -> Result<Self> {
        let socket = Socket::unix_stream();
        socket.bind(Address::Path(path.into()))?;
        socket.listen(BACKLOG)?;
        Ok(Self { kind, file: socket.clone().into_open_file(O_NONBLOCK)?, socket })
    }
}

impl Buses {
    /// Toolkits look for the accessibility bus only as they start, and are slower with it. So there is one only if the
    /// shell says that a screen reader is running.
    pub fn offer(surroundings: &mut Surroundings, services: Client) -> Result<Self> {
        surroundings.set_default("DBUS_SESSION_BUS_ADDRESS", &format!("unix:path={SESSION_SOCKET}"));
        let mut listeners = Vec::from([Listener::at(SESSION_SOCKET, Kind::Session)?]);
        if surroundings.variable("PICO_SCREEN_READER").is_some() {
            surroundings.set_default("AT_SPI_BUS_ADDRESS", &format!("unix:path={ACCESSIBILITY_SOCKET}"));
            surroundings.set_default("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
            listeners.push(Listener::at(ACCESSIBILITY_SOCKET, Kind::Accessibility)?);
        } else {
            surroundings.set_default("GTK_A11Y", "none");
            surroundings.set_default("NO_AT_BRIDGE", "1");
        }
        let this =
            Self { bus: Bus::default(), listeners, connections: BTreeMap::new(), last_number: 0, services };
        this.send(&[]);
        Ok(this)
    }

    pub fn handle_input(&mut self, event: Event) {
        self.bus.handle_input(event, time::now());
        if event.kind == Event::RESUME {
            self.send(&[]);
        }
    }

    /// Returns when it has more to do, if none of its [`files`](Self::files) changes before.
    pub fn turn(&mut self) -> Option<u64> {
        for listener in &self.listeners {
            while let Ok(open) = listener.socket.accept().and_then(|socket| socket.into_open_file(O_NONBLOCK))
            {
                self.last_number += 1;
                self.bus.connect(self.last_number, listener.kind);
                self.connections.insert(self.last_number, open);
            }
        }
        let bus = &mut self.bus;
        self.connections.retain(|&number, open| {
            let stays = receive(bus, number, open);
            if !stays {
                bus.disconnect(number);
            }
            stays
        });
        let tree = bus.turn(time::now());
        for (&number, open) in &self.connections {
            if let Some(outgoing) = bus.outgoing(number).filter(|outgoing| !outgoing.is_empty()) {
                // If the program has gone, the next read says so.
                let written = open.file.write(open, outgoing).unwrap_or(0);
                outgoing.drain(..written);
            }
        }
        if let Some(tree) = tree {
            self.send(&tree);
        }
        self.bus.due()
    }

    pub fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.connections
            .values()
            .chain(self.listeners.iter().map(|listener| &listener.file))
            .map(|open| &**open)
    }

    pub fn has_input(&self) -> bool {
        self.files().any(|open| open.file.readiness() & READABLE != 0)
    }

    fn send(&self, tree: &[u8]) {
        if self.listeners.iter().any(|listener| listener.kind == Kind::Accessibility) {
            check("describe its controls", accessibility::set_tree(&self.services, tree));
        }
    }
}

/// Returns false once the connection has ended.
fn receive(bus: &mut Bus, number: u32, open: &OpenFile) -> bool {
    let mut bytes = [0; 16 << 10];
    loop {
        match open.file.read(open, &mut bytes) {
            Err(EAGAIN) => return true,
            Ok(0) | Err(_) => return false,
            Ok(length) if bus.receive(number, &bytes[..length], time::now()) => {}
            Ok(_) => {
                log::warn!("a program has broken the rules of D-Bus, and is cut off from it");
                return false;
            }
        }
    }
}
