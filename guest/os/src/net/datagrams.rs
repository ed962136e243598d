//! UDP: bound ports, and what waits at each.

use super::errno;
use super::loopback::{self, Reach};
use super::wire::Wire;
use crate::{Errno, Result};
use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use pico_abi::{Address, BufferId, Envelope, Error};
use pico_ip::{Body, Cause, Flow, Packet};
use pico_services::network::{Endpoint, Peer};
use pico_sys::calls;

const MAX_PORTS: usize = 256;
/// What may wait at one port. Past either, new datagrams are dropped.
const MAX_WAITING: usize = 1024;
const MAX_WAITING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Datagrams {
    ports: BTreeMap<u16, Queue>,
}

#[derive(Default)]
pub struct Queue {
    reach: Reach,
    waiting: VecDeque<Datagram>,
    bytes: usize,
    /// Why something sent from this port was refused, until the app has heard.
    refusal: Option<Errno>,
}

pub struct Datagram {
    pub from: Peer,
    pub bytes: Vec<u8>,
    /// The receiver must release it.
    pub attachment: Option<Attachment>,
}

/// A sealed buffer, which a datagram can carry.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub buffer: BufferId,
    pub length: u64,
}

impl Datagrams {
    pub fn bind(&mut self, port: u16, reach: Reach, wire: &mut Wire) -> Result<u16> {
        if self.ports.len() >= MAX_PORTS {
            return Err(Errno::MFILE);
        }
        let port = wire.claim(port, |endpoint| !self.ports.contains_key(&endpoint.port))?.port;
        self.ports.insert(port, Queue { reach, ..Queue::default() });
        Ok(port)
    }

    pub fn unbind(&mut self, port: u16) {
        let Some(queue) = self.ports.remove(&port) else { return };
        for attachment in queue.waiting.iter().filter_map(|datagram| datagram.attachment) {
            calls::release(attachment.buffer);
        }
    }

    pub fn unbind_all(&mut self) {
        while let Some(&port) = self.ports.keys().next() {
            self.unbind(port);
        }
    }

    /// For a new container, which holds none of the attachments.
    pub fn clear_queues(&mut self) {
        for queue in self.ports.values_mut() {
            *queue = Queue { reach: queue.reach, ..Queue::default() };
        }
    }

    /// The ports that other apps can reach.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.ports.iter().filter(|(_, queue)| queue.reach == Reach::Apps).map(|(port, _)| *port)
    }

    /// The way from a port to `remote`. A loopback address means a private port of this container, if there is one.
    pub fn flow(&self, port: u16, remote: Endpoint, wire: &Wire) -> Flow {
        let is_private = self.ports.get(&remote.port).is_some_and(|queue| queue.reach == Reach::Private);
        if is_private && loopback::is_loopback(remote.address) {
            loopback::flow(port, remote)
        } else {
            Flow { local: wire.endpoint(port), remote }
        }
    }

    pub fn queue(&mut self, port: u16) -> Result<&mut Queue> {
        self.ports.get_mut(&port).ok_or(Errno::INVAL)
    }

    /// Returns whether it kept the packet's buffer.
    pub fn on_packet(&mut self, packet: &Packet<'_>, envelope: &Envelope, wire: &mut Wire) -> bool {
        let is_from_app = Address(packet.flow.remote.address).is_local();
        let queue = self.ports.get_mut(&packet.flow.local.port);
        let Some(queue) = queue.filter(|queue| queue.reach == Reach::Apps || !is_from_app) else {
            wire.refuse(packet, Cause::NotListening);
            return false;
        };
        match packet.body {
            Body::Datagram(bytes) if queue.has_room() => {
                let from = Peer { endpoint: packet.flow.remote, app: envelope.sender };
                let attachment =
                    envelope.sealed().map(|buffer| Attachment { buffer, length: envelope.buffer_length });
                queue.bytes += bytes.len();
                queue.waiting.push_back(Datagram { from, bytes: bytes.into(), attachment });
                attachment.is_some()
            }
            Body::Refusal(_, cause) => {
                queue.refusal = Some(errno(cause));
                false
            }
            _ => false,
        }
    }
}

impl Queue {
    pub fn is_ready(&self) -> bool {
        !self.waiting.is_empty() || self.refusal.is_some()
    }

    pub fn take(&mut self) -> Result<Datagram> {
        let Some(datagram) = self.waiting.pop_front() else {
            return Err(self.refusal.take().unwrap_or(Errno::AGAIN));
        };
        self.bytes -= datagram.bytes.len();
        Ok(datagram)
    }

    fn has_room(&self) -> bool {
        self.waiting.len() < MAX_WAITING && self.bytes < MAX_WAITING_BYTES
    }
}

pub fn send(wire: &mut Wire, flow: Flow, bytes: &[u8], buffer: BufferId) -> Result {
    if flow.remote.port == 0 {
        return Err(Errno::INVAL);
    }
    if loopback::is_inside(flow) && buffer != BufferId::NONE {
        return Err(Errno::NOTSUP);
    }
    let packet = flow.datagram(bytes).ok_or(Errno::MSGSIZE)?;
    wire.send(&packet, buffer).map_err(|error| match error {
        Error::Full => Errno::AGAIN,
        Error::Limit => Errno::NOBUFS,
        _ => Errno::NETUNREACH,
    })
}
