//! Containers that a container starts.

use crate::{BufferId, Call};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The argument of `spawn`.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Child {
    /// A sealed buffer, which is put where a boot block would be and entered at its first byte.
    pub code: BufferId,
    /// Which of [`Self::GRANTS`] it has.
    pub calls: u64,
    /// In bytes. What it uses counts against its parent's limit too.
    pub memory: u64,
}

impl Child {
    /// The most that one container has at once.
    pub const MAX: usize = 32;
    /// Not a call: `send` reaches what the parent's network does, and not only the parent.
    pub const NETWORK: u64 = 1;
    /// All that a parent may grant.
    pub const GRANTS: u64 =
        Self::NETWORK | Call::Clock.bit() | Call::Random.bit() | Call::AppKey.bit() | Call::Attest.bit();
    /// The calls that every child has. They touch only itself and its parent.
    pub const OWN: u64 = Call::Map.bit()
        | Call::Protect.bit()
        | Call::Wait.bit()
        | Call::OnInterrupt.bit()
        | Call::Exit.bit()
        | Call::Send.bit()
        | Call::Receive.bit()
        | Call::Seal.bit()
        | Call::Release.bit()
        | Call::Alarm.bit();
}
