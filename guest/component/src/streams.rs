//! `wasi:io/streams` and `wasi:io/error`

use crate::app::{App, Handle, Interface, Kind, Resource, define};
use crate::poll;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::cell::Cell;
use pico_os::time::NEVER;
use pico_os::{Errno, SharedProcess, event_loop};
use wasmtime::component::{ComponentType, Linker, Lower};

/// The most bytes that one read gives, as under Wasmtime.
pub const MAX_READ: u64 = 64 << 10;
/// The most bytes that a blocking write may be given.
const MAX_BLOCKING_WRITE: u64 = 4096;

/// What an input stream reads from.
pub trait Source {
    /// Whether `read` would return at once.
    fn is_ready(&self, process: &mut SharedProcess) -> bool;
    /// Returns how many bytes it read: none at the end.
    fn read(&self, process: &mut SharedProcess, out: &mut [u8]) -> pico_os::Result<usize>;
}

/// What an output stream writes to.
pub trait Sink {
    /// Returns how many bytes `write` would take at once.
    fn room(&self) -> pico_os::Result<u64>;
    /// Writes all of `bytes`, waiting if need be.
    fn write(&self, process: &mut SharedProcess, bytes: &[u8]) -> pico_os::Result;
}

struct InputStream {
    source: Box<dyn Source>,
    is_closed: Cell<bool>,
}

struct OutputStream {
    sink: Box<dyn Sink>,
    is_closed: Cell<bool>,
}

/// Why a stream has failed.
pub struct Error(pub Errno);

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Handle),
    #[component(name = "closed")]
    Closed,
}

type Result<T = ()> = core::result::Result<T, StreamError>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Waiting {
    Never,
    UntilReady,
}

impl Resource for InputStream {
    const KIND: Kind = Kind::InputStream;
}

impl Resource for OutputStream {
    const KIND: Kind = Kind::OutputStream;
}

impl Resource for Error {
    const KIND: Kind = Kind::Error;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut error = Interface::new(linker, "wasi:io/error")?;
    error.resource("error", Kind::Error)?;
    define!(error, |app| {
        "to-debug-string"(this: Handle) -> String => {
            let Error(Errno(number)) = *app.get::<Error>(&this);
            format!("WASI's error {number}")
        };
    });

    let mut streams = Interface::new(linker, "wasi:io/streams")?;
    streams.resource("input-stream", Kind::InputStream)?;
    define!(streams, |app| {
        "read"(this: Handle, most: u64) -> Result<Vec<u8>> => read(app, &this, most, Waiting::Never);
        "blocking-read"(this: Handle, most: u64) -> Result<Vec<u8>> => read(app, &this, most, Waiting::UntilReady);
        "skip"(this: Handle, most: u64) -> Result<u64> => Ok(read(app, &this, most, Waiting::Never)?.len() as u64);
        "blocking-skip"(this: Handle, most: u64) -> Result<u64> =>
            Ok(read(app, &this, most, Waiting::UntilReady)?.len() as u64);
        "subscribe"(this: Handle) -> Handle => {
            let stream = app.get::<InputStream>(&this);
            poll::subscribe(app, move |process| stream.is_closed.get() || stream.source.is_ready(process))
        };
    });
    streams.resource("output-stream", Kind::OutputStream)?;
    define!(streams, |app| {
        "check-write"(this: Handle) -> Result<u64> => room(app, &this, Waiting::Never);
        "write"(this: Handle, bytes: Vec<u8>) -> Result => write(app, &this, &bytes);
        "write-zeroes"(this: Handle, count: u64) -> Result => {
            check_length(app, count, MAX_READ);
            write(app, &this, &vec![0; count as usize])
        };
        "blocking-write-and-flush"(this: Handle, bytes: Vec<u8>) -> Result => {
            check_length(app, bytes.len() as u64, MAX_BLOCKING_WRITE);
            write(app, &this, &bytes)
        };
        "blocking-write-zeroes-and-flush"(this: Handle, count: u64) -> Result => {
            check_length(app, count, MAX_BLOCKING_WRITE);
            write(app, &this, &vec![0; count as usize])
        };
        // A write is passed on at once, so there is nothing to flush.
        "flush"(this: Handle) -> Result => room(app, &this, Waiting::Never).map(drop);
        "blocking-flush"(this: Handle) -> Result => room(app, &this, Waiting::Never).map(drop);
        "splice"(this: Handle, from: Handle, most: u64) -> Result<u64> => splice(app, &this, &from, most, Waiting::Never);
        "blocking-splice"(this: Handle, from: Handle, most: u64) -> Result<u64> =>
            splice(app, &this, &from, most, Waiting::UntilReady);
        "subscribe"(this: Handle) -> Handle => {
            let stream = app.get::<OutputStream>(&this);
            poll::subscribe(app, move |_| stream.is_closed.get() || stream.sink.room() != Ok(0))
        };
    });
    Ok(())
}

pub fn add_input(app: &mut App, source: impl Source + 'static) -> Handle {
    app.add(InputStream { source: Box::new(source), is_closed: Cell::new(false) })
}

pub fn add_output(app: &mut App, sink: impl Sink + 'static) -> Handle {
    app.add(OutputStream { sink: Box::new(sink), is_closed: Cell::new(false) })
}

fn read(app: &mut App, handle: &Handle, most: u64, waiting: Waiting) -> Result<Vec<u8>> {
    let stream = app.get::<InputStream>(handle);
    if stream.is_closed.get() {
        return Err(StreamError::Closed);
    }
    if most == 0 || !event_loop::wait_until(waiting.deadline(), || stream.source.is_ready(&mut app.process)) {
        return Ok(Vec::new());
    }
    let mut bytes = vec![0; most.min(MAX_READ) as usize];
    match stream.source.read(&mut app.process, &mut bytes) {
        Ok(0) => Err(close(app, &stream.is_closed, Errno::PIPE)),
        Ok(count) => {
            bytes.truncate(count);
            Ok(bytes)
        }
        Err(errno) => Err(close(app, &stream.is_closed, errno)),
    }
}

fn room(app: &mut App, handle: &Handle, waiting: Waiting) -> Result<u64> {
    let stream = app.get::<OutputStream>(handle);
    if stream.is_closed.get() {
        return Err(StreamError::Closed);
    }
    event_loop::wait_until(waiting.deadline(), || stream.sink.room() != Ok(0));
    match stream.sink.room() {
        Ok(room) => Ok(room.min(MAX_READ)),
        Err(errno) => Err(close(app, &stream.is_closed, errno)),
    }
}

fn write(app: &mut App, handle: &Handle, bytes: &[u8]) -> Result {
    let stream = app.get::<OutputStream>(handle);
    if stream.is_closed.get() {
        return Err(StreamError::Closed);
    }
    stream.sink.write(&mut app.process, bytes).map_err(|errno| close(app, &stream.is_closed, errno))
}

fn splice(app: &mut App, to: &Handle, from: &Handle, most: u64, waiting: Waiting) -> Result<u64> {
    let most = most.min(room(app, to, waiting)?);
    let bytes = read(app, from, most, waiting)?;
    write(app, to, &bytes)?;
    Ok(bytes.len() as u64)
}

fn check_length(app: &mut App, length: u64, most: u64) {
    if length > most {
        app.trap("it wrote more to a stream at once than WASI allows");
    }
}

/// Closes a stream, and returns what the app is told. `PIPE` is its ordinary end.
fn close(app: &mut App, is_closed: &Cell<bool>, cause: Errno) -> StreamError {
    is_closed.set(true);
    if cause == Errno::PIPE { StreamError::Closed } else { StreamError::Failed(app.add(Error(cause))) }
}

impl Waiting {
    fn deadline(self) -> u64 {
        if self == Self::Never { 0 } else { NEVER }
    }
}
