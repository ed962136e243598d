//! A TLS connection, from the lookup of its host on. No call here waits.

use crate::invalid_input;
use pico_sdk::net;
use pico_sdk::poll::Until;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long an address is given, while the host has another to try.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Connection {
    host: String,
    port: u16,
    tls: ClientConnection,
    /// The addresses that have yet to be tried. `None` during the lookup.
    addresses: Option<VecDeque<IpAddr>>,
    socket: Option<TcpStream>,
    /// When the socket was made, until it has connected.
    connecting_since: Option<Instant>,
    pub end: Option<End>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The server has said, within TLS, that it has no more.
    Closed,
    /// Anyone on the way may have ended the connection.
    Cut,
}

impl Connection {
    /// `request` is sent once the connection is ready.
    pub fn new(config: Arc<ClientConfig>, host: &str, port: u16, request: &[u8]) -> io::Result<Self> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(invalid_input)?;
        let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
        tls.set_buffer_limit(None);
        tls.writer().write_all(request)?;
        Ok(Self {
            host: host.into(),
            port,
            tls,
            addresses: None,
            socket: None,
            connecting_since: None,
            end: None,
        })
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// What to wait for before the next step. `None` while only time will tell.
    pub fn condition(&self) -> Option<Until<'_>> {
        let socket = self.socket.as_ref().filter(|_| self.connecting_since.is_none())?.as_fd();
        Some(if self.tls.wants_write() { Until::Writable(socket) } else { Until::Readable(socket) })
    }

    /// Takes one step, and adds what the server has sent to `received`. Returns whether anything happened.
    pub fn step(&mut self, received: &mut Vec<u8>) -> io::Result<bool> {
        if self.socket.is_none() || self.connecting_since.is_some() {
            return self.connect().map_err(|error| self.explain(&error));
        }
        let has_sent = self.send();
        let has_received = self.receive(received)?;
        // A server may answer and hang up before it has taken all of a request.
        if has_received { Ok(true) } else { has_sent }
    }

    fn connect(&mut self) -> io::Result<bool> {
        if self.addresses.is_none() {
            self.addresses = net::try_look_up(&self.host)?.map(VecDeque::from);
        }
        let Some(addresses) = &mut self.addresses else { return Ok(false) };
        if self.socket.is_none() {
            let address = addresses.pop_front().ok_or(ErrorKind::NotFound)?;
            match net::connect_to((address, self.port).into(), Some(Duration::ZERO)) {
                Ok(socket) => self.socket.insert(socket).set_nonblocking(true)?,
                Err(error) => return if addresses.is_empty() { Err(error) } else { Ok(true) },
            }
            self.connecting_since = Some(Instant::now());
        }
        let has_another = !addresses.is_empty();
        let is_overdue = self.connecting_since.is_some_and(|since| since.elapsed() > PATIENCE);
        // The first bytes of the handshake are taken once the socket has connected.
        match self.send() {
            Ok(true) => self.connecting_since = None,
            Ok(false) if !(is_overdue && has_another) => return Ok(false),
            Err(error) if !has_another => return Err(error),
            Ok(false) | Err(_) => self.socket = None,
        }
        Ok(true)
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        let host = &self.host;
        let message = match error.kind() {
            ErrorKind::NotFound => format!("{host} has no address"),
            ErrorKind::PermissionDenied => {
                format!("this app may not reach {host}; see `picodesk apps network`")
            }
            _ => format!("can't connect to {}: {error}", self.place()),
        };
        io::Error::new(error.kind(), message)
    }

    fn send(&mut self) -> io::Result<bool> {
        let Some(socket) = self.socket.as_mut().filter(|_| self.tls.wants_write()) else { return Ok(false) };
        match self.tls.write_tls(socket) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            written => Ok(written? > 0),
        }
    }

    fn receive(&mut self, received: &mut Vec<u8>) -> io::Result<bool> {
        let Some(socket) = &mut self.socket else { return Ok(false) };
        match self.tls.read_tls(socket) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
            Err(error) => {
                return Err(io::Error::new(error.kind(), format!("the download was cut short: {error}")));
            }
            Ok(_) => {}
        }
        self.tls.process_new_packets().map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
        match self.tls.reader().read_to_end(received) {
            Ok(_) => self.end = Some(End::Closed),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => self.end = Some(End::Cut),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}
