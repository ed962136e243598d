//! Resource limits.

use linux_raw_sys::general::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const UNLIMITED: u64 = u64::MAX;
/// The most threads, in all processes together. It leaves some tasks for the runtime.
pub const MAX_THREADS: usize = 2048;
const MAX_DESCRIPTORS: u64 = 65_536;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Limit {
    pub soft: u64,
    pub hard: u64,
}

pub type Limits = [Limit; RLIM_NLIMITS as usize];

pub fn initial() -> Limits {
    let mut limits = [Limit { soft: UNLIMITED, hard: UNLIMITED }; _];
    limits[RLIMIT_STACK as usize].soft = 8 << 20;
    limits[RLIMIT_CORE as usize].soft = 0;
    limits[RLIMIT_NOFILE as usize] = Limit { soft: 1024, hard: MAX_DESCRIPTORS };
    limits[RLIMIT_NPROC as usize] = Limit { soft: MAX_THREADS as u64, hard: MAX_THREADS as u64 };
    limits[RLIMIT_SIGPENDING as usize] = Limit { soft: 4096, hard: 4096 };
    limits[RLIMIT_MEMLOCK as usize] = Limit { soft: 8 << 20, hard: 8 << 20 };
    limits[RLIMIT_NICE as usize] = Limit { soft: 0, hard: 0 };
    limits[RLIMIT_RTPRIO as usize] = Limit { soft: 0, hard: 0 };
    limits
}
