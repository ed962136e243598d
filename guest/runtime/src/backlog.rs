//! Input that the window still holds for the app, which a snapshot would otherwise lose.

use crate::local::Local;
use crate::{chores, setup};
use alloc::vec::Vec;
use pico_abi::Service;
use pico_services::display::{self, Event, Request};
use pico_services::session::Setup;
use pico_sys::Line;
use zerocopy::FromBytes;

/// In nanoseconds. At a logout the window has gone, and the snapshot must be taken without its reply.
const PATIENCE: i64 = 1_000_000_000;

/// It has a line of its own, so that a reply which comes late is still heard.
struct Backlog {
    line: Line,
    events: Vec<Event>,
}

static BACKLOG: Local<Option<Backlog>> = Local::new(None);

pub fn set_line(line: Line) {
    BACKLOG.with(|backlog| *backlog = Some(Backlog { line, events: Vec::new() }));
}

pub fn fetch() {
    if setup::has(Setup::WINDOW) {
        BACKLOG.if_free(|backlog| {
            if backlog.is_whole() {
                backlog.line.request(Service::SHELL, display::PORT, &Request::Drain, &[]);
            }
            backlog.hear(chores::deadline(PATIENCE));
        });
    }
}

/// It comes after any input that the app had asked for by then. `None` while the window has yet to reply.
pub fn take() -> Option<Vec<Event>> {
    BACKLOG.if_free(|backlog| backlog.is_whole().then(|| core::mem::take(&mut backlog.events))).flatten()
}

pub fn events_in(tail: &[u8]) -> impl Iterator<Item = Event> {
    tail.chunks_exact(size_of::<Event>()).filter_map(|bytes| Event::read_from_bytes(bytes).ok())
}

impl Backlog {
    fn is_whole(&mut self) -> bool {
        if !self.line.is_waiting() {
            self.hear(0);
        }
        self.line.is_idle()
    }

    fn hear(&mut self, deadline: u64) {
        if let Ok(answer) = self.line.answer::<()>(deadline) {
            self.events.extend(events_in(answer.tail));
        }
    }
}
