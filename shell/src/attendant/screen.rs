//! An app's canvas and input queue.

use super::Outlet;
use super::canvas::Canvas;
use super::gestures::Gestures;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use pico_services::display::{Event, Rect, Request, Size};
use pico_services::{Exchange, Refusal};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;
use zerocopy::IntoBytes;

/// Past this many unread events, the oldest go.
const MAX_EVENTS: usize = 2048;

pub struct Screen(Mutex<State>);

type Waiter = Option<(Outlet, Exchange)>;

#[derive(Default)]
struct State {
    /// The tab's size, which the next canvas will have.
    size: Size,
    canvas: Option<Arc<Canvas>>,
    /// The last canvas that was presented, and what of it has changed since it was taken.
    shown: Option<Arc<Canvas>>,
    damage: Option<Rect>,
    events: VecDeque<Event>,
    gestures: Gestures,
    /// The requests that await input, the taking of a frame, and its showing.
    listening: Waiter,
    presenting: Waiter,
    showing: Waiter,
    /// A frame that a later one has overtaken, which is answered with it.
    overtaken: Waiter,
    /// The request that awaits the tab's being hidden (true) or shown.
    watching: Option<(bool, Outlet, Exchange)>,
    is_hidden: bool,
    /// Whether it has had a canvas, though it may have given that up for now.
    has_opened: bool,
    has_listened: bool,
    /// Since when a click or a key has waited for an app that gives no sign of life.
    stalled: Option<Instant>,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self(Mutex::new(State { size, ..State::default() }))
    }

    pub fn size(&self) -> Size {
        self.0.lock().size
    }

    pub fn resize(&self, size: Size) {
        let mut state = self.0.lock();
        if std::mem::replace(&mut state.size, size) != size && state.has_opened {
            state.push(Event { kind: Event::RESIZE, ..Event::default() });
        }
    }

    /// Input from before the app has a canvas was not meant for it; news of its state is.
    pub fn input(&self, event: Event) {
        let mut state = self.0.lock();
        if state.has_opened || matches!(event.kind, Event::FOCUS | Event::THEME | Event::LINK) {
            state.gestures.note(event);
            state.push(event);
            let is_press = matches!(
                event.kind,
                Event::POINTER_DOWN | Event::POINTER_UP | Event::KEY_DOWN | Event::KEY_UP
            );
            if is_press && state.has_listened && !state.events.is_empty() {
                state.stalled.get_or_insert_with(Instant::now);
            }
        }
    }

    /// Lets go of all that was a container's, so that another can take its place. Input that came too late for its
    /// snapshot waits for that one.
    pub fn vacate(&self) {
        let mut state = self.0.lock();
        let State { size, gestures, events, .. } = std::mem::take(&mut *state);
        *state = State { size, gestures, events, ..State::default() };
    }

    /// For a tab that has been hidden for a while, or is shown again.
    pub fn set_hidden(&self, is_hidden: bool) {
        let mut state = self.0.lock();
        state.is_hidden = is_hidden;
        state.tell_watcher();
    }

    pub fn gestures(&self) -> MappedMutexGuard<'_, Gestures> {
        MutexGuard::map(self.0.lock(), |state| &mut state.gestures)
    }

    pub fn stalled_since(&self) -> Option<Instant> {
        let state = self.0.lock();
        state.stalled.filter(|_| state.presenting.is_none())
    }

    pub fn forgive_stall(&self) {
        self.0.lock().stalled = None;
    }

    /// What has changed, if the app has presented since the last call. It waits until [`Self::release`].
    pub fn take_damage(&self) -> Option<Rect> {
        let mut state = self.0.lock();
        (state.showing, state.stalled) = match state.presenting.take() {
            None => return None,
            presenting => (presenting, None),
        };
        state.damage.take()
    }

    pub fn release(&self) {
        let mut state = self.0.lock();
        let waiters = state.showing.take().map(|showing| [state.overtaken.take(), Some(showing)]);
        drop(state);
        waiters.iter().flatten().flatten().for_each(|(outlet, exchange)| outlet.reply(*exchange, &(), &[]));
    }

    /// `None` before the first frame.
    pub fn shown(&self) -> Option<Arc<Canvas>> {
        self.0.lock().shown.clone()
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
                (state.canvas, state.has_opened) = (None, true);
                let canvas =
                    outlet.port().create_canvas(Canvas::length(size) as u64).map_err(|_| Refusal::Failed)?;
                state.canvas = Canvas::map(canvas.file, size).ok().map(Arc::new);
                let sent = state
                    .canvas
                    .as_ref()
                    .map_or(Err(Refusal::Failed), |_| outlet.send(exchange, &Ok(size), &[], canvas.id));
                outlet.port().release(canvas.id);
                let mapped = state.canvas.clone();
                drop(state);
                mapped.inspect(|canvas| canvas.populate());
                return sent;
            }
            Request::Present(rect) => {
                let canvas = state.canvas.clone().ok_or(Refusal::Failed)?;
                let is_same =
                    state.shown.replace(canvas.clone()).is_some_and(|old| Arc::ptr_eq(&old, &canvas));
                // The backdrop beyond a small canvas comes from the canvas too.
                let changed = if is_same && canvas.size == state.size {
                    rect.clipped(canvas.size)
                } else {
                    state.size.bounds()
                };
                state.damage = Some(state.damage.unwrap_or_default().union(changed));
                let earlier = state.presenting.replace((outlet.clone(), exchange));
                if let Some((outlet, exchange)) = earlier.and_then(|earlier| state.overtaken.replace(earlier))
                {
                    outlet.reply(exchange, &(), &[]);
                }
            }
            Request::AwaitHiding | Request::AwaitShowing => {
                if request == Request::AwaitShowing {
                    (state.canvas, state.shown) = (None, None);
                }
                state.watching = Some((request == Request::AwaitHiding, outlet.clone(), exchange));
                state.tell_watcher();
            }
            Request::Events => {
                (state.listening, state.has_listened) = (Some((outlet.clone(), exchange)), true);
                state.deliver();
            }
            Request::Drain => {
                // Or later input would go to a container that is about to end.
                state.listening.take().inspect(|(outlet, exchange)| outlet.reply(*exchange, &(), &[]));
                state.hand_over(outlet, exchange);
            }
        }
        Ok(())
    }
}

impl State {
    fn push(&mut self, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.pop_front();
        }
        if event.kind != Event::RESIZE || self.events.back() != Some(&event) {
            self.events.push_back(event);
        }
        self.deliver();
    }

    fn tell_watcher(&mut self) {
        if let Some((_, outlet, exchange)) = self.watching.take_if(|(awaited, ..)| *awaited == self.is_hidden)
        {
            outlet.reply(exchange, &(), &[]);
        }
    }

    fn deliver(&mut self) {
        if let Some((outlet, exchange)) = self.listening.take_if(|_| !self.events.is_empty()) {
            self.hand_over(&outlet, exchange);
        }
    }

    fn hand_over(&mut self, outlet: &Outlet, exchange: Exchange) {
        outlet.reply(exchange, &(), self.events.make_contiguous().as_bytes());
        self.events.clear();
        self.stalled = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tab_that_is_shown_as_it_falls_asleep_still_has_the_keyboard_when_it_wakes() {
        let screen = Screen::new(Size::default());
        let focus = Event { kind: Event::FOCUS, code: 1, ..Event::default() };
        screen.input(focus);
        screen.vacate();
        assert_eq!(screen.0.lock().events, [focus]);
    }
}
