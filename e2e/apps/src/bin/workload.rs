//! Work for the benchmark to time or count.

use pico_sdk::{Canvas, Event, links};
use std::io;

fn main() -> io::Result<()> {
    if std::env::args().nth(1).as_deref() == Some("script") { script() } else { flash() }
}

/// Each key press shows the other of two frames that are drawn already, so none of the time is the app's own.
fn flash() -> io::Result<()> {
    loop {
        let mut frames = [Canvas::open()?, Canvas::open()?];
        frames
            .iter_mut()
            .zip([0xff_0000, 0x00_00ff])
            .for_each(|(frame, colour)| frame.fill(frame.bounds(), colour));
        let (mut shown, mut is_resized) = (0, false);
        frames[shown].present(frames[shown].bounds())?;
        while !is_resized {
            for event in pico_sdk::wait_for_events(None)? {
                is_resized |= event.kind == Event::RESIZE;
                if event.kind == Event::KEY_DOWN {
                    shown = 1 - shown;
                    frames[shown].present(frames[shown].bounds())?;
                }
            }
        }
    }
}

/// Answers each line, such as `frames 100`, once it has done that.
fn script() -> io::Result<()> {
    let canvas = Canvas::open()?;
    canvas.present(canvas.bounds())?;
    for line in io::stdin().lines() {
        let line = line?;
        let (work, count) = line.split_once(' ').unwrap_or_default();
        for _ in 0..count.parse().unwrap_or(0) {
            if work == "frames" { canvas.present(canvas.bounds())? } else { links::accept().unwrap_or(()) }
        }
        println!("done");
    }
    Ok(())
}
