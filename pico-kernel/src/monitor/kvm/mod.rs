//! Runs the guest in ring 3 of a virtual CPU.

mod cpu_state;
mod page_tables;
mod probe;
mod system;

pub(super) use page_tables::PageTables;
pub use probe::{KvmUnavailable, probe_kvm};

use super::calls::Monitor;
use super::{Entry, interrupt};
use kvm_bindings::kvm_regs;
use kvm_ioctls::{Kvm, SyncReg, VcpuExit, VcpuFd};
use pico_abi::{Call, Cause, Frame};
use pico_jail::wire::Operation;
use std::io;
use system::System;

pub(super) struct Cpu {
    vcpu: VcpuFd,
    system: System,
}

/// Makes a machine with one CPU, no devices, and nothing yet mapped for the guest.
pub(super) fn create() -> io::Result<(Cpu, PageTables)> {
    let kvm = Kvm::new()?;
    let vm = kvm.create_vm()?;
    let system = System::new()?;
    let vcpu = vm.create_vcpu(0)?;
    let tables = PageTables::new(vm, system)?;
    cpu_state::enter_long_mode(&kvm, &vcpu)?;
    Ok((Cpu { vcpu, system }, tables))
}

impl Cpu {
    pub fn run(mut self, monitor: &mut Monitor, entry: &Entry) -> ! {
        let [rsi, rdx, rcx] = entry.arguments;
        let (rip, rsp, rflags) = (entry.rip, entry.rsp, interrupt::CLEAN_FLAGS);
        self.vcpu.sync_regs_mut().regs =
            kvm_regs { rip, rsp, rflags, rdi: system::GATE, rsi, rdx, rcx, ..Default::default() };
        self.vcpu.set_sync_dirty_reg(SyncReg::Register);
        self.vcpu.set_sync_valid_reg(SyncReg::Register);
        self.vcpu.set_sync_valid_reg(SyncReg::VcpuEvents);
        loop {
            match self.vcpu.run() {
                Ok(VcpuExit::IoOut(system::CALL_PORT, _)) => self.call(monitor),
                Ok(VcpuExit::IoOut(system::FAULT_PORT, _)) => self.fault(monitor),
                Err(error) if matches!(error.errno(), libc::EINTR | libc::EAGAIN) => self.alarm(monitor),
                Ok(VcpuExit::FailEntry(..)) => super::leave(libc::ENOEXEC),
                _ => monitor.finish(Operation::Fault, self.vcpu.sync_regs_mut().regs.rip),
            }
        }
    }

    fn call(&mut self, monitor: &mut Monitor) {
        let registers = &mut self.vcpu.sync_regs_mut().regs;
        let call = registers.rdi;
        registers.rax =
            monitor.call(call, [registers.rsi, registers.rdx, registers.rcx, registers.r8]).cast_unsigned();
        // Asks the gate to flush the TLB. A guest that skips it sees only its own arena, stale.
        registers.rdx = (call == Call::Map as u64 || call == Call::Protect as u64).into();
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
        let (cause, address) = interrupt::classify(saved.vector, saved.cr2);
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
