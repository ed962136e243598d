//! What an app does with a socket's descriptor.

use super::datagrams::{self, Datagram};
use super::loopback::Reach;
use super::streams::{Stream, halt_errno};
use super::{Net, with};
use crate::memory::touch;
use crate::time;
use crate::{Errno, Result, event_loop, report};
use pico_abi::BufferId;
use pico_ip::{Flow, Halt, WINDOW};
use pico_services::network::{Endpoint, MAX_DATAGRAM, Peer};
use pico_services::session::Report;

#[derive(Clone, Copy)]
pub struct Socket {
    kind: Kind,
    pub blocks: bool,
    /// How long a read or an accept may block before it gives `TIMEDOUT`, in nanoseconds. A negative one never ends.
    pub read_timeout: i64,
    /// The same, for each wait of a write.
    pub write_timeout: i64,
}

#[derive(Clone, Copy)]
enum Kind {
    Stream(Flow),
    Listener(u16),
    Datagrams(u16),
}

impl Socket {
    /// With a timeout of 0, the socket is returned while it connects. A negative one never ends.
    pub fn connect(remote: Endpoint, timeout: i64) -> Result<Self> {
        let flow = with(|net| net.streams.connect(remote, &mut net.wire))?;
        let socket = Self::new(Kind::Stream(flow));
        if let Err(errno) = socket.await_connection(timeout) {
            socket.close();
            return Err(errno);
        }
        Ok(socket)
    }

    /// Opens a TCP port: any, if `port` is 0.
    pub fn listen(port: u16) -> Result<Self> {
        let opened = with(|net| net.streams.listen(port, Reach::Apps, &mut net.wire))?;
        announce(port);
        Ok(Self::new(Kind::Listener(opened)))
    }

    /// Opens a UDP port: any, if `port` is 0.
    pub fn bind(port: u16) -> Result<Self> {
        let opened = with(|net| net.datagrams.bind(port, Reach::Apps, &mut net.wire))?;
        announce(port);
        Ok(Self::new(Kind::Datagrams(opened)))
    }

    /// Opens a TCP port that only this container can reach, at a loopback address.
    pub fn listen_private(port: u16) -> Result<Self> {
        let opened = with(|net| net.streams.listen(port, Reach::Private, &mut net.wire))?;
        Ok(Self::new(Kind::Listener(opened)))
    }

    /// Opens a UDP port that hears this container and hosts' replies, but no other app.
    pub fn bind_private(port: u16) -> Result<Self> {
        let opened = with(|net| net.datagrams.bind(port, Reach::Private, &mut net.wire))?;
        Ok(Self::new(Kind::Datagrams(opened)))
    }

    fn new(kind: Kind) -> Self {
        // So that connections move while the app only computes.
        event_loop::start_alarms();
        Self { kind, blocks: true, read_timeout: -1, write_timeout: -1 }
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
        let flow = self.retry(self.read_timeout, || {
            with(|net| net.streams.waiting(port)?.pop_front().ok_or(Errno::AGAIN))
        })?;
        Ok(Self::new(Kind::Stream(flow)))
    }

    /// With `peek`, what is read stays to be read again.
    pub fn read(self, out: &mut [u8], peek: bool) -> Result<usize> {
        touch(&out[..out.len().min(WINDOW)]);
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
        self.retry(self.read_timeout, || self.on_stream(&mut read)?)
    }

    /// Returns how many bytes it wrote. As on Linux, a socket that blocks takes all, unless it fails on the way.
    pub fn write(self, bytes: &[u8]) -> Result<usize> {
        let mut done = 0;
        while done < bytes.len() {
            match self.write_some(&bytes[done..]) {
                Ok(count) => done += count,
                Err(errno) if done == 0 => return Err(errno),
                Err(_) => break,
            }
        }
        Ok(done)
    }

    fn write_some(self, bytes: &[u8]) -> Result<usize> {
        touch(&bytes[..bytes.len().min(WINDOW)]);
        let fill = |room: &mut [u8]| {
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            count
        };
        self.retry(self.write_timeout, || {
            self.on_stream(|stream| stream.connection.write(fill))?.map_err(halt_errno)
        })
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
        if bytes.len() > MAX_DATAGRAM {
            return Err(Errno::MSGSIZE);
        }
        touch(bytes);
        let flow = with(|net| net.datagrams.flow(port, remote, &net.wire));
        self.retry(self.write_timeout, || with(|net| datagrams::send(&mut net.wire, flow, bytes, buffer)))
    }

    pub fn receive(self) -> Result<Datagram> {
        let Kind::Datagrams(port) = self.kind else { return Err(Errno::NOTSUP) };
        self.retry(self.read_timeout, || with(|net| net.datagrams.queue(port)?.take()))
    }

    /// Whether a read, or an accept, would return at once.
    pub fn is_readable(self) -> bool {
        let is_readable = |stream: &mut Stream| {
            stream.has_stopped_reading || stream.connection.readiness() != Err(Halt::Wait)
        };
        let readiness = with(|Net { streams, datagrams, wire }| match self.kind {
            Kind::Stream(flow) => streams.with(flow, wire, is_readable),
            Kind::Listener(port) => streams.waiting(port).map(|waiting| !waiting.is_empty()),
            Kind::Datagrams(port) => datagrams.queue(port).map(|queue| queue.is_ready()),
        });
        // An error is returned at once, too.
        readiness.unwrap_or(true)
    }

    /// Whether a write would return at once.
    pub fn is_writable(self) -> bool {
        match self.kind {
            Kind::Stream(_) => self.on_stream(|stream| stream.connection.room()) != Ok(Err(Halt::Wait)),
            Kind::Listener(port) => with(|net| net.streams.waiting(port).is_err()),
            Kind::Datagrams(_) => !super::is_blocked(),
        }
    }

    /// How many bytes a write would take at once: none while it connects.
    pub fn room(self) -> Result<usize> {
        self.on_stream(|stream| match stream.connection.room() {
            Ok(()) => Ok(stream.connection.free_bytes()),
            Err(Halt::Wait) => Ok(0),
            Err(halt) => Err(halt_errno(halt)),
        })?
    }

    pub fn close(self) {
        with(|net| match self.kind {
            Kind::Stream(flow) => net.streams.release(flow, &mut net.wire),
            Kind::Listener(port) => net.streams.stop_listening(port, &mut net.wire),
            Kind::Datagrams(port) => net.datagrams.unbind(port),
        });
    }

    fn await_connection(self, timeout: i64) -> Result {
        let is_decided = || self.on_stream(|stream| stream.connection.is_connecting()) != Ok(true);
        if timeout != 0 && !event_loop::wait_until(time::deadline(timeout), is_decided) {
            return Err(Errno::TIMEDOUT);
        }
        match self.on_stream(|stream| stream.connection.room())? {
            Err(halt @ Halt::Refused(_)) => Err(halt_errno(halt)),
            _ => Ok(()),
        }
    }

    fn on_stream<R>(self, work: impl FnOnce(&mut Stream) -> R) -> Result<R> {
        let Kind::Stream(flow) = self.kind else { return Err(Errno::NOTCONN) };
        with(|net| net.streams.with(flow, &mut net.wire, work))
    }

    /// Tries until the answer is not `AGAIN`; or, if it doesn't block, until no more packets wait.
    fn retry<T>(self, timeout: i64, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut outcome = Err(Errno::AGAIN);
        event_loop::wait_until(if self.blocks { time::deadline(timeout) } else { 0 }, || {
            outcome = attempt();
            !matches!(outcome, Err(Errno::AGAIN))
        });
        match outcome {
            Err(Errno::AGAIN) if self.blocks => Err(Errno::TIMEDOUT),
            outcome => outcome,
        }
    }
}

/// Tells the shell of a port that was asked for by number, since other apps may be waiting for it.
fn announce(port: u16) {
    if port != 0 {
        report::notify(Report::Listening);
    }
}
