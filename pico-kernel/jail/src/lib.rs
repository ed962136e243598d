//! What a jailed process needs: the jail itself, and its few ways to talk.

mod channel;
mod filter;
mod helper;
mod port;
pub mod wire;

pub use channel::{Channel, Descriptors};
pub use filter::{Filter, forbid_files};
pub use helper::{adopt_channel, close_inherited, ignore_termination, spawn_helper, use_one_heap};
pub use port::{Port, Received, Unsealed};
