//! Puts a new virtual CPU straight into ring 3 of long mode.
//!
//! Intel checks this state on entry more strictly than AMD does; it follows the SDM, volume 3, "Checks on
//! Guest Segment Registers".

use super::{features, page_tables, system};
use kvm_bindings::{CpuId, Msrs, kvm_dtable, kvm_msr_entry, kvm_segment, kvm_xcrs};
use kvm_ioctls::VcpuFd;
use std::io;

/// Protection, the FPU with its own exceptions, write protection, paging.
const CR0: u64 = 1 | 1 << 1 | 1 << 4 | 1 << 5 | 1 << 16 | 1 << 31;
/// 64-bit page tables, SSE, and its exceptions.
const CR4: u64 = 1 << 5 | 1 << 9 | 1 << 10;
const CR4_FSGSBASE: u64 = 1 << 16;
const CR4_OSXSAVE: u64 = 1 << 18;
/// Long mode and the no-execute bit. `syscall` stays off, and so is an undefined instruction.
const EFER: u64 = 1 << 8 | 1 << 10 | 1 << 11;
/// The register that holds where `syscall` leads.
const LSTAR: u32 = 0xc000_0082;
/// x87, SSE and AVX: all that compiled code for x86-64-v3 uses.
const XCR0: u64 = 0b111;

pub fn enter_long_mode(vcpu: &VcpuFd, cpuid: &CpuId) -> io::Result<()> {
    vcpu.set_cpuid2(cpuid)?;
    let leaf = |function: u32| features::leaf(cpuid, function);
    let xsave = leaf(1).is_some_and(|leaf| leaf.ecx & features::XSAVE != 0);

    let flat = kvm_segment { limit: u32::MAX, present: 1, dpl: 3, s: 1, g: 1, ..Default::default() };
    let unusable = kvm_segment { unusable: 1, ..Default::default() };
    let table =
        |offset: u64, limit: u16| kvm_dtable { base: system::BASE + offset, limit, ..Default::default() };
    let mut state = vcpu.get_sregs()?;
    state.cs = kvm_segment { selector: system::USER_CS, type_: 0b1011, l: 1, ..flat };
    state.ss = kvm_segment { selector: system::USER_SS, type_: 0b0011, db: 1, ..flat };
    (state.ds, state.es, state.fs, state.gs, state.ldt) = (state.ss, state.ss, unusable, unusable, unusable);
    // Intel insists on the busy bit. AMD keeps it clear, and QEMU's AMD honours no I/O bitmap with it set.
    let is_amd = leaf(0).is_some_and(|leaf| leaf.ebx.to_le_bytes() == *b"Auth");
    state.tr = kvm_segment {
        selector: system::TSS_SELECTOR,
        base: system::BASE + system::TSS,
        limit: system::TSS_LIMIT.into(),
        type_: if is_amd { 0b1001 } else { 0b1011 },
        present: 1,
        ..Default::default()
    };
    (state.gdt, state.idt) = (table(system::GDT, system::GDT_LIMIT), table(system::IDT, system::IDT_LIMIT));
    (state.cr0, state.cr3, state.efer) = (CR0, page_tables::ROOT, EFER);
    state.cr4 = if xsave { CR4 | CR4_OSXSAVE } else { CR4 };
    if leaf(7).is_some_and(|leaf| leaf.ebx & features::FSGSBASE != 0) {
        state.cr4 |= CR4_FSGSBASE;
    }
    vcpu.set_sregs(&state)?;

    let entry = kvm_msr_entry { index: LSTAR, data: system::SYSTEM_CALL, ..Default::default() };
    vcpu.set_msrs(&Msrs::from_entries(&[entry]).map_err(io::Error::other)?)?;
    if xsave {
        let mut registers = kvm_xcrs { nr_xcrs: 1, ..Default::default() };
        registers.xcrs[0].value = XCR0 & leaf(0xd).map_or(0b11, |leaf| leaf.eax.into());
        vcpu.set_xcrs(&registers)?;
    }
    Ok(())
}
