//! IPv6 packets as the switch carries them.

use core::net::Ipv6Addr;
use zerocopy::network_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The longest packet: an IPv6 header with the largest payload that it can state.
pub const MAX_PACKET: usize = size_of::<Header>() + u16::MAX as usize;

/// Names an app for good: a hash of its publisher's first key and its name. All zeroes for a service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct AppId(pub [u8; 32]);

/// 128 random bits that the coordinator chose. It never names other bytes, even after a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct BufferId(pub [u8; 16]);

impl BufferId {
    pub const NONE: Self = Self([0; 16]);
}

/// An IPv6 address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
pub struct Address(pub [u8; 16]);

impl Address {
    /// The container with these 64 random bits, in `fd70:6963:6f00:1::/64`.
    pub const fn container(interface: u64) -> Self {
        Self((0xfd70_6963_6f00_0001 << 64 | interface as u128).to_be_bytes())
    }

    /// Whether it is in `fd70:6963:6f00::/48`, where containers and services are.
    pub fn is_local(self) -> bool {
        self.0.starts_with(b"\xfdpico\0")
    }
}

impl core::fmt::Display for Address {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        Ipv6Addr::from(self.0).fmt(formatter)
    }
}

/// A well-known address, in `fd70:6963:6f00::/64`. Whoever starts a container chooses who answers there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Service(u16);

impl Service {
    pub const CACHE: Self = Self(1);
    /// The window or the command that shows the app.
    pub const SHELL: Self = Self(2);
    pub const STORAGE: Self = Self(3);
    /// It also stands for every address that is not [local](Address::is_local).
    pub const UPLINK: Self = Self(4);
    pub const SNAPSHOTS: Self = Self(5);

    pub const fn address(self) -> Address {
        Address((0xfd70_6963_6f00_0000 << 64 | self.0 as u128).to_be_bytes())
    }
}

/// The fixed IPv6 header (RFC 8200, section 3).
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Header {
    version_class_flow: [u8; 4],
    payload_length: U16,
    pub next_header: u8,
    hop_limit: u8,
    pub source: Address,
    pub destination: Address,
}

impl Header {
    pub const UDP: u8 = 17;
    pub const NO_NEXT_HEADER: u8 = 59;

    pub fn new(source: Address, destination: Address, next_header: u8, payload_length: u16) -> Self {
        let payload_length = payload_length.into();
        Self {
            version_class_flow: [0x60, 0, 0, 0],
            payload_length,
            next_header,
            hop_limit: 64,
            source,
            destination,
        }
    }

    /// Splits a packet into header and payload, if it is IPv6 and as long as it says.
    pub fn parse(packet: &[u8]) -> Option<(Self, &[u8])> {
        let (header, payload) = Self::read_from_prefix(packet).ok()?;
        let whole = usize::from(header.payload_length.get()) == payload.len();
        (header.version_class_flow[0] >> 4 == 6 && whole).then_some((header, payload))
    }
}

/// What the kernel vouches for about a received packet.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Envelope {
    pub sender: AppId,
    /// The buffer that came with the packet, or [`BufferId::NONE`].
    pub buffer: BufferId,
    pub buffer_length: u64,
    pub flags: u64,
}

impl Envelope {
    /// The buffer is a canvas, which its other holder can still write.
    pub const CANVAS: u64 = 1;
    /// The packet is the kernel's notice that its source address has ended. It follows all that was sent.
    pub const GONE: u64 = 2;
    /// With that notice, for a parent: the child went past a limit on memory.
    pub const OUT_OF_MEMORY: u64 = 4;

    /// The buffer, if there is one and nobody can change it.
    pub fn sealed(&self) -> Option<BufferId> {
        (self.buffer != BufferId::NONE && self.flags & Self::CANVAS == 0).then_some(self.buffer)
    }

    pub fn is_gone(&self) -> bool {
        self.flags & Self::GONE != 0
    }
}
