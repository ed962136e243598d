//! TCP: connections, and the ports that take them.

use super::errno;
use super::loopback::{self, Reach};
use super::wire::Wire;
use crate::{Errno, Result};
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, VecDeque};
use pico_abi::{Address, AppId, BufferId, Error};
use pico_ip::{Body, Cause, Connection, Flow, Halt, Packet, Protocol};
use pico_services::network::Endpoint;

const MAX_STREAMS: usize = 1024;
/// For one port, and for one caller at that port, so that no app can shut the others out.
const MAX_WAITING: usize = 256;
const MAX_WAITING_FROM_ONE: usize = 64;

#[derive(Default)]
pub struct Streams {
    open: BTreeMap<Flow, Box<Stream>>,
    listeners: BTreeMap<u16, Listener>,
}

#[derive(Default)]
struct Listener {
    reach: Reach,
    /// The connections that the app has yet to accept.
    waiting: VecDeque<Flow>,
}

pub struct Stream {
    pub connection: Connection,
    pub app: AppId,
    /// The app has closed it, and it lasts only until what was written has been taken.
    is_released: bool,
    pub has_stopped_reading: bool,
}

impl Streams {
    pub fn connect(&mut self, remote: Endpoint, wire: &mut Wire) -> Result<Flow> {
        if self.open.len() >= MAX_STREAMS {
            return Err(Errno::MFILE);
        }
        let stays_inside = loopback::is_loopback(remote.address)
            && self.listeners.get(&remote.port).is_some_and(|listener| listener.reach == Reach::Private);
        let flow_from = |local: Endpoint| {
            if stays_inside { loopback::flow(local.port, remote) } else { Flow { local, remote } }
        };
        let is_free = |local: Endpoint| {
            !self.open.contains_key(&flow_from(local)) && !self.listeners.contains_key(&local.port)
        };
        let flow = flow_from(wire.claim(0, is_free)?);
        self.add(flow, Connection::connect(flow).ok_or(Errno::INVAL)?, AppId::default(), wire);
        Ok(flow)
    }

    pub fn listen(&mut self, port: u16, reach: Reach, wire: &mut Wire) -> Result<u16> {
        let port = wire.claim(port, |end| !self.listeners.contains_key(&end.port))?.port;
        self.listeners.insert(port, Listener { reach, waiting: VecDeque::new() });
        Ok(port)
    }

    pub fn waiting(&mut self, port: u16) -> Result<&mut VecDeque<Flow>> {
        self.listeners.get_mut(&port).map(|listener| &mut listener.waiting).ok_or(Errno::INVAL)
    }

    pub fn stop_listening(&mut self, port: u16, wire: &mut Wire) {
        for flow in self.listeners.remove(&port).unwrap_or_default().waiting {
            self.abort(flow, wire);
        }
    }

    /// Works on a connection, and then sends whatever that has made due.
    pub fn with<R>(&mut self, flow: Flow, wire: &mut Wire, work: impl FnOnce(&mut Stream) -> R) -> Result<R> {
        let stream = self.open.get_mut(&flow).ok_or(Errno::NOTCONN)?;
        let outcome = work(stream);
        let Stream { connection, is_released, has_stopped_reading, .. } = &mut **stream;
        while *has_stopped_reading && connection.read(<[u8]>::len).is_ok() {}
        match connection.flush(|packet| wire.send(packet, BufferId::NONE)) {
            Ok(()) | Err(Error::Full) => {}
            Err(_) => lose(connection),
        }
        // As on Linux, bytes that nobody will read reset the connection.
        if *is_released && (connection.undelivered() == 0 || connection.readiness().is_ok()) {
            self.abort(flow, wire);
        }
        Ok(outcome)
    }

    pub fn release(&mut self, flow: Flow, wire: &mut Wire) {
        self.update(flow, wire, |stream| {
            stream.is_released = true;
            if !stream.connection.is_connecting() {
                stream.connection.finish();
            }
        });
    }

    /// `app` is the packet's sender.
    pub fn on_packet(&mut self, packet: &Packet<'_>, app: AppId, wire: &mut Wire) {
        if packet.body == Body::Call {
            if let Err(cause) = self.admit(packet, app, wire) {
                wire.refuse(packet, cause);
            }
        } else if self.open.contains_key(&packet.flow) {
            self.update(packet.flow, wire, |stream| {
                stream.app = app;
                stream.connection.take(packet);
            });
        } else {
            wire.refuse(packet, Cause::NotListening);
        }
    }

    /// Queues a new connection for the app to accept.
    fn admit(&mut self, call: &Packet<'_>, app: AppId, wire: &mut Wire) -> core::result::Result<(), Cause> {
        let flow = call.flow;
        let Listener { reach, waiting } =
            self.listeners.get_mut(&flow.local.port).ok_or(Cause::NotListening)?;
        let is_inside = loopback::is_inside(flow);
        if *reach == Reach::Private && !is_inside {
            return Err(Cause::NotListening);
        }
        let from_caller = waiting.iter().filter(|other| other.remote.address == flow.remote.address);
        let has_room = (is_inside || from_caller.count() < MAX_WAITING_FROM_ONE)
            && waiting.len() < MAX_WAITING
            && self.open.len() < MAX_STREAMS;
        if !has_room || self.open.contains_key(&flow) {
            return Err(Cause::TooMany);
        }
        let connection = Connection::accept(call).ok_or(Cause::TooMany)?;
        waiting.push_back(flow);
        self.add(flow, connection, app, wire);
        Ok(())
    }

    /// Fails the connections to peers that have gone.
    pub fn lose(&mut self, is_lost: impl Fn(Address) -> bool, wire: &mut Wire) {
        let outside = self.open.iter_mut().filter(|(flow, _)| !loopback::is_inside(**flow));
        let lost = outside.filter(|(flow, _)| is_lost(Address(flow.remote.address)));
        lost.for_each(|(_, stream)| lose(&mut stream.connection));
        self.flush_all(wire);
    }

    /// Resets every connection to the outside, for a new container. Nothing is sent: the other ends heard that the
    /// earlier container had gone.
    pub fn reset(&mut self) {
        let public = self.listeners.values_mut().filter(|listener| listener.reach == Reach::Apps);
        for flow in public.flat_map(|listener| core::mem::take(&mut listener.waiting)) {
            self.open.remove(&flow);
        }
        self.open.retain(|flow, stream| !stream.is_released || loopback::is_inside(*flow));
        for (_, stream) in self.open.iter_mut().filter(|(flow, _)| !loopback::is_inside(**flow)) {
            stream.connection.fail(Halt::Reset);
        }
    }

    /// The ports that other apps can reach.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.listeners.iter().filter(|(_, listener)| listener.reach == Reach::Apps).map(|(port, _)| *port)
    }

    pub fn flush_all(&mut self, wire: &mut Wire) {
        for flow in self.flows() {
            self.flush(flow, wire);
        }
    }

    pub fn release_all(&mut self, wire: &mut Wire) {
        self.listeners.clear();
        for flow in self.flows() {
            self.release(flow, wire);
        }
    }

    pub fn undelivered(&self) -> usize {
        self.open.values().map(|stream| stream.connection.undelivered()).sum()
    }

    /// Changes a connection, unless it has gone.
    fn update(&mut self, flow: Flow, wire: &mut Wire, change: impl FnOnce(&mut Stream)) {
        // The only error is that there is no such connection, and then nothing is left to do.
        let _ = self.with(flow, wire, change);
    }

    fn flush(&mut self, flow: Flow, wire: &mut Wire) {
        self.update(flow, wire, |_| {});
    }

    fn flows(&self) -> VecDeque<Flow> {
        self.open.keys().copied().collect()
    }

    fn add(&mut self, flow: Flow, connection: Connection, app: AppId, wire: &mut Wire) {
        self.open.insert(
            flow,
            Box::new(Stream { connection, app, is_released: false, has_stopped_reading: false }),
        );
        self.flush(flow, wire);
    }

    fn abort(&mut self, flow: Flow, wire: &mut Wire) {
        if self.open.remove(&flow).is_some_and(|stream| !stream.connection.is_over()) {
            wire.send_or_queue(flow.refusal(Protocol::Tcp, Cause::NotListening));
        }
    }
}

fn lose(connection: &mut Connection) {
    connection.fail(if connection.is_connecting() { Halt::Refused(Cause::NoRoute) } else { Halt::Reset });
}

pub fn halt_errno(halt: Halt) -> Errno {
    match halt {
        Halt::Wait => Errno::AGAIN,
        Halt::End => Errno::PIPE,
        Halt::Reset => Errno::CONNRESET,
        Halt::Refused(cause) => errno(cause),
    }
}
