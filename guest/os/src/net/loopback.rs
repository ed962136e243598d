//! Traffic from a container to itself, and the ports that only it can reach.
//!
//! Such a flow has a loopback address at both ends. A flow to the host's loopback has the container's own address at
//! the near end, as every flow through the switch does, so the two are never confused.

use core::net::Ipv6Addr;
use pico_ip::Flow;
use pico_services::network::Endpoint;

/// Who can reach a port.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    /// Other apps can.
    #[default]
    Apps,
    /// Only the container itself can, at a loopback address. A UDP port still hears replies from hosts.
    Private,
}

pub fn is_loopback(address: [u8; 16]) -> bool {
    Ipv6Addr::from(address).to_canonical().is_loopback()
}

pub fn is_inside(flow: Flow) -> bool {
    is_loopback(flow.local.address)
}

/// The flow from a port to a loopback endpoint within the container.
pub fn flow(port: u16, remote: Endpoint) -> Flow {
    Flow { local: Endpoint { port, ..remote }, remote }
}
