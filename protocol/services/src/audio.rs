//! Sound, from an app to the speakers.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 11;
/// Frames in a second. A frame is two little-endian 16-bit samples, left then right.
pub const RATE: u32 = 48_000;
pub const FRAME: usize = 4;
/// The most frames that may wait to be played.
pub const MAX_QUEUED: u32 = 2 * RATE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is frames, perhaps none. The reply is how many now wait, a `u32`.
    Play,
}
