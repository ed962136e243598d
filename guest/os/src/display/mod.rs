//! The client end of the display service: a canvas, and the input that comes to it.

mod backlog;
mod canvas;
pub(crate) mod frame_copy;
mod picture;

pub(crate) use picture::Picture;

use crate::files::shared_folders;
use crate::local::Local;
use crate::memory::cleared;
use crate::time::{self, SECOND};
use crate::{Errno, Result, event_loop, setup};
use alloc::collections::VecDeque;
use backlog::Backlog;
use canvas::Canvas;
use frame_copy::FrameCopy;
use pico_abi::{BufferId, Service};
use pico_services::display::{Event, PORT, Rect, Request, Size};
use pico_services::session::Setup;
use pico_sys::Line;
use zerocopy::IntoBytes;

static SCREEN: Screen = Screen {
    canvas: Local::new(None),
    backlog: Local::new(None),
    off_screen_line: Local::new(None),
    frame_copy: Local::new(FrameCopy::new()),
    own_events: Local::new(VecDeque::new()),
};

/// What the event loop, snapshots and the fault handler need of the display. They may reach one field while another is
/// in use, so each is a cell.
struct Screen {
    canvas: Local<Option<Canvas>>,
    backlog: Local<Option<Backlog>>,
    off_screen_line: Local<Option<Line>>,
    frame_copy: Local<FrameCopy>,
    /// Events from the runtime itself, which come before any more from the shell.
    own_events: Local<VecDeque<Event>>,
}

/// The right to draw on the canvas and to read its input. There is one, for the app or for its terminal.
pub struct Display {
    frames: Line,
    events: Line,
    unread: VecDeque<Event>,
    /// The shell has no screen for this app.
    is_closed: bool,
}

pub(crate) fn init(canvas: Line, backlog: Line, off_screen: Line) {
    SCREEN.canvas.set(Canvas::new(canvas));
    SCREEN.backlog.set(Backlog::new(backlog));
    SCREEN.off_screen_line.set(off_screen);
}

/// Asks the shell for zeroes on huge pages, to be mapped as a canvas. It may be called during a fault.
pub fn off_screen_canvas(length: u64) -> Option<BufferId> {
    let ask = |line: &mut Line| {
        line.request(Service::SHELL, PORT, &Request::OffScreen(length), &[]);
        // If the window has been killed, nobody answers, and the app must still get to its snapshot.
        let answer = line.answer::<()>(time::now() + SECOND).ok()?;
        answer.reply.ok()?;
        Some(answer.envelope.buffer)
    };
    SCREEN.off_screen_line.try_with(ask)?
}

/// Packs the canvas away when its tab is hidden, and brings it back when that is shown.
pub(crate) fn poll() {
    SCREEN.canvas.try_with(Canvas::poll);
}

/// Fetches the input that the window still holds, so that a snapshot has it.
pub(crate) fn fetch_backlog() {
    if setup::has(Setup::WINDOW) {
        SCREEN.backlog.try_with(Backlog::fetch);
    }
}

/// Returns what is on the canvas, for a snapshot, unless that is packed already.
pub(crate) fn picture() -> Option<Picture> {
    SCREEN.canvas.try_with(|canvas| canvas.picture()).flatten()
}

/// Shows the picture on a new container's canvas, and tells the app that it has been resumed.
pub(crate) fn on_resume(picture: Option<Picture>) {
    SCREEN.canvas.try_with(|canvas| canvas.restore(picture));
    raise(Event::RESUME);
}

/// Queues an event of the runtime's own, in place of any like it that is still queued.
fn raise(kind: u32) {
    SCREEN.own_events.with(|events| {
        events.retain(|event| event.kind != kind);
        events.push_back(Event { kind, ..Event::default() });
    });
}

impl Display {
    pub(crate) fn new(frames: Line, events: Line) -> Self {
        Self { frames, events, unread: VecDeque::new(), is_closed: false }
    }

    /// Replaces the canvas with one of the tab's present size. `kind` is the tail of the request for it.
    pub fn open_canvas(&mut self, kind: &'static [u8]) -> Result<Size> {
        // SAFETY: only `pixels` gives the canvas out, and its result borrows this display.
        SCREEN.canvas.try_with(|canvas| unsafe { canvas.open(kind) }).unwrap_or(Err(Errno::NOTSUP))
    }

    /// The pixels must not be kept across a wait, during which they may be packed away.
    pub fn pixels(&mut self) -> Result<(&mut [u32], Size)> {
        // SAFETY: the result borrows the only display, and its callers draw on it at once.
        SCREEN.canvas.try_with(|canvas| unsafe { canvas.pixels() }).unwrap_or(Err(Errno::NOTSUP))
    }

    /// Returns how many bytes a frame for the present canvas has.
    pub fn frame_length(&mut self) -> Result<usize> {
        let (pixels, _) = self.pixels()?;
        Ok(size_of_val(pixels))
    }

    /// Copies what has `changed` from a whole frame in the app's memory to the canvas. Returns when the window has
    /// taken it, which paces an app that draws without pause.
    pub fn present_frame(&mut self, frame: &[u8], changed: Rect) -> Result {
        let (pixels, size) = self.pixels()?;
        if frame.len() != size_of_val(pixels) {
            return Err(Errno::INVAL);
        }
        let changed = changed.clipped(size);
        frame_copy::track(frame);
        if changed == size.bounds() {
            canvas::prefault(pixels);
        }
        for row in changed.rows(size) {
            let source = &frame[row.start * 4..row.end * 4];
            pixels[row].as_mut_bytes().copy_from_slice(source);
        }
        self.present(changed);
        self.wait_until_taken()
    }

    /// Copies a picture, whose rows are `stride` bytes apart, to a place on the canvas. It doesn't wait for the window.
    pub fn blit(&mut self, picture: &[u8], stride: usize, place: Rect) -> Result {
        let (pixels, size) = self.pixels()?;
        let place = place.clipped(size);
        if place.is_empty() {
            return Ok(());
        }
        for (index, row) in place.rows(size).enumerate() {
            let source = picture.get(index * stride..).and_then(|rest| rest.get(..row.len() * 4));
            pixels[row].as_mut_bytes().copy_from_slice(source.ok_or(Errno::INVAL)?);
        }
        self.present(place);
        Ok(())
    }

    /// Returns when the window has taken all that was presented.
    pub fn wait_until_taken(&mut self) -> Result {
        if self.frames.is_idle() {
            return Ok(());
        }
        event_loop::wait_for_reply(&self.frames);
        self.frames.shell_answer::<()>().map_err(|_| Errno::IO)?;
        Ok(())
    }

    /// Tells the window what has changed on the canvas, without waiting.
    pub fn present(&mut self, changed: Rect) {
        self.frames.request(Service::SHELL, PORT, &Request::Present(changed), &[]);
        cleared::give_back();
    }

    /// Has a window show the canvas, which is not yet the app's first frame. With no window, nobody is looking.
    pub fn preview(&mut self) {
        if setup::has(Setup::WINDOW) {
            self.frames.request(Service::SHELL, PORT, &Request::Preview, &[]);
        }
    }

    /// Whether the window has yet to take the last frame.
    pub fn is_presenting(&self) -> bool {
        self.frames.is_waiting()
    }

    /// Whether there are events to read. If not, they are asked for.
    pub fn poll_events(&mut self) -> Result<bool> {
        SCREEN.own_events.with(|events| self.unread.append(events));
        while self.unread.is_empty() && !self.events.is_waiting() && !self.is_closed {
            if self.events.is_idle() {
                let Some(backlog) = SCREEN.backlog.try_with(Backlog::take).flatten() else { break };
                self.unread.extend(backlog);
                if self.unread.is_empty() {
                    self.events.request(Service::SHELL, PORT, &Request::Events, &[]);
                }
            } else if let Ok(((), tail, _)) = self.events.shell_answer() {
                self.unread.extend(backlog::events_in(tail));
            } else {
                self.is_closed = true;
            }
        }
        if self.is_closed { Err(Errno::NOTSUP) } else { Ok(!self.unread.is_empty()) }
    }

    /// Takes one of the events that [`poll_events`](Self::poll_events) found.
    pub fn next_event(&mut self) -> Option<Event> {
        let event = self.unread.pop_front()?;
        if event.kind == Event::GRANTS {
            shared_folders::note_change();
        }
        Some(event)
    }

    /// Drops the input that came to an earlier container. Call it first thing after a resume.
    pub fn forget_events(&mut self) {
        self.unread.clear();
        if !self.events.is_idle() && !self.events.is_waiting() {
            // It is dropped whether or not it was a refusal.
            let _ = self.events.shell_answer::<()>();
        }
    }
}
