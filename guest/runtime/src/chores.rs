//! Work that falls due whatever the app is doing: committing `/data`, drawing the terminal, moving connections,
//! minding children, and taking snapshots.
//!
//! It is done whenever the app waits. If the app only computes, an alarm finds a moment for it.

use crate::{canvas, children, data, leave, net, snapshot, terminal};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use pico_abi::{Clock, Ready};
use pico_services::session::REFUSED;
use pico_sys::{Line, calls, pump};

/// The most packets that are taken in one go, so that a flood can't keep the app from running.
const BURST: usize = 64;

static WASM_CODE: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
/// An alarm came while the runtime itself was at work.
static OVERDUE: AtomicBool = AtomicBool::new(false);
static HAS_ALARMS: AtomicBool = AtomicBool::new(false);

pub fn now() -> u64 {
    calls::clock(Clock::Monotonic)
}

/// A negative timeout, in nanoseconds, is none.
pub fn deadline(timeout: i64) -> u64 {
    u64::try_from(timeout).map_or(Ready::FOREVER, |wait| now() + wait)
}

pub fn set_wasm_code(code: &[u8]) {
    WASM_CODE[0].store(code.as_ptr() as u64, Ordering::Relaxed);
    WASM_CODE[1].store(code.as_ptr_range().end as u64, Ordering::Relaxed);
}

/// Some apps never need alarms, so they start with the first thing that does.
pub fn start_alarms() {
    if !HAS_ALARMS.swap(true, Ordering::Relaxed) {
        // SAFETY: `on_alarm` acts only between instructions of Wasm code, when no state of the runtime's is in use.
        unsafe { calls::alarm(true) };
    }
}

/// A new container starts without alarms.
pub fn rejoin() {
    if HAS_ALARMS.swap(false, Ordering::Relaxed) {
        start_alarms();
    }
}

pub fn on_alarm(rip: u64) {
    OVERDUE.store(true, Ordering::Relaxed);
    if (WASM_CODE[0].load(Ordering::Relaxed)..WASM_CODE[1].load(Ordering::Relaxed)).contains(&rip) {
        catch_up();
    }
}

pub fn catch_up() {
    if OVERDUE.load(Ordering::Relaxed) {
        OVERDUE.store(false, Ordering::Relaxed);
        look_around();
    }
}

/// Takes the packets that have come, and does what is due.
pub fn look_around() {
    (0..BURST).take_while(|_| pump(0)).for_each(drop);
    attend();
}

/// Returns whether `holds` did before the deadline, or does just after it.
pub fn wait_until(deadline: u64, mut holds: impl FnMut() -> bool) -> bool {
    loop {
        if holds() {
            return true;
        } else if deadline != Ready::FOREVER && now() >= deadline {
            look_around();
            return holds();
        }
        let next = attend();
        // Chores take packets too.
        if holds() {
            return true;
        }
        if !net::is_blocked() {
            pump(deadline.min(next));
        } else if calls::wait(Ready::PACKET | Ready::ROOM, deadline.min(next)) & Ready::PACKET != 0 {
            pump(0);
        }
    }
}

pub fn wait_for(line: &Line) {
    wait_until(Ready::FOREVER, || !line.is_waiting());
}

/// Returns when something will next be due.
fn attend() -> u64 {
    snapshot::attend();
    canvas::attend();
    let next = data::attend().min(terminal::attend()).min(children::attend());
    net::attend();
    if pico_sys::shell_has_gone() {
        leave(REFUSED);
    }
    next
}
