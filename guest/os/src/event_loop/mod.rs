//! The one loop in which the container waits.
//!
//! Some work falls due whatever the app is doing: committing `/data`, drawing the terminal, moving connections and
//! taking snapshots. It is done whenever the app waits. If the app only computes, an alarm finds a moment for it.

mod run_queue;
mod stacks;
pub mod tasks;

use crate::local::Local;
use crate::time::{self, NEVER};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use pico_abi::Ready;
use pico_sys::{Line, calls, pump};

/// The most packets that are taken in one go, so that a flood can't keep the app from running.
const BURST: usize = 64;

static EVENT_LOOP: EventLoop = EventLoop {
    sources: Local::new(None),
    app_code_start: AtomicU64::new(0),
    app_code_end: AtomicU64::new(0),
    is_overdue: AtomicBool::new(false),
    has_alarms: AtomicBool::new(false),
};

/// An alarm may come at any instruction, so the fields that it reads are atomic.
struct EventLoop {
    sources: Local<Option<&'static dyn Sources>>,
    app_code_start: AtomicU64,
    app_code_end: AtomicU64,
    /// An alarm came while the runtime itself was at work.
    is_overdue: AtomicBool,
    has_alarms: AtomicBool,
}

/// The subsystems that the loop serves. They wait in it themselves, so it can't name them.
pub(crate) trait Sources {
    /// Does the work that is due. Returns when more will be.
    fn poll(&self) -> u64;
    /// Whether a packet waits for room on the switch.
    fn needs_room(&self) -> bool;
}

pub(crate) fn init(sources: &'static dyn Sources) {
    EVENT_LOOP.sources.set(sources);
}

/// Names the code that an alarm may interrupt with a turn of the loop.
///
/// # Safety
/// No state of the runtime's may be in use while an instruction of `code` runs.
pub unsafe fn set_app_code(code: &[u8]) {
    let range = code.as_ptr_range();
    EVENT_LOOP.app_code_start.store(range.start as u64, Relaxed);
    EVENT_LOOP.app_code_end.store(range.end as u64, Relaxed);
}

/// Some apps never need alarms, so they start with the first thing that does.
pub fn start_alarms() {
    if !EVENT_LOOP.has_alarms.swap(true, Relaxed) {
        // SAFETY: `on_alarm` acts only within the app's code, when no state of the runtime's is in use.
        unsafe { calls::alarm(true) };
    }
}

/// Starts the alarms again, since a new container has none.
pub(crate) fn on_resume() {
    if EVENT_LOOP.has_alarms.swap(false, Relaxed) {
        start_alarms();
    }
}

pub(crate) fn on_alarm(instruction: u64) {
    note_alarm();
    let app_code = EVENT_LOOP.app_code_start.load(Relaxed)..EVENT_LOOP.app_code_end.load(Relaxed);
    if app_code.contains(&instruction) {
        turn_if_overdue();
    }
}

#[inline]
fn is_overdue() -> bool {
    EVENT_LOOP.is_overdue.load(Relaxed)
}

/// Records an alarm that the personality's own interrupt entry has taken.
pub fn note_alarm() {
    EVENT_LOOP.is_overdue.store(true, Relaxed);
}

/// Makes up for an alarm that came while the runtime was at work. Call it before going back to the app's code.
#[inline]
pub fn turn_if_overdue() {
    if is_overdue() {
        EVENT_LOOP.is_overdue.store(false, Relaxed);
        turn();
    }
}

/// Runs the loop until `is_done` or the deadline. Returns the last answer of `is_done`. Other tasks run meanwhile.
pub fn wait_until(deadline: u64, mut is_done: impl FnMut() -> bool) -> bool {
    loop {
        if is_done() {
            return true;
        }
        if deadline != NEVER && time::now() >= deadline {
            turn();
            return is_done();
        }
        if tasks::is_switching() {
            tasks::park_until_event(deadline);
            continue;
        }
        let next_due = poll_sources();
        // The sources take packets too, so the awaited one may have come.
        if is_done() {
            return true;
        }
        sleep_until(deadline.min(next_due));
    }
}

/// Runs the loop until the request on `line` is answered or lost.
pub fn wait_for_reply(line: &Line) {
    wait_until(NEVER, || !line.is_waiting());
}

/// Takes the packets that have come, and does the work that is due, without waiting.
pub fn turn() {
    for _ in 0..BURST {
        if !pump(0) {
            break;
        }
    }
    poll_sources();
    tasks::after_turn();
}

fn poll_sources() -> u64 {
    EVENT_LOOP.sources.get().map_or(NEVER, Sources::poll)
}

/// Sleeps until a packet has been taken, there is the room that a source needs, or the deadline passes.
fn sleep_until(deadline: u64) {
    if !EVENT_LOOP.sources.get().is_some_and(Sources::needs_room) {
        pump(deadline);
        return;
    }
    let ready = calls::wait(Ready::PACKET | Ready::ROOM, deadline);
    if ready & Ready::PACKET != 0 {
        pump(0);
    }
}
