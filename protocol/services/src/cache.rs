//! Asking the cache for parts of an image. The asker checks every answer.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 1;
/// The cache answers within this many seconds, if only with `Later`.
pub const HEARTBEAT_SECONDS: u64 = 1;

pub type Mac = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks for a range of the part with this hash. The reply is an [`Extent`].
    Read { part: [u8; 32], offset: u64, length: u64 },
    /// Leaves the MAC that the asker wants back with this buffer. The reply is `()`.
    Remember { buffer: [u8; 16], mac: Mac },
    /// Says that what came for this part failed its check. The reply is `()`, once the cache has looked into it.
    Reject { part: [u8; 32] },
}

/// Comes with a sealed buffer of whole leaves that covers the range, and with their proof as the tail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    /// Where the buffer starts in the part.
    pub offset: u64,
    pub mac: Option<Mac>,
}
