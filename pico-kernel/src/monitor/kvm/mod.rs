//! Runs the guest in ring 3 of a virtual CPU.

mod cpu_state;
mod features;
mod page_tables;
mod slots;
mod system;

pub(super) use page_tables::{LARGE_PAGE, PageTables};

use super::arena::Arena;
use super::calls::Monitor;
use super::{Entry, interrupt};
use kvm_bindings::kvm_regs;
use kvm_ioctls::{Kvm, SyncReg, VcpuExit, VcpuFd};
use pico_abi::{ARENA_START, Call, Cause, Frame, PAGE};
use pico_jail::wire::Operation;
use std::io;
use system::System;

/// How many pages of the boot area `warm_up` touches: as many as a usual boot block fills.
const WARM_PAGES: u64 = 9;
const SYSCALL: [u8; 2] = [0x0f, 0x05];

pub(super) struct Cpu {
    vcpu: VcpuFd,
    system: System,
}

/// Makes a machine with one CPU, no devices, and nothing yet mapped for the guest.
pub(super) fn create(with_avx: bool) -> io::Result<(Cpu, PageTables)> {
    let kvm = Kvm::new()?;
    let vm = kvm.create_vm()?;
    let system = System::new()?;
    let vcpu = vm.create_vcpu(0)?;
    let tables = PageTables::new(vm, system)?;
    cpu_state::enter_long_mode(&vcpu, &features::offered(&kvm, with_avx)?)?;
    Ok((Cpu { vcpu, system }, tables))
}

impl Cpu {
    /// Runs the CPU as far as the guest's entry. A ready monitor thus pays beforehand for KVM's first run, and for the
    /// pages that a boot block lands in.
    pub fn warm_up(&mut self, arena: &Arena) -> io::Result<()> {
        arena.populate(ARENA_START..ARENA_START + WARM_PAGES * PAGE);
        self.vcpu.sync_regs_mut().regs = kvm_regs {
            rip: system::WARM_UP,
            rflags: interrupt::CLEAN_FLAGS,
            rax: ARENA_START,
            rcx: WARM_PAGES,
            ..Default::default()
        };
        self.vcpu.set_sync_dirty_reg(SyncReg::Register);
        self.vcpu.set_sync_valid_reg(SyncReg::Register);
        self.vcpu.set_sync_valid_reg(SyncReg::VcpuEvents);
        loop {
            match self.vcpu.run() {
                Ok(VcpuExit::IoOut(system::CALL_PORT, _)) => return Ok(()),
                Ok(_) => return Err(io::Error::from_raw_os_error(libc::ENOEXEC)),
                Err(error) if error.errno() == libc::EINTR => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Goes on from `warm_up`, whose last instruction jumps to `rax`.
    pub fn run(mut self, monitor: &mut Monitor, entry: &Entry) -> ! {
        let registers = &mut self.vcpu.sync_regs_mut().regs;
        registers.rax = entry.rip;
        registers.rsp = entry.rsp;
        registers.rdi = system::GATE;
        [registers.rsi, registers.rdx, registers.rcx] = entry.arguments;
        self.vcpu.set_sync_dirty_reg(SyncReg::Register);
        loop {
            match self.vcpu.run() {
                Ok(VcpuExit::IoOut(system::CALL_PORT, _)) => self.call(monitor),
                Ok(VcpuExit::IoOut(system::FAULT_PORT, _)) => self.fault(monitor),
                Err(error) if error.errno() == libc::EINTR => self.alarm(monitor),
                // Only EFAULT can be the guest's doing. EAGAIN is final too: Linux could not start a thread for KVM.
                Err(error) if error.errno() != libc::EFAULT => super::leave(error.errno()),
                Ok(VcpuExit::FailEntry(..)) => super::leave(libc::ENOEXEC),
                _ => monitor.finish(Operation::Fault, self.vcpu.sync_regs_mut().regs.rip),
            }
        }
    }

    fn call(&mut self, monitor: &mut Monitor) {
        let registers = &mut self.vcpu.sync_regs_mut().regs;
        let arguments = [registers.rsi, registers.rdx, registers.rcx, registers.r8];
        registers.rax = monitor.call(registers.rdi, arguments).cast_unsigned();
        if registers.rdi == Call::OnInterrupt as u64
            && let Some(handler) = monitor.handler.filter(|_| monitor.traps_system_calls)
        {
            self.system.write(system::HANDLER, &[handler.entry, handler.top & !15]);
        }
        // Asks the gate to flush the TLB. A guest that skips it sees only its own arena, stale.
        registers.rdx = monitor.arena.take_flush().into();
        self.vcpu.set_sync_dirty_reg(SyncReg::Register);
    }

    fn alarm(&mut self, monitor: &Monitor) {
        let state = self.vcpu.sync_regs_mut();
        let (kvm_regs { rip, rsp, rflags, .. }, exception) = (state.regs, state.events.exception);
        // An exception that is on its way belongs to this instruction, which must then stay where it is.
        if monitor.takes_alarm(rip) && exception.injected | exception.pending == 0 {
            let (cause, cs, ss) = (Cause::Alarm as u64, system::USER_CS.into(), system::USER_SS.into());
            (state.regs.rip, state.regs.rsp) =
                monitor.interrupt(&Frame { cause, address: 0, rip, cs, rflags, rsp, ss });
            state.regs.rflags = interrupt::CLEAN_FLAGS;
            self.vcpu.set_sync_dirty_reg(SyncReg::Register);
        }
    }

    fn fault(&mut self, monitor: &Monitor) {
        let mut saved = self.system.exception();
        let (mut cause, address) = interrupt::classify(saved.vector, saved.cr2);
        if saved.vector == interrupt::UNDEFINED
            && monitor.traps_system_calls
            && monitor.arena.read_value(saved.rip) == Ok(SYSCALL)
        {
            cause = Cause::SystemCall as u64;
            saved.rip += SYSCALL.len() as u64;
        }
        let system::Exception { rip, cs, rflags, rsp, ss, .. } = saved;
        if self.vcpu.sync_regs_mut().regs.rsp != system::EXCEPTION_ADDRESS {
            // The fault came from ring 0, so the frame isn't the guest's.
            monitor.finish(Operation::Fault, rip);
        }
        (saved.rip, saved.rsp) = monitor.interrupt(&Frame { cause, address, rip, cs, rflags, rsp, ss });
        saved.rflags = interrupt::CLEAN_FLAGS;
        self.system.set_exception(&saved);
    }
}
