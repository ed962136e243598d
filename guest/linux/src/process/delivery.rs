//! Acts on a thread's signals, before it goes back to its own code.

use super::signal::{Action, AlternateStack, DEFAULT, Info, STOPPING, bit};
use super::{Thread, is_orphaned};
use crate::cpu::{self, Registers, SYSCALL, VectorState};
use crate::errno::*;
use crate::memory::{self, user};
use core::mem::offset_of;
use linux_raw_sys::general::*;
use pico_os::tasks;
use pico_os::time::NEVER;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

/// Code may use this much below its stack pointer.
const RED_ZONE: u64 = 128;
const USER_CODE_SELECTOR: u64 = 0x33;
const PAGE_FAULT: u64 = 14;

/// A system call that a signal has cut short.
#[derive(Clone, Copy)]
pub struct Interrupted {
    pub number: u64,
    /// One of the `RESTART` errors.
    pub how: Errno,
}

/// What a handler finds on its stack: Linux's `rt_sigframe`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct SignalFrame {
    return_address: u64,
    context: UserContext,
    info: Info,
}

/// Linux's `ucontext`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct UserContext {
    flags: u64,
    link: u64,
    stack: AlternateStack,
    registers: Registers,
    segments: u64,
    error_code: u64,
    trap_number: u64,
    old_mask: u64,
    fault_address: u64,
    vector_state: u64,
    reserved: [u64; 8],
    mask: u64,
}

/// `call` is the system call that the thread is returning from, if that was interrupted.
pub fn deliver(thread: &Thread, mut call: Option<Interrupted>) {
    let process = &thread.process;
    while !thread.is_killed.get() {
        if process.is_stopped.get() {
            tasks::park(NEVER);
            continue;
        }
        let Some(info) = thread.take_signal(!thread.mask.get()) else { break };
        let action = process.action(info.signal);
        if action.ignores(info.signal) {
            continue;
        }
        if action.handler == DEFAULT {
            act_by_default(thread, info.signal);
            continue;
        }
        leave_trampoline(thread);
        match call.take() {
            Some(call)
                if call.how == RESTART_ALWAYS || call.how == RESTART && action.has_flag(SA_RESTART) =>
            {
                restart(thread, call)
            }
            Some(_) => thread.context.borrow_mut().registers.rax = u64::from(EINTR.0).wrapping_neg(),
            None => {}
        }
        thread.restart_deadline.set(None);
        if enter_handler(thread, info, &action).is_err() {
            process.end(SIGSEGV as i32);
        }
    }
    if let Some(call) = call {
        restart(thread, call);
    }
    let mask = thread.saved_mask.take().unwrap_or(thread.mask.get());
    thread.set_mask(mask);
}

fn act_by_default(thread: &Thread, signal: u32) {
    if bit(signal) & STOPPING == 0 {
        thread.process.end(signal as i32);
    } else if signal == SIGSTOP || !is_orphaned(thread.process.group.get()) {
        thread.process.stop(signal);
    }
}

fn restart(thread: &Thread, call: Interrupted) {
    let registers = &mut thread.context.borrow_mut().registers;
    registers.rax = call.number;
    registers.rip -= SYSCALL.len() as u64;
}

/// A handler may unwind the stack, as `pthread_cancel` does, and no table describes a trampoline.
fn leave_trampoline(thread: &Thread) {
    let registers = &mut thread.context.borrow_mut().registers;
    registers.rip = memory::with(|memory| memory.original_address(registers.rip));
}

fn enter_handler(thread: &Thread, info: Info, action: &Action) -> Result {
    let mut context = thread.context.borrow_mut();
    let stack = thread.alternate_stack.get();
    let rsp = context.registers.rsp;
    let is_switching = action.has_flag(SA_ONSTACK) && stack.size > 0 && !stack.contains(rsp);
    let top = if is_switching { stack.start.wrapping_add(stack.size) } else { rsp.wrapping_sub(RED_ZONE) };
    let vector_state = top.wrapping_sub(VectorState::used_size() as u64) & !63;
    // As after a `call`: one word below a multiple of 16.
    let address = (vector_state.wrapping_sub(size_of::<SignalFrame>() as u64) & !15).wrapping_sub(8);
    require(stack.contains(address) || !is_switching && !stack.contains(rsp), EFAULT)?;
    let mask = thread.saved_mask.take().unwrap_or(thread.mask.get());
    let is_fault = matches!(info.signal, SIGSEGV | SIGBUS) && info.code > 0;
    let saved = UserContext {
        stack: stack.as_seen_from(rsp),
        registers: context.registers,
        segments: USER_CODE_SELECTOR,
        trap_number: if is_fault { PAGE_FAULT } else { 0 },
        fault_address: if is_fault { zerocopy::transmute!(info.origin) } else { 0 },
        vector_state,
        mask,
        ..UserContext::new_zeroed()
    };
    user::write(vector_state, &context.vectors.as_bytes()[..VectorState::used_size()])?;
    user::write(address, &SignalFrame { return_address: action.restorer, context: saved, info })?;

    context.vectors = VectorState::initial();
    let registers = &mut context.registers;
    registers.rdi = info.signal.into();
    registers.rsi = address + offset_of!(SignalFrame, info) as u64;
    registers.rdx = address + offset_of!(SignalFrame, context) as u64;
    registers.rax = 0;
    registers.rsp = address;
    registers.rip = cpu::canonical(action.handler).ok_or(EFAULT)?;
    registers.rflags = cpu::CLEAN_FLAGS;

    if stack.flags & SS_AUTODISARM != 0 {
        thread.alternate_stack.take();
    }
    if action.has_flag(SA_RESETHAND) {
        thread.process.actions.borrow_mut()[info.signal as usize - 1].handler = DEFAULT;
    }
    let own = if action.has_flag(SA_NODEFER) { 0 } else { bit(info.signal) };
    thread.set_mask(thread.mask.get() | action.mask | own);
    Ok(())
}

/// Goes back to what a handler interrupted. Returns the value that rax had.
pub fn leave_handler(thread: &Thread) -> Result<u64> {
    let mut context = thread.context.borrow_mut();
    // The handler's `ret` has taken the return address.
    let saved: UserContext = user::read(context.registers.rsp)?;
    let rip = cpu::canonical(saved.registers.rip).ok_or(EFAULT)?;
    context.vectors = VectorState::initial();
    if saved.vector_state != 0 {
        let size = VectorState::used_size();
        user::with_bytes(saved.vector_state, size, |bytes| {
            context.vectors.as_mut_bytes()[..size].copy_from_slice(bytes);
            Ok(())
        })?;
        context.vectors.sanitise();
    }
    context.registers = Registers {
        rip: memory::with(|memory| memory.redirect(rip)).unwrap_or(rip),
        rflags: saved.registers.rflags & cpu::USER_FLAGS | cpu::CLEAN_FLAGS,
        ..saved.registers
    };
    if !thread.alternate_stack.get().contains(saved.registers.rsp) {
        let is_enabled = saved.stack.flags & SS_DISABLE == 0;
        thread.alternate_stack.set(if is_enabled { saved.stack } else { AlternateStack::default() });
    }
    thread.set_mask(saved.mask);
    Ok(saved.registers.rax)
}
