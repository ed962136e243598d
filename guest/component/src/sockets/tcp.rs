//! `wasi:sockets/tcp`

use super::options::{self, Options};
use super::types::{ErrorCode, Family, Result, SocketAddress};
use crate::app::{App, Handle, Interface, Kind, Resource, define, wit_enum};
use crate::poll;
use crate::streams::{self, Sink, Source};
use alloc::rc::Rc;
use core::cell::Cell;
use core::net::{IpAddr, SocketAddr};
use pico_os::net::Socket;
use pico_os::{Errno, SharedProcess, event_loop};
use wasmtime::component::Linker;

wit_enum!(Shutdown {
    "receive" Receive,
    "send" Send,
    "both" Both,
});

struct TcpSocket {
    family: Family,
    state: Cell<State>,
    /// The operation that has started, and that the app has yet to finish.
    in_progress: Cell<Option<Operation>>,
    options: Options,
}

#[derive(Clone, Copy)]
enum State {
    Unbound,
    Bound(SocketAddr),
    Listening(Socket, SocketAddr),
    Connecting(Socket, SocketAddr),
    /// The address is the peer's.
    Connected(Socket, SocketAddr),
    Failed(ErrorCode),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Bind,
    Connect,
    Listen,
}

/// A stream of a connected socket's.
struct Connection {
    socket: Socket,
    /// Keeps the socket open.
    _owner: Rc<TcpSocket>,
}

impl Resource for TcpSocket {
    const KIND: Kind = Kind::TcpSocket;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut create = Interface::new(linker, "wasi:sockets/tcp-create-socket")?;
    define!(create, |app| {
        "create-tcp-socket"(family: Family) -> Result<Handle> =>
            Ok(app.add(TcpSocket::new(family, State::Unbound, Options::default())));
    });
    let mut tcp = Interface::new(linker, "wasi:sockets/tcp")?;
    tcp.resource("tcp-socket", Kind::TcpSocket)?;
    define!(tcp, |app| {
        "start-bind"(this: Handle, _network: Handle, address: SocketAddress) -> Result =>
            get(app, &this).start(Operation::Bind, |socket| socket.bind(address));
        "finish-bind"(this: Handle) -> Result => get(app, &this).finish(Operation::Bind);
        "start-listen"(this: Handle) -> Result => get(app, &this).start(Operation::Listen, TcpSocket::listen);
        "finish-listen"(this: Handle) -> Result => get(app, &this).finish(Operation::Listen);
        "start-connect"(this: Handle, _network: Handle, address: SocketAddress) -> Result =>
            get(app, &this).start(Operation::Connect, |socket| socket.connect(address));
        "finish-connect"(this: Handle) -> Result<(Handle, Handle)> => {
            let socket = get(app, &this).finish_connecting()?;
            Ok(add_streams(app, &this, socket))
        };
        "accept"(this: Handle) -> Result<(Handle, Handle, Handle)> => {
            let listener = get(app, &this);
            let State::Listening(port, _) = listener.state.get() else { return Err(ErrorCode::InvalidState) };
            let socket = port.accept()?;
            let peer = listener.family.peer(socket.peer()?.endpoint.into());
            let handle = app.add(TcpSocket::new(listener.family, State::Connected(socket, peer), listener.options.clone()));
            let (input, output) = add_streams(app, &handle, socket);
            Ok((handle, input, output))
        };
        "shutdown"(this: Handle, how: Shutdown) -> Result => match get(app, &this).state.get() {
            State::Connected(socket, _) => Ok(socket.shut_down(how != Shutdown::Send, how != Shutdown::Receive)?),
            _ => Err(ErrorCode::InvalidState),
        };
        "local-address"(this: Handle) -> Result<SocketAddress> => get(app, &this).local_address().map(Into::into);
        "remote-address"(this: Handle) -> Result<SocketAddress> => match get(app, &this).state.get() {
            State::Connected(_, peer) => Ok(peer.into()),
            state => Err(state.refusal()),
        };
        "is-listening"(this: Handle) -> bool => matches!(get(app, &this).state.get(), State::Listening(..));
        "address-family"(this: Handle) -> Family => get(app, &this).family;
        "subscribe"(this: Handle) -> Handle => {
            let socket = get(app, &this);
            poll::subscribe(app, move |_| socket.is_ready())
        };
    });
    link_options(&mut tcp)
}

fn link_options(tcp: &mut Interface<'_>) -> wasmtime::Result<()> {
    define!(tcp, |app| {
        "set-listen-backlog-size"(this: Handle, size: u64) -> Result => match get(app, &this).state.get() {
            _ if size == 0 => Err(ErrorCode::InvalidArgument),
            State::Unbound | State::Bound(_) | State::Listening(..) => Ok(()),
            state => Err(state.refusal()),
        };
        "keep-alive-enabled"(this: Handle) -> Result<bool> => Ok(get(app, &this).options.keeps_alive.get());
        "set-keep-alive-enabled"(this: Handle, is_on: bool) -> Result => {
            get(app, &this).options.keeps_alive.set(is_on);
            Ok(())
        };
        "keep-alive-idle-time"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.keep_alive_idle_time.get());
        "set-keep-alive-idle-time"(this: Handle, time: u64) -> Result =>
            options::set_time(&get(app, &this).options.keep_alive_idle_time, time);
        "keep-alive-interval"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.keep_alive_interval.get());
        "set-keep-alive-interval"(this: Handle, time: u64) -> Result =>
            options::set_time(&get(app, &this).options.keep_alive_interval, time);
        "keep-alive-count"(this: Handle) -> Result<u32> => Ok(get(app, &this).options.keep_alive_count.get());
        "set-keep-alive-count"(this: Handle, count: u32) -> Result => get(app, &this).options.set_keep_alive_count(count);
        "hop-limit"(this: Handle) -> Result<u8> => Ok(get(app, &this).options.hop_limit.get());
        "set-hop-limit"(this: Handle, limit: u8) -> Result => get(app, &this).options.set_hop_limit(limit);
        "receive-buffer-size"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.receive_buffer_size.get());
        "set-receive-buffer-size"(this: Handle, size: u64) -> Result =>
            options::set_size(&get(app, &this).options.receive_buffer_size, size);
        "send-buffer-size"(this: Handle) -> Result<u64> => Ok(get(app, &this).options.send_buffer_size.get());
        "set-send-buffer-size"(this: Handle, size: u64) -> Result =>
            options::set_size(&get(app, &this).options.send_buffer_size, size);
    });
    Ok(())
}

fn get(app: &mut App, handle: &Handle) -> Rc<TcpSocket> {
    app.get(handle)
}

/// Returns an input stream and an output stream on `socket`, which is the connection that `owner` has.
fn add_streams(app: &mut App, owner: &Handle, socket: Socket) -> (Handle, Handle) {
    let owner = get(app, owner);
    let input = streams::add_input(app, Connection { socket, _owner: owner.clone() });
    (input, streams::add_output(app, Connection { socket, _owner: owner }))
}

fn check_unicast(address: SocketAddress) -> Result {
    let ip = SocketAddr::from(address).ip();
    let is_for_many = ip.is_multicast() || matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
    if is_for_many { Err(ErrorCode::InvalidArgument) } else { Ok(()) }
}

impl TcpSocket {
    fn new(family: Family, state: State, options: Options) -> Self {
        Self { family, state: Cell::new(state), in_progress: Cell::new(None), options }
    }

    fn start(&self, operation: Operation, next_state: impl FnOnce(&Self) -> Result<State>) -> Result {
        if self.in_progress.get().is_some() {
            return Err(ErrorCode::ConcurrencyConflict);
        }
        self.state.set(next_state(self)?);
        self.in_progress.set(Some(operation));
        Ok(())
    }

    fn finish(&self, operation: Operation) -> Result {
        if self.in_progress.get() != Some(operation) {
            return Err(ErrorCode::NotInProgress);
        }
        self.in_progress.set(None);
        Ok(())
    }

    /// As with Linux's `SO_REUSEADDR`, which WASI implies, the port is not taken until the socket listens.
    fn bind(&self, address: SocketAddress) -> Result<State> {
        let State::Unbound = self.state.get() else { return Err(ErrorCode::InvalidState) };
        check_unicast(address)?;
        let address = self.family.local(address)?;
        let trial = Socket::listen_private(address.port())?;
        trial.close();
        Ok(State::Bound(SocketAddr::new(address.ip(), trial.port())))
    }

    fn listen(&self) -> Result<State> {
        let State::Bound(address) = self.state.get() else { return Err(ErrorCode::InvalidState) };
        let mut listener = Socket::listen_private(address.port())?;
        listener.blocks = false;
        Ok(State::Listening(listener, address))
    }

    /// The app hears of a failure to connect when it finishes the operation.
    fn connect(&self, address: SocketAddress) -> Result<State> {
        let (State::Unbound | State::Bound(_)) = self.state.get() else {
            return Err(ErrorCode::InvalidState);
        };
        check_unicast(address)?;
        let address = self.family.remote(address)?;
        Ok(match Socket::connect(address.into(), 0) {
            Ok(socket) => State::Connecting(socket, address),
            Err(errno) => State::Failed(errno.into()),
        })
    }

    fn finish_connecting(&self) -> Result<Socket> {
        if self.in_progress.get() == Some(Operation::Connect)
            && !event_loop::wait_until(0, || self.is_ready())
        {
            return Err(ErrorCode::WouldBlock);
        }
        self.finish(Operation::Connect)?;
        let State::Connecting(socket, peer) = self.state.get() else {
            return Err(self.state.get().refusal());
        };
        if let Err(errno) = socket.room() {
            socket.close();
            self.state.set(State::Failed(errno.into()));
            return Err(errno.into());
        }
        self.state.set(State::Connected(socket, peer));
        Ok(socket)
    }

    fn local_address(&self) -> Result<SocketAddr> {
        match self.state.get() {
            State::Bound(address) | State::Listening(_, address) => Ok(address),
            State::Connected(socket, peer) => {
                Ok(SocketAddr::new(self.family.source_for(peer), socket.port()))
            }
            state => Err(state.refusal()),
        }
    }

    fn is_ready(&self) -> bool {
        match self.state.get() {
            State::Connecting(socket, _) => socket.is_writable(),
            State::Listening(listener, _) => self.in_progress.get().is_some() || listener.is_readable(),
            _ => true,
        }
    }
}

impl Drop for TcpSocket {
    fn drop(&mut self) {
        if let State::Listening(socket, _) | State::Connecting(socket, _) | State::Connected(socket, _) =
            self.state.get()
        {
            socket.close();
        }
    }
}

impl State {
    /// The error for what can't be done in this state.
    fn refusal(self) -> ErrorCode {
        if let Self::Failed(error) = self { error } else { ErrorCode::InvalidState }
    }
}

impl Source for Connection {
    fn is_ready(&self, _: &mut SharedProcess) -> bool {
        self.socket.is_readable()
    }

    fn read(&self, _: &mut SharedProcess, out: &mut [u8]) -> pico_os::Result<usize> {
        self.socket.read(out, false)
    }
}

impl Sink for Connection {
    fn room(&self) -> pico_os::Result<u64> {
        self.socket.room().map(|room| room as u64)
    }

    fn write(&self, _: &mut SharedProcess, bytes: &[u8]) -> pico_os::Result {
        // A write is short only if the connection has failed on the way.
        if self.socket.write(bytes)? == bytes.len() { Ok(()) } else { Err(Errno::CONNRESET) }
    }
}
