//! The calls that a guest makes, with their arguments.

use crate::BufferId;
use zerocopy::{FromBytes, Immutable, IntoBytes, TryFromBytes};

/// How a guest calls the kernel. It returns a count, or a negated [`Error`].
pub type Gate = unsafe extern "C" fn(call: u64, a: u64, b: u64, c: u64, d: u64) -> i64;

/// An app's one trusted register. It starts as zeroes, and reads as all ones if its file is damaged.
pub type Anchor = [u8; 32];

/// Every call. The comments give the arguments in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes)]
#[repr(u64)]
pub enum Call {
    /// `*Mapping`
    Map = 1,
    /// address, length, [`Access`]
    Protect = 2,
    /// [`Ready`] bits, monotonic deadline in nanoseconds; returns the bits that hold
    Wait = 3,
    /// handler, stack address, stack length, 0 or [`TRAP_SYSTEM_CALLS`](crate::TRAP_SYSTEM_CALLS)
    OnInterrupt = 4,
    /// status
    Exit = 5,
    /// [`Clock`]; returns nanoseconds
    Clock = 6,
    /// address, length
    Random = 7,
    /// packet, length, `*BufferId` or 0
    Send = 8,
    /// packet, capacity, `*Envelope`; returns the packet's length
    Receive = 9,
    /// address, length, `*BufferId` to fill, 0 or [`KEEP_WRITABLE`](crate::KEEP_WRITABLE)
    Seal = 10,
    /// `*BufferId`
    Release = 11,
    /// [`KeyScope`], `*[u8; 32]` to fill
    AppKey = 12,
    /// `*Anchor` expected and then filled, or 0 to let go; `*Anchor` to put there, or 0 only to read
    Anchor = 13,
    /// 1 to be interrupted after every 10 ms of CPU time, 0 to stop that
    Alarm = 14,
    /// `*[u8; 64]`, `*Attestation` to fill
    Attest = 15,
    /// `*Child`, `*Address` to fill
    Spawn = 16,
    /// `*Address` of a child
    Kill = 17,
}

impl Call {
    /// Its place in a mask.
    pub const fn bit(self) -> u64 {
        1 << self as u64
    }
}

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, thiserror::Error)]
#[repr(i64)]
pub enum Error {
    #[error("this kernel has no such call")]
    Unsupported = 1,
    #[error("an argument is out of range")]
    Invalid = 2,
    #[error("a pointer leads to memory that is not mapped")]
    BadAddress = 3,
    #[error("the container may not do that")]
    Denied = 4,
    #[error("a limit on memory or buffers was reached")]
    Limit = 5,
    #[error("the receiver's queue is full")]
    Full = 6,
    #[error("nothing is at that address")]
    Unreachable = 7,
    #[error("no packet is waiting")]
    Empty = 8,
    #[error("the container holds no such buffer")]
    NoBuffer = 9,
    #[error("another container of the app holds its anchor")]
    Busy = 10,
    #[error("the profile's disk failed")]
    Disk = 11,
}

impl Error {
    /// Packs a call's result into its return value.
    pub fn encode(result: Result<u64, Self>) -> i64 {
        result.map_or_else(|error| -(error as i64), u64::cast_signed)
    }

    /// Unpacks a return value. An error from a newer kernel reads as `Unsupported`.
    pub fn decode(value: i64) -> Result<u64, Self> {
        u64::try_from(value).map_err(|_| {
            Self::try_read_from_bytes(value.wrapping_neg().as_bytes()).unwrap_or(Self::Unsupported)
        })
    }
}

/// What a guest may do with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u64)]
pub enum Access {
    None = 0,
    Read = 1,
    ReadWrite = 3,
    ReadExecute = 5,
    All = 7,
}

impl Access {
    pub fn writes(self) -> bool {
        self as u64 & 2 != 0
    }

    pub fn executes(self) -> bool {
        self as u64 & 4 != 0
    }
}

/// What `map` puts in a range. Zeroes with [`Access::None`] give the memory back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u64)]
pub enum Source {
    Zeroes = 0,
    /// A private, copy-on-write view of a sealed buffer.
    Buffer = 1,
    /// Pixels shared with the window.
    Canvas = 2,
    /// A writable buffer of the container's own, which is the same memory wherever it is mapped.
    Shared = 3,
    /// Zeroes that the guest expects to fill. Under KVM they are brought in early, or in large pages.
    DenseZeroes = 4,
}

/// The argument of `map`. Address, length and offset are whole pages.
#[derive(Clone, Copy, Debug, TryFromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Mapping {
    pub address: u64,
    pub length: u64,
    pub access: Access,
    pub source: Source,
    pub offset: u64,
    pub buffer: BufferId,
}

/// The events that `wait` waits for.
pub struct Ready;

impl Ready {
    pub const PACKET: u64 = 1;
    /// A queue that answered [`Error::Full`] has room again.
    pub const ROOM: u64 = 2;
    /// The deadline that never comes.
    pub const FOREVER: u64 = u64::MAX;
}

#[derive(Clone, Copy, Debug, TryFromBytes)]
#[repr(u64)]
pub enum Clock {
    Monotonic = 0,
    /// Since 1970, in UTC.
    Wall = 1,
}

/// What a key from `app_key` is bound to.
#[derive(Clone, Copy, Debug, TryFromBytes)]
#[repr(u64)]
pub enum KeyScope {
    /// The app: every release gets the same key.
    App = 0,
    /// This exact boot block.
    BootBlock = 1,
}

/// Why the interrupt handler runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Cause {
    /// A page was touched against its access; [`Frame::address`] says where.
    Memory = 1,
    /// An instruction that is undefined or privileged; [`Frame::address`] has the CPU's vector for the exception.
    Instruction = 2,
    Arithmetic = 3,
    /// The `alarm` call asked for it.
    Alarm = 4,
    /// The guest ran `syscall`, which ends at [`Frame::rip`]. `rcx` and `r11` may have changed.
    SystemCall = 5,
}

/// What the interrupt handler finds at its stack pointer; no other register is changed.
///
/// The last five words are what `iretq` pops, so the handler resumes without a call.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Frame {
    pub cause: u64,
    pub address: u64,
    pub rip: u64,
    pub cs: u64,
    pub rflags: u64,
    pub rsp: u64,
    pub ss: u64,
}
