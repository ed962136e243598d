//! The values that the kernel's embedder deals in.

use pico_abi::{Address, Service};
use std::process::Command;
use zerocopy::{Immutable, IntoBytes, TryFromBytes};

/// What a kernel is made with.
pub struct Options {
    /// A program that calls [`crate::nursery_main`].
    pub nursery: Command,
    pub host_key: HostKey,
    /// How many monitors of which kind to keep ready.
    pub spares: (Isolation, usize),
}

/// How a container's CPU runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable)]
#[repr(u8)]
pub enum Isolation {
    /// In a virtual CPU, inside a jailed process: two walls.
    Kvm,
    /// Natively, in the jailed process: one wall.
    Process,
    /// As `Kvm`, on a virtual CPU that lacks the host's AVX. It needs code for x86-64-v2.
    KvmWithoutAvx,
}

impl Isolation {
    pub fn is_kvm(self) -> bool {
        self != Self::Process
    }
}

/// The secret from which every app key derives.
#[derive(Clone)]
pub struct HostKey(pub [u8; 32]);

/// What `app_key` gives for each scope: the app, then its boot block.
pub type AppKeys = [[u8; 32]; 2];

/// A container or a service on the switch. Never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PortId(pub(crate) u64);

/// What a service may do beyond sending packets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rights {
    pub canvases: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Private memory: resident, swapped and page tables, with the buffers that the container seals.
    pub memory: u64,
    /// The full length of every buffer held or mapped, whoever made it.
    pub buffer_bytes: u64,
}

impl Default for Limits {
    /// Room for a full 32-bit Wasm memory and for the largest image, but never over half of the machine.
    fn default() -> Self {
        let machine = rustix::system::sysinfo();
        let half = machine.totalram * u64::from(machine.mem_unit) / 2;
        Self { memory: half.min(5 << 30), buffer_bytes: half.min(8 << 30) }
    }
}

/// How to start a container.
pub struct Launch {
    pub isolation: Isolation,
    pub limits: Limits,
    /// Its state came from another profile, as its attestations will say. It gets these keys, and never its
    /// own from this host.
    pub imported: Option<AppKeys>,
    /// Who answers at each well-known address, for this container. One with an uplink is on the network: it
    /// reaches the outside, and every other container that has one.
    pub routes: Vec<(Service, PortId)>,
    /// Runs once the process has gone, on the coordinator's thread: it must not block or call the kernel.
    pub on_exit: Box<dyn FnOnce(Exit) + Send>,
}

#[derive(Clone, Copy, Debug)]
pub struct Container {
    pub port: PortId,
    pub address: Address,
}

/// What a container uses. Linux has the rest, under its processes' ids.
pub struct Usage {
    pub processes: Vec<i32>,
    /// To and from the outside, since it started.
    pub network_bytes: u64,
}

/// How a container ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exit {
    #[error("it exited with status {0}")]
    Status(u8),
    #[error("it was closed")]
    Killed,
    #[error("it crashed at instruction {0:#x}")]
    Fault(u64),
    #[error("it made a system call that containers may not make")]
    ForbiddenCall,
    #[error("it went past its memory limit")]
    OutOfMemory,
    #[error("it broke the rules of the kernel's interface")]
    Misbehaved,
    #[error("its process was ended by signal {0}")]
    Signal(i32),
    #[error("its container failed: {}", std::io::Error::from_raw_os_error(*.0))]
    MonitorFailed(i32),
}
