//! The accessibility bus of a Linux desktop app, and its session bus.
//!
//! Toolkits describe their controls by AT-SPI, over D-Bus. [`Bus`] stands in for all that they expect to find there: the
//! bus's daemon, the registry of programs, and a screen reader. It reads the controls that are showing into the tree
//! that the shell takes. It does no I/O itself: its caller moves each connection's bytes, and says what time it is.
#![no_std]

extern crate alloc;

mod connection;
mod control;
mod session;
mod walk;
mod wire;

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use connection::{Connection, Heard};
use pico_services::display::Event;
use walk::Walk;
use wire::Writer;

pub use connection::Kind;

/// Changes come in bursts. The controls are read this long after the first, in nanoseconds.
const DELAY: u64 = 60_000_000;

#[derive(Default)]
pub struct Bus {
    programs: BTreeMap<u32, Program>,
    /// The program and the path of each node in the last tree, by its id.
    nodes: BTreeMap<u32, (u32, String)>,
    last_id: u32,
    is_wanted: bool,
    /// Some program's controls differ from the last tree.
    has_news: bool,
}

struct Program {
    connection: Connection,
    is_registered: bool,
    /// When to read its controls again.
    due: Option<u64>,
    under_way: Option<Walk>,
    finished: Walk,
}

impl Bus {
    /// A program has connected. The caller numbers each connection, and uses no number twice.
    pub fn connect(&mut self, number: u32, kind: Kind) {
        let connection = Connection::new(number, kind);
        let program = Program {
            connection,
            is_registered: false,
            due: None,
            under_way: None,
            finished: Walk::default(),
        };
        self.programs.insert(number, program);
    }

    pub fn disconnect(&mut self, number: u32) {
        self.has_news |= self.programs.remove(&number).is_some_and(|program| program.is_registered);
    }

    /// Takes what a program has sent. Returns false if that breaks the protocol, and the connection should be closed.
    pub fn receive(&mut self, number: u32, bytes: &[u8], now: u64) -> bool {
        let Some(program) = self.programs.get_mut(&number) else { return false };
        program.connection.incoming.extend(bytes);
        loop {
            match program.connection.next() {
                Heard::Nothing => return true,
                Heard::Nonsense => return false,
                Heard::Change { registers } => {
                    program.is_registered |= registers;
                    program.due.get_or_insert(now + DELAY);
                }
                Heard::Reply { serial, body } => {
                    if let Some(walk) = &mut program.under_way {
                        walk.take_reply(&mut program.connection, serial, &body);
                    }
                }
            }
        }
    }

    /// What waits to be sent to a program. The caller takes off the front what it has sent.
    pub fn outgoing(&mut self, number: u32) -> Option<&mut Vec<u8>> {
        Some(&mut self.programs.get_mut(&number)?.connection.outgoing)
    }

    /// Takes an event of the tab's.
    pub fn handle_input(&mut self, event: Event, now: u64) {
        if event.kind == Event::SCREEN_READER || event.kind == Event::RESUME {
            self.is_wanted = event.kind == Event::SCREEN_READER && event.code == 1;
            for program in self.programs.values_mut() {
                program.due = Some(now);
            }
            return;
        }
        let mut arguments = Writer::default();
        let (interface, member, signature) = match event.kind {
            Event::NODE_PRESS => {
                arguments.number(0);
                ("Action", "DoAction", "i")
            }
            Event::NODE_FOCUS => ("Component", "GrabFocus", ""),
            Event::NODE_SELECT if event.x == event.y => {
                arguments.number(event.y.cast_unsigned());
                ("Text", "SetCaretOffset", "i")
            }
            Event::NODE_SELECT => {
                arguments.number(event.x.cast_unsigned());
                arguments.number(event.y.cast_unsigned());
                ("Text", "AddSelection", "ii")
            }
            _ => return,
        };
        if let Some((number, path)) = self.nodes.get(&event.code)
            && let Some(program) = self.programs.get_mut(number)
        {
            program.connection.call(path, &connection::atspi(interface), member, signature, &arguments.0);
        }
    }

    /// Does the work that is due. Returns the tree, if there is a new one.
    pub fn turn(&mut self, now: u64) -> Option<Vec<u8>> {
        for program in self.programs.values_mut() {
            if let Some(walk) = program.under_way.take_if(|walk| walk.is_finished()) {
                program.finished = walk;
                self.has_news = true;
            }
            if self.is_wanted && program.next_walk().is_some_and(|due| due <= now) {
                program.due = None;
                program.under_way = Some(Walk::begin(&mut program.connection));
            }
        }
        (self.is_wanted && core::mem::take(&mut self.has_news)).then(|| self.tree())
    }

    /// When to call [`turn`](Self::turn), if nothing comes before.
    pub fn due(&self) -> Option<u64> {
        self.programs.values().filter_map(Program::next_walk).min().filter(|_| self.is_wanted)
    }

    fn tree(&mut self) -> Vec<u8> {
        let earlier: BTreeMap<(u32, String), u32> =
            core::mem::take(&mut self.nodes).into_iter().map(|(id, place)| (place, id)).collect();
        let mut tree = Vec::new();
        for (&number, program) in &self.programs {
            for (path, mut node) in program.finished.nodes() {
                let place = (number, String::from(path));
                node.head.id = earlier.get(&place).copied().unwrap_or_else(|| {
                    self.last_id += 1;
                    self.last_id
                });
                self.nodes.insert(node.head.id, place);
                node.encode(|bytes| tree.extend(bytes));
            }
        }
        tree
    }
}

impl Program {
    fn next_walk(&self) -> Option<u64> {
        self.due.filter(|_| self.is_registered && self.under_way.is_none())
    }
}
