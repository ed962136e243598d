//! Sockets' ends outside the container, which are the OS's. The network's policy is the uplink's to apply.

use super::{Socket, bits};
use crate::errno::*;
use crate::fs::{self, READABLE, WRITABLE};
use crate::repeatable;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::Cell;
use core::net::SocketAddr;
use linux_raw_sys::general::{POLLERR, POLLHUP, POLLRDHUP};
use pico_abi::BufferId;
use pico_os::{Local, net, snapshot};
use pico_services::network::Endpoint;

/// The sockets that have such an end, and how many packets had come when they were last looked at.
static WATCHED: Local<(Vec<Weak<Socket>>, u32)> = Local::new((Vec::new(), 0));

pub struct Outside {
    socket: net::Socket,
    /// As it was last seen.
    readiness: Cell<u32>,
}

/// The OS turns the event loop in a call that would wait. No snapshot may be taken then, since a program's memory is lent.
fn attempt<T>(work: impl FnOnce() -> pico_os::Result<T>) -> Result<T> {
    Ok(snapshot::held_off(work)?)
}

/// Other apps are not on an unported program's network.
fn endpoint(address: SocketAddr) -> Result<Endpoint> {
    let endpoint = Endpoint::from(address);
    require(!pico_abi::Address(endpoint.address).is_local(), ENETUNREACH)?;
    Ok(endpoint)
}

impl Outside {
    /// Starts to connect.
    pub fn stream(owner: &Rc<Socket>, to: SocketAddr) -> Result<Rc<Self>> {
        Ok(Self::new(owner, net::Socket::connect(endpoint(to)?, 0)?))
    }

    pub fn datagrams(owner: &Rc<Socket>) -> Result<Rc<Self>> {
        repeatable::before_unrepeatable()?;
        Ok(Self::new(owner, net::Socket::bind(0)?))
    }

    fn new(owner: &Rc<Socket>, mut socket: net::Socket) -> Rc<Self> {
        socket.blocks = false;
        WATCHED.with(|(sockets, _)| sockets.push(Rc::downgrade(owner)));
        Rc::new(Self { socket, readiness: Cell::new(0) })
    }

    /// Fails with `EAGAIN` until the connection has been made or refused.
    pub fn outcome(&self) -> Result {
        require(self.socket.is_writable(), EAGAIN)?;
        match self.read(&mut [0], true) {
            Ok(_) | Err(EAGAIN) => Ok(()),
            Err(errno) => Err(errno),
        }
    }

    pub fn read(&self, out: &mut [u8], is_peek: bool) -> Result<usize> {
        require(self.socket.is_readable(), EAGAIN)?;
        attempt(|| self.socket.read(out, is_peek))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<usize> {
        attempt(|| self.socket.write(bytes))
    }

    pub fn shut_down(&self, reading: bool, writing: bool) -> Result {
        attempt(|| self.socket.shut_down(reading, writing))
    }

    pub fn send_to(&self, to: SocketAddr, bytes: &[u8]) -> Result {
        let to = endpoint(to)?;
        attempt(|| self.socket.send_to(to, bytes, BufferId::NONE))
    }

    /// Returns the next datagram from the network. Those of other apps are dropped.
    pub fn receive(&self) -> Result<(SocketAddr, Vec<u8>)> {
        loop {
            require(self.socket.is_readable(), EAGAIN)?;
            let datagram = attempt(|| self.socket.receive())?;
            if let Some(attachment) = datagram.attachment {
                pico_sys::calls::release(attachment.buffer);
            }
            let from = datagram.from.endpoint;
            if !pico_abi::Address(from.address).is_local() {
                return Ok((from.into(), datagram.bytes));
            }
        }
    }

    pub fn readiness(&self) -> u32 {
        let writable = bits([(self.socket.is_writable(), WRITABLE)]);
        if self.socket.is_for_datagrams() {
            return writable | bits([(self.socket.is_readable(), READABLE)]);
        }
        match self.read(&mut [0], true) {
            Ok(0) => writable | READABLE | POLLRDHUP,
            Ok(_) => writable | READABLE,
            Err(EAGAIN) => writable,
            Err(_) => WRITABLE | READABLE | POLLERR | POLLHUP,
        }
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        self.socket.close();
    }
}

/// Tells those who wait on such a socket of what the last packets may have changed.
pub fn poll() {
    let packets = pico_sys::packet_count();
    let (sockets, has_packets) = WATCHED.with(|(sockets, seen)| {
        sockets.retain(|socket| socket.strong_count() > 0);
        (sockets.clone(), core::mem::replace(seen, packets) != packets)
    });
    for socket in sockets.iter().filter_map(Weak::upgrade) {
        let Some(outside) = socket.outside() else { continue };
        let now = outside.readiness();
        if outside.readiness.replace(now) != now || has_packets && now & READABLE != 0 {
            fs::node::start_epoch();
            socket.notifier.notify();
        } else if has_packets && now != 0 {
            socket.notifier.notify();
        }
    }
}
