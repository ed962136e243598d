//! Gives the HTTP library sockets that someone else has opened.

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fmt::{self, Debug};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, Transport,
};

/// The longest that an origin may say nothing.
pub const SILENCE: Duration = Duration::from_secs(10);

/// Where connections and trust come from.
pub trait Network: Send + Sync + 'static {
    fn connect(&self, host: &str, port: u16) -> io::Result<TcpStream>;
    /// The trusted certificates, in DER.
    fn roots(&self) -> io::Result<Vec<Vec<u8>>>;
}

/// Names are looked up by whoever connects.
#[derive(Debug)]
pub struct NoResolver;

impl Resolver for NoResolver {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

/// A host and a port.
type Place = (String, u16);

pub struct Tls {
    network: Arc<dyn Network>,
    rustls: RustlsConnector,
    /// How many more connections to open beside the next, so that their handshakes cost no round trips later.
    pub extra: Arc<AtomicUsize>,
    spares: Mutex<Vec<(Place, Box<dyn Transport>)>>,
}

impl Tls {
    pub fn new(network: Arc<dyn Network>) -> Self {
        Self { network, rustls: RustlsConnector::default(), extra: Arc::default(), spares: Mutex::default() }
    }

    fn open(
        &self,
        details: &ConnectionDetails<'_>,
        (host, port): &Place,
    ) -> Result<Box<dyn Transport>, Error> {
        let stream = self.network.connect(host, *port)?;
        stream.set_read_timeout(Some(SILENCE))?;
        stream.set_write_timeout(Some(SILENCE))?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(self
            .rustls
            .connect(details, Some(Socket { stream, buffers }))?
            .ok_or(Error::ConnectionFailed)?
            .boxed())
    }
}

impl Connector for Tls {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails<'_>, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let place =
            (details.uri.host().unwrap_or_default().to_owned(), details.uri.port_u16().unwrap_or(443));
        let mut spares = self.spares.lock();
        while let Some(index) = spares.iter().position(|spare| spare.0 == place) {
            let (_, mut spare) = spares.swap_remove(index);
            if spare.is_open() {
                return Ok(Some(spare));
            }
        }
        drop(spares);
        std::thread::scope(|scope| {
            let extras: Vec<_> = (0..self.extra.swap(0, Ordering::Relaxed))
                .map(|_| scope.spawn(|| self.open(details, &place)))
                .collect();
            let first = self.open(details, &place);
            if !extras.is_empty() {
                *self.spares.lock() = extras
                    .into_iter()
                    .filter_map(|extra| Some((place.clone(), extra.join().ok()?.ok()?)))
                    .collect();
            }
            first.map(Some)
        })
    }
}

impl Debug for Tls {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Tls")
    }
}

#[derive(Debug)]
struct Socket {
    stream: TcpStream,
    buffers: LazyBuffers,
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.write_all(&self.buffers.output()[..amount]).map_err(|error| explain(error, timeout))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        // The whole request's time has run out, however steadily bytes trickle in.
        if timeout.after.is_zero() {
            return Err(Error::Timeout(timeout.reason));
        }
        let count =
            self.stream.read(self.buffers.input_append_buf()).map_err(|error| explain(error, timeout))?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    /// Input may be waiting on a sound connection: a TLS server sends tickets after the handshake.
    fn is_open(&mut self) -> bool {
        poll(&mut [PollFd::new(&self.stream, PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(0)
    }
}

fn explain(error: io::Error, timeout: NextTimeout) -> Error {
    if error.kind() == io::ErrorKind::WouldBlock { Error::Timeout(timeout.reason) } else { error.into() }
}
