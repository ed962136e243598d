//! The canvas and its input.

use crate::app::{App, define};
use crate::memory::Memory;
use pico_os::files::Descriptor;
use pico_os::{Errno, Result, event_loop, snapshot, time};
use pico_services::display::{GRAPHICAL, Rect};
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        canvas_open(size: u32) => memory.set(size, &app.process.display()?.open_canvas(GRAPHICAL)?);
        canvas_present(pixels: u32, x: u32, y: u32, width: u32, height: u32) => {
            let display = app.process.display()?;
            let length = u32::try_from(display.frame_length()?).map_err(|_| Errno::FAULT)?;
            display.present_frame(memory.bytes(pixels, length)?, Rect { x, y, width, height })
        };
        canvas_blit(pixels: u32, stride: u32, place: u32) => {
            let place: Rect = memory.get(place)?;
            let length = picture_length(stride, place).ok_or(Errno::FAULT)?;
            app.process.display()?.blit(memory.bytes(pixels, length)?, stride as usize, place)
        };
        canvas_wait() => app.process.display()?.wait_until_taken();
        event_wait(events: u32, capacity: u32, timeout: i64, out: u32) => {
            let count = wait_for_events(app, memory, events, capacity, time::deadline(timeout))?;
            memory.set(out, &count)
        };
        event_descriptor(out: u32) => {
            app.process.display()?;
            memory.set(out, &app.process.descriptors.add(|| Ok(Descriptor::Events))?)
        };
    });
    Ok(())
}

/// The bytes from a picture's first pixel to the end of its last.
fn picture_length(stride: u32, place: Rect) -> Option<u32> {
    if place.is_empty() {
        return Some(0);
    }
    stride.checked_mul(place.height - 1)?.checked_add(place.width.checked_mul(4)?)
}

/// Returns how many events it wrote to the array at `events`.
fn wait_for_events(
    app: &mut App,
    memory: &mut Memory<'_>,
    events: u32,
    capacity: u32,
    deadline: u64,
) -> Result<u32> {
    if app.has_threads() {
        event_loop::wait_until(deadline, || app.process.has_events());
    } else {
        // A snapshot is taken outside this import, where the app can first clear its free memory.
        let is_over = || app.process.has_events() || snapshot::is_wanted();
        snapshot::held_off(|| event_loop::wait_until(deadline, is_over));
    }
    if !app.process.has_events() {
        app.must_restart = snapshot::is_wanted();
        return Ok(0);
    }
    let display = app.process.display()?;
    display.poll_events()?;
    let mut count = 0;
    while count < capacity
        && let Some(event) = display.next_event()
    {
        memory.set_at(events, count, &event)?;
        count += 1;
    }
    Ok(count)
}
