//! Knows for how long a desktop app's start-up has been one that later launches could inherit from a snapshot.
//!
//! That time ends with the app's first frame, or sooner, with the first call whose effect no other launch may share.

use crate::errno::*;
use alloc::vec::Vec;
use pico_os::Local;
use pico_os::tasks::{self, TaskId};

/// GLib seeds its generator with this many bytes of `/dev/urandom`. No secret is shorter.
pub const SEED_LENGTH: usize = 16;

static STAGE: Local<Stage> = Local::new(Stage::Over);
static SEEDS: Local<Vec<Seed>> = Local::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    UnderWay,
    /// A call has been cut short, and is made again after the snapshot.
    SnapshotDue,
    Over,
}

/// Random bytes that a snapshot may hold, provided that what was made of them is replaced at each resume.
pub struct Seed {
    pub pid: i32,
    pub bytes: [u8; SEED_LENGTH],
    /// Whether GLib itself has asked for them, so that they can be nothing but a seed.
    pub is_glibs: bool,
}

pub fn begin() {
    STAGE.with(|stage| *stage = Stage::UnderWay);
}

pub fn is_under_way() -> bool {
    STAGE.get() != Stage::Over
}

pub fn is_snapshot_due() -> bool {
    STAGE.get() == Stage::SnapshotDue
}

/// Call it before something that no other launch may inherit. Its error has the system call made again, after the
/// snapshot.
pub fn before_unrepeatable() -> Result {
    if !is_under_way() {
        return Ok(());
    }
    // The runtime's own task makes no system call, and so can't make one again.
    if tasks::current() == TaskId::FIRST {
        end();
        return Ok(());
    }
    STAGE.with(|stage| *stage = Stage::SnapshotDue);
    Err(RESTART_ALWAYS)
}

pub fn note_seed(seed: Seed) {
    SEEDS.with(|seeds| seeds.push(seed));
}

/// No start-up snapshot is taken after this. Returns the seeds that were given out, unless it had ended already.
pub fn end() -> Option<Vec<Seed>> {
    let was_under_way = is_under_way();
    STAGE.with(|stage| *stage = Stage::Over);
    was_under_way.then(|| SEEDS.with(core::mem::take))
}
