//! `wasi:sockets/udp`

use super::options::{self, Options};
use super::types::{ErrorCode, Family, Result, SocketAddress};
use crate::app::{App, Handle, Interface, Kind, Resource, define};
use crate::poll::{self, Pollable};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;
use core::net::SocketAddr;
use pico_abi::BufferId;
use pico_os::Errno;
use pico_os::net::Socket;
use wasmtime::component::{ComponentType, Lift, Linker, Lower};

/// The most datagrams that one call takes or gives, as under Wasmtime.
const MAX_DATAGRAMS: u64 = 16;

struct UdpSocket {
    family: Family,
    bound: Cell<Option<(Socket, SocketAddr)>>,
    /// The app has yet to finish the operation.
    is_binding: Cell<bool>,
    /// The only address that it talks to.
    remote: Cell<Option<SocketAddr>>,
    options: Options,
}

/// What both of a socket's streams work on.
#[derive(Clone)]
struct Port {
    socket: Socket,
    owner: Rc<UdpSocket>,
}

struct IncomingDatagrams(Port);
struct OutgoingDatagrams(Port);

#[derive(ComponentType, Lower)]
#[component(record)]
struct Incoming {
    data: Vec<u8>,
    #[component(name = "remote-address")]
    from: SocketAddress,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Outgoing {
    data: Vec<u8>,
    #[component(name = "remote-address")]
    to: Option<SocketAddress>,
}

impl Resource for UdpSocket {
    const KIND: Kind = Kind::UdpSocket;
}

impl Resource for IncomingDatagrams {
    const KIND: Kind = Kind::IncomingDatagrams;
}

impl Resource for OutgoingDatagrams {
    const KIND: Kind = Kind::OutgoingDatagrams;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut create = Interface::new(linker, "wasi:sockets/udp-create-socket")?;
    define!(create, |app| {
        "create-udp-socket"(family: Family) -> Result<Handle> => Ok(app.add(UdpSocket::new(family)));
    });
    let mut udp = Interface::new(linker, "wasi:sockets/udp")?;
    udp.resource("udp-socket", Kind::UdpSocket)?;
    define!(udp, |app| {
        "start-bind"(this: Handle, _network: Handle, address: SocketAddress) -> Result => get(app, &this).bind(address);
        "finish-bind"(this: Handle) -> Result =>
            if get(app, &this).is_binding.take() { Ok(()) } else { Err(ErrorCode::NotInProgress) };
        "stream"(this: Handle, remote: Option<SocketAddress>) -> Result<(Handle, Handle)> => {
            let owner = get(app, &this);
            let (socket, _) = owner.bound.get().ok_or(ErrorCode::InvalidState)?;
            owner.remote.set(remote.map(|remote| owner.family.remote(remote)).transpose()?);
            let port = Port { socket, owner };
            Ok((app.add(IncomingDatagrams(port.clone())), app.add(OutgoingDatagrams(port))))
        };
        "local-address"(this: Handle) -> Result<SocketAddress> => get(app, &this).local_address().map(Into::into);
        "remote-address"(this: Handle) -> Result<SocketAddress> =>
            get(app, &this).remote.get().map(Into::into).ok_or(ErrorCode::InvalidState);
        "address-family"(this: Handle) -> Family => get(app, &this).family;
        "unicast-hop-limit"(this: Handle) -> Result<u8> => Ok(get(app, &this).options.hop_limit.get());
        "set-unicast-hop-limit"(this: Handle, limit: u8) -> Result => get(app, &this).options.set_hop_limit(limit);
        "receive-buffer-size"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.receive_buffer_size.get());
        "set-receive-buffer-size"(this: Handle, size: u64) -> Result =>
            options::set_size(&get(app, &this).options.receive_buffer_size, size);
        "send-buffer-size"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.send_buffer_size.get());
        "set-send-buffer-size"(this: Handle, size: u64) -> Result =>
            options::set_size(&get(app, &this).options.send_buffer_size, size);
        "subscribe"(_this: Handle) -> Handle => app.add(Pollable::Deadline(0));
    });
    link_streams(&mut udp)
}

fn link_streams(udp: &mut Interface<'_>) -> wasmtime::Result<()> {
    udp.resource("incoming-datagram-stream", Kind::IncomingDatagrams)?;
    define!(udp, |app| {
        "receive"(this: Handle, most: u64) -> Result<Vec<Incoming>> => app.get::<IncomingDatagrams>(&this).0.receive(most);
        "subscribe"(this: Handle) -> Handle => {
            let stream = app.get::<IncomingDatagrams>(&this);
            poll::subscribe(app, move |_| stream.0.socket.is_readable())
        };
    });
    udp.resource("outgoing-datagram-stream", Kind::OutgoingDatagrams)?;
    define!(udp, |app| {
        "check-send"(this: Handle) -> Result<u64> =>
            Ok(if app.get::<OutgoingDatagrams>(&this).0.socket.is_writable() { MAX_DATAGRAMS } else { 0 });
        "send"(this: Handle, datagrams: Vec<Outgoing>) -> Result<u64> =>
            app.get::<OutgoingDatagrams>(&this).0.send_all(&datagrams);
        "subscribe"(this: Handle) -> Handle => {
            let stream = app.get::<OutgoingDatagrams>(&this);
            poll::subscribe(app, move |_| stream.0.socket.is_writable())
        };
    });
    Ok(())
}

fn get(app: &mut App, handle: &Handle) -> Rc<UdpSocket> {
    app.get(handle)
}

impl UdpSocket {
    fn new(family: Family) -> Self {
        Self {
            family,
            bound: Cell::new(None),
            is_binding: Cell::new(false),
            remote: Cell::new(None),
            options: Options::default(),
        }
    }

    fn bind(&self, address: SocketAddress) -> Result {
        if self.is_binding.get() {
            return Err(ErrorCode::ConcurrencyConflict);
        }
        if self.bound.get().is_some() {
            return Err(ErrorCode::InvalidState);
        }
        let address = self.family.local(address)?;
        let mut socket = Socket::bind_private(address.port())?;
        socket.blocks = false;
        self.bound.set(Some((socket, SocketAddr::new(address.ip(), socket.port()))));
        self.is_binding.set(true);
        Ok(())
    }

    fn local_address(&self) -> Result<SocketAddr> {
        let (_, address) = self.bound.get().ok_or(ErrorCode::InvalidState)?;
        Ok(match self.remote.get() {
            Some(remote) if address.ip().is_unspecified() => {
                SocketAddr::new(self.family.source_for(remote), address.port())
            }
            _ => address,
        })
    }
}

impl Drop for UdpSocket {
    fn drop(&mut self) {
        if let Some((socket, _)) = self.bound.get() {
            socket.close();
        }
    }
}

impl Port {
    fn receive(&self, most: u64) -> Result<Vec<Incoming>> {
        let remote = self.owner.remote.get();
        let mut received = Vec::new();
        while (received.len() as u64) < most.min(MAX_DATAGRAMS) {
            match self.socket.receive() {
                Ok(datagram) => {
                    let from = self.owner.family.peer(datagram.from.endpoint.into());
                    if remote.is_none_or(|remote| remote == from) {
                        received.push(Incoming { data: datagram.bytes, from: from.into() });
                    }
                }
                // As on Linux, only a socket with one peer hears that a port is closed.
                Err(Errno::CONNREFUSED) if remote.is_none() => {}
                Err(errno) if errno != Errno::AGAIN && received.is_empty() => return Err(errno.into()),
                Err(_) => break,
            }
        }
        Ok(received)
    }

    /// Returns how many it sent.
    fn send_all(&self, datagrams: &[Outgoing]) -> Result<u64> {
        let mut count = 0;
        for datagram in datagrams {
            match self.send(datagram) {
                Ok(()) => count += 1,
                Err(error) if error != ErrorCode::WouldBlock && count == 0 => return Err(error),
                Err(_) => break,
            }
        }
        Ok(count)
    }

    fn send(&self, datagram: &Outgoing) -> Result {
        let given = datagram.to.map(|to| self.owner.family.remote(to)).transpose()?;
        let to = match (given, self.owner.remote.get()) {
            (Some(given), Some(remote)) if given != remote => None,
            (given, remote) => given.or(remote),
        };
        let to = to.ok_or(ErrorCode::InvalidArgument)?;
        Ok(self.socket.send_to(to.into(), &datagram.data, BufferId::NONE)?)
    }
}
