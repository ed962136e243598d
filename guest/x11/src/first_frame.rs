//! Decides when the app's first window has been painted, so that the tab's first frame is one that can be used.
//!
//! X has no such signal. So the bridge works in rounds: it pauses, pings the app, and on the answer looks whether
//! anything has been drawn. An app answers only from its event loop, so a round lasts for as long as the app is busy.

const MILLISECOND: u64 = 1_000_000;
/// Two pauses are longer than a tick of a toolkit's frame clock.
const PAUSE: u64 = 9 * MILLISECOND;
/// For an app that does not answer pings.
const LONG_PAUSE: u64 = 25 * MILLISECOND;
const PING_TIMEOUT: u64 = 20_000 * MILLISECOND;
/// The window is painted once the app has drawn, and then drawn nothing for this many rounds.
const QUIET_ROUNDS: u32 = 2;
/// An app that animates, or that leaves its window blank, is shown after this many rounds of that kind.
const BUSY_ROUNDS: u32 = 12;
const BLANK_ROUNDS: u32 = 80;

pub struct FirstFrame {
    answers_pings: bool,
    stage: Stage,
    busy_rounds: u32,
    quiet_rounds: u32,
}

#[derive(Clone, Copy)]
enum Stage {
    Pausing { until: u64 },
    Pinged { give_up_at: u64 },
    Answered,
}

/// What the bridge must do next.
pub enum Step {
    WaitUntil(u64),
    Ping,
    /// Look for damage, and call [`FirstFrame::end_round`].
    EndRound,
    Show,
}

impl FirstFrame {
    /// Call it when the window has been mapped. Times are in nanoseconds.
    pub fn new(now: u64, answers_pings: bool) -> Self {
        Self { answers_pings, stage: Stage::Pausing { until: now + PAUSE }, busy_rounds: 0, quiet_rounds: 0 }
    }

    pub fn note_answer(&mut self) {
        if matches!(self.stage, Stage::Pinged { .. }) {
            self.stage = Stage::Answered;
        }
    }

    pub fn next_step(&mut self, now: u64) -> Step {
        let enough_quiet = if self.busy_rounds == 0 { BLANK_ROUNDS } else { QUIET_ROUNDS };
        if self.quiet_rounds >= enough_quiet || self.busy_rounds >= BUSY_ROUNDS {
            return Step::Show;
        }
        match self.stage {
            Stage::Pausing { until } if now < until => Step::WaitUntil(until),
            Stage::Pausing { .. } if self.answers_pings => {
                self.stage = Stage::Pinged { give_up_at: now + PING_TIMEOUT };
                Step::Ping
            }
            Stage::Pausing { .. } | Stage::Answered => Step::EndRound,
            Stage::Pinged { give_up_at } if now < give_up_at => Step::WaitUntil(give_up_at),
            Stage::Pinged { .. } => Step::Show,
        }
    }

    pub fn end_round(&mut self, now: u64, has_drawn: bool) {
        if has_drawn {
            self.busy_rounds += 1;
            self.quiet_rounds = 0;
        } else {
            self.quiet_rounds += 1;
        }
        let pause = if self.answers_pings { PAUSE } else { LONG_PAUSE };
        self.stage = Stage::Pausing { until: now + pause };
    }
}
