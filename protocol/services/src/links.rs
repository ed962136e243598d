//! Finding other apps, and opening links, through the shell.

use serde::{Deserialize, Serialize};

pub const PORT: u16 = 7;
pub const MAX_LINK: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is a link. Starts that app unless it runs, and replies with [`Found`] once it listens.
    Find,
    /// The reply is `()`, with the link of the app at this address as its tail.
    Name([u8; 16]),
    /// The tail is a `pico://` or `https://` link, to show the user. The reply is `()`.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub address: [u8; 16],
    pub app: [u8; 32],
}
