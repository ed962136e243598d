//! Fetches the pages of the fallback font that the terminal lacks. Unlike the rest of the image, the font is never
//! waited for, and the app goes on without it.

use crate::local::Local;
use crate::memory;
use crate::time::{NEVER, SECOND};
use pico_abi::Service;
use pico_image::PartId;
use pico_image::proof::{self, LEAF};
use pico_services::Refusal;
use pico_services::cache::{Extent, HEARTBEAT_SECONDS, PORT, Request};
use pico_sys::{Line, calls};
use pico_terminal::Terminal;

/// The time after which a request counts as lost, and between attempts while the origin can't be reached.
const RETRY: u64 = 5 * HEARTBEAT_SECONDS * SECOND;

static FONT: Local<Option<Font>> = Local::new(None);

struct Font {
    line: Line,
    /// `None` if the image has no font.
    part: Option<PartId>,
    /// The page of the last request.
    page: usize,
    next_request_at: u64,
    is_unreachable: bool,
}

pub fn init(line: Line) {
    FONT.set(Font { line, part: None, page: 0, next_request_at: 0, is_unreachable: false });
}

pub fn set_part(part: Option<PartId>) {
    FONT.try_with(|font| font.part = part);
}

/// Gives the terminal a page that has come, and asks for the next. Returns when it must next be called.
pub fn poll(terminal: &mut Terminal, now: u64) -> u64 {
    FONT.try_with(|font| font.poll(terminal, now)).unwrap_or(NEVER)
}

/// Whether the terminal lacks a page that should come soon.
pub fn is_awaited(terminal: &Terminal) -> bool {
    let is_reachable = FONT.try_with(|font| font.part.is_some() && !font.is_unreachable) == Some(true);
    is_reachable && terminal.wanted_font_page().is_some()
}

impl Font {
    fn poll(&mut self, terminal: &mut Terminal, now: u64) -> u64 {
        let Some(part) = self.part else { return NEVER };
        if !self.line.is_idle() && !self.line.is_waiting() {
            self.take_answer(&part, terminal, now);
        }
        let Some(page) = terminal.wanted_font_page() else { return NEVER };
        if self.next_request_at <= now {
            let request = Request::Read { part: part.hash, offset: page as u64 * LEAF, length: LEAF };
            self.line.request(Service::CACHE, PORT, &request, &[]);
            self.page = page;
            self.next_request_at = now + RETRY;
            self.is_unreachable |= !self.line.is_waiting();
        }
        self.next_request_at
    }

    fn take_answer(&mut self, part: &PartId, terminal: &mut Terminal, now: u64) {
        let Ok(answer) = self.line.answer::<Extent>(0) else {
            self.is_unreachable = true;
            return;
        };
        self.is_unreachable = answer.reply == Err(Refusal::Later) && !answer.tail.is_empty();
        if !self.is_unreachable {
            self.next_request_at = now;
        }
        if answer.reply == Err(Refusal::Later) {
            return;
        }
        let mut add_page = |extent: Extent, bytes: &[u8]| {
            let start = (self.page as u64 * LEAF).checked_sub(extent.offset)? as usize;
            let page = bytes.get(start..start + LEAF as usize)?;
            proof::verify(part, extent.offset, bytes, answer.tail)
                .then(|| terminal.add_font_page(self.page, page))
        };
        let envelope = answer.envelope;
        let added = answer.reply.ok().and_then(|extent| {
            memory::read_buffer(envelope.buffer, envelope.buffer_length, |bytes| add_page(extent, bytes))
                .ok()?
        });
        calls::release(envelope.buffer);
        if added.is_none() {
            log::warn!("a page of the terminal's fallback font is missing or damaged");
            terminal.add_font_page(self.page, &[]);
        }
    }
}
