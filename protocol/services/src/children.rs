//! What an app and its runtime agree on for a call in a child container. `docs/children.md` describes it.

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// What a child starts from, what it may do, and how much it may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Terms {
    /// A function that runs once, before the snapshot that children start from is taken; or 0.
    pub setup: u32,
    /// Bits, below.
    pub allow: u32,
    /// The most Wasm memory, in bytes.
    pub memory: u64,
    /// From the call's start to its result, in nanoseconds.
    pub time: u64,
}

impl Terms {
    pub const CLOCK: u32 = 1;
    pub const RANDOM: u32 = 1 << 1;
    pub const KEY: u32 = 1 << 2;
    pub const ATTEST: u32 = 1 << 3;
    pub const NETWORK: u32 = 1 << 4;
}

/// How a call ended.
pub mod outcome {
    /// The bytes are its result.
    pub const RETURNED: u32 = 0;
    /// The bytes say why, in UTF-8.
    pub const CRASHED: u32 = 1;
    pub const OUT_OF_TIME: u32 = 2;
    pub const OUT_OF_MEMORY: u32 = 3;
    /// The app was suspended meanwhile.
    pub const INTERRUPTED: u32 = 4;
}
