//! Finds out whether this machine can really run a virtual CPU.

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
    if kvm.check_extension(Cap::SyncRegs) { Ok(()) } else { Err(KvmUnavailable::TooOld) }
}
