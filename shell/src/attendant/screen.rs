//! An app's canvas and input queue. The window, or a screenshot, sees only a copy that the app can't touch.

use super::Outlet;
use parking_lot::Mutex;
use pico_services::display::{Event, Rect, Request, Size};
use pico_services::{Exchange, Refusal};
use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};
use zerocopy::IntoBytes;

/// Past this many unread events, the oldest go.
const MAX_EVENTS: usize = 2048;
/// How long a click or a key press lets the app do what only the user may ask for.
const GESTURE: Duration = Duration::from_secs(2);

pub struct Screen(Mutex<State>);

#[derive(Default)]
struct State {
    /// The tab's size, which the next canvas will have.
    size: Size,
    canvas: Option<(File, Size)>,
    frame: (Vec<u32>, Size),
    events: VecDeque<Event>,
    /// The last click or key press, unless the app has used it or lost the focus.
    gesture: Option<Instant>,
    /// The requests that await input, and the taking of a frame.
    listening: Option<(Outlet, Exchange)>,
    presenting: Option<(Outlet, Exchange)>,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self(Mutex::new(State { size, ..State::default() }))
    }

    pub fn resize(&self, size: Size) {
        let mut state = self.0.lock();
        if std::mem::replace(&mut state.size, size) != size && state.canvas.is_some() {
            state.push(Event { kind: Event::RESIZE, ..Event::default() });
        }
    }

    /// Input from before the app has a canvas was not meant for it.
    pub fn input(&self, event: Event) {
        let mut state = self.0.lock();
        if state.canvas.is_some() {
            state.gesture = match event.kind {
                Event::POINTER_DOWN | Event::KEY_DOWN => Some(Instant::now()),
                Event::POINTER_UP => state.gesture.map(|_| Instant::now()),
                Event::FOCUS if event.code == 0 => None,
                _ => state.gesture,
            };
            state.push(event);
        }
    }

    /// Whether the user has just clicked or typed in this app. Each such act counts once.
    pub fn take_gesture(&self) -> bool {
        self.0.lock().gesture.take().is_some_and(|then| then.elapsed() <= GESTURE)
    }

    /// Shows `take` the newest frame, which is empty before the first, and lets the app draw the next.
    pub fn take_frame<R>(&self, take: impl FnOnce(&[u32], Size) -> R) -> R {
        let mut state = self.0.lock();
        if let Some((outlet, exchange)) = state.presenting.take() {
            outlet.reply(exchange, &(), &[]);
        }
        take(&state.frame.0, state.frame.1)
    }

    /// Whether the app waits for input, with nothing left to draw.
    pub fn is_idle(&self) -> bool {
        let state = self.0.lock();
        state.listening.is_some() && state.presenting.is_none()
    }

    pub(super) fn serve(&self, outlet: &Outlet, exchange: Exchange, request: Request) -> Result<(), Refusal> {
        let mut state = self.0.lock();
        match request {
            Request::Canvas => {
                let size = state.size;
                state.canvas = None;
                let canvas =
                    outlet.port().create_canvas(pixels(size) as u64 * 4).map_err(|_| Refusal::Failed)?;
                let sent = outlet.send(exchange, &Ok(size), &[], canvas.id);
                outlet.port().release(canvas.id);
                state.canvas = Some((canvas.file, size));
                return sent;
            }
            Request::Present(rect) => {
                state.copy(rect).ok_or(Refusal::Failed)?;
                state.presenting = Some((outlet.clone(), exchange));
            }
            Request::Events => {
                state.listening = Some((outlet.clone(), exchange));
                state.deliver();
            }
        }
        Ok(())
    }
}

impl State {
    /// Takes the rows that the rectangle crosses, which lie together in the canvas.
    fn copy(&mut self, rect: Rect) -> Option<()> {
        let (file, size) = self.canvas.as_ref()?;
        if self.frame.1 != *size {
            self.frame = (vec![0; pixels(*size)], *size);
        }
        let (rect, width) = (rect.clipped(*size), size.width as usize);
        let rows = rect.y as usize * width..(rect.y + rect.height) as usize * width;
        file.read_exact_at(self.frame.0[rows.clone()].as_mut_bytes(), rows.start as u64 * 4).ok()
    }

    fn push(&mut self, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.pop_front();
        }
        if event.kind != Event::RESIZE || self.events.back() != Some(&event) {
            self.events.push_back(event);
        }
        self.deliver();
    }

    fn deliver(&mut self) {
        if let Some((outlet, exchange)) = self.listening.take_if(|_| !self.events.is_empty()) {
            outlet.reply(exchange, &(), self.events.make_contiguous().as_bytes());
            self.events.clear();
        }
    }
}

fn pixels(size: Size) -> usize {
    size.width as usize * size.height as usize
}
