//! The `pico` imports: a canvas and its input. `docs/apps.md` describes them.

use crate::app::{App, SharedLine};
use crate::space;
use crate::wasm_memory::{Memory, Result, define};
use alloc::collections::VecDeque;
use pico_abi::{Access, Clock, Ready, Service, Source};
use pico_services::display::{self, Event, Rect, Request, Size};
use pico_services::files::Errno;
use pico_sys::{Line, calls};
use wasmtime::Linker;
use zerocopy::FromBytes;

pub struct Display {
    line: SharedLine,
    events: Line,
    unread: VecDeque<Event>,
    canvas: Option<(u64, Size)>,
}

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        canvas_open(size: u32) => memory.set(size, &app.display.open()?);
        canvas_present(pixels: u32, x: u32, y: u32, width: u32, height: u32) =>
            app.display.present(memory, pixels, Rect { x, y, width, height });
        event_wait(events: u32, capacity: u32, timeout: i64, count: u32) => {
            app.display.wait(timeout)?;
            let taken = app.display.unread.len().min(capacity as usize);
            (0..).zip(app.display.unread.drain(..taken)).try_for_each(|(index, event)| memory.set_at(events, index, &event))?;
            memory.set(count, &(taken as u32))
        };
    });
    Ok(())
}

impl Display {
    pub fn new(line: SharedLine, events: Line) -> Self {
        Self { line, events, unread: VecDeque::new(), canvas: None }
    }

    fn open(&mut self) -> Result<Size> {
        if let Some((address, size)) = self.canvas.take() {
            // SAFETY: only `present` uses the canvas, and it is no longer there to find.
            let _ = unsafe { space::unmap(address, bytes_in(size)) };
        }
        let mut line = self.line.borrow_mut();
        line.request(Service::SHELL, display::PORT, &Request::Canvas, &[]);
        let (size, _, envelope) = line.shell_answer::<Size>().map_err(|_| Errno::NOTSUP)?;
        let mapped = space::reserve(bytes_in(size)).and_then(|address| {
            // SAFETY: the range was just reserved. The kernel checks that the canvas is this long.
            unsafe {
                calls::map(address, bytes_in(size), Access::ReadWrite, (Source::Canvas, envelope.buffer, 0))
            }
            .map(|()| address)
        });
        calls::release(envelope.buffer);
        self.canvas = Some((mapped.map_err(|_| Errno::NOMEM)?, size));
        Ok(size)
    }

    /// Returns when the window has taken the pixels, which paces an app that draws without pause.
    fn present(&mut self, memory: &Memory<'_>, pixels: u32, rect: Rect) -> Result {
        let (address, size) = self.canvas.ok_or(Errno::BADF)?;
        let source = memory.bytes(pixels, bytes_in(size).try_into().map_err(|_| Errno::FAULT)?)?;
        let rect = rect.clipped(size);
        for row in rect.rows(size) {
            let bytes = &source[row.start * 4..row.end * 4];
            // SAFETY: the canvas is as long as `source`, and no reference to it exists.
            unsafe {
                core::ptr::copy_nonoverlapping(
                    bytes.as_ptr(),
                    (address as *mut u8).add(row.start * 4),
                    bytes.len(),
                )
            };
        }
        let mut line = self.line.borrow_mut();
        line.request(Service::SHELL, display::PORT, &Request::Present(rect), &[]);
        line.shell_answer::<()>().map(drop).map_err(|_| Errno::IO)
    }

    /// Waits until there is an event, or for `timeout` nanoseconds unless that is negative.
    fn wait(&mut self, timeout: i64) -> Result {
        if !self.unread.is_empty() {
            return Ok(());
        }
        if self.events.is_idle() {
            self.events.request(Service::SHELL, display::PORT, &Request::Events, &[]);
        }
        let deadline =
            u64::try_from(timeout).map_or(Ready::FOREVER, |wait| calls::clock(Clock::Monotonic) + wait);
        while self.events.is_waiting() {
            if !pico_sys::pump(deadline) {
                return Ok(());
            }
        }
        let ((), tail, _) = self.events.shell_answer().map_err(|_| Errno::NOTSUP)?;
        self.unread.extend(
            tail.chunks_exact(size_of::<Event>()).filter_map(|bytes| Event::read_from_bytes(bytes).ok()),
        );
        Ok(())
    }
}

fn bytes_in(size: Size) -> u64 {
    (u64::from(size.width) * u64::from(size.height)).saturating_mul(4)
}
