//! The types of `wasi:sockets/network`, and its rules for addresses.

use crate::app::wit_enum;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use pico_os::Errno;
use wasmtime::component::{ComponentType, Lift, Lower};

pub type Result<T = ()> = core::result::Result<T, ErrorCode>;

type Octets = (u8, u8, u8, u8);
type Segments = (u16, u16, u16, u16, u16, u16, u16, u16);

wit_enum!(ErrorCode {
    "unknown" Unknown,
    "access-denied" AccessDenied,
    "not-supported" NotSupported,
    "invalid-argument" InvalidArgument,
    "out-of-memory" OutOfMemory,
    "timeout" Timeout,
    "concurrency-conflict" ConcurrencyConflict,
    "not-in-progress" NotInProgress,
    "would-block" WouldBlock,
    "invalid-state" InvalidState,
    "new-socket-limit" NewSocketLimit,
    "address-not-bindable" AddressNotBindable,
    "address-in-use" AddressInUse,
    "remote-unreachable" RemoteUnreachable,
    "connection-refused" ConnectionRefused,
    "connection-reset" ConnectionReset,
    "connection-aborted" ConnectionAborted,
    "datagram-too-large" DatagramTooLarge,
    "name-unresolvable" NameUnresolvable,
    "temporary-resolver-failure" TemporaryResolverFailure,
    "permanent-resolver-failure" PermanentResolverFailure,
});

wit_enum!(Family {
    "ipv4" V4,
    "ipv6" V6,
});

#[derive(ComponentType, Lower)]
#[component(variant)]
pub enum IpAddress {
    #[component(name = "ipv4")]
    V4(Octets),
    #[component(name = "ipv6")]
    V6(Segments),
}

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(variant)]
pub enum SocketAddress {
    #[component(name = "ipv4")]
    V4(SocketAddressV4),
    #[component(name = "ipv6")]
    V6(SocketAddressV6),
}

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(record)]
pub struct SocketAddressV4 {
    port: u16,
    address: Octets,
}

#[derive(Clone, Copy, ComponentType, Lift, Lower)]
#[component(record)]
pub struct SocketAddressV6 {
    port: u16,
    #[component(name = "flow-info")]
    flow_info: u32,
    address: Segments,
    #[component(name = "scope-id")]
    scope_id: u32,
}

impl Family {
    /// Checks an address to bind to. Only the container itself can reach a port, so it has no other addresses.
    pub fn local(self, address: SocketAddress) -> Result<SocketAddr> {
        let address = self.check(address)?;
        let is_own = address.ip().is_unspecified() || address.ip().is_loopback();
        if is_own { Ok(address) } else { Err(ErrorCode::AddressNotBindable) }
    }

    /// Checks an address to connect or send to.
    pub fn remote(self, address: SocketAddress) -> Result<SocketAddr> {
        let address = self.check(address)?;
        if address.ip().is_unspecified() || address.port() == 0 {
            Err(ErrorCode::InvalidArgument)
        } else {
            Ok(address)
        }
    }

    /// Returns a peer's address as a socket of this family sees it. Within the container, both families share each port.
    pub fn peer(self, address: SocketAddr) -> SocketAddr {
        let is_foreign = address.is_ipv4() != (self == Self::V4);
        if is_foreign && address.ip().is_loopback() {
            SocketAddr::new(self.loopback(), address.port())
        } else {
            address
        }
    }

    /// The address that a socket has on its way to `remote`. The host's own is not for an app to know.
    pub fn source_for(self, remote: SocketAddr) -> IpAddr {
        match self {
            _ if remote.ip().is_loopback() => self.loopback(),
            Self::V4 => Ipv4Addr::UNSPECIFIED.into(),
            Self::V6 => Ipv6Addr::UNSPECIFIED.into(),
        }
    }

    fn loopback(self) -> IpAddr {
        if self == Self::V4 { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
    }

    fn check(self, address: SocketAddress) -> Result<SocketAddr> {
        let address = SocketAddr::from(address);
        let is_valid = match address.ip() {
            IpAddr::V4(_) => self == Self::V4,
            // No IPv6 address may stand for an IPv4 one.
            IpAddr::V6(ip) => {
                self == Self::V6 && (ip.to_ipv4().is_none() || ip.is_unspecified() || ip.is_loopback())
            }
        };
        if is_valid { Ok(address) } else { Err(ErrorCode::InvalidArgument) }
    }
}

impl From<Errno> for ErrorCode {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::ACCES => Self::AccessDenied,
            Errno::ADDRINUSE => Self::AddressInUse,
            Errno::AGAIN => Self::WouldBlock,
            Errno::CONNREFUSED => Self::ConnectionRefused,
            Errno::CONNRESET => Self::ConnectionReset,
            Errno::HOSTUNREACH | Errno::NETUNREACH => Self::RemoteUnreachable,
            Errno::INVAL => Self::InvalidArgument,
            Errno::MFILE => Self::NewSocketLimit,
            Errno::MSGSIZE => Self::DatagramTooLarge,
            Errno::NOBUFS => Self::OutOfMemory,
            Errno::NOTCONN => Self::InvalidState,
            Errno::TIMEDOUT => Self::Timeout,
            _ => Self::Unknown,
        }
    }
}

impl From<IpAddr> for IpAddress {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::V4(address.octets().into()),
            IpAddr::V6(address) => Self::V6(address.segments().into()),
        }
    }
}

impl From<SocketAddr> for SocketAddress {
    fn from(place: SocketAddr) -> Self {
        let port = place.port();
        match place.ip().into() {
            IpAddress::V4(address) => Self::V4(SocketAddressV4 { port, address }),
            IpAddress::V6(address) => Self::V6(SocketAddressV6 { port, flow_info: 0, address, scope_id: 0 }),
        }
    }
}

impl From<SocketAddress> for SocketAddr {
    fn from(place: SocketAddress) -> Self {
        match place {
            SocketAddress::V4(place) => (<[u8; 4]>::from(place.address), place.port).into(),
            SocketAddress::V6(place) => (<[u16; 8]>::from(place.address), place.port).into(),
        }
    }
}
