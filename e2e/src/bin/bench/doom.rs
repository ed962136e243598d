//! Chocolate Doom's timed demo, in a tab and as Debian ships it.

use crate::Row;
use crate::timing::sample;
use pico_e2e::doom;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;
use std::time::Duration;

const ROUNDS: usize = 5;
/// The least that the frame rate may be, as a multiple of the native one.
const TARGET_RATE: f64 = 0.7;

pub fn rows() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let screen = Xvfb::start(&sandbox);
    doom::project(&sandbox, &doom::TIMED_DEMO);
    let mut last_tic = None;
    let [ours, native] = sample(ROUNDS, |side| {
        let timing = if side == 0 { doom::time_in_window(&sandbox, &screen) } else { doom::time_natively() };
        assert_eq!(*last_tic.get_or_insert(timing.game_tics), timing.game_tics, "the two sides disagree");
        Duration::from_secs_f64(1.0 / timing.frames_a_second)
    });
    let case = "A frame of Chocolate Doom's timed demo, at 1100 by 664";
    vec![ours.row(case).against("Debian's build", native.median(), Some(1.0 / TARGET_RATE))]
}
