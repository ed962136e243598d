//! Carries `/data`'s requests to the storage service. Large replies are mapped, not copied.

use crate::{chores, space};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::RefCell;
use pico_abi::{Access, Anchor, BufferId, Envelope, Error, MAX_RANDOM, Service, Source};
use pico_fs::data::{Heard, Lane, Link, PATIENCE_SECONDS};
use pico_services::MAX_TAIL;
use pico_services::storage::{MAX_BYTES, PORT, Request};
use pico_sys::{Line, Lost, calls};

pub struct StorageLink {
    lines: Rc<RefCell<[Line; 3]>>,
    /// Each lane's last reply, unless that is in the window.
    tails: [Option<Vec<u8>>; 3],
    /// Where the run lane's buffers are mapped, and the length of the last.
    window: (Option<u64>, usize),
}

impl StorageLink {
    pub fn new(lines: Rc<RefCell<[Line; 3]>>) -> Self {
        Self { lines, tails: Default::default(), window: (None, 0) }
    }

    fn map(&mut self, envelope: &Envelope) -> Result<(), Error> {
        let length = envelope.buffer_length;
        let buffer = envelope.sealed().filter(|_| length <= MAX_BYTES as u64).ok_or(Error::Invalid)?;
        let address = self.window.0.map_or_else(|| space::reserve(MAX_BYTES as u64), Ok)?;
        self.window = (Some(address), 0);
        // SAFETY: the range is this link's own, and nothing borrows from it while the link is borrowed mutably.
        unsafe { calls::map(address, length, Access::Read, (Source::Buffer, buffer, 0)) }?;
        self.window.1 = length as usize;
        Ok(())
    }
}

impl Link for StorageLink {
    /// If no buffer can be made, the line stays idle, and `wait` has the request made again.
    fn send(&mut self, lane: Lane, request: Request, table: &[u8], blocks: &[u8]) {
        let line = &mut self.lines.borrow_mut()[lane as usize];
        if table.len() + blocks.len() <= MAX_TAIL {
            line.request(Service::STORAGE, PORT, &request, &[table, blocks].concat());
        } else if let Ok(buffer) = calls::seal(blocks) {
            line.request_with(Service::STORAGE, PORT, &request, table, buffer);
            calls::release(buffer);
        }
    }

    fn wait(&mut self, lane: Lane) -> Heard {
        let lines = self.lines.clone();
        let line = &mut lines.borrow_mut()[lane as usize];
        let answer = match line.answer(chores::now() + PATIENCE_SECONDS * 1_000_000_000) {
            Ok(answer) => answer,
            Err(Lost::Gone) => return Heard::Gone,
            Err(Lost::Silence) => return Heard::Silence,
            Err(Lost::Garbled) => return Heard::Garbled,
        };
        let is_mapped = lane == Lane::Run
            && answer.envelope.buffer != BufferId::NONE
            && self.map(&answer.envelope).is_ok();
        calls::release(answer.envelope.buffer);
        self.tails[lane as usize] = (!is_mapped).then(|| answer.tail.into());
        Heard::Reply(answer.reply)
    }

    fn bytes(&self, lane: Lane) -> &[u8] {
        match (&self.tails[lane as usize], self.window) {
            (Some(tail), _) => tail,
            // SAFETY: that much of a sealed buffer is mapped there, until `map` is next called.
            (None, (Some(address), length)) if lane == Lane::Run => unsafe {
                core::slice::from_raw_parts(address as *const u8, length)
            },
            _ => &[],
        }
    }

    fn pause(&mut self, milliseconds: u64) {
        calls::wait(0, chores::now() + milliseconds * 1_000_000);
    }

    fn anchor(&mut self, swap: Option<[Anchor; 2]>) -> Result<Anchor, Error> {
        calls::anchor(swap)
    }

    fn random(&mut self) -> Option<[u8; MAX_RANDOM]> {
        calls::random().ok()
    }
}
