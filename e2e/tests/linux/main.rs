//! Linux programs, unchanged: this machine's by `run`, and Debian's from a link.
#![allow(clippy::unwrap_used)]

mod faults;
mod formats;
mod host_files;
mod links;
mod local;
mod machine;
mod memory;
mod native;
mod terminal;
mod tools;

/// Large forks take over a minute on the emulated machine, so only `cargo xtask compat` runs `memory` under KVM.
#[test]
fn linux_programs_work_under_kvm() {
    native::build_all();
    pico_e2e::sandbox::repeat_under_kvm(&["formats::", "faults::"], &[]);
}
