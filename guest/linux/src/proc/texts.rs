//! The text of each file in `/proc`, in the layouts of `proc(5)`.

use crate::devices::pipe;
use crate::exec::CLOCK_TICKS_PER_SECOND;
use crate::fs::USER;
use crate::memory::{Backing, Usage};
use crate::process::signal::{DEFAULT, IGNORE, LAST, bit};
use crate::process::{Process, Thread, table};
use crate::{clock, random};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::arch::x86_64::__cpuid;
use pico_abi::{Access, PAGE};
use pico_os::time::SECOND;
use zerocopy::IntoBytes;

/// The release of Linux whose calls these are.
pub const RELEASE: &str = "6.1.0";
pub const HOST_NAME: &str = "picodesk";
/// What programs are told that the machine has. The container's real limit is the shell's to know.
pub const MEMORY_SIZE: u64 = 4 << 30;

type OfSystem = fn() -> String;
type OfProcess = fn(&Process, Option<&Thread>) -> Vec<u8>;

/// Those of one folder are neighbours.
pub const OF_SYSTEM: &[(&str, OfSystem)] = &[
    ("cpuinfo", cpu_info),
    ("filesystems", || "nodev\tproc\nnodev\ttmpfs\n".into()),
    ("loadavg", || format!("0.00 0.00 0.00 1/{} 1\n", table::thread_count())),
    ("meminfo", memory_info),
    ("mounts", mounts),
    ("stat", system_status),
    ("sys/fs/pipe-max-size", || format!("{}\n", pipe::MAX_CAPACITY)),
    ("sys/kernel/hostname", || format!("{HOST_NAME}\n")),
    ("sys/kernel/ngroups_max", || "65536\n".into()),
    ("sys/kernel/osrelease", || format!("{RELEASE}\n")),
    ("sys/kernel/ostype", || "Linux\n".into()),
    ("sys/kernel/pid_max", || format!("{}\n", table::MAX_PID)),
    ("sys/kernel/random/uuid", uuid),
    ("sys/net/core/somaxconn", || "4096\n".into()),
    ("sys/vm/overcommit_memory", || "1\n".into()),
    ("uptime", || format!("{}.00 0.00\n", clock::monotonic() / SECOND)),
    ("version", || format!("Linux version {RELEASE} (Picodesk)\n")),
];

pub const OF_PROCESS: &[(&str, OfProcess)] = &[
    ("cmdline", |process, _| process.program.borrow().arguments.clone()),
    ("comm", |_, thread| format!("{}\n", name_of(thread)).into()),
    ("environ", |process, _| process.program.borrow().environment.clone()),
    ("maps", |process, _| maps(process)),
    ("mountinfo", |_, _| mount_info().into()),
    ("mounts", |_, _| mounts().into()),
    ("stat", |process, thread| stat(process, thread).into()),
    ("statm", |process, _| format!("{0} {0} 0 0 0 0 0\n", size_of_space(process) / PAGE).into()),
    ("status", |process, thread| status(process, thread).into()),
];

const MOUNTS: [(&str, &str, &str); 5] = [
    ("/", "image", "ro"),
    ("/proc", "proc", "ro"),
    ("/tmp", "tmpfs", "rw"),
    ("/dev/shm", "tmpfs", "rw"),
    ("/data", "data", "rw"),
];

fn mounts() -> String {
    MOUNTS.iter().map(|(path, kind, access)| format!("{kind} {path} {kind} {access} 0 0\n")).collect()
}

fn mount_info() -> String {
    let line =
        |(id, (path, kind, access))| format!("{id} 1 0:{id} / {path} {access} - {kind} {kind} {access}\n");
    (1..).zip(MOUNTS).map(line).collect()
}

fn cpu_info() -> String {
    let leaf = __cpuid(0);
    let vendor = [leaf.ebx, leaf.edx, leaf.ecx];
    let vendor = String::from_utf8_lossy(vendor.as_bytes());
    format!(
        "processor\t: 0\nvendor_id\t: {vendor}\nmodel name\t: x86-64\ncpu cores\t: 1\nflags\t\t: fpu tsc cx8 cmov mmx fxsr sse sse2\n\n"
    )
}

fn memory_info() -> String {
    let size = MEMORY_SIZE >> 10;
    let rows = [
        ("MemTotal", size),
        ("MemFree", size),
        ("MemAvailable", size),
        ("Buffers", 0),
        ("Cached", 0),
        ("SwapTotal", 0),
        ("SwapFree", 0),
    ];
    rows.iter().map(|(name, size)| format!("{name}: {size:10} kB\n")).collect()
}

fn system_status() -> String {
    let used = in_clock_ticks(table::processes().iter().map(|process| process.ticks.get()).sum());
    let idle = (clock::monotonic() / (SECOND / CLOCK_TICKS_PER_SECOND)).saturating_sub(used);
    let times = format!("{used} 0 0 {idle} 0 0 0 0 0 0");
    format!("cpu  {times}\ncpu0 {times}\nbtime {}\n", clock::wall_offset() / SECOND)
}

fn uuid() -> String {
    // No other launch may have the same.
    crate::repeatable::end();
    let digits = format!("{:032x}", u128::from_le_bytes(random::bytes()));
    format!(
        "{}-{}-4{}-8{}-{}\n",
        &digits[..8],
        &digits[8..12],
        &digits[13..16],
        &digits[17..20],
        &digits[20..]
    )
}

fn in_clock_ticks(cpu_ticks: u64) -> u64 {
    clock::duration_of(cpu_ticks) / (SECOND / CLOCK_TICKS_PER_SECOND)
}

fn name_of(thread: Option<&Thread>) -> String {
    thread.map(|thread| String::from_utf8_lossy(&thread.name.borrow()).into()).unwrap_or_default()
}

fn state_of(process: &Process, thread: Option<&Thread>) -> &'static str {
    match thread {
        None => "Z (zombie)",
        Some(_) if process.is_stopped.get() => "T (stopped)",
        Some(thread) if thread.task.get() == pico_os::tasks::current() => "R (running)",
        Some(_) => "S (sleeping)",
    }
}

fn size_of_space(process: &Process) -> u64 {
    let areas = process.space.borrow().as_ref().map(|space| space.areas()).unwrap_or_default();
    areas
        .iter()
        .filter(|(_, area)| area.access != Access::None)
        .map(|(range, _)| range.end - range.start)
        .sum()
}

fn maps(process: &Process) -> Vec<u8> {
    let mut text = Vec::new();
    for (range, area) in process.space.borrow().as_ref().map(|space| space.areas()).unwrap_or_default() {
        let (offset, inode, name): (u64, u64, &[u8]) = match &area.backing {
            Backing::File { file, shift } => (range.start.wrapping_add(*shift), file.inode, &file.path),
            Backing::Zeroes(Usage::Stack) => (0, 0, b"[stack]"),
            Backing::Zeroes(_) | Backing::Shared { .. } => (0, 0, b""),
        };
        let access = match area.access {
            Access::None => "---",
            Access::Read => "r--",
            Access::ReadWrite => "rw-",
            Access::ReadExecute => "r-x",
            Access::All => "rwx",
        };
        let sharing = if area.is_shared() { 's' } else { 'p' };
        text.extend(
            format!("{:08x}-{:08x} {access}{sharing} {offset:08x} 00:00 {inode} ", range.start, range.end)
                .bytes(),
        );
        text.extend(name.iter().chain(b"\n"));
    }
    text
}

fn stat(process: &Process, thread: Option<&Thread>) -> String {
    const LATER_FIELDS: usize = 28;
    let session = process.session();
    let size = size_of_space(process);
    format!(
        "{id} ({name}) {state} {parent} {group} {session} 0 {foreground} 0 0 0 0 0 {time} 0 {children} 0 20 {niceness} {threads} 0 {started} {size} {pages}{rest}\n",
        id = thread.map_or(process.pid, |thread| thread.tid.get()),
        name = name_of(thread),
        state = &state_of(process, thread)[..1],
        parent = process.parent_pid(),
        group = process.group.get(),
        session = session.id,
        foreground = session.foreground.get(),
        time = in_clock_ticks(process.ticks.get()),
        children = in_clock_ticks(process.children_ticks.get()),
        niceness = thread.map_or(&process.last_scheduling, |thread| &thread.scheduling).get().niceness,
        threads = process.threads.borrow().len(),
        started = process.started / (SECOND / CLOCK_TICKS_PER_SECOND),
        pages = size / PAGE,
        rest = " 0".repeat(LATER_FIELDS),
    )
}

fn status(process: &Process, thread: Option<&Thread>) -> String {
    let signals_where = |holds: fn(u64) -> bool| -> String {
        let set: u64 = (1..=LAST).filter(|&signal| holds(process.action(signal).handler)).map(bit).sum();
        format!("{set:016x}")
    };
    let ids = format!("{USER}\t{USER}\t{USER}\t{USER}");
    let size = format!("{} kB", size_of_space(process) >> 10);
    let rows = [
        ("Name", name_of(thread)),
        ("Umask", format!("{:04o}", process.folders.umask.get())),
        ("State", state_of(process, thread).into()),
        ("Tgid", format!("{}", process.pid)),
        ("Pid", format!("{}", thread.map_or(process.pid, |thread| thread.tid.get()))),
        ("PPid", format!("{}", process.parent_pid())),
        ("TracerPid", "0".into()),
        ("Uid", ids.clone()),
        ("Gid", ids),
        ("VmSize", size.clone()),
        ("VmRSS", size),
        ("Threads", format!("{}", process.threads.borrow().len())),
        ("ShdPnd", format!("{:016x}", process.pending.borrow().set())),
        ("SigBlk", format!("{:016x}", thread.map_or(0, |thread| thread.mask.get()))),
        ("SigIgn", signals_where(|handler| handler == IGNORE)),
        ("SigCgt", signals_where(|handler| handler != IGNORE && handler != DEFAULT)),
        ("CapEff", format!("{:016x}", 0)),
    ];
    rows.iter().map(|(name, value)| format!("{name}:\t{value}\n")).collect()
}
