//! Name lookup, at the uplink; and addresses as an app's imports take them.

use core::net::{IpAddr, Ipv6Addr, SocketAddr};
pub use pico_abi::{Address, AppId};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const PORT: u16 = 6;
/// The longest host name, before it is made ASCII.
pub const MAX_HOST: usize = 1024;
pub const MAX_DATAGRAM: usize = u16::MAX as usize - 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is a host name. The reply is `()`, with those of its addresses that the app may reach as its tail.
    LookUp,
}

/// An IPv4 address has the form `::ffff:a.b.c.d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Endpoint {
    pub address: [u8; 16],
    pub port: u16,
}

/// The other end of a connection, or the sender of a datagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Peer {
    pub endpoint: Endpoint,
    /// As the kernel stamped it. All zeroes for a host on the network.
    pub app: AppId,
}

impl From<SocketAddr> for Endpoint {
    fn from(place: SocketAddr) -> Self {
        let address = match place.ip() {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        Self { address: address.octets(), port: place.port() }
    }
}

impl From<Endpoint> for SocketAddr {
    fn from(endpoint: Endpoint) -> Self {
        Self::new(Ipv6Addr::from(endpoint.address).to_canonical(), endpoint.port)
    }
}
