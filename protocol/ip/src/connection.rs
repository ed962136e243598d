//! One TCP connection. Each has a smoltcp interface of its own, so that a packet costs the same however many exist.

use crate::wire::{Slot, Wire};
use crate::{Body, Cause, Flow, Packet};
use alloc::vec;
use core::net::Ipv6Addr;
use pico_services::network::Endpoint;
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer, State};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IpCidr, IpEndpoint};

/// What each direction buffers. It is the largest window at its scale, since smoltcp scales the one in a SYN too.
pub const WINDOW: usize = (u16::MAX as usize) << 2;
/// Time stands still, so nothing is sent twice and an idle connection never wakes anyone.
const NOW: Instant = Instant::ZERO;

/// Why no bytes moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Wait,
    /// That direction has been closed in good order.
    End,
    Reset,
    /// It was never made.
    Refused(Cause),
}

pub struct Connection {
    interface: Interface,
    sockets: SocketSet<'static>,
    socket: SocketHandle,
    /// The next segment, and smoltcp's answer to one that was out of place.
    slots: [Slot; 2],
    is_finishing: bool,
    failure: Option<Halt>,
}

impl Connection {
    /// `None` if the remote end is no single host and port.
    pub fn connect(flow: Flow) -> Option<Self> {
        let mut this = Self::new(flow)?;
        let socket = this.sockets.get_mut::<Socket<'_>>(this.socket);
        socket.connect(this.interface.context(), place(flow.remote), place(flow.local)).ok()?;
        Some(this)
    }

    /// `None` if the packet is no sound call.
    pub fn accept(call: &Packet<'_>) -> Option<Self> {
        let mut this = Self::new(call.flow)?;
        this.socket_mut().listen(place(call.flow.local)).ok()?;
        this.take(call);
        (this.socket().state() == State::SynReceived).then_some(this)
    }

    fn new(flow: Flow) -> Option<Self> {
        let is_one_host = |end: &Endpoint| {
            let address = Ipv6Addr::from(end.address);
            !address.is_multicast() && !address.is_unspecified()
        };
        [flow.local, flow.remote].iter().all(is_one_host).then_some(())?;
        let mut wire = Wire { incoming: None, outgoing: &mut Slot::default() };
        let mut interface = Interface::new(Config::new(HardwareAddress::Ip), &mut wire, NOW);
        interface.update_ip_addrs(|addresses| _ = addresses.push(IpCidr::new(place(flow.local).addr, 128)));
        let mut socket = Socket::new(SocketBuffer::new(vec![0; WINDOW]), SocketBuffer::new(vec![0; WINDOW]));
        socket.set_ack_delay(None);
        // Without this, each segment would be cut to the room that the last ACK made, and only ever get smaller.
        socket.set_nagle_enabled(true);
        let mut sockets = SocketSet::new(vec![]);
        let socket = sockets.add(socket);
        Some(Self {
            interface,
            sockets,
            socket,
            slots: Default::default(),
            is_finishing: false,
            failure: None,
        })
    }

    /// Takes a packet of this connection's flow.
    pub fn take(&mut self, packet: &Packet<'_>) {
        match packet.body {
            _ if self.failure.is_some() => {}
            Body::Refusal(_, cause) if self.is_connecting() => self.fail(Halt::Refused(cause)),
            Body::Reset if self.is_connecting() => self.fail(Halt::Refused(Cause::NotListening)),
            // Only the other end can send one, so its sequence number needn't prove anything.
            Body::Reset | Body::Refusal(..) => self.fail(Halt::Reset),
            _ => {
                let mut wire = Wire { incoming: Some(packet.bytes), outgoing: &mut self.slots[1] };
                self.interface.poll_ingress_single(NOW, &mut wire, &mut self.sockets);
            }
        }
    }

    /// Sends all that is due. A packet that `send` fails on is kept for the next call.
    pub fn flush<E>(&mut self, mut send: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        // Once closed, smoltcp may ignore a window that opens; so it closes only when it needs none.
        if self.is_finishing && self.socket().may_send() && self.socket().send_queue() == 0 {
            self.socket_mut().close();
        }
        while self.failure.is_none() {
            self.slots.iter_mut().try_for_each(|slot| slot.flush(&mut send).map(drop))?;
            let mut wire = Wire { incoming: None, outgoing: &mut self.slots[0] };
            self.interface.poll_egress(NOW, &mut wire, &mut self.sockets);
            if self.slots[0].is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Offers `take` some of what has come, and forgets as many bytes as it returns. What came before a failure is kept.
    pub fn read(&mut self, take: impl FnOnce(&[u8]) -> usize) -> Result<usize, Halt> {
        self.readiness()?;
        self.socket_mut().recv(|bytes| twice(take(bytes))).map_err(|_| Halt::Reset)
    }

    /// What `read` would say.
    pub fn readiness(&mut self) -> Result<(), Halt> {
        match self.socket_mut().recv(|bytes| (0, bytes.len())) {
            Ok(1..) => Ok(()),
            Err(RecvError::Finished) => Err(Halt::End),
            _ => Err(self.failure.unwrap_or(Halt::Wait)),
        }
    }

    /// Offers `fill` some room, and sends as many bytes as it returns.
    pub fn write(&mut self, fill: impl FnOnce(&mut [u8]) -> usize) -> Result<usize, Halt> {
        self.room()?;
        self.socket_mut().send(|room| twice(fill(room))).map_err(|_| Halt::Reset)
    }

    /// What `write` would say.
    pub fn room(&self) -> Result<(), Halt> {
        match self.failure {
            Some(failure) => Err(failure),
            None if self.is_finishing => Err(Halt::End),
            None => self.socket().can_send().then_some(()).ok_or(Halt::Wait),
        }
    }

    /// How many more bytes may wait to be sent.
    pub fn free_bytes(&self) -> usize {
        self.socket().send_capacity() - self.socket().send_queue()
    }

    /// Closes the sending direction, after all that was written.
    pub fn finish(&mut self) {
        self.is_finishing = true;
    }

    /// Ends it without a word to the other end.
    pub fn fail(&mut self, why: Halt) {
        self.failure.get_or_insert(why);
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn is_connecting(&self) -> bool {
        self.failure.is_none() && self.socket().state() == State::SynSent
    }

    /// How many bytes the other end has yet to take, counting the close as one.
    pub fn undelivered(&self) -> usize {
        let is_closed = matches!(self.socket().state(), State::FinWait2 | State::TimeWait | State::Closed);
        if self.has_failed() {
            0
        } else {
            self.socket().send_queue() + usize::from(self.is_finishing && !is_closed)
        }
    }

    /// Whether no packet is due in either direction, ever again. There may still be bytes to read.
    pub fn is_over(&self) -> bool {
        self.has_failed()
            || matches!(self.socket().state(), State::TimeWait | State::Closed)
                && self.slots.iter().all(Slot::is_empty)
    }

    fn socket(&self) -> &Socket<'static> {
        self.sockets.get(self.socket)
    }

    fn socket_mut(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.socket)
    }
}

fn place(endpoint: Endpoint) -> IpEndpoint {
    IpEndpoint::new(Ipv6Addr::from(endpoint.address).into(), endpoint.port)
}

/// smoltcp wants a count, and a value to return.
fn twice(count: usize) -> (usize, usize) {
    (count, count)
}
