//! A request under way, through all its redirects.

use crate::connection::Connection;
use crate::exchange::Exchange;
use crate::{Client, invalid_input, not_https};
use http::{HeaderValue, Request, Response, header};
use pico_sdk::poll::{self, Until};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};
use ureq_proto::client::Call;
use ureq_proto::client::state::Prepare;

const MAX_REDIRECTS: usize = 10;
/// The longest that one poll works for, so that a fast download leaves time to draw.
const SLICE: Duration = Duration::from_millis(8);
/// How often a lookup or a new connection is looked at.
const TICK: Duration = Duration::from_millis(5);

/// Dropping it ends the request.
pub struct Transfer {
    client: Client,
    connection: Connection,
    exchange: Exchange,
    redirects: usize,
    last_progress: Instant,
    state: State,
}

enum State {
    UnderWay,
    Complete,
    Failed { kind: ErrorKind, message: String },
}

impl Transfer {
    pub(crate) fn begin(client: Client, request: Request<Vec<u8>>) -> io::Result<Self> {
        let (mut head, body) = request.into_parts();
        if !body.is_empty()
            || [http::Method::POST, http::Method::PUT, http::Method::PATCH].contains(&head.method)
        {
            head.headers.remove(header::TRANSFER_ENCODING);
            head.headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        head.headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let call = Call::new(Request::from_parts(head, ())).map_err(invalid_input)?;
        let (connection, exchange) = open(&client, call, &body)?;
        Ok(Self {
            client,
            connection,
            exchange,
            redirects: 0,
            last_progress: Instant::now(),
            state: State::UnderWay,
        })
    }

    /// Does what can be done without waiting. Returns whether the whole response has come.
    pub fn poll(&mut self) -> io::Result<bool> {
        if matches!(self.state, State::UnderWay)
            && let Err(error) = self.work()
        {
            self.state = State::Failed { kind: error.kind(), message: error.to_string() };
        }
        match &self.state {
            State::UnderWay => Ok(false),
            State::Complete => Ok(true),
            State::Failed { kind, message } => Err(io::Error::new(*kind, message.as_str())),
        }
    }

    /// The status and the headers, once they have come. Redirects that are followed don't show.
    pub fn head(&self) -> Option<&Response<()>> {
        let is_final =
            |head: &&Response<()>| !head.status().is_redirection() || matches!(self.state, State::Complete);
        self.exchange.head.as_ref().filter(is_final)
    }

    /// As much of the body as has come since the last call.
    pub fn take_body(&mut self) -> Vec<u8> {
        if self.head().is_some() { std::mem::take(&mut self.exchange.body) } else { Vec::new() }
    }

    /// Waits until it is time to poll again, or until one of `others` holds, such as that there are events to read.
    pub fn wait(&self, others: &[Until<'_>]) -> io::Result<()> {
        if !matches!(self.state, State::UnderWay) {
            return Ok(());
        }
        let own = self.connection.condition();
        let timeout = match own {
            Some(_) => self.client.timeout.saturating_sub(self.last_progress.elapsed()),
            None => TICK,
        };
        let conditions: Vec<_> = others.iter().copied().chain(own).collect();
        poll::wait(&conditions, Some(timeout)).map(drop)
    }

    /// Waits for the whole response. Any status counts as a success.
    pub fn finish(mut self) -> io::Result<Response<Vec<u8>>> {
        while !self.poll()? {
            self.wait(&[])?;
        }
        let Exchange { head, body, .. } = self.exchange;
        Ok(head.ok_or(ErrorKind::UnexpectedEof)?.map(|()| body))
    }

    fn work(&mut self) -> io::Result<()> {
        let began = Instant::now();
        while matches!(self.state, State::UnderWay) && began.elapsed() < SLICE {
            if !self.connection.step(&mut self.exchange.received)? {
                return self.check_silence();
            }
            self.last_progress = Instant::now();
            self.exchange.advance(self.connection.end)?;
            if self.exchange.body.len() > self.client.max_body {
                let message =
                    format!("the response is longer than the limit of {} bytes", self.client.max_body);
                return Err(io::Error::new(ErrorKind::FileTooLarge, message));
            }
            if self.exchange.is_complete() {
                self.follow_redirect()?;
            }
        }
        Ok(())
    }

    fn check_silence(&self) -> io::Result<()> {
        if self.last_progress.elapsed() < self.client.timeout {
            return Ok(());
        }
        let message = format!("{} did not answer for {:?}", self.connection.place(), self.client.timeout);
        Err(io::Error::new(ErrorKind::TimedOut, message))
    }

    fn follow_redirect(&mut self) -> io::Result<()> {
        let has_location =
            self.exchange.head.as_ref().is_some_and(|head| head.headers().contains_key(header::LOCATION));
        let next = if has_location { self.exchange.take_redirect()? } else { None };
        let Some(call) = next else {
            self.state = State::Complete;
            return Ok(());
        };
        self.redirects += 1;
        if self.redirects > MAX_REDIRECTS {
            return Err(io::Error::other(format!("there were more than {MAX_REDIRECTS} redirects")));
        }
        (self.connection, self.exchange) = open(&self.client, call, &[])?;
        Ok(())
    }
}

fn open(client: &Client, call: Call<Prepare>, body: &[u8]) -> io::Result<(Connection, Exchange)> {
    let uri = call.uri().clone();
    let host = uri.host().filter(|_| uri.scheme_str() == Some("https"));
    let host = host.ok_or_else(|| not_https(&uri.to_string()))?;
    let (exchange, request) = Exchange::begin(call, body)?;
    let connection = Connection::new(client.tls.clone(), host, uri.port_u16().unwrap_or(443), &request)?;
    Ok((connection, exchange))
}
