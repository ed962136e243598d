//! TCP, UDP and name lookup. Connections are the standard library's own types.

use crate::{check, descriptor, nanoseconds, output};
use pico_services::network::{self, Endpoint, MAX_DATAGRAM};
use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

/// How long [`connect`] gives each of a host's addresses.
const PATIENCE: Duration = Duration::from_secs(10);
const NO_BUFFER: RawFd = -1;

type LookUp = unsafe extern "C" fn(*const u8, usize, *mut [u8; 16], usize, *mut usize) -> i32;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn host_look_up(
        name: *const u8,
        length: usize,
        out: *mut [u8; 16],
        capacity: usize,
        count: *mut usize,
    ) -> i32;
    fn host_try_look_up(
        name: *const u8,
        length: usize,
        out: *mut [u8; 16],
        capacity: usize,
        count: *mut usize,
    ) -> i32;
    fn tcp_connect(to: *const Endpoint, timeout: i64, out: *mut RawFd) -> i32;
    fn tcp_listen(port: u32, out: *mut RawFd) -> i32;
    fn udp_bind(port: u32, out: *mut RawFd) -> i32;
    fn udp_send(fd: RawFd, to: *const Endpoint, bytes: *const u8, length: usize, buffer: RawFd) -> i32;
    fn udp_receive(
        fd: RawFd,
        bytes: *mut u8,
        capacity: usize,
        length: *mut usize,
        from: *mut network::Peer,
        buffer: *mut RawFd,
    ) -> i32;
    fn socket_peer(fd: RawFd, out: *mut network::Peer) -> i32;
    fn socket_port(fd: RawFd, out: *mut u32) -> i32;
    fn socket_timeout_set(fd: RawFd, is_for_writing: u32, timeout: i64) -> i32;
    fn buffer_seal(bytes: *const u8, length: usize, out: *mut RawFd) -> i32;
}

/// A host on the network, or another app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub address: SocketAddr,
    /// The app's id, which the kernel vouches for and which outlasts its releases and keys.
    pub app: Option<[u8; 32]>,
}

impl From<network::Peer> for Peer {
    fn from(peer: network::Peer) -> Self {
        Self { address: peer.endpoint.into(), app: Some(peer.app.0).filter(|id| *id != [0; 32]) }
    }
}

impl Peer {
    pub fn at(self, port: u16) -> SocketAddr {
        SocketAddr::new(self.address.ip(), port)
    }
}

/// Those of a host's addresses that the app may reach.
pub fn look_up(host: &str) -> io::Result<Vec<IpAddr>> {
    addresses(host_look_up, host)
}

/// Like [`look_up`], but it never waits. Call it again until it gives an answer.
pub fn try_look_up(host: &str) -> io::Result<Option<Vec<IpAddr>>> {
    match addresses(host_try_look_up, host) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        found => found.map(Some),
    }
}

fn addresses(import: LookUp, host: &str) -> io::Result<Vec<IpAddr>> {
    let mut found = [[0; 16]; 8];
    // SAFETY: the import reads the name, and writes the count and at most that many addresses.
    let count =
        output(|count| unsafe { import(host.as_ptr(), host.len(), found.as_mut_ptr(), found.len(), count) })?;
    Ok(found[..count].iter().map(|&address| Ipv6Addr::from(address).to_canonical()).collect())
}

/// Tries each of a host's addresses in turn.
pub fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for address in look_up(host)? {
        outcome = outcome.or_else(|_| connect_to((address, port).into(), Some(PATIENCE)));
    }
    outcome
}

/// With a timeout of zero it returns at once, and the stream can be written when it has connected.
pub fn connect_to(address: SocketAddr, timeout: Option<Duration>) -> io::Result<TcpStream> {
    // SAFETY: the import reads one endpoint, and writes one descriptor.
    descriptor(|out| unsafe { tcp_connect(&address.into(), nanoseconds(timeout), out) })
}

/// Takes connections from other apps; none come from the network. Port 0 is any that is free.
pub fn listen(port: u16) -> io::Result<TcpListener> {
    // SAFETY: the import writes one descriptor.
    descriptor(|out| unsafe { tcp_listen(port.into(), out) })
}

/// Makes a read, an accept or a receive fail with `TimedOut` once it has waited this long. The socket stays usable.
pub fn set_read_timeout(socket: impl AsFd, timeout: Option<Duration>) -> io::Result<()> {
    // SAFETY: the import takes no pointer.
    check(unsafe { socket_timeout_set(socket.as_fd().as_raw_fd(), 0, nanoseconds(timeout)) })
}

/// Makes a write fail with `TimedOut` once the peer has taken nothing for this long.
pub fn set_write_timeout(socket: impl AsFd, timeout: Option<Duration>) -> io::Result<()> {
    // SAFETY: the import takes no pointer.
    check(unsafe { socket_timeout_set(socket.as_fd().as_raw_fd(), 1, nanoseconds(timeout)) })
}

/// Who is at the other end.
pub fn peer(stream: &TcpStream) -> io::Result<Peer> {
    // SAFETY: the import writes one peer.
    output(|out| unsafe { socket_peer(stream.as_raw_fd(), out) }).map(Peer::from)
}

/// This app's own port.
pub fn port(socket: impl AsFd) -> io::Result<u16> {
    // SAFETY: the import writes one number.
    output(|out| unsafe { socket_port(socket.as_fd().as_raw_fd(), out) }).map(|port| port as u16)
}

/// Copies bytes into a buffer that nobody can change, to send to other apps with no further copy.
pub fn seal(bytes: &[u8]) -> io::Result<File> {
    // SAFETY: the import reads the bytes, and writes one descriptor.
    descriptor(|out| unsafe { buffer_seal(bytes.as_ptr(), bytes.len(), out) })
}

pub struct UdpSocket(OwnedFd);

pub struct Datagram {
    pub from: Peer,
    pub bytes: Vec<u8>,
    /// A sealed buffer, which can be read or sent on.
    pub buffer: Option<File>,
}

impl UdpSocket {
    /// Port 0 is any that is free. From the network, only replies come.
    pub fn bind(port: u16) -> io::Result<Self> {
        // SAFETY: the import writes one descriptor.
        descriptor(|out| unsafe { udp_bind(port.into(), out) }).map(Self)
    }

    /// `buffer` comes from [`seal`] or from another datagram, and only an app can receive it.
    pub fn send(&self, to: SocketAddr, bytes: &[u8], buffer: Option<&File>) -> io::Result<()> {
        let buffer = buffer.map_or(NO_BUFFER, File::as_raw_fd);
        // SAFETY: the import only reads the endpoint and the bytes.
        check(unsafe { udp_send(self.0.as_raw_fd(), &to.into(), bytes.as_ptr(), bytes.len(), buffer) })
    }

    /// Waits for a datagram. If one that was sent has been refused, this says so.
    pub fn receive(&self) -> io::Result<Datagram> {
        let (mut bytes, mut from, mut buffer) =
            (Vec::with_capacity(MAX_DATAGRAM), Default::default(), NO_BUFFER);
        // SAFETY: the import writes the peer, a new descriptor or none, and as many bytes as it says, within the capacity.
        unsafe {
            let (fd, room) = (self.0.as_raw_fd(), bytes.as_mut_ptr());
            bytes.set_len(output(|length| {
                udp_receive(fd, room, MAX_DATAGRAM, length, &raw mut from, &raw mut buffer)
            })?);
            bytes.shrink_to_fit();
            Ok(Datagram {
                from: from.into(),
                bytes,
                buffer: (buffer != NO_BUFFER).then(|| File::from_raw_fd(buffer)),
            })
        }
    }
}

impl AsFd for UdpSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
