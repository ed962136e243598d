//! A client's end of the core: starting it, asking it, and wording what it says.
//!
//! What the core need not do itself is done here, so that it stays small: reading the config and manifests, and
//! finding out whether KVM works.

mod connection;
pub mod ending;
pub mod isolation;
pub mod kvm;
pub mod label;
mod outlet;
mod start;
pub mod tabs;

pub use connection::{Connection, STOPPED, SpareConnection, ask, ask_with_progress, connect};
pub use outlet::Outlet;
