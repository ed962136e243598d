//! The `pico` imports: a canvas and its input. `docs/imports.md` describes them.

use crate::app::App;
use crate::canvas::{self, bytes_in};
use crate::local::Local;
use crate::wasm_memory::{Memory, Result, define};
use crate::{backlog, chores, snapshot, spare_copy};
use alloc::collections::VecDeque;
use pico_abi::Service;
use pico_services::display::{self, Event, Rect, Request, Size};
use pico_services::files::Errno;
use pico_sys::Line;
use wasmtime::Linker;
use zerocopy::IntoBytes;

/// Events from the runtime itself, which come before any more from the shell.
static NEWS: Local<VecDeque<Event>> = Local::new(VecDeque::new());

pub struct Display {
    line: Line,
    events: Line,
    pub unread: VecDeque<Event>,
    /// The shell has no screen for this app.
    closed: bool,
}

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        canvas_open(size: u32) => memory.set(size, &display(app)?.open(display::GRAPHICAL)?);
        canvas_present(pixels: u32, x: u32, y: u32, width: u32, height: u32) =>
            display(app)?.present_from(memory, pixels, Rect { x, y, width, height });
        event_wait(events: u32, capacity: u32, timeout: i64, count: u32) => {
            let display = app.display.as_mut().ok_or(Errno::NOTSUP)?;
            let is_over = || display.poll() != Ok(false) || snapshot::is_wanted();
            snapshot::held_off(|| chores::wait_until(chores::deadline(timeout), is_over));
            app.made_way = display.poll() == Ok(false) && snapshot::is_wanted();
            display.poll()?;
            let taken = display.unread.len().min(capacity as usize);
            (0..).zip(display.unread.drain(..taken)).try_for_each(|(index, event)| memory.set_at(events, index, &event))?;
            memory.set(count, &(taken as u32))
        };
    });
    Ok(())
}

pub fn display(app: &mut App) -> Result<&mut Display> {
    app.display.as_mut().ok_or(Errno::NOTSUP)
}

pub fn announce(kind: u32) {
    NEWS.with(|news| {
        news.retain(|event| event.kind != kind);
        news.push_back(Event { kind, ..Event::default() });
    });
}

impl Display {
    pub fn new(line: Line, events: Line) -> Self {
        Self { line, events, unread: VecDeque::new(), closed: false }
    }

    pub fn open(&mut self, kind: &'static [u8]) -> Result<Size> {
        // SAFETY: only `pixels` gives the canvas out, and that borrows this.
        unsafe { canvas::open(kind) }
    }

    pub fn pixels(&mut self) -> Result<(&mut [u32], Size)> {
        // SAFETY: they are only drawn on, at once, and this is borrowed meanwhile.
        unsafe { canvas::pixels() }
    }

    pub fn present(&mut self, rect: Rect) {
        self.line.request(Service::SHELL, display::PORT, &Request::Present(rect), &[]);
    }

    /// Whether the window has yet to take the last frame.
    pub fn is_presenting(&self) -> bool {
        self.line.is_waiting()
    }

    /// Whether there are events to read. If not, they are asked for.
    pub fn poll(&mut self) -> Result<bool> {
        NEWS.with(|news| self.unread.append(news));
        while self.unread.is_empty() && !self.events.is_waiting() && !self.closed {
            if self.events.is_idle() {
                let Some(backlog) = backlog::take() else { break };
                self.unread.extend(backlog);
                if self.unread.is_empty() {
                    self.events.request(Service::SHELL, display::PORT, &Request::Events, &[]);
                }
            } else if let Ok(((), tail, _)) = self.events.shell_answer() {
                self.unread.extend(backlog::events_in(tail));
            } else {
                self.closed = true;
            }
        }
        if self.closed { Err(Errno::NOTSUP) } else { Ok(!self.unread.is_empty()) }
    }

    /// Returns when the window has taken the pixels, which paces an app that draws without pause.
    fn present_from(&mut self, memory: &Memory<'_>, address: u32, rect: Rect) -> Result {
        let (canvas, size) = self.pixels()?;
        let source = memory.bytes(address, bytes_in(size).try_into().map_err(|_| Errno::FAULT)?)?;
        let rect = rect.clipped(size);
        spare_copy::note(source);
        if rect == size.bounds() {
            canvas::warm(canvas);
        }
        for row in rect.rows(size) {
            canvas[row.clone()].as_mut_bytes().copy_from_slice(&source[row.start * 4..row.end * 4]);
        }
        self.present(rect);
        chores::wait_for(&self.line);
        self.line.shell_answer::<()>().map(drop).map_err(|_| Errno::IO)
    }
}
