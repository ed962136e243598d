//! What an app does with a socket's descriptor.

use super::datagrams::{self, Letter};
use super::streams::{Stream, halt_errno};
use super::{Net, page_in, with};
use crate::chores;
use crate::wasm_memory::Result;
use pico_abi::{BufferId, Ready};
use pico_ip::{Flow, Halt, WINDOW};
use pico_services::files::Errno;
use pico_services::network::{Endpoint, MAX_DATAGRAM, Peer};

#[derive(Clone, Copy)]
pub struct Socket {
    kind: Kind,
    pub blocks: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Stream(Flow),
    Listener(u16),
    Datagrams(u16),
}

impl Socket {
    /// With no time to wait, it is returned while it connects.
    pub fn connect(remote: Endpoint, timeout: i64) -> Result<Self> {
        let this = Self::new(Kind::Stream(with(|net| net.streams.connect(remote, &mut net.wire))?));
        let is_decided = || this.on_stream(|stream| stream.connection.is_connecting()) != Ok(true);
        let outcome = match timeout == 0 || chores::wait_until(chores::deadline(timeout), is_decided) {
            true => this.on_stream(|stream| stream.connection.room()).and_then(|room| match room {
                Err(halt @ Halt::Refused(_)) => Err(halt_errno(halt)),
                _ => Ok(this),
            }),
            false => Err(Errno::TIMEDOUT),
        };
        outcome.inspect_err(|_| this.close())
    }

    pub fn listen(port: u16) -> Result<Self> {
        with(|net| net.streams.listen(port, &mut net.wire)).map(Kind::Listener).map(Self::new)
    }

    pub fn bind(port: u16) -> Result<Self> {
        with(|net| net.datagrams.bind(port, &mut net.wire)).map(Kind::Datagrams).map(Self::new)
    }

    fn new(kind: Kind) -> Self {
        // So that connections move while the app only computes.
        chores::start_alarms();
        Self { kind, blocks: true }
    }

    pub fn is_for_datagrams(self) -> bool {
        matches!(self.kind, Kind::Datagrams(_))
    }

    pub fn port(self) -> u16 {
        match self.kind {
            Kind::Stream(flow) => flow.local.port,
            Kind::Listener(port) | Kind::Datagrams(port) => port,
        }
    }

    pub fn peer(self) -> Result<Peer> {
        let Kind::Stream(flow) = self.kind else { return Err(Errno::NOTCONN) };
        self.on_stream(|stream| Peer { endpoint: flow.remote, app: stream.app })
    }

    pub fn accept(self) -> Result<Self> {
        let Kind::Listener(port) = self.kind else { return Err(Errno::INVAL) };
        let flow =
            self.patiently(|| with(|net| net.streams.waiting(port)?.pop_front().ok_or(Errno::AGAIN)))?;
        Ok(Self::new(Kind::Stream(flow)))
    }

    /// With `peek`, what is read stays to be read again.
    pub fn read(self, out: &mut [u8], peek: bool) -> Result<usize> {
        page_in(&out[..out.len().min(WINDOW)]);
        let mut read = |stream: &mut Stream| {
            let mut count = 0;
            let outcome = stream.connection.read(|bytes| {
                count = bytes.len().min(out.len());
                out[..count].copy_from_slice(&bytes[..count]);
                if peek { 0 } else { count }
            });
            match outcome {
                Err(halt) if halt != Halt::End && !stream.has_stopped_reading => Err(halt_errno(halt)),
                _ => Ok(count),
            }
        };
        self.patiently(|| self.on_stream(&mut read)?)
    }

    /// Waits only until it can write some.
    pub fn write(self, bytes: &[u8]) -> Result<usize> {
        page_in(&bytes[..bytes.len().min(WINDOW)]);
        let fill = |room: &mut [u8]| {
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            count
        };
        self.patiently(|| self.on_stream(|stream| stream.connection.write(fill))?.map_err(halt_errno))
    }

    pub fn shut_down(self, reading: bool, writing: bool) -> Result {
        self.on_stream(|stream| {
            stream.has_stopped_reading |= reading;
            if writing {
                stream.connection.finish();
            }
        })
    }

    pub fn send_to(self, remote: Endpoint, bytes: &[u8], buffer: BufferId) -> Result {
        let Kind::Datagrams(port) = self.kind else { return Err(Errno::NOTSUP) };
        page_in((bytes.len() <= MAX_DATAGRAM).then_some(bytes).ok_or(Errno::MSGSIZE)?);
        self.patiently(|| with(|net| datagrams::send(&mut net.wire, port, remote, bytes, buffer)))
    }

    pub fn receive(self) -> Result<Letter> {
        let Kind::Datagrams(port) = self.kind else { return Err(Errno::NOTSUP) };
        self.patiently(|| with(|net| net.datagrams.mailbox(port)?.take()))
    }

    /// Whether reading, or else writing, would return at once.
    pub fn is_ready(self, for_reading: bool) -> bool {
        let stream_is_ready = |stream: &mut Stream| match for_reading {
            true => stream.has_stopped_reading || stream.connection.readiness() != Err(Halt::Wait),
            false => stream.connection.room() != Err(Halt::Wait),
        };
        with(|Net { streams, datagrams, wire }| match self.kind {
            Kind::Stream(flow) => streams.with(flow, wire, stream_is_ready),
            Kind::Listener(port) => streams.waiting(port).map(|waiting| for_reading && !waiting.is_empty()),
            Kind::Datagrams(port) if for_reading => datagrams.mailbox(port).map(|mailbox| mailbox.is_ready()),
            Kind::Datagrams(_) => Ok(!wire.is_blocked),
        })
        .unwrap_or(true)
    }

    pub fn close(self) {
        with(|net| match self.kind {
            Kind::Stream(flow) => net.streams.release(flow, &mut net.wire),
            Kind::Listener(port) => net.streams.stop_listening(port, &mut net.wire),
            Kind::Datagrams(port) => net.datagrams.unbind(port),
        });
    }

    fn on_stream<R>(self, work: impl FnOnce(&mut Stream) -> R) -> Result<R> {
        let Kind::Stream(flow) = self.kind else { return Err(Errno::NOTCONN) };
        with(|net| net.streams.with(flow, &mut net.wire, work))
    }

    /// Tries until the answer is not `AGAIN`; or, if it doesn't block, until no more packets wait.
    fn patiently<T>(self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut outcome = Err(Errno::AGAIN);
        chores::wait_until(if self.blocks { Ready::FOREVER } else { 0 }, || {
            outcome = attempt();
            !matches!(outcome, Err(Errno::AGAIN))
        });
        outcome
    }
}
