//! Starts the app's first program, and ends the container with it.

use crate::devices::console::Console;
use crate::embedding::{Child, Surroundings, value_in};
use crate::errno::*;
use crate::fs::{self, Follow, HOME, Node};
use crate::memory::{self, SharedMemory};
use crate::mounts::{self, USER_NAME};
use crate::{calls, clock, cpu, desktop, grants, net, random, repeatable, timers};
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Arguments;
use pico_abi::Envelope;
use pico_image::listing::Listing;
use pico_os::time::NEVER;
use pico_os::{
    Delivery, Fault, Lines, Personality, Process, SegmentSink, SegmentSource, event_loop, report, setup,
};
use pico_services::session::{Report, Setup};
use pico_sys::Line;

const DEFAULTS: [(&str, &str); 6] = [
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("HOME", HOME),
    ("LANG", "C.UTF-8"),
    ("USER", USER_NAME),
    ("LOGNAME", USER_NAME),
    ("XDG_RUNTIME_DIR", "/run"),
];
/// Keeps the C library from registers that a virtual CPU lacks, so that a snapshot resumes under either isolation.
const NO_AVX_512: &str = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD";

pub struct Linux;

impl Personality for Linux {
    fn stack_size(&self) -> u64 {
        1 << 20
    }

    fn run_app(&self, _: &'static [u8], files: Listing<'static>, lines: Lines) -> ! {
        if !cpu::init() {
            refuse(format_args!("Linux programs need a CPU with FSGSBASE"));
        }
        match run(files, lines) {
            Ok(status) => pico_os::exit(status),
            Err(errno) => refuse(format_args!("its files or streams can't be set up: error {}", errno.0)),
        }
    }

    fn run_child(&self, _: Line, _: Lines) -> ! {
        refuse(format_args!("a Linux app has no child containers"))
    }

    /// A program's own faults never come here, so this one is the runtime's.
    fn on_fault(&self, _: &Fault) {}

    fn on_packet(&self, _: &[u8], _: &Envelope) -> Delivery {
        Delivery::Declined
    }

    fn poll(&self) -> u64 {
        grants::follow();
        net::poll();
        timers::poll()
    }

    fn system_call_trap(&self) -> Option<unsafe extern "C" fn()> {
        Some(cpu::interrupt_entry)
    }

    fn before_snapshot(&self, segments: &mut dyn SegmentSink) -> core::result::Result<(), &'static str> {
        SharedMemory::write_all_back();
        fs::small_files::forget_all();
        random::forget();
        memory::snapshot::store(segments)
    }

    fn restore_memory(&self, segments: &mut dyn SegmentSource) -> bool {
        memory::snapshot::restore(segments).is_ok()
    }

    fn after_snapshot(&self) {
        memory::snapshot::forget();
    }

    fn on_resume(&self) {
        clock::on_resume();
        fs::node::start_epoch();
        if !cpu::init() {
            refuse(format_args!("its snapshot can't be resumed"));
        }
    }

    fn on_exit(&self) {
        SharedMemory::write_all_back();
    }

    fn on_fatal(&self, _: &[u8]) {}
}

fn refuse(cause: Arguments<'_>) -> ! {
    report::fatal(Report::Refused, cause)
}

/// Returns the first program's status.
fn run(files: Listing<'static>, lines: Lines) -> Result<u8> {
    let without_nul = |string: &[u8]| string.strip_suffix(b"\0").unwrap_or(string).to_vec();
    // The first is the app's name.
    let arguments: Vec<Vec<u8>> = setup::arguments().skip(1).map(without_nul).collect();
    let environment: Vec<Vec<u8>> = setup::environment().map(without_nul).collect();
    let is_graphical = value_in(&environment, "PICODESK_DESKTOP") == Some(b"x11");
    let wants_instant_start = value_in(&environment, "PICODESK_INSTANT_START") != Some(b"no");
    if is_graphical && wants_instant_start && setup::has(Setup::SNAPSHOTS) {
        repeatable::begin();
    }

    let mut process = Process::new(lines, Listing::default(), is_graphical);
    memory::init()?;
    mounts::build(files, &process.services, is_graphical)?;
    net::resolver::init(process.services.clone());
    process.announce_start();
    let (stdio, services, display) = process.into_parts();
    let (console, streams) = Console::start(stdio)?;

    let mut surroundings = Surroundings { environment, working_folder: fs::lookup::root()?, streams };
    for (name, value) in DEFAULTS {
        surroundings.set_default(name, value);
    }
    if cpu::has_avx_512() {
        surroundings.set_default("GLIBC_TUNABLES", NO_AVX_512);
    }
    if surroundings.variable("PICODESK_STRACE").is_some() {
        calls::start_tracing(surroundings.streams[2].clone());
    }
    surroundings.working_folder = working_folder(&surroundings)?;

    let start = |surroundings: &Surroundings| start_command(surroundings, arguments, &console);
    let status = if is_graphical {
        desktop::run(display, services, surroundings, start)?
    } else {
        let child = start(&surroundings)?;
        event_loop::wait_until(NEVER, || child.exit_status().is_some());
        child.exit_status().ok_or(ECHILD)?
    };
    console.flush();
    Ok(status)
}

fn working_folder(surroundings: &Surroundings) -> Result<Rc<Node>> {
    let root = fs::lookup::root()?;
    let named = ["PWD", "HOME"].into_iter().filter_map(|name| surroundings.variable(name));
    let mut found = named.flat_map(|path| fs::lookup::find(&root, path, Follow::Yes));
    Ok(found.find(|node| node.inode.is_folder()).unwrap_or_else(|| root.clone()))
}

fn start_command(surroundings: &Surroundings, arguments: Vec<Vec<u8>>, console: &Console) -> Result<Child> {
    let name = String::from_utf8_lossy(arguments.first().map_or(&[], Vec::as_slice)).into_owned();
    let child = match surroundings.spawn(arguments) {
        Ok(child) => child,
        Err(ENOENT) => refuse(format_args!("{name} is not among its files, or its interpreter isn't")),
        Err(EACCES) => refuse(format_args!("{name} is not an executable file")),
        Err(ENOEXEC) => refuse(format_args!("{name} is neither an x86-64 Linux program nor a script")),
        Err(ENOMEM) => refuse(format_args!("{name} is linked for addresses outside 1 MiB to 1 GiB")),
        Err(errno) => refuse(format_args!("{name} can't be started: error {}", errno.0)),
    };
    console.give_to(&child.0)?;
    Ok(child)
}
