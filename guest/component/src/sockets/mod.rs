//! `wasi:sockets`. A port that a component opens is private: no other app reaches it.

mod names;
mod options;
mod tcp;
mod types;
mod udp;

use crate::app::{App, Handle, Interface, Kind, Resource, define};
use wasmtime::component::Linker;

/// There is one network, and what it reaches is decided outside the container.
struct Network;

impl Resource for Network {
    const KIND: Kind = Kind::Network;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    Interface::new(linker, "wasi:sockets/network")?.resource("network", Kind::Network)?;
    let mut instance = Interface::new(linker, "wasi:sockets/instance-network")?;
    define!(instance, |app| { "instance-network"() -> Handle => app.add(Network); });
    names::link(linker)?;
    tcp::link(linker)?;
    udp::link(linker)
}
