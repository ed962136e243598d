//! UDP: bound ports, and what waits at each.

use super::{Wire, errno};
use crate::wasm_memory::Result;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use pico_abi::{BufferId, Envelope, Error};
use pico_ip::{Body, Cause, Flow, Packet};
use pico_services::files::Errno;
use pico_services::network::{Endpoint, Peer};
use pico_sys::calls;

const MAX_PORTS: usize = 256;
/// What may wait at one port. Past either, new datagrams are dropped.
const MAX_WAITING: usize = 1024;
const MAX_WAITING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Datagrams(BTreeMap<u16, Mailbox>);

#[derive(Default)]
pub struct Mailbox {
    waiting: VecDeque<Letter>,
    bytes: usize,
    /// Why something sent from here was refused, until the app has heard.
    refusal: Option<Errno>,
}

pub struct Letter {
    pub from: Peer,
    pub bytes: Vec<u8>,
    /// With its length. It is the receiver's to release.
    pub buffer: Option<(BufferId, u64)>,
}

impl Datagrams {
    pub fn bind(&mut self, port: u16, wire: &mut Wire) -> Result<u16> {
        (self.0.len() < MAX_PORTS).then_some(()).ok_or(Errno::MFILE)?;
        let port = wire.end(port, |end| !self.0.contains_key(&end.port))?.port;
        self.0.insert(port, Mailbox::default());
        Ok(port)
    }

    pub fn unbind(&mut self, port: u16) {
        let letters = self.0.remove(&port).into_iter().flat_map(|mailbox| mailbox.waiting);
        letters.filter_map(|letter| letter.buffer).for_each(|(buffer, _)| calls::release(buffer));
    }

    pub fn unbind_all(&mut self) {
        while let Some(&port) = self.0.keys().next() {
            self.unbind(port);
        }
    }

    /// For a new container, which holds none of their buffers.
    pub fn empty(&mut self) {
        self.0.values_mut().for_each(|mailbox| *mailbox = Mailbox::default());
    }

    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.0.keys().copied()
    }

    pub fn mailbox(&mut self, port: u16) -> Result<&mut Mailbox> {
        self.0.get_mut(&port).ok_or(Errno::INVAL)
    }

    /// Returns whether it kept the packet's buffer.
    pub fn take(&mut self, packet: &Packet<'_>, envelope: &Envelope, wire: &mut Wire) -> bool {
        match (self.0.get_mut(&packet.flow.local.port), packet.body) {
            (None, _) => wire.refuse(packet, Cause::NotListening),
            (Some(mailbox), Body::Refusal(_, cause)) => mailbox.refusal = Some(errno(cause)),
            (Some(mailbox), Body::Datagram(bytes))
                if mailbox.waiting.len() < MAX_WAITING && mailbox.bytes < MAX_WAITING_BYTES =>
            {
                let from = Peer { endpoint: packet.flow.remote, app: envelope.sender };
                let buffer = envelope.sealed().map(|buffer| (buffer, envelope.buffer_length));
                mailbox.bytes += bytes.len();
                mailbox.waiting.push_back(Letter { from, bytes: bytes.into(), buffer });
                return buffer.is_some();
            }
            _ => {}
        }
        false
    }
}

impl Mailbox {
    pub fn is_ready(&self) -> bool {
        !self.waiting.is_empty() || self.refusal.is_some()
    }

    pub fn take(&mut self) -> Result<Letter> {
        let letter = self.waiting.pop_front().ok_or_else(|| self.refusal.take().unwrap_or(Errno::AGAIN))?;
        self.bytes -= letter.bytes.len();
        Ok(letter)
    }
}

pub fn send(wire: &mut Wire, port: u16, remote: Endpoint, bytes: &[u8], buffer: BufferId) -> Result {
    let flow = Flow { local: Endpoint { address: wire.address.0, port }, remote };
    if remote.port == 0 {
        return Err(Errno::INVAL);
    }
    wire.send(&flow.datagram(bytes).ok_or(Errno::MSGSIZE)?, buffer).map_err(|error| match error {
        Error::Full => Errno::AGAIN,
        Error::Limit => Errno::NOBUFS,
        _ => Errno::NETUNREACH,
    })
}
