//! Printing: an app hands over a PDF, which goes to the desktop if the user agrees.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 15;
/// In bytes.
pub const MAX_SIZE: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is the next piece of a PDF. With the last, the window asks the user. The reply is `()`, at once.
    Write { offset: u32, last: bool },
}
