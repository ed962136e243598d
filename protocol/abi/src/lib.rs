//! Everything that a container and the kernel agree on; `docs/abi.md` is the reference.
//!
//! Published images freeze these numbers and layouts. Add to them; never change one.
#![no_std]

mod attestation;
pub mod boot;
mod call;
mod child;
mod packet;

pub use attestation::Attestation;
pub use call::{Access, Anchor, Call, Cause, Clock, Error, Frame, Gate, KeyScope, Mapping, Ready, Source};
pub use child::Child;
pub use packet::{Address, AppId, BufferId, Envelope, Header, MAX_PACKET, Service};

/// The newest interface version that a boot block may ask for.
pub const VERSION: u16 = 2;

/// The unit of `map` and `protect`.
pub const PAGE: u64 = 4096;
/// The first address that a guest owns, the same under both isolations.
pub const ARENA_START: u64 = 0x1000_0000_0000;
/// Room for a Wasm memory with its guards, a garbage-collected heap and a large image.
pub const ARENA_SIZE: u64 = 32 << 30;
/// More addresses that a guest owns, for programs that are linked to lie at low ones.
pub const LOW_RANGE: core::ops::Range<u64> = 1 << 20..1 << 30;
/// What is mapped at `ARENA_START` on entry: the boot block at the bottom, the stack at the top.
pub const BOOT_AREA: u64 = 1 << 20;
/// Addresses whose pages the kernel may have cleared ahead, while the container waited for its app. As everywhere else,
/// `protect` gives zeroes there. Only its speed differs.
pub const CLEARED_AHEAD: core::ops::Range<u64> =
    ARENA_START + (23 << 30)..ARENA_START + (23 << 30) + (4 << 20);
/// The most buffers that one container holds at once, counting those that are only mapped.
pub const MAX_BUFFERS: usize = 512;
/// In the last argument of `on_interrupt`: the guest's `syscall` instructions interrupt it, and FS is its own.
pub const TRAP_SYSTEM_CALLS: u64 = 1;
/// In the last argument of `seal`: the buffer is zeroes, and stays writable, for [`Source::Shared`].
pub const KEEP_WRITABLE: u64 = 1;
/// The most bytes that one `random` call gives.
pub const MAX_RANDOM: usize = 256;
