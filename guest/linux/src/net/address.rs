//! Sockets' addresses, and their layouts in a program's memory.

use crate::errno::*;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use linux_raw_sys::net::{AF_INET, AF_INET6, AF_UNIX};

/// The sizes of `sockaddr_un`, `sockaddr_in` and `sockaddr_in6`.
const UNIX_SIZE: usize = 110;
const IPV4_SIZE: usize = 16;
const IPV6_SIZE: usize = 28;
/// An IPv6 address may leave out its scope.
const IPV6_SIZE_WITHOUT_SCOPE: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Unix,
    Ipv4,
    Ipv6,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Unnamed,
    Path(Vec<u8>),
    Abstract(Vec<u8>),
    /// An IPv4 address is never in IPv6's form here, whatever the socket's family.
    Ip(SocketAddr),
}

impl Family {
    pub fn from_number(number: u32) -> Result<Self> {
        [Self::Unix, Self::Ipv4, Self::Ipv6]
            .into_iter()
            .find(|family| family.number() == number)
            .ok_or(EAFNOSUPPORT)
    }

    pub fn number(self) -> u32 {
        match self {
            Self::Unix => AF_UNIX,
            Self::Ipv4 => AF_INET,
            Self::Ipv6 => AF_INET6,
        }
    }

    /// The address of a socket that has none yet.
    pub fn unbound(self) -> Address {
        match self {
            Self::Unix => Address::Unnamed,
            Self::Ipv4 => Address::Ip(SocketAddr::new(Ipv4Addr::UNSPECIFIED.into(), 0)),
            Self::Ipv6 => Address::Ip(SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), 0)),
        }
    }
}

impl Address {
    pub fn decode(family: Family, bytes: &[u8]) -> Result<Self> {
        let (&given, rest) = bytes.split_first_chunk().ok_or(EINVAL)?;
        let given = u32::from(u16::from_le_bytes(given));
        if family == Family::Unix {
            require(given == AF_UNIX && bytes.len() <= UNIX_SIZE, EINVAL)?;
            return Ok(match rest {
                [] => Self::Unnamed,
                [0, name @ ..] => Self::Abstract(name.into()),
                _ => Self::Path(rest.iter().copied().take_while(|&byte| byte != 0).collect()),
            });
        }
        let (&port, rest) = rest.split_first_chunk().ok_or(EINVAL)?;
        let ip = match Family::from_number(given)? {
            Family::Ipv4 if bytes.len() >= IPV4_SIZE => IpAddr::from(*rest.first_chunk::<4>().ok_or(EINVAL)?),
            Family::Ipv6 if family == Family::Ipv6 && bytes.len() >= IPV6_SIZE_WITHOUT_SCOPE => {
                IpAddr::from(*rest[4..].first_chunk::<16>().ok_or(EINVAL)?).to_canonical()
            }
            given if given == family => return Err(EINVAL),
            _ => return Err(EAFNOSUPPORT),
        };
        Ok(Self::Ip(SocketAddr::new(ip, u16::from_be_bytes(port))))
    }

    pub fn encode(&self, family: Family) -> Vec<u8> {
        let mut bytes = Vec::from((family.number() as u16).to_le_bytes());
        match self {
            Self::Unnamed => {}
            Self::Path(path) => bytes.extend(path.iter().chain(&[0])),
            Self::Abstract(name) => bytes.extend([0].iter().chain(name)),
            Self::Ip(address) => {
                bytes.extend(address.port().to_be_bytes());
                match address.ip() {
                    IpAddr::V4(ip) if family == Family::Ipv4 => bytes.extend(ip.octets()),
                    IpAddr::V4(ip) => bytes.extend([0; 4].into_iter().chain(ip.to_ipv6_mapped().octets())),
                    IpAddr::V6(ip) => bytes.extend([0; 4].into_iter().chain(ip.octets())),
                }
                bytes.resize(if family == Family::Ipv4 { IPV4_SIZE } else { IPV6_SIZE }, 0);
            }
        }
        bytes
    }

    pub fn ip(&self) -> Option<SocketAddr> {
        if let Self::Ip(address) = self { Some(*address) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv4_address_survives_an_ipv6_socket() {
        let address = Address::Ip("127.0.0.1:80".parse().unwrap());
        assert_eq!(Address::decode(Family::Ipv6, &address.encode(Family::Ipv6)), Ok(address));
    }
}
