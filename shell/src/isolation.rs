//! Chooses between the two isolations.

use anyhow::{Context, Result};
use pico_kernel::Isolation;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// Why KVM can't be used here, if it can't. Finding out costs a virtual machine, so it is done once.
pub static NO_KVM: LazyLock<Option<String>> =
    LazyLock::new(|| pico_kernel::probe_kvm().err().map(|why| why.to_string()));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Choice {
    /// KVM where a virtual machine can be created, and else process
    Auto,
    /// A virtual CPU inside a jailed process; refuse to run without it
    Kvm,
    /// A jailed process alone
    Process,
}

impl Choice {
    pub fn resolve(self) -> Result<Isolation> {
        match self {
            Self::Process => Ok(Isolation::Process),
            _ if NO_KVM.is_none() => Ok(Isolation::Kvm),
            Self::Auto => Ok(Isolation::Process),
            Self::Kvm => None.context(format!(
                "KVM isolation was asked for, but {}\nNothing was started.",
                NO_KVM.as_deref().unwrap_or_default()
            )),
        }
    }
}
