//! TCP, UDP and refusals over the switch, for the runtime and the uplink alike.
//!
//! The switch never loses, damages or reorders a packet, so there are no checksums and no timers.
#![no_std]

extern crate alloc;

mod connection;
mod packet;
mod wire;

pub use connection::{Connection, Halt, WINDOW};
pub use packet::{Body, Cause, Flow, Packet, Protocol};
