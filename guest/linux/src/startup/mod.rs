//! A snapshot of a desktop app's start-up, from which later launches begin. `docs/desktop-apps.md` has the rules.

mod callers;
mod generators;
mod twister;

use crate::fs::{GrantRecord, Replay};
use crate::memory::SharedMemory;
use crate::{grants, repeatable};
use alloc::string::String;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use generators::Generators;
use pico_os::snapshot;

pub use callers::{is_expats_salt, is_glibs_seed};

static IS_NEW_LAUNCH: AtomicBool = AtomicBool::new(false);

/// Takes the snapshot, unless the time for it is over. It returns here, and in each launch that begins from it.
pub fn take_snapshot() {
    let Some(seeds) = repeatable::end() else { return };
    SharedMemory::write_all_back();
    let found_in_grants = GrantRecord::take();
    let prepared = Replay::prepare().and_then(|replay| Ok((replay, Generators::find(&seeds)?)));
    let (replay, generators) = match prepared {
        Ok(prepared) => prepared,
        Err(cause) => return log::warn!("no snapshot of its start-up is taken: {cause}"),
    };
    let granted = grants::describe();
    let mut check = || {
        if grants::describe() != granted {
            return Err(String::from("it has other grants"));
        }
        if !found_in_grants.resume() {
            return Err(String::from("a granted file has changed"));
        }
        replay.apply()
    };
    if snapshot::take_detached_startup(&mut check) {
        generators.reseed();
        IS_NEW_LAUNCH.store(true, Relaxed);
    }
}

/// Returns true once, in a launch that has begun from the snapshot.
pub fn take_new_launch() -> bool {
    IS_NEW_LAUNCH.swap(false, Relaxed)
}
