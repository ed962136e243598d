//! Text to and from the desktop's clipboard.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 9;
/// In bytes of UTF-8.
pub const MAX_TEXT: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Reads what the user has just pasted. The reply is its length, a `u32`, with what fits from `offset` on.
    Read { offset: u32 },
    /// The tail is the next piece of a text. The clipboard changes with the last. The reply is `()`.
    Write { offset: u32, last: bool },
}
