//! A GET over TLS. It speaks HTTP/1.0, so that no server sends chunks.

use http::Uri;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Stream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

const MAX_HEAD: u64 = 64 << 10;
const MAX_REDIRECTS: usize = 10;

pub struct Client(Arc<ClientConfig>);

enum Response {
    /// With its length, if the server says.
    Body(Box<Stream>, Option<u64>),
    Redirect(String),
}

impl Client {
    pub fn new(extra_roots: &[u8]) -> Result<Self> {
        let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(extra_roots).flatten());
        #[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C library")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        Ok(Self(Arc::new(
            builder
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth(),
        )))
    }

    /// Gives `take` the body, piece by piece, and returns its size.
    pub fn get(&self, url: &str, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> Result<u64> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let (stream, length) = match self.request(&url)? {
                Response::Body(stream, length) => (stream, length),
                Response::Redirect(next) => {
                    url = next;
                    continue;
                }
            };
            let (mut body, mut size) = (stream.take(length.unwrap_or(u64::MAX)), 0);
            while let piece @ [_, ..] =
                body.fill_buf().map_err(|error| format!("the download was cut short: {error}"))?
            {
                let count = take(piece).map(|()| piece.len())?;
                body.consume(count);
                size += count as u64;
            }
            return if length.is_none_or(|length| length == size) {
                Ok(size)
            } else {
                Err("the download was cut short".into())
            };
        }
        Err(format!("there were more than {MAX_REDIRECTS} redirects").into())
    }

    fn request(&self, url: &str) -> Result<Response> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("https"));
        let (uri, host) = uri
            .as_ref()
            .and_then(|uri| Some((uri, uri.host()?)))
            .ok_or(format!("{url:?} is not an https:// URL"))?;
        let place = uri.port().map_or(host.into(), |port| format!("{host}:{port}"));
        let socket =
            pico_sdk::net::connect(host, uri.port_u16().unwrap_or(443)).map_err(|error| {
                match error.kind() {
                    io::ErrorKind::NotFound => format!("{host} has no address"),
                    io::ErrorKind::PermissionDenied => {
                        format!("this app may not reach {host}; see `picodesk apps network`")
                    }
                    _ => format!("can't connect to {place}: {error}"),
                }
            })?;
        let name = host.trim_matches(['[', ']']).to_owned().try_into()?;
        let mut stream = StreamOwned::new(ClientConnection::new(self.0.clone(), name)?, socket);
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        stream
            .write_all(format!("GET {}{query} HTTP/1.0\r\nHost: {place}\r\n\r\n", uri.path()).as_bytes())?;

        let (mut stream, mut head) = (BufReader::with_capacity(64 << 10, stream), Vec::new());
        let mut lines = (&mut stream).take(MAX_HEAD);
        while lines.read_until(b'\n', &mut head)? > "\r\n".len() {}
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut response = httparse::Response::new(&mut headers);
        if response.parse(&head)?.is_partial() {
            return Err("the server's reply was cut short, or its headers are over 64 KiB".into());
        }
        let header = |name: &str| {
            let found = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(found.value).ok()
        };
        match (response.code.unwrap_or_default(), header("location")) {
            (200, _) => {
                Ok(Response::Body(Box::new(stream), header("content-length").map(str::parse).transpose()?))
            }
            (300..400, Some(next)) => Ok(Response::Redirect(match next {
                _ if next.starts_with("//") => format!("https:{next}"),
                _ if next.starts_with('/') => format!("https://{place}{next}"),
                _ if next.contains("://") => next.into(),
                _ => format!("https://{place}{}/{next}", uri.path().rsplit_once('/').unwrap_or_default().0),
            })),
            (status, _) => Err(format!("the server answered with status {status}").into()),
        }
    }
}
