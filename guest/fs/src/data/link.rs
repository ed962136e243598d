//! How `/data` reaches the world: the storage service, the anchor, and randomness.

use alloc::string::String;
use pico_abi::{Anchor, MAX_RANDOM};
use pico_services::session::BadData;
use pico_services::storage::{Request, Usage};
use pico_services::{Refusal, Reply};

/// The storage service is waited for this long, in seconds. A flush can be slow, but not this slow.
pub const PATIENCE_SECONDS: u64 = 120;
/// With the pauses between them, about ten seconds.
const RETRIES: u64 = 64;

pub type Result<T = ()> = core::result::Result<T, Fault>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The disk or the quota has no room. It may later.
    Full,
    /// Another instance of the app has the anchor.
    Busy,
    /// Nothing may be written after this. The text has any cause.
    Bad(BadData, String),
}

impl Fault {
    pub const DAMAGED: Self = Self::Bad(BadData::Damaged, String::new());

    pub fn unavailable(cause: impl Into<String>) -> Self {
        Self::Bad(BadData::Unavailable, cause.into())
    }
}

impl From<pico_abi::Error> for Fault {
    /// For an error of the anchor's.
    fn from(error: pico_abi::Error) -> Self {
        match error {
            pico_abi::Error::Busy => Self::Busy,
            pico_abi::Error::Limit => Self::Full,
            pico_abi::Error::Unsupported => Self::Bad(BadData::Newer, String::new()),
            _ => Self::unavailable(alloc::format!("its anchor can't be used: {error}")),
        }
    }
}

/// Each carries one request at a time, beside the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Single,
    Run,
    Batch,
}

pub enum Heard {
    Reply(Reply<Usage>),
    /// The service has died or can't be reached just now, so the request must be made again.
    Gone,
    Silence,
    Garbled,
}

pub trait Link {
    /// `blocks` follows `table` in the tail if there is room, and otherwise goes by a window.
    fn send(&mut self, lane: Lane, request: Request, table: &[u8], blocks: &[u8]);
    fn wait(&mut self, lane: Lane) -> Heard;
    /// The blocks in the lane's last reply. It lasts until the next `wait` on that lane.
    fn bytes(&self, lane: Lane) -> &[u8];
    fn pause(&mut self, milliseconds: u64);
    /// Returns what the anchor holds, after replacing the first of `swap` with the second.
    fn anchor(&mut self, swap: Option<[Anchor; 2]>) -> core::result::Result<Anchor, pico_abi::Error>;
    fn random(&mut self) -> Option<[u8; MAX_RANDOM]>;
}

impl dyn Link {
    /// Waits for the reply to this request, which has been sent. Every request may safely be made twice.
    pub(super) fn finish(
        &mut self,
        lane: Lane,
        request: Request,
        table: &[u8],
        blocks: &[u8],
    ) -> Result<Usage> {
        for attempt in 0..RETRIES {
            return match self.wait(lane) {
                Heard::Reply(Ok(usage)) => Ok(usage),
                Heard::Reply(Err(Refusal::Full)) if lane == Lane::Batch => Err(Fault::Full),
                Heard::Reply(Err(Refusal::Later)) | Heard::Gone => {
                    self.pause(attempt * 5);
                    self.send(lane, request, table, blocks);
                    continue;
                }
                Heard::Reply(Err(_)) => Err(Fault::unavailable(String::from_utf8_lossy(self.bytes(lane)))),
                Heard::Silence => Err(Fault::unavailable("the storage service does not answer")),
                Heard::Garbled => Err(Fault::DAMAGED),
            };
        }
        Err(Fault::unavailable("the storage service keeps stopping"))
    }

    /// One block, which is empty if the store has none of that number.
    pub(super) fn read(&mut self, number: u64) -> Result<(Usage, &[u8])> {
        self.send(Lane::Single, Request::Read(number), &[], &[]);
        let usage = self.finish(Lane::Single, Request::Read(number), &[], &[])?;
        Ok((usage, self.bytes(Lane::Single)))
    }
}
