//! An HTTPS client that an app need never wait for. TLS runs inside the container.
//!
//! [`Client::get`] returns at once. Call [`Transfer::poll`] on each frame until it says that the transfer is complete,
//! or [`Transfer::finish`] to wait.

mod connection;
mod exchange;
mod transfer;

pub use http;
pub use transfer::Transfer;

use http::Request;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub struct Client {
    tls: Arc<ClientConfig>,
    /// How long a server may send and take nothing. It is 30 seconds at first.
    pub timeout: Duration,
    /// The most of a body that is kept until it is taken, in bytes. It is 256 MiB at first.
    pub max_body: usize,
}

impl Client {
    /// It trusts the authorities that Firefox does.
    pub fn new() -> io::Result<Self> {
        Self::with_extra_roots(&[])
    }

    /// It also trusts the certificates in this PEM file.
    pub fn with_extra_roots(pem: &[u8]) -> io::Result<Self> {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
        for certificate in CertificateDer::pem_slice_iter(pem) {
            roots.add(certificate.map_err(invalid_input)?).map_err(invalid_input)?;
        }
        #[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C library")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let tls = Arc::new(builder.with_root_certificates(roots).with_no_client_auth());
        Ok(Self { tls, timeout: Duration::from_secs(30), max_body: 256 << 20 })
    }

    pub fn get(&self, url: &str) -> io::Result<Transfer> {
        let request = Request::get(url).body(Vec::new());
        self.send(request.map_err(|_| not_https(url))?)
    }

    /// Begins a request with any method, headers and body.
    pub fn send(&self, request: Request<Vec<u8>>) -> io::Result<Transfer> {
        Transfer::begin(self.clone(), request)
    }
}

fn invalid_input(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, error)
}

fn not_https(url: &str) -> io::Error {
    invalid_input(format!("{url:?} is not an https:// URL"))
}
