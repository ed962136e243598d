//! Work for the benchmark to time or count.

use core::arch::wasm32::{f32x4_add, f32x4_extract_lane, f32x4_mul, f32x4_splat, v128};
use pico_sdk::{Canvas, Event, links};
use std::io;

const SIDE: usize = 256;

fn main() -> io::Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("simd") => println!("{}", multiply()),
        Some("script") => script()?,
        _ => flash()?,
    }
    Ok(())
}

/// Many products of two matrices, four columns at a time.
fn multiply() -> f32 {
    let left: Vec<f32> = (0..SIDE * SIDE).map(|index| (index % 7) as f32 / (3 * SIDE) as f32).collect();
    let mut right: Vec<v128> = (0..SIDE * SIDE / 4).map(|index| f32x4_splat((index % 5) as f32)).collect();
    for _ in 0..600 {
        let mut product = vec![f32x4_splat(0.0); right.len()];
        for (row, sums) in left.chunks(SIDE).zip(product.chunks_mut(SIDE / 4)) {
            for (&factor, terms) in row.iter().zip(right.chunks(SIDE / 4)) {
                sums.iter_mut()
                    .zip(terms)
                    .for_each(|(sum, &term)| *sum = f32x4_add(*sum, f32x4_mul(f32x4_splat(factor), term)));
            }
        }
        right = product;
    }
    right.iter().map(|&four| f32x4_extract_lane::<0>(four)).sum()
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
