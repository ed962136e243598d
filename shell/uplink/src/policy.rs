//! Which addresses may be reached.

use ipnet::IpNet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

/// IANA's special-purpose IPv4 ranges that are not globally reachable, then multicast and the reserved rest.
const NOT_PUBLIC_V4: [([u8; 4], u8); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Public addresses, and the other ranges that the user allows.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub allow: Vec<IpNet>,
}

impl Policy {
    pub fn allows(&self, address: IpAddr) -> bool {
        self.allows_given(address, is_this_host)
    }

    /// `is_this_host` says whether an address is one of the machine's own.
    pub fn allows_given(&self, address: IpAddr, is_this_host: impl Fn(IpAddr) -> bool) -> bool {
        let address = address.to_canonical();
        let destination = match address {
            IpAddr::V6(address) => embedded_v4(address).map_or(address.into(), IpAddr::V4),
            IpAddr::V4(_) => address,
        };
        self.allow.iter().any(|range| range.contains(&address))
            || is_public(destination) && !is_this_host(destination) && !is_this_host(address)
    }
}

/// Where a gateway would take a NAT64 (RFC 6052) or 6to4 (RFC 3056) address.
fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !NOT_PUBLIC_V4
            .iter()
            .any(|&(start, bits)| (address.to_bits() ^ u32::from_be_bytes(start)) >> (32 - bits) == 0),
        // Global unicast, less the IETF's own block (with Teredo) and the two for documentation.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
            [first, ..] => first >> 13 == 1,
        },
    }
}

/// Linux routes to one of its own addresses from that same address; or, for an IPv4 address that isn't the first of
/// its subnet, at least lets that be the source. Connecting a UDP socket sends nothing.
fn is_this_host(address: IpAddr) -> bool {
    if address.is_ipv4()
        && UdpSocket::bind((address, 0)).and_then(|socket| socket.connect((address, 9))).is_ok()
    {
        return true;
    }
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    match UdpSocket::bind((any, 0)) {
        Ok(socket) => socket
            .connect(SocketAddr::new(address, 9))
            .and_then(|()| socket.local_addr())
            .is_ok_and(|from| from.ip() == address),
        // Short of a family that the host lacks, not knowing must not let a connection through.
        Err(error) => error.raw_os_error() != Some(libc::EAFNOSUPPORT),
    }
}
