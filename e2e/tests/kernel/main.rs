//! The kernel against small native guests. Every test runs under both isolations.
#![allow(clippy::unwrap_used)]

mod calls;
mod family;
mod greed;
mod identity;
mod rig;
mod routes;
mod sharing;
mod trapping;

#[test]
fn every_test_passes_under_kvm() {
    pico_e2e::sandbox::repeat_under_kvm(&[], &[]);
}
