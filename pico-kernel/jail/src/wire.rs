//! The messages between a port and the coordinator. They never leave one build, so they carry no version.

use pico_abi::{Address, BufferId};
use zerocopy::{FromBytes, Immutable, IntoBytes, TryFromBytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u64)]
pub enum Operation {
    /// A packet follows the request; `buffer` goes with it.
    Send,
    /// Makes a buffer of `number` bytes, to be written and then sealed.
    Create,
    Seal,
    /// Makes a canvas of `number` bytes, or of the memfd that comes with the request.
    CreateCanvas,
    /// Has no reply.
    Release,
    /// `number` is a key scope.
    AppKey,
    /// Reads the anchor, after a swap if the expected value and the new one follow the request.
    Anchor,
    /// Lets another container have the anchor. Has no reply.
    LetGo,
    /// `number` says whether to send alarms. Has no reply.
    Alarm,
    /// 64 bytes follow the request, and an attestation follows the reply.
    Attest,
    /// The container ends with status `number`. Has no reply.
    Exit,
    /// The container met a fault with no handler, at the instruction `number`. Has no reply.
    Fault,
    /// The argument of `spawn` follows the request, and the child's address follows the reply.
    Spawn,
    /// A child's address follows the request. Has no reply.
    Kill,
}

#[derive(Clone, Copy, Debug, TryFromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Request {
    pub operation: Operation,
    pub number: u64,
    pub buffer: BufferId,
}

#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Reply {
    /// A call's return value, or [`Reply::ROOM`].
    pub result: i64,
    pub buffer: BufferId,
    /// A key or an anchor.
    pub value: [u8; 32],
}

impl Reply {
    /// Not a reply, but word that a queue which was full has room.
    pub const ROOM: i64 = i64::MAX;
}

/// The first message in a monitor's inbox. The boot block follows it.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Boot {
    pub address: Address,
    /// From the start of the block.
    pub entry: u64,
    /// The mask of those that it may make.
    pub calls: u64,
}
