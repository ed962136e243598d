//! The app's sockets. Packets are taken as they come, whatever the runtime is waiting for.

mod buffers;
mod datagrams;
mod imports;
mod socket;
mod streams;

pub use buffers::Buffers;
pub use imports::link;
pub use socket::Socket;

use crate::chores;
use crate::local::Local;
use crate::wasm_memory::Result;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use pico_abi::{Address, BufferId, Envelope, Error, Header, PAGE, Ready, Service};
use pico_ip::{Cause, Packet, Protocol};
use pico_services::files::Errno;
use pico_services::network::Endpoint;
use pico_services::session::Report;
use pico_sys::calls;

/// The most refusals that wait for room.
const MAX_BACKLOG: usize = 256;
/// An app that has ended waits this long for each further part of what it wrote to be taken.
const LINGER: i64 = 2_000_000_000;
const FIRST_UNNAMED_PORT: u16 = 49152;

static NET: Local<Option<Net>> = Local::new(None);

#[derive(Default)]
struct Net {
    streams: streams::Streams,
    datagrams: datagrams::Datagrams,
    wire: Wire,
}

#[derive(Default)]
struct Wire {
    address: Address,
    backlog: VecDeque<Vec<u8>>,
    /// Whether some packet waits for room on the switch.
    is_blocked: bool,
    last_port: u16,
}

pub fn start(address: Address) {
    NET.with(|net| *net = Some(Net { wire: Wire { address, ..Wire::default() }, ..Net::default() }));
}

/// In a new container, every connection is reset, and every port is still open.
pub fn rejoin(address: Address) {
    let is_listening = with(|Net { streams, datagrams, wire }| {
        *wire = Wire { address, last_port: wire.last_port, ..Wire::default() };
        datagrams.empty();
        streams.reset();
        streams.ports().chain(datagrams.ports()).any(|port| port < FIRST_UNNAMED_PORT)
    });
    Buffers::seal_again();
    if is_listening {
        crate::report(Report::Listening);
    }
}

/// `work` must not touch the app's memory unless that is [paged in](page_in): a packet that came during the fault
/// would be lost.
fn with<R>(work: impl FnOnce(&mut Net) -> R) -> R {
    NET.with(|net| work(net.get_or_insert_default()))
}

pub fn page_in(bytes: &[u8]) {
    for byte in bytes.iter().step_by(PAGE as usize).chain(bytes.last()) {
        // SAFETY: it is a reference.
        unsafe { core::ptr::read_volatile(byte) };
    }
}

/// Returns whether it kept the packet's buffer.
pub fn on_packet(bytes: &[u8], envelope: &Envelope) -> bool {
    let Some((Header { source, .. }, _)) = Header::parse(bytes) else { return false };
    let take = |net: &mut Net| {
        if envelope.is_gone() {
            let is_lost = |remote: Address| {
                remote == source || source == Service::UPLINK.address() && !remote.is_local()
            };
            net.streams.lose(is_lost, &mut net.wire);
        }
        // What a service sends is a reply that nobody waits for any more.
        let packet = Packet::parse(bytes).filter(|_| !source.is_local() || envelope.sender.0 != [0; 32])?;
        match packet.protocol() {
            Protocol::Tcp => net.streams.take(&packet, envelope.sender, &mut net.wire),
            Protocol::Udp => return Some(net.datagrams.take(&packet, envelope, &mut net.wire)),
        }
        None
    };
    NET.if_free(take).flatten().unwrap_or(false)
}

/// Sends what had to wait.
pub fn attend() {
    NET.if_free(|Net { streams, wire, .. }| {
        if wire.is_blocked && calls::wait(Ready::ROOM, 0) != 0 {
            wire.is_blocked = false;
            core::mem::take(&mut wire.backlog).into_iter().for_each(|packet| wire.post(packet));
            streams.flush_all(wire);
        }
    });
}

pub fn is_blocked() -> bool {
    NET.if_free(|net| net.wire.is_blocked).unwrap_or(false)
}

/// Closes every connection, as an operating system does for a program that exits. Those of an app that the user has
/// closed are left to be reset, so that what it was sending doesn't look complete.
pub fn close() {
    if pico_sys::shell_has_gone() {
        return;
    }
    NET.if_free(|net| {
        net.datagrams.unbind_all();
        net.streams.release_all(&mut net.wire);
    });
    let undelivered = || NET.if_free(|net| net.streams.undelivered()).unwrap_or(0);
    while let left @ 1.. = undelivered()
        && !pico_sys::shell_has_gone()
        && chores::wait_until(chores::deadline(LINGER), || undelivered() < left)
    {}
}

impl Wire {
    fn send(&mut self, packet: &[u8], buffer: BufferId) -> core::result::Result<(), Error> {
        calls::send(packet, buffer).inspect_err(|&error| self.is_blocked |= error == Error::Full)
    }

    /// For a packet that no connection would send again.
    fn post(&mut self, packet: Vec<u8>) {
        if self.send(&packet, BufferId::NONE) == Err(Error::Full) && self.backlog.len() < MAX_BACKLOG {
            self.backlog.push_back(packet);
        }
    }

    fn refuse(&mut self, packet: &Packet<'_>, cause: Cause) {
        packet.refusal(cause).into_iter().for_each(|refusal| self.post(refusal));
    }

    /// This container's end at the port asked for, or for 0 at any that `is_free`.
    fn end(&mut self, port: u16, is_free: impl Fn(Endpoint) -> bool) -> Result<Endpoint> {
        let mut ports = (FIRST_UNNAMED_PORT..=u16::MAX).map(|_| {
            self.last_port = self.last_port.wrapping_add(1).max(FIRST_UNNAMED_PORT);
            self.last_port
        });
        let at = |port: u16| Some(Endpoint { address: self.address.0, port }).filter(|&end| is_free(end));
        if port == 0 { ports.find_map(at) } else { at(port) }.ok_or(Errno::ADDRINUSE)
    }
}

fn errno(cause: Cause) -> Errno {
    match cause {
        Cause::NoRoute => Errno::NETUNREACH,
        Cause::Forbidden => Errno::ACCES,
        Cause::NoAnswer => Errno::HOSTUNREACH,
        Cause::NotListening => Errno::CONNREFUSED,
        Cause::TooMany => Errno::NOBUFS,
    }
}
