//! The monitor: the one jailed process that is a container.
//!
//! It allocates nothing once it is jailed. `kvm` and `process` differ only in how the guest's CPU runs.

mod arena;
mod calls;
mod filter;
mod interrupt;
mod kvm;
mod process;
mod signals;

pub use filter::allowed_system_calls;

use crate::Isolation;
use arena::Arena;
use calls::Monitor;
use pico_abi::{ARENA_START, Access, BOOT_AREA, Ready, boot};
use pico_jail::Port;
use pico_jail::wire::Boot;
use rustix::process::{Pid, Resource, Rlimit, Signal};
use std::convert::Infallible;
use std::io::{self, IoSliceMut};
use std::time::Duration;
use zerocopy::IntoBytes;

/// The guest's first registers, beside the gate in `rdi`.
struct Entry {
    rip: u64,
    rsp: u64,
    /// `rsi`, `rdx` and `rcx`: the boot block's length, then the container's address as it lies in memory.
    arguments: [u64; 3],
}

/// Becomes a container. If that fails, the exit status is the error's number.
pub(crate) fn run(isolation: Isolation, port: Port, core: Option<Pid>) -> ! {
    let Err(error) = become_container(isolation, port, core);
    leave(error.raw_os_error().unwrap_or(libc::EIO))
}

fn become_container(isolation: Isolation, port: Port, core: Option<Pid>) -> io::Result<Infallible> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if rustix::process::getppid() != core {
        leave(libc::ESRCH);
    }
    // A core dump would put the app's memory on the disk, at the app's whim.
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    for stream in 0..=2 {
        // SAFETY: nothing in a monitor uses the standard streams, and the first is the nursery's channel.
        unsafe { libc::close(stream) };
    }
    signals::install()?;
    let (mut cpu, tables) = match isolation {
        Isolation::Kvm => Some(kvm::create(true)?),
        Isolation::KvmWithoutAvx => Some(kvm::create(false)?),
        Isolation::Process => None,
    }
    .unzip();
    if cpu.is_none() {
        process::prepare_trapping();
    }
    let mut arena = Arena::reserve(tables)?;
    arena
        .map(ARENA_START, BOOT_AREA, Access::All, None)
        .map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))?;
    // Only a spare has time for this. Any other monitor is forked with its boot block waiting.
    if port.wait(Ready::PACKET, Some(Duration::ZERO)) == Ok(0) {
        arena.clear_ahead()?;
    }
    // Leaked, so that no path out of here calls the allocator from inside the jail.
    let monitor = Box::leak(Box::new(Monitor::new(port, arena)));
    pico_jail::forbid_files(false)?;
    filter::for_monitor(isolation).enforce_or_die()?;
    if let Some(cpu) = &mut cpu {
        cpu.warm_up(&monitor.arena)?;
    }
    let entry = receive_boot_block(monitor)?;
    match cpu {
        Some(cpu) => cpu.run(monitor, &entry),
        None => process::run(monitor, &entry),
    }
}

fn receive_boot_block(monitor: &mut Monitor) -> io::Result<Entry> {
    let mut boot = Boot::default();
    // SAFETY: the boot area is mapped and writable, and no guest runs yet.
    let block = unsafe { std::slice::from_raw_parts_mut(ARENA_START as *mut u8, boot::MAX_SIZE) };
    let [_, inbox] = monitor.port.channels();
    let (length, _) = inbox.receive(&mut [IoSliceMut::new(boot.as_mut_bytes()), IoSliceMut::new(block)])?;
    monitor.calls = boot.calls;
    let [low, high]: [u64; 2] = zerocopy::transmute!(boot.address);
    let arguments = [length.saturating_sub(size_of::<Boot>()) as u64, low, high];
    // As after a `call`: one word below a 16-byte boundary.
    Ok(Entry { rip: ARENA_START + boot.entry, rsp: ARENA_START + BOOT_AREA - 8, arguments })
}

fn leave(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions. It runs no handler that the nursery registered.
    unsafe { libc::_exit(status) }
}
