//! Sockets. Packets are taken as they come, whatever the runtime is waiting for.

mod datagrams;
mod loopback;
mod socket;
mod streams;
mod wire;

pub use datagrams::{Attachment, Datagram};
pub use socket::Socket;

use crate::local::Local;
use crate::time::{self, SECOND};
use crate::{Errno, event_loop, report};
use datagrams::Datagrams;
use pico_abi::{Address, AppId, Envelope, Header, Service};
use pico_ip::{Cause, Packet, Protocol};
use pico_services::session::Report;
use streams::Streams;
use wire::{FIRST_EPHEMERAL_PORT, Wire};

/// An app that has ended waits this long for each further part of what it wrote to be taken.
const LINGER: u64 = 2 * SECOND;

static NET: Local<Option<Net>> = Local::new(None);

#[derive(Default)]
struct Net {
    streams: Streams,
    datagrams: Datagrams,
    wire: Wire,
}

pub(crate) fn init(address: Address) {
    with(|net| net.wire.reset(address));
}

/// In a new container, every connection to the outside is reset, and every port is still open.
pub(crate) fn on_resume(address: Address) {
    let is_listening = with(|net| {
        net.wire.reset(address);
        net.datagrams.clear_queues();
        net.streams.reset();
        net.streams.ports().chain(net.datagrams.ports()).any(|port| port < FIRST_EPHEMERAL_PORT)
    });
    if is_listening {
        report::notify(Report::Listening);
    }
}

/// Takes a packet from the network. Returns whether it kept the packet's buffer.
pub(crate) fn on_packet(bytes: &[u8], envelope: &Envelope) -> bool {
    NET.try_with(|net| net.on_packet(bytes, envelope)).unwrap_or(false)
}

/// Sends what had to wait for room.
pub(crate) fn poll() {
    NET.try_with(|net| {
        if net.wire.try_unblock() {
            net.streams.flush_all(&mut net.wire);
        }
    });
}

/// Whether some packet waits for room on the switch.
pub(crate) fn is_blocked() -> bool {
    NET.try_with(|net| net.wire.is_blocked()).unwrap_or(false)
}

/// Closes every connection, as an operating system does for a program that exits. Those of an app that the user has
/// closed are left to be reset, so that what it was sending doesn't look complete.
pub fn close() {
    if pico_sys::shell_has_gone() {
        return;
    }
    NET.try_with(|net| {
        net.datagrams.unbind_all();
        net.streams.release_all(&mut net.wire);
        net.deliver_inside();
    });
    let undelivered = || NET.try_with(|net| net.streams.undelivered()).unwrap_or(0);
    loop {
        let left = undelivered();
        if left == 0 || pico_sys::shell_has_gone() {
            return;
        }
        if !event_loop::wait_until(time::now() + LINGER, || undelivered() < left) {
            log::warn!("a connection did not take the last of what the app wrote");
            return;
        }
    }
}

/// `work` must not use the app's memory unless that has been [touched](crate::memory::touch): a packet that came during
/// the fault would be lost.
fn with<R>(work: impl FnOnce(&mut Net) -> R) -> R {
    NET.with(|net| {
        let net = net.get_or_insert_default();
        let outcome = work(net);
        if net.deliver_inside() {
            event_loop::tasks::notify_waiters();
        }
        outcome
    })
}

impl Net {
    /// Delivers what the container has sent to itself, and all that answers it. Returns whether there was any.
    fn deliver_inside(&mut self) -> bool {
        let mut has_delivered = false;
        while let Some(bytes) = self.wire.take_inside() {
            self.on_packet(&bytes, &Envelope::default());
            has_delivered = true;
        }
        has_delivered
    }

    fn on_packet(&mut self, bytes: &[u8], envelope: &Envelope) -> bool {
        let Some((Header { source, .. }, _)) = Header::parse(bytes) else { return false };
        if envelope.is_gone() {
            let was_uplink = source == Service::UPLINK.address();
            let is_lost = |remote: Address| remote == source || (was_uplink && !remote.is_local());
            self.streams.lose(is_lost, &mut self.wire);
        }
        // What a service sends is a reply that nobody waits for any more.
        if source.is_local() && envelope.sender == AppId([0; 32]) {
            return false;
        }
        let Some(packet) = Packet::parse(bytes) else { return false };
        match packet.protocol() {
            Protocol::Tcp => {
                self.streams.on_packet(&packet, envelope.sender, &mut self.wire);
                false
            }
            Protocol::Udp => self.datagrams.on_packet(&packet, envelope, &mut self.wire),
        }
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
