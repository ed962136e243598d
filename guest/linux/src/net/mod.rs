//! Sockets: Unix ones, and TCP and UDP.
//!
//! What listens inside stays inside. A loopback address means a socket of the container's if there is one, and else the
//! host's, as far as the app's network permission allows.

mod address;
mod connections;
mod inbox;
mod names;
mod options;
mod outside;
pub mod resolver;
mod transfer;

pub use address::{Address, Family};
pub use inbox::{Envelope, Received};
pub use options::{IPV6, TCP, UDP};
pub use outside::poll;

use crate::devices::{bits, pipe};
use crate::errno::*;
use crate::fs::{self, File, Inode, OpenFile, READABLE, Timeout, WRITABLE};
use crate::process::{Pid, table};
use crate::wait::Notifier;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use inbox::Inbox;
use linux_raw_sys::general::{O_RDWR, POLLERR, POLLHUP, POLLRDHUP, S_IFSOCK};
use linux_raw_sys::net::{SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM};
use outside::Outside;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Stream,
    Datagram,
    /// A connection that keeps the bounds of its messages.
    Packets,
}

pub struct Socket {
    this: Weak<Self>,
    pub family: Family,
    pub kind: Kind,
    local: RefCell<Address>,
    /// Whether its address is in the table of names. An accepted socket's is only its listener's.
    is_bound: Cell<bool>,
    /// The address that it was bound to, which connecting may make more specific.
    bound: RefCell<Address>,
    /// The address that it is connected to.
    remote: RefCell<Option<Address>>,
    peer: RefCell<Weak<Self>>,
    peer_pid: Cell<Pid>,
    outside: RefCell<Option<Rc<Outside>>>,
    /// `connect` has yet to report how the connection has gone.
    is_connecting: Cell<bool>,
    backlog: RefCell<Option<Backlog>>,
    inbox: RefCell<Inbox>,
    is_done_reading: Cell<bool>,
    is_done_writing: Cell<bool>,
    error: Cell<Option<Errno>>,
    /// By level and name.
    options: RefCell<BTreeMap<(u32, u32), Vec<u8>>>,
    pub notifier: Notifier,
}

struct Backlog {
    waiting: VecDeque<Rc<Socket>>,
    limit: usize,
    listener: Pid,
}

impl Kind {
    pub fn from_number(number: u32) -> Result<Self> {
        [Self::Stream, Self::Datagram, Self::Packets]
            .into_iter()
            .find(|kind| kind.number() == number)
            .ok_or(ESOCKTNOSUPPORT)
    }

    fn number(self) -> u32 {
        match self {
            Self::Stream => SOCK_STREAM,
            Self::Datagram => SOCK_DGRAM,
            Self::Packets => SOCK_SEQPACKET,
        }
    }
}

/// The id of the current process, or that of init for the runtime's own tasks.
pub fn own_pid() -> Pid {
    table::try_current().map_or(crate::process::INIT, |thread| thread.process.pid)
}

impl Socket {
    pub fn new(family: Family, kind: Kind) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            family,
            kind,
            local: RefCell::new(family.unbound()),
            is_bound: Cell::new(false),
            bound: RefCell::new(family.unbound()),
            remote: RefCell::new(None),
            peer: RefCell::default(),
            peer_pid: Cell::new(0),
            outside: RefCell::new(None),
            is_connecting: Cell::new(false),
            backlog: RefCell::new(None),
            inbox: RefCell::default(),
            is_done_reading: Cell::new(false),
            is_done_writing: Cell::new(false),
            error: Cell::new(None),
            options: RefCell::default(),
            notifier: Notifier::default(),
        })
    }

    pub fn unix_stream() -> Rc<Self> {
        Self::new(Family::Unix, Kind::Stream)
    }

    pub fn into_open_file(self: Rc<Self>, flags: u32) -> Result<Rc<OpenFile>> {
        let inode = Inode::local(S_IFSOCK | 0o777);
        let label = alloc::format!("socket:[{}]", inode.attributes.get().number);
        Ok(OpenFile::new(fs::anonymous_node(&label, inode)?, self, O_RDWR | flags))
    }

    pub fn local_address(&self) -> Address {
        self.local.borrow().clone()
    }

    pub fn remote_address(&self) -> Result<Address> {
        self.remote.borrow().clone().ok_or(ENOTCONN)
    }

    pub fn is_listening(&self) -> bool {
        self.backlog.borrow().is_some()
    }

    fn is_connected(&self) -> bool {
        self.remote.borrow().is_some()
    }

    fn peer(&self) -> Option<Rc<Self>> {
        self.peer.borrow().upgrade()
    }

    fn outside(&self) -> Option<Rc<Outside>> {
        self.outside.borrow().clone()
    }

    fn shared(&self) -> Result<Rc<Self>> {
        self.this.upgrade().ok_or(EBADF)
    }

    fn readiness_inside(&self) -> u32 {
        if let Some(backlog) = &*self.backlog.borrow() {
            return bits([(!backlog.waiting.is_empty(), READABLE)]);
        }
        let is_idle = self.kind != Kind::Datagram && !self.is_connected();
        // As on Linux, a socket counts as writable only once a good part of its room is free.
        let has_room = self.peer().is_none_or(|peer| peer.inbox.borrow().room() >= inbox::CAPACITY / 3);
        bits([
            (!self.inbox.borrow().is_empty(), READABLE),
            (self.is_done_reading.get(), READABLE | POLLRDHUP),
            (has_room || self.is_done_writing.get(), WRITABLE),
            (is_idle || self.is_done_reading.get() && self.is_done_writing.get(), POLLHUP),
            (self.error.get().is_some(), POLLERR),
        ])
    }
}

impl File for Socket {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        if out.is_empty() { Ok(0) } else { Ok(self.receive(out, false)?.count) }
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let sent = self.send(bytes, None, Envelope::default());
        if sent == Err(EPIPE) && self.kind == Kind::Stream { Err(pipe::broken()) } else { sent }
    }

    fn readiness(&self) -> u32 {
        match self.outside() {
            Some(outside) if self.kind == Kind::Stream => outside.readiness(),
            Some(outside) => outside.readiness() & READABLE | self.readiness_inside(),
            None => self.readiness_inside(),
        }
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.notifier)
    }

    fn timeout(&self, is_reading: bool) -> Option<Timeout> {
        self.time_limit(is_reading).map(|duration| Timeout { duration, outcome: Err(EAGAIN) })
    }

    fn available(&self, _: &OpenFile) -> Result<usize> {
        require(!self.is_listening(), EINVAL)?;
        self.unread()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_bound.get() {
            names::unbind(self.kind, &self.local.borrow());
        }
        for waiting in self.backlog.take().into_iter().flat_map(|backlog| backlog.waiting) {
            waiting.peer().inspect(|client| client.error.set(Some(ECONNRESET)));
        }
        self.leave_peer();
        // A sender may be waiting for room here.
        self.notifier.notify();
    }
}
