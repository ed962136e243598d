//! From a key press to the last of a new frame's pixels, on the X server.

use crate::Row;
use crate::timing::sample;
use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

const CORNER: (usize, usize) = (1919, 1175);
const COLOURS: [u32; 2] = [0xff0000, 0x0000ff];

pub fn rows() -> Vec<Row> {
    let sandbox = Sandbox::default();
    // The canvas is 1920 by 1080.
    let (origin, screen) = (Origin::serve(&sandbox), Xvfb::with_size(&sandbox, "1920x1176"));
    let link = sandbox.pack(app("workload"), &origin.url, &[]);
    let _window = sandbox.picodesk(["open", &link]).env("DISPLAY", &screen.display).start();
    screen.focus_window();
    screen.input(&[
        "search",
        "--name",
        "Picodesk",
        "windowsize",
        "--sync",
        "1920",
        "1176",
        "mousemove",
        "900",
        "10",
    ]);
    screen.wait_for("the first frame", |picture| picture.count(COLOURS[0]) == 1920 * 1080);
    let mut keyboard = Command::new("xdotool").arg("-").env("DISPLAY", &screen.display).start();
    let (frames, mut copies, mut shown) =
        (COLOURS.map(|colour| vec![colour; 1920 * 1080]), [(); 2].map(|()| vec![1; 1920 * 1080]), 0);
    let [ours, copying] = sample(41, |side| {
        std::thread::sleep(Duration::from_millis(60));
        let start = Instant::now();
        if side == 1 {
            let [first, second] = black_box(&mut copies);
            first.copy_from_slice(&frames[shown]);
            second.copy_from_slice(black_box(first));
            return start.elapsed();
        }
        shown = 1 - shown;
        keyboard.say("keydown --delay 0 a");
        screen.watch(CORNER, COLOURS[shown]);
        let time = start.elapsed();
        keyboard.say("keyup --delay 0 a");
        assert_eq!(screen.picture().count(COLOURS[shown]), 1920 * 1080);
        time
    });
    vec![ours.row("Key press to pixels, at 1920 by 1080").against(
        "two copies of the frame, plus 1 ms",
        copying.median() + 1.0,
        Some(1.0),
    )]
}
