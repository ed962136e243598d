//! Gets ranges of the image from the cache, which it doesn't trust.

use crate::{Line, Lost, calls};
use core::ops::Range;
use pico_abi::{Access, BufferId, Clock, KeyScope, Ready, Service, Source};
use pico_image::{Hash, Head, PartId, proof};
use pico_services::Refusal;
use pico_services::cache::{self, Request};
use pico_services::session::Report;

const SECOND: u64 = 1_000_000_000;
/// How long the cache may say nothing: several heartbeats, for a busy machine.
const SILENCE: u64 = 5 * cache::HEARTBEAT_SECONDS * SECOND;
/// The longest proof: two hashes for each level of the largest part's tree.
const MAX_PROOF: usize = 2 * 16 * 32;

/// Bytes of a part that have been checked, and are mapped at the window that was given for them.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub buffer: BufferId,
    pub offset: u64,
    pub length: u64,
}

pub struct Fetcher {
    pub line: Line,
    /// Whether the app's own code has run. From then on it waits out trouble, so as to lose no work.
    pub started: bool,
    /// Whether trouble with the network gives no bytes, in place of that wait.
    pub gives_up: bool,
    /// `None` for a local image, which needs no check.
    mac_key: Option<[u8; 32]>,
    waiting: bool,
    /// Whether the bytes are left at their window even if they need no check.
    fills_window: bool,
    verify: Verify,
}

/// Whether these are a part's bytes from this offset on, given a proof.
type Verify = fn(&PartId, u64, &[u8], &[u8]) -> bool;

/// What one request came to, if not checked bytes. Its explanation is copied out of the line.
enum Miss {
    Needless,
    InProgress,
    WrongBytes,
    Absent,
    Trouble(Text),
    Failed(Text),
}

struct Text([u8; 512], usize);

impl Text {
    fn new(bytes: &[u8]) -> Self {
        let mut text = Self([0; 512], bytes.len().min(512));
        text.0[..text.1].copy_from_slice(&bytes[..text.1]);
        text
    }

    fn bytes(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

impl Fetcher {
    pub fn new(mut line: Line, head: &Head) -> Self {
        let mac_key = mac_key(&mut line, head);
        Self { mac_key, ..Self::idle(line) }
    }

    /// For a caller that fetches only whole parts, and maps their buffers itself. A window is used only to check them.
    pub fn for_buffers(mut line: Line, head: &Head) -> Self {
        let mac_key = mac_key(&mut line, head);
        let verify: Verify = |part, _, bytes, _| blake3::hash(bytes) == part.hash;
        Self { mac_key, fills_window: false, verify, ..Self::idle(line) }
    }

    /// For a child, which has no key and no cache.
    pub fn idle(line: Line) -> Self {
        let mac_key = Some([0; 32]);
        Self {
            line,
            started: false,
            gives_up: false,
            mac_key,
            waiting: false,
            fills_window: true,
            verify: proof::verify,
        }
    }

    /// Maps checked bytes that cover `range` at `window`. `None` if the cache advises doing without, or if it
    /// gives up. Ends the app if the right bytes can't be had.
    ///
    /// # Safety
    /// `window` must have room for the whole part, and whatever was there is lost.
    pub unsafe fn fetch(&mut self, part: &PartId, range: Range<u64>, window: u64) -> Option<Extent> {
        let mut rejected = false;
        // Under KVM even the clock costs an exit, and this machine's own files always come.
        let is_local = self.mac_key.is_none();
        let mut deadline = if is_local { Ready::FOREVER } else { calls::clock(Clock::Monotonic) + SILENCE };
        let extent = loop {
            // SAFETY: the caller's promise.
            let miss = match unsafe { self.attempt(part, &range, window, deadline) } {
                Ok(extent) => break Some(extent),
                Err(miss) => miss,
            };
            let now = calls::clock(Clock::Monotonic);
            match miss {
                Miss::Needless => break None,
                Miss::InProgress => {}
                Miss::Failed(text) => self.line.refuse(text.bytes()),
                Miss::WrongBytes if rejected => {
                    self.line.refuse(b"the cache sent bytes that do not match the app's signed hash")
                }
                // The cache gets one chance to find that its disk is damaged, and to fetch afresh.
                Miss::WrongBytes => {
                    rejected = true;
                    self.line.request(Service::CACHE, cache::PORT, &Request::Reject { part: part.hash }, &[]);
                }
                // It may be restarting.
                Miss::Absent if now < deadline && !is_local => {
                    calls::wait(0, now + SECOND / 50);
                    continue;
                }
                Miss::Absent | Miss::Trouble(_) if self.gives_up => break None,
                Miss::Absent => self.wait_out(b"the cache does not answer", now),
                Miss::Trouble(text) => self.wait_out(text.bytes(), now),
            }
            deadline = now + SILENCE;
        };
        if core::mem::take(&mut self.waiting) {
            self.line.report(Report::Resumed, b"");
        }
        extent
    }

    fn wait_out(&mut self, cause: &[u8], now: u64) {
        if !self.started {
            self.line.refuse(cause);
        }
        if !core::mem::replace(&mut self.waiting, true) {
            self.line.report(Report::Waiting, cause);
        }
        calls::wait(0, now + SECOND);
    }

    #[expect(clippy::result_large_err, reason = "the boot block has no heap")]
    unsafe fn attempt(
        &mut self,
        part: &PartId,
        range: &Range<u64>,
        window: u64,
        deadline: u64,
    ) -> Result<Extent, Miss> {
        let request = Request::Read { part: part.hash, offset: range.start, length: range.end - range.start };
        self.line.request(Service::CACHE, cache::PORT, &request, &[]);
        let answer = self.line.answer::<cache::Extent>(deadline).map_err(|lost| match lost {
            Lost::Gone | Lost::Silence => Miss::Absent,
            Lost::Garbled => Miss::WrongBytes,
        })?;
        let (buffer, length) = (answer.envelope.buffer, answer.envelope.buffer_length);
        let outcome = match answer.reply {
            Err(Refusal::Needless) => Err(Miss::Needless),
            Err(Refusal::Later) if answer.tail.is_empty() => Err(Miss::InProgress),
            Err(Refusal::Later) => Err(Miss::Trouble(Text::new(answer.tail))),
            Err(_) => Err(Miss::Failed(Text::new(answer.tail))),
            Ok(cache::Extent { offset, mac }) => {
                let extent = Extent { buffer, offset, length };
                let end = offset.saturating_add(length);
                let fits = offset <= range.start
                    && range.end <= end
                    && end <= part.length
                    && answer.tail.len() <= MAX_PROOF;
                let expected = self.mac_key.map(|key| mac_of(&key, part, &extent));
                let to_check = expected.filter(|expected| mac.is_none_or(|mac| *expected != mac));
                let mut is_usable = fits && answer.envelope.sealed().is_some();
                if is_usable && (self.fills_window || to_check.is_some()) {
                    // SAFETY: the extent is no longer than the part.
                    let mapped =
                        unsafe { calls::map(window, length, Access::Read, (Source::Buffer, buffer, 0)) };
                    is_usable = mapped.is_ok();
                }
                match to_check {
                    _ if !is_usable => Err(Miss::WrongBytes),
                    Some(expected) => {
                        // SAFETY: just mapped, and sealed.
                        let bytes =
                            unsafe { core::slice::from_raw_parts(window as *const u8, length as usize) };
                        let sound = (self.verify)(part, offset, bytes, answer.tail);
                        // Only a buffer from a part's start stays in the cache's memory. The reply doesn't matter.
                        if sound && offset == 0 {
                            let remember = Request::Remember { buffer: buffer.0, mac: expected.into() };
                            self.line.request(Service::CACHE, cache::PORT, &remember, &[]);
                        }
                        if sound { Ok(extent) } else { Err(Miss::WrongBytes) }
                    }
                    None => Ok(extent),
                }
            }
        };
        outcome.inspect_err(|_| calls::release(buffer))
    }
}

fn mac_key(line: &mut Line, head: &Head) -> Option<[u8; 32]> {
    (!head.local).then(|| {
        let app_key = calls::app_key(KeyScope::App).unwrap_or_else(|_| line.refuse(b"the app has no key"));
        blake3::derive_key("picodesk buffer MAC 1", &app_key)
    })
}

/// Says "this app has checked that this buffer holds these bytes of this part". Comparing it takes constant time.
fn mac_of(key: &[u8; 32], part: &PartId, extent: &Extent) -> blake3::Hash {
    let mut message = [0; size_of::<BufferId>() + 3 * size_of::<u64>() + size_of::<Hash>()];
    let numbers = [extent.offset, extent.length, part.length].map(u64::to_le_bytes);
    let fields = extent.buffer.0.iter().chain(numbers.as_flattened()).chain(&part.hash);
    message.iter_mut().zip(fields).for_each(|(place, byte)| *place = *byte);
    // A `Hasher` chooses its code as it runs, and so would bring all of that into the boot block.
    blake3::keyed_hash(key, &message)
}
