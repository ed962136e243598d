//! Links, and the DNS record that names a publisher. Each type holds only its one canonical spelling.
#![no_std]

extern crate alloc;

mod channel;
mod host;
mod link;
mod record;

pub use channel::Channel;
pub use host::{AppName, Host};
pub use link::Link;
pub use pico_identity::{Key, audience};
pub use record::{Origin, Record, parse_key};

use alloc::string::String;

/// Why some text is not what it should be. Quoted text is escaped, since anyone may have written it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a link; links look like pico://example.com/notes")]
    Link(String),
    #[error("the link is longer than the limit of 8,192 bytes")]
    TooLong,
    #[error("{0:?} is not a domain name")]
    Host(String),
    #[error(
        "{0:?} is not an app name; use up to 63 letters, digits, `-` and `_`, starting with a letter or digit"
    )]
    AppName(String),
    #[error(
        "{0:?} is not a channel's name; use up to 63 letters, digits, `-` and `_`, starting with a letter or digit"
    )]
    Channel(String),
    #[error("{0:?} is not a publisher key, which is 43 characters of base64url")]
    Key(String),
    #[error("{0:?} is not an origin, which is an https:// URL with no user, query or fragment")]
    Origin(String),
    #[error("it has no `k=` field with the publisher's key")]
    NoKey,
}
