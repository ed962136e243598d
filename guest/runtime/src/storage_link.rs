//! Carries `/data`'s requests to the storage service.

use crate::{chores, space};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::RefCell;
use pico_abi::{Access, Anchor, BufferId, Error, MAX_RANDOM, Service, Source};
use pico_fs::data::{Heard, Lane, Link, PATIENCE_SECONDS};
use pico_services::storage::{MAX_BYTES, Message, PORT, Request, windowed};
use pico_sys::{Line, Lost, calls};

pub struct StorageLink {
    lines: Rc<RefCell<[Line; 3]>>,
    lanes: [LaneState; 3],
}

#[derive(Default)]
struct LaneState {
    /// The window of the request under way, and how much of it that uses.
    busy: (Window, usize),
    /// The window that holds the last reply, so that the service can fill the other meanwhile.
    shown: (Window, usize),
    tail: Vec<u8>,
    is_reading: bool,
}

#[derive(Default)]
struct Window {
    address: Option<u64>,
    id: Option<BufferId>,
}

impl StorageLink {
    pub fn new(lines: Rc<RefCell<[Line; 3]>>) -> Self {
        Self { lines, lanes: Default::default() }
    }
}

impl Window {
    fn map(&mut self, buffer: BufferId) -> Result<(), Error> {
        self.id = None;
        let address =
            *self.address.insert(self.address.map_or_else(|| space::reserve(MAX_BYTES as u64), Ok)?);
        // SAFETY: the range is this window's own, and nothing borrows from it. The kernel checks the buffer's length.
        unsafe { calls::map(address, MAX_BYTES as u64, Access::ReadWrite, (Source::Canvas, buffer, 0)) }?;
        self.id = Some(buffer);
        Ok(())
    }

    /// Its first bytes, if it is mapped and has so many.
    fn start(&self, length: usize) -> Option<*mut u8> {
        self.address.filter(|_| self.id.is_some() && length <= MAX_BYTES).map(|address| address as *mut u8)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the range is this window's own, and nothing borrows from it.
        let _ = self.address.map(|address| unsafe { space::unmap(address, MAX_BYTES as u64) });
    }
}

impl Link for StorageLink {
    fn send(&mut self, lane: Lane, request: Request, table: &[u8], blocks: &[u8]) {
        let (state, length) = (&mut self.lanes[lane as usize], windowed(request, table, blocks));
        (state.busy.1, state.is_reading) = (length, request == Request::Gather);
        if let Some(start) = state.busy.0.start(blocks.len()).filter(|_| length > 0) {
            // SAFETY: that much is mapped there, and nothing borrows from the busy window.
            unsafe { start.copy_from_nonoverlapping(blocks.as_ptr(), blocks.len()) };
        }
        let message: Message = (request, state.busy.0.id.map(|id| id.0));
        let tail = [table, if length > 0 { &[] } else { blocks }].concat();
        self.lines.borrow_mut()[lane as usize].request(Service::STORAGE, PORT, &message, &tail);
    }

    fn wait(&mut self, lane: Lane) -> Heard {
        let (line, state) = (&mut self.lines.borrow_mut()[lane as usize], &mut self.lanes[lane as usize]);
        let answer = match line.answer(chores::now() + PATIENCE_SECONDS * 1_000_000_000) {
            Ok(answer) => answer,
            Err(Lost::Gone) => return Heard::Gone,
            Err(Lost::Silence) => return Heard::Silence,
            Err(Lost::Garbled) => return Heard::Garbled,
        };
        if answer.envelope.buffer != BufferId::NONE {
            // If this fails, the next attempt brings another.
            let _ = state.busy.0.map(answer.envelope.buffer);
            calls::release(answer.envelope.buffer);
        }
        (state.tail, state.shown.1) = (answer.tail.into(), 0);
        if answer.reply.is_ok() && state.is_reading && state.busy.1 > 0 {
            core::mem::swap(&mut state.busy, &mut state.shown);
        }
        Heard::Reply(answer.reply)
    }

    fn bytes(&self, lane: Lane) -> &[u8] {
        let LaneState { shown: (window, length), tail, .. } = &self.lanes[lane as usize];
        // SAFETY: that much is mapped there while this is borrowed. The service could change it at any time, so
        // the cipher reads each byte once, and checks the very plaintext that it gives.
        let shown = |start: *mut u8| unsafe { core::slice::from_raw_parts(start, *length) };
        window.start(*length).filter(|_| *length > 0).map_or(tail, shown)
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
