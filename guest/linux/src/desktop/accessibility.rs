//! Joins the accessibility bus to the app's programs and to the shell.

use super::tab::check;
use crate::embedding::Surroundings;
use crate::errno::*;
use crate::fs::{OpenFile, READABLE};
use crate::net::{Address, Socket};
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::rc::Rc;
use linux_raw_sys::general::O_NONBLOCK;
use pico_atspi::Bus;
use pico_os::services::{Client, accessibility};
use pico_os::time;
use pico_services::display::Event;

const SOCKET: &str = "/run/session/accessibility";
const BACKLOG: usize = 64;

pub struct Accessibility {
    bus: Bus,
    listener: Rc<Socket>,
    listener_file: Rc<OpenFile>,
    /// By the numbers that the bus knows them by.
    connections: BTreeMap<u32, Rc<OpenFile>>,
    last_number: u32,
    services: Client,
}

impl Accessibility {
    /// Toolkits look for the bus only as they start, and are slower with it. So there is one only if the shell says
    /// that a screen reader is running.
    pub fn offer(surroundings: &mut Surroundings, services: Client) -> Result<Option<Self>> {
        if surroundings.variable("PICO_SCREEN_READER").is_none() {
            surroundings.set_default("GTK_A11Y", "none");
            surroundings.set_default("NO_AT_BRIDGE", "1");
            return Ok(None);
        }
        surroundings.set_default("AT_SPI_BUS_ADDRESS", &format!("unix:path={SOCKET}"));
        surroundings.set_default("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
        let listener = Socket::unix_stream();
        listener.bind(Address::Path(SOCKET.into()))?;
        listener.listen(BACKLOG)?;
        let listener_file = listener.clone().into_open_file(O_NONBLOCK)?;
        let this = Self {
            bus: Bus::default(),
            listener,
            listener_file,
            connections: BTreeMap::new(),
            last_number: 0,
            services,
        };
        this.send(&[]);
        Ok(Some(this))
    }

    pub fn handle_input(&mut self, event: Event) {
        self.bus.handle_input(event, time::now());
        if event.kind == Event::RESUME {
            self.send(&[]);
        }
    }

    /// Returns when it has more to do, if none of its [`files`](Self::files) changes before.
    pub fn turn(&mut self) -> Option<u64> {
        while let Ok(open) = self.listener.accept().and_then(|socket| socket.into_open_file(O_NONBLOCK)) {
            self.last_number += 1;
            self.bus.connect(self.last_number);
            self.connections.insert(self.last_number, open);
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
        self.connections.values().chain([&self.listener_file]).map(|open| &**open)
    }

    pub fn has_input(&self) -> bool {
        self.files().any(|open| open.file.readiness() & READABLE != 0)
    }

    fn send(&self, tree: &[u8]) {
        check("describe its controls", accessibility::set_tree(&self.services, tree));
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
                log::warn!("a program has broken the rules of the accessibility bus, and can't be read");
                return false;
            }
        }
    }
}
