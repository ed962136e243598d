//! Finds out whether this machine's KVM works, by running a guest in a real container.
//!
//! KVM's own list of CPU features can't decide this. A paravirtual KVM runs instructions that it doesn't list, and
//! one that is set up wrongly runs them too, but loses their registers at each exit.

mod guest;

use ed25519_dalek::{Signer, SigningKey};
use guest::Report;
use kvm_ioctls::{Cap, Kvm};
use pico_abi::boot::{BLOCK_CONTEXT, BootBlock};
use pico_kernel::{Exit, HostKey, Isolation, Kernel, Launch, Limits, Options, Verified};
use std::io;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;
use zerocopy::TryFromBytes;

/// How long the guest may take. It needs a few milliseconds, so the rest is for a machine that is very busy.
const PATIENCE: Duration = Duration::from_secs(10);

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
    #[error("KVM did not finish a short test in {} seconds", PATIENCE.as_secs())]
    Hangs,
    #[error("this KVM failed a test: {0}")]
    Wrong(String),
    #[error("KVM can't run a virtual machine: {0}; see the kernel's log, with dmesg")]
    Failed(io::Error),
}

impl From<io::Error> for KvmUnavailable {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EBUSY) => Self::Busy,
            // A monitor's word for a CPU that KVM would not enter.
            Some(libc::ENOEXEC) => Self::Wrong("the virtual CPU did not start".into()),
            _ => Self::Failed(error),
        }
    }
}

/// Checks what needs no virtual machine, and so takes only microseconds.
pub fn check_kvm_device() -> Result<(), KvmUnavailable> {
    let kvm = Kvm::new().map_err(|error| match error.errno() {
        libc::ENOENT | libc::ENODEV | libc::ENXIO => KvmUnavailable::Absent,
        libc::EACCES | libc::EPERM => KvmUnavailable::Forbidden,
        _ => io::Error::from(error).into(),
    })?;
    if kvm.check_extension(Cap::SyncRegs) { Ok(()) } else { Err(KvmUnavailable::TooOld) }
}

/// Returns the kind of KVM isolation that works here. `nursery` is as in [`Options`].
pub fn probe_kvm(nursery: Command) -> Result<Isolation, KvmUnavailable> {
    check_kvm_device()?;
    // The guest asks for no key.
    let kernel = Kernel::new(Options { nursery, host_key: HostKey([0; 32]), spares: (Isolation::Kvm, 0) })?;
    match test(&kernel, Isolation::Kvm, host_level()) {
        Ok(()) => Ok(Isolation::Kvm),
        Err(KvmUnavailable::Wrong(_) | KvmUnavailable::Failed(_)) => {
            test(&kernel, Isolation::KvmWithoutAvx, Report::SoundAtV2)?;
            Ok(Isolation::KvmWithoutAvx)
        }
        Err(other) => Err(other),
    }
}

/// What the guest reports on a CPU that is like the host's.
fn host_level() -> Report {
    let has_v3 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt");
    if has_v3 { Report::SoundAtV3 } else { Report::SoundAtV2 }
}

/// The key is no secret. The guest runs in a kernel of its own, where it has no data and no route.
fn boot_block() -> io::Result<Verified> {
    let key = SigningKey::from_bytes(&[0; 32]);
    let block = BootBlock {
        interface: 1,
        release: 0,
        code: guest::code(),
        entry: 0,
        name: "probe",
        hosts: "",
        first_key: key.verifying_key().to_bytes(),
        successions: &[],
        manifest: &[],
    };
    let mut bytes = Vec::new();
    block.write(|piece| bytes.extend(piece));
    bytes.extend(key.sign(&blake3::derive_key(BLOCK_CONTEXT, &bytes)).to_bytes());
    Verified::verify(bytes).map_err(io::Error::other)
}

fn test(kernel: &Kernel, isolation: Isolation, expected: Report) -> Result<(), KvmUnavailable> {
    let (exited, exit) = mpsc::channel();
    let launch = Launch {
        isolation,
        limits: Limits::default(),
        imported: None,
        routes: Vec::new(),
        on_exit: Box::new(move |exit| _ = exited.send(exit)),
    };
    kernel.start(boot_block()?, launch)?;
    // A guest that hangs is ended with the kernel.
    match exit.recv_timeout(PATIENCE).map_err(|_| KvmUnavailable::Hangs)? {
        Exit::Status(status) => match Report::try_read_from_bytes(&[status]) {
            Ok(report) if report == expected => Ok(()),
            Ok(report) => Err(KvmUnavailable::Wrong(report.to_string())),
            Err(_) => Err(KvmUnavailable::Wrong(format!("the guest exited with status {status}"))),
        },
        Exit::MonitorFailed(error) => Err(io::Error::from_raw_os_error(error).into()),
        other => Err(KvmUnavailable::Wrong(format!("the guest stopped, since {other}"))),
    }
}
