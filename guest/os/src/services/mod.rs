//! The client ends of the services that an app asks for something and then waits on.

pub mod accessibility;
pub mod audio;
pub mod clipboard;
pub mod documents;
pub mod hosts;
pub mod links;
pub mod printing;
pub mod tab;

use crate::time::NEVER;
use crate::{Errno, Result, event_loop};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{RefCell, RefMut};
use pico_abi::Service;
use pico_services::documents::CONFLICT;
use pico_services::{MAX_TAIL, Refusal};
use pico_sys::{Line, calls};
use serde::{Serialize, de::DeserializeOwned};

/// The lines that a process's requests take turns on.
#[derive(Clone)]
pub struct Client {
    /// For requests during which no other task runs.
    line: Rc<RefCell<Line>>,
    /// The idle ones of the lines for requests that may take long.
    waits: Rc<RefCell<Vec<Line>>>,
}

struct Reply<T> {
    value: T,
    tail: Vec<u8>,
}

/// A part of something that may be too long for one packet.
pub struct Chunk {
    pub total_length: u32,
    pub bytes: Vec<u8>,
}

impl Chunk {
    /// Joins what `read` gives, by their offsets.
    pub fn join(read: &dyn Fn(u32) -> Result<Self>) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        loop {
            let chunk = read(whole.len() as u32)?;
            whole.extend(&chunk.bytes);
            if whole.len() >= chunk.total_length as usize {
                return Ok(whole);
            }
            if chunk.bytes.is_empty() {
                return Err(Errno::IO);
            }
        }
    }
}

impl Client {
    pub(crate) fn new(line: Line, waits: [Line; 3]) -> Self {
        Self { line: Rc::new(RefCell::new(line)), waits: Rc::new(RefCell::new(waits.into())) }
    }

    pub(crate) fn line(&self) -> RefMut<'_, Line> {
        self.line.borrow_mut()
    }

    /// Makes a request, and runs the event loop until it is answered.
    fn ask<T: DeserializeOwned>(
        &self,
        service: Service,
        port: u16,
        request: &impl Serialize,
        tail: &[u8],
    ) -> Result<Reply<T>> {
        event_loop::wait_until(NEVER, || !self.waits.borrow().is_empty());
        let mut line = self.waits.borrow_mut().pop().ok_or(Errno::IO)?;
        line.request(service, port, request, tail);
        event_loop::wait_for_reply(&line);
        let reply = take_reply(&mut line);
        self.waits.borrow_mut().push(line);
        event_loop::tasks::notify_waiters();
        reply
    }

    /// Makes a request of the shell whose reply has only a tail, and returns that.
    fn ask_shell(&self, port: u16, request: &impl Serialize, tail: &[u8]) -> Result<Vec<u8>> {
        Ok(self.ask::<()>(Service::SHELL, port, request, tail)?.tail)
    }

    fn download(&self, port: u16, request: &impl Serialize) -> Result<Chunk> {
        let reply = self.ask(Service::SHELL, port, request, &[])?;
        Ok(Chunk { total_length: reply.value, bytes: reply.tail })
    }

    /// Sends `bytes` to the shell in pieces. `request` is given each one's offset, and whether it is the last.
    fn upload<R: Serialize>(&self, port: u16, request: impl Fn(u32, bool) -> R, bytes: &[u8]) -> Result {
        for (offset, piece) in pieces(bytes) {
            let is_last = offset + piece.len() == bytes.len();
            self.ask_shell(port, &request(offset as u32, is_last), piece)?;
        }
        Ok(())
    }
}

fn take_reply<T: DeserializeOwned>(line: &mut Line) -> Result<Reply<T>> {
    let answer = line.answer(0).map_err(|_| Errno::NETUNREACH)?;
    calls::release(answer.envelope.buffer);
    match answer.reply {
        Ok(value) => Ok(Reply { value, tail: answer.tail.into() }),
        Err(refusal) => Err(errno(refusal, answer.tail)),
    }
}

/// Cuts bytes into the tails of packets, each with its offset. There is always at least one.
fn pieces(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let offsets = (0..bytes.len().max(1)).step_by(MAX_TAIL);
    offsets.map(|offset| (offset, &bytes[offset..bytes.len().min(offset + MAX_TAIL)]))
}

/// Returns a name's bytes, if there are at most `most`.
fn limited(name: &str, most: usize) -> Result<&[u8]> {
    if name.len() > most { Err(Errno::NAMETOOLONG) } else { Ok(name.as_bytes()) }
}

fn errno(refusal: Refusal, tail: &[u8]) -> Errno {
    match refusal {
        // Another program has changed the document.
        Refusal::Failed if tail == CONFLICT => Errno::STALE,
        Refusal::Denied => Errno::ACCES,
        Refusal::Unknown => Errno::NOENT,
        Refusal::Malformed => Errno::INVAL,
        Refusal::Full => Errno::NOBUFS,
        Refusal::Cancelled => Errno::CANCELED,
        Refusal::Unsupported | Refusal::Closed => Errno::NOTSUP,
        _ => Errno::IO,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(length: usize) -> Vec<(usize, usize)> {
        pieces(&vec![0; length]).map(|(offset, piece)| (offset, piece.len())).collect()
    }

    #[test]
    fn nothing_is_sent_as_one_empty_piece() {
        assert_eq!(cut(0), [(0, 0)]);
    }

    #[test]
    fn a_second_piece_begins_only_past_a_full_tail() {
        assert_eq!(cut(MAX_TAIL), [(0, MAX_TAIL)]);
        assert_eq!(cut(MAX_TAIL + 1), [(0, MAX_TAIL), (MAX_TAIL, 1)]);
    }
}
