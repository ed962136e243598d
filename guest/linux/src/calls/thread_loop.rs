//! A thread's life: it runs its own code until that traps, deals with the trap, and goes on.

use super::handler::Arguments;
use super::{table, timers};
use crate::clock;
use crate::cpu::Trap;
use crate::errno::*;
use crate::fs::{self, OpenFile};
use crate::memory::{self, Fault, user};
use crate::process::delivery::{self, Interrupted};
use crate::process::signal::{self, Info};
use crate::process::{Thread, exit};
use crate::{repeatable, startup, wait};
use alloc::collections::BTreeSet;
use alloc::rc::Rc;
use alloc::string::ToString;
use linux_raw_sys::general::*;
use pico_os::time::NEVER;
use pico_os::{Local, event_loop, tasks};

/// The CPU's vectors.
const DEBUG: u64 = 1;
const BREAKPOINT: u64 = 3;
const UNDEFINED: u64 = 6;
const STACK_FAULT: u64 = 12;
const MISALIGNED: u64 = 17;
const INT: u8 = 0xcd;
/// A program may try every number, and the log needn't have them all.
const MAX_LOGGED: usize = 64;

/// The calls that are not supported, and have been logged.
static LOGGED: Local<BTreeSet<u64>> = Local::new(BTreeSet::new());
/// Where each call is written, if they are traced.
static TRACE: Local<Option<Rc<OpenFile>>> = Local::new(None);

pub fn start_tracing(stream: Rc<OpenFile>) {
    TRACE.set(stream);
}

pub fn run_thread(thread: &Thread) {
    loop {
        tasks::yield_if_overdue();
        if wait::is_interrupted() {
            delivery::deliver(thread, None);
        }
        if thread.is_killed.get() {
            break;
        }
        match run_own_code(thread) {
            Trap::DirectCall => make_call(thread),
            Trap::SystemCall => {
                patch_call_site(thread);
                make_call(thread);
            }
            Trap::Alarm => {
                event_loop::note_alarm();
                timers::check_cpu_time(&thread.process);
            }
            Trap::Memory { address } => on_page_fault(thread, address),
            Trap::Arithmetic => raise_fault(thread, Info::fault(SIGFPE, FPE_INTDIV, instruction(thread))),
            Trap::Instruction { vector } => on_bad_instruction(thread, vector),
        }
    }
    exit::finish(thread);
}

fn run_own_code(thread: &Thread) -> Trap {
    // Reaching the memory makes the thread's address space the active one.
    memory::with(|_| {});
    let start = clock::ticks();
    let trap = thread.context.borrow_mut().run();
    let used = clock::ticks().saturating_sub(start);
    thread.ticks.update(|ticks| ticks + used);
    thread.process.ticks.update(|ticks| ticks + used);
    trap
}

fn instruction(thread: &Thread) -> u64 {
    thread.context.borrow().registers.rip
}

fn patch_call_site(thread: &Thread) {
    let registers = &mut thread.context.borrow_mut().registers;
    registers.rip = memory::with(|memory| memory.note_trap(registers.rip, registers.rax));
    registers.rcx = registers.rip;
}

fn make_call(thread: &Thread) {
    let context = thread.context.borrow();
    let registers = &context.registers;
    let number = registers.rax;
    let arguments = [registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9];
    drop(context);
    fs::node::start_epoch_if_due();
    let mut outcome = table::dispatch(number, &arguments).unwrap_or_else(|| unsupported(number));
    if repeatable::is_snapshot_due() {
        startup::take_snapshot();
        // On its way up, the error that asked for the snapshot may have been turned into another.
        outcome = outcome.map_err(|_| RESTART_ALWAYS);
    }
    if let Some(stream) = TRACE.with(|stream| stream.clone()) {
        trace(&stream, thread, number, &arguments, outcome);
    }
    match outcome {
        Err(how @ (RESTART | RESTART_ALWAYS | RESTART_UNLESS_HANDLED)) => {
            delivery::deliver(thread, Some(Interrupted { number, how }))
        }
        Err(errno) => thread.context.borrow_mut().registers.rax = u64::from(errno.0).wrapping_neg(),
        Ok(value) => thread.context.borrow_mut().registers.rax = value,
    }
}

fn unsupported(number: u64) -> Result<u64> {
    if LOGGED.with(|logged| logged.len() < MAX_LOGGED && logged.insert(number)) {
        log::warn!("system call {number} is not supported, and gives ENOSYS");
    }
    Err(ENOSYS)
}

/// An argument that leads to printable text is shown as that.
fn trace(stream: &OpenFile, thread: &Thread, number: u64, arguments: &Arguments, outcome: Result<u64>) {
    let show = |&argument: &u64| match user::read_string(argument, 200) {
        Ok(text) if text.len() > 1 && text.iter().all(|byte| matches!(byte, b' '..=b'~')) => {
            alloc::format!("\"{}\"", text.escape_ascii())
        }
        _ => alloc::format!("{argument:#x}"),
    };
    let shown: alloc::vec::Vec<_> = arguments[..4].iter().map(show).collect();
    let result = outcome
        .map_or_else(|errno| alloc::format!("error {}", errno.0), |value| alloc::format!("{value:#x}"));
    let name = table::name(number).map_or_else(|| alloc::format!("call_{number}"), Into::into);
    let line = alloc::format!("[{}] {name}({}) = {result}\n", thread.tid.get(), shown.join(", "));
    if let Some(notifier) = stream.file.notifier() {
        // A line that can't be written is lost, and the program goes on.
        let _ = notifier.retry(NEVER, || stream.file.write(stream, line.as_bytes()));
    }
}

fn on_page_fault(thread: &Thread, address: u64) {
    let (signal, code) = match memory::with(|memory| memory.repair(address)) {
        Ok(()) => return,
        Err(Fault::Unmapped) => (SIGSEGV, SEGV_MAPERR),
        Err(Fault::Forbidden) => (SIGSEGV, SEGV_ACCERR),
        Err(Fault::NoContents) => (SIGBUS, BUS_ADRERR),
    };
    raise_fault(thread, Info::fault(signal, code, address));
}

fn on_bad_instruction(thread: &Thread, vector: u64) {
    let address = instruction(thread);
    if let Some(moved) = memory::with(|memory| memory.redirect(address)) {
        thread.context.borrow_mut().registers.rip = moved;
        return;
    }
    let info = match vector {
        DEBUG => Info::fault(SIGTRAP, TRAP_TRACE, address),
        BREAKPOINT => Info::from_kernel(SIGTRAP),
        // A paravirtual KVM takes `int` for undefined, where a CPU takes it for forbidden.
        UNDEFINED if user::read(address) != Ok(INT) => Info::fault(SIGILL, ILL_ILLOPN, address),
        STACK_FAULT | MISALIGNED => Info::fault(SIGBUS, BUS_ADRALN, 0),
        _ => Info::from_kernel(SIGSEGV),
    };
    raise_fault(thread, info);
}

fn raise_fault(thread: &Thread, info: Info) {
    thread.force(info);
    if thread.process.action(info.signal).handler == signal::DEFAULT {
        let name = thread.name.borrow().escape_ascii().to_string();
        let address: u64 = zerocopy::transmute!(info.origin);
        log::warn!(
            "{name} crashed with signal {} at {:#x}, touching {address:#x}",
            info.signal,
            instruction(thread)
        );
    }
}
