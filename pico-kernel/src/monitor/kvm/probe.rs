//! Finds out whether this machine can really run a virtual CPU.

use kvm_bindings::{KVM_MAX_CPUID_ENTRIES, kvm_cpuid_entry2};
use kvm_ioctls::{Cap, Kvm};
use std::io;

#[derive(Debug, thiserror::Error)]
pub enum KvmUnavailable {
    #[error("there is no /dev/kvm; turn on virtualisation in the firmware, and load kvm_intel or kvm_amd")]
    Absent,
    #[error("this user may not open /dev/kvm; join the group kvm (sudo adduser $USER kvm), and log in again")]
    Forbidden,
    #[error("another hypervisor, such as VirtualBox, holds the CPU; close its virtual machines")]
    Busy,
    #[error("this KVM can't share registers through memory; it needs Linux 4.17 or later")]
    TooOld,
    #[error(
        "this KVM hides features of the CPU that apps are compiled for; \
         if this is a virtual machine, give it full nested virtualisation"
    )]
    FewerFeatures,
    #[error("KVM can't create a virtual machine ({0}); see the kernel's log, with dmesg")]
    Failed(io::Error),
}

/// Creates a virtual machine with a CPU, since `/dev/kvm` may be there and still not work.
pub fn probe_kvm() -> Result<(), KvmUnavailable> {
    let explain = |error: kvm_ioctls::Error| match error.errno() {
        libc::ENOENT | libc::ENODEV | libc::ENXIO => KvmUnavailable::Absent,
        libc::EACCES | libc::EPERM => KvmUnavailable::Forbidden,
        libc::EBUSY => KvmUnavailable::Busy,
        _ => KvmUnavailable::Failed(error.into()),
    };
    let kvm = Kvm::new().map_err(explain)?;
    kvm.create_vm().and_then(|vm| vm.create_vcpu(0)).map_err(explain)?;
    if !kvm.check_extension(Cap::SyncRegs) {
        return Err(KvmUnavailable::TooOld);
    }
    let offered = kvm.get_supported_cpuid(KVM_MAX_CPUID_ENTRIES).map_err(explain)?;
    if matches_host(offered.as_slice()) { Ok(()) } else { Err(KvmUnavailable::FewerFeatures) }
}

/// The host fetches and compiles code for its own CPU's level, so a guest must see the same one.
fn matches_host(offered: &[kvm_cpuid_entry2]) -> bool {
    let leaf = |function: u32| offered.iter().find(|leaf| leaf.function == function && leaf.index == 0);
    let (basic, extended) = (leaf(1).map_or(0, |leaf| leaf.ecx), leaf(7).map_or(0, |leaf| leaf.ebx));
    let has_sse42 = basic & 1 << 20 != 0;
    // XSAVE and AVX, then AVX2.
    let has_avx2 = basic & 1 << 26 != 0 && basic & 1 << 28 != 0 && extended & 1 << 5 != 0;
    (has_sse42 || !is_x86_feature_detected!("sse4.2")) && (has_avx2 || !is_x86_feature_detected!("avx2"))
}
