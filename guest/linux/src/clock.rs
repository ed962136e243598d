//! The clocks, in nanoseconds.
//!
//! Programs read them very often, and under KVM each call of the kernel's is an exit. So a reading that soon follows
//! another is worked out from the CPU's time-stamp counter.

use pico_abi::Clock;
use pico_os::Local;
use pico_os::time::{self, MILLISECOND, SECOND};
use pico_sys::calls;

/// The longest that the counter stands in for the kernel's clock: about a millisecond.
const MAX_TICKS: u64 = 2_000_000;
/// The counter's rate is known well enough after this long.
const CALIBRATION: u64 = 2 * MILLISECOND;
/// The rate is in nanoseconds per tick, times 2 to this power.
const RATE_SHIFT: u32 = 32;

static CLOCKS: Local<Clocks> = Local::new(Clocks::new(0));

#[derive(Clone, Copy)]
struct Sample {
    ticks: u64,
    time: u64,
}

struct Clocks {
    first: Option<Sample>,
    latest: Sample,
    rate: Option<u64>,
    /// The last reading that was given out, so that none goes backwards.
    last_given: u64,
    wall_offset: u64,
    /// When `wall_offset` must be read again, since the host's clock may have been set.
    wall_expiry: u64,
}

pub fn ticks() -> u64 {
    // SAFETY: every x86-64 CPU has the counter, and both isolations let a guest read it.
    unsafe { core::arch::x86_64::_rdtsc() }
}

pub fn monotonic() -> u64 {
    CLOCKS.with(Clocks::monotonic)
}

/// Since 1970.
pub fn wall() -> u64 {
    monotonic().wrapping_add(wall_offset())
}

/// Converts a time on the wall clock. One from before the monotonic clock began gives 0.
pub fn monotonic_of(wall_time: u64) -> u64 {
    let now = monotonic();
    let wall = now.wrapping_add(wall_offset());
    if wall_time >= wall {
        now.saturating_add(wall_time - wall)
    } else {
        now.saturating_sub(wall - wall_time)
    }
}

/// What is added to the monotonic clock to give the wall clock.
pub fn wall_offset() -> u64 {
    CLOCKS.with(|clocks| {
        if clocks.last_given >= clocks.wall_expiry {
            let wall = calls::clock(Clock::Wall);
            let now = time::now();
            let offset = wall.wrapping_sub(now);
            // The two readings are a little apart, which must not make the wall clock jitter.
            if offset.abs_diff(clocks.wall_offset) > MILLISECOND {
                clocks.wall_offset = offset;
            }
            clocks.wall_expiry = now + SECOND;
        }
        clocks.wall_offset
    })
}

/// Converts a number of the counter's ticks.
pub fn duration_of(ticks: u64) -> u64 {
    CLOCKS.with(|clocks| {
        clocks.monotonic();
        // Until the rate is known, the CPU is taken to run at 4 GHz, so that this errs low.
        scale(ticks, clocks.rate.unwrap_or(1 << (RATE_SHIFT - 2)))
    })
}

/// Forgets the counter and the wall clock, which are another machine's.
pub fn on_resume() {
    CLOCKS.with(|clocks| *clocks = Clocks::new(clocks.last_given));
}

fn scale(ticks: u64, rate: u64) -> u64 {
    ((u128::from(ticks) * u128::from(rate)) >> RATE_SHIFT) as u64
}

impl Clocks {
    const fn new(last_given: u64) -> Self {
        Self {
            first: None,
            latest: Sample { ticks: 0, time: 0 },
            rate: None,
            last_given,
            wall_offset: 0,
            wall_expiry: 0,
        }
    }

    fn monotonic(&mut self) -> u64 {
        let elapsed = ticks().wrapping_sub(self.latest.ticks);
        let now = match self.rate {
            Some(rate) if elapsed < MAX_TICKS => self.latest.time + scale(elapsed, rate),
            _ => self.sample(),
        };
        self.last_given = now.max(self.last_given);
        self.last_given
    }

    fn sample(&mut self) -> u64 {
        let time = time::now();
        self.latest = Sample { ticks: ticks(), time };
        let first = *self.first.get_or_insert(self.latest);
        if time - first.time >= CALIBRATION && self.latest.ticks > first.ticks {
            let duration = u128::from(time - first.time) << RATE_SHIFT;
            self.rate = Some((duration / u128::from(self.latest.ticks - first.ticks)) as u64);
        }
        time
    }
}
