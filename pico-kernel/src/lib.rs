//! The trusted core of Picodesk: it gives containers a CPU, memory, IP, pixels and keys.
//!
//! The [`Kernel`] owns a coordinator thread, which trusts no other process. Each container is one jailed
//! monitor process, forked from a nursery; the embedding program runs [`nursery_main`] when asked to be one.
#![deny(clippy::expect_used, clippy::panic)]

mod boot;
mod coordinator;
mod handle;
mod monitor;
mod nursery;
mod terms;

pub use boot::{BootError, Verified};
pub use handle::Kernel;
pub use monitor::allowed_system_calls;
pub use nursery::nursery_main;
pub use terms::{
    AppKeys, Container, Exit, HostKey, Isolation, Launch, Limits, Options, PortId, Rights, Usage,
};
