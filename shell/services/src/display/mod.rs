//! The display service: an app's canvas, its frames, and the input that goes with them.

mod canvas;
mod new_canvas;
mod off_screen;
mod spare;

pub use canvas::Canvas;
pub use spare::SpareCanvas;

use crate::input::{self, Gestures, InputQueue, PointerLock};
use crate::pending::PendingReply;
use new_canvas::NewCanvas;
use off_screen::OffScreen;
use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};
use pico_client::Outlet;
use pico_services::display::{Event, Rect, Request, Size};
use pico_services::{Exchange, Refusal};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The size of a tab in a new window.
pub const FIRST_SIZE: Size = Size { width: 1100, height: 664, scale: 100 };
/// How long after a key or a click the window waits for the app to act on it, before it decides what closing would lose.
const TIME_TO_ACT: Duration = Duration::from_secs(2);

/// Shared by the thread that serves the app and the one that shows its frames. It outlasts a suspended container.
pub struct Screen {
    state: Mutex<State>,
    /// Notified when the app has been given a canvas, presents a frame, or asks for more input.
    progressed: Condvar,
    /// It has a lock of its own, since the window must not wait while memory is cleared.
    off_screen: Mutex<OffScreen>,
    /// A window's tabs share one.
    spare: Option<SpareCanvas>,
}

#[derive(Default)]
struct State {
    /// The tab's size, which the next canvas will have.
    size: Size,
    input: InputQueue,
    gestures: Gestures,
    pointer_lock: PointerLock,
    wants_scancodes: bool,
    /// The app is in a snapshot, or is coming out of one. It has no canvas yet, but what is typed is meant for it.
    is_suspended: bool,
    /// Whether the app has had a canvas, though it may have given that up for now.
    has_opened: bool,
    /// The canvas that the app draws in.
    canvas: Option<Arc<Canvas>>,
    frames: Frames,
    is_hidden: bool,
    visibility_watch: Option<VisibilityWatch>,
}

/// A frame is presented, then taken, then shown. Only then does the app get its reply, and draw the next.
#[derive(Default)]
struct Frames {
    /// The canvas of the last frame that was presented.
    canvas: Option<Arc<Canvas>>,
    /// What has changed since a frame was last taken.
    damage: Option<Rect>,
    presented: Option<PendingReply>,
    taken: Option<PendingReply>,
    /// A frame that a later one has overtaken, which is answered with that one.
    overtaken: Option<PendingReply>,
    /// A frame was answered without being taken, so its damage is still to be drawn.
    has_skipped: bool,
    /// Whether the last frame that was presented is only a preview, and the same for the last that was taken.
    is_preview_presented: bool,
    is_preview_taken: bool,
}

/// The app's request to be told when its tab is hidden, or when it is shown.
struct VisibilityWatch {
    awaits_hiding: bool,
    reply: PendingReply,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self {
            state: Mutex::new(State { size, ..State::default() }),
            progressed: Condvar::new(),
            off_screen: Mutex::default(),
            spare: None,
        }
    }

    pub fn with_spare(self, spare: SpareCanvas) -> Self {
        Self { spare: Some(spare), ..self }
    }

    pub fn size(&self) -> Size {
        self.state.lock().size
    }

    pub fn resize(&self, size: Size) {
        let mut state = self.state.lock();
        if state.size != size && state.has_opened {
            state.input.push(Event { kind: Event::RESIZE, ..Event::default() }, Instant::now());
        }
        state.size = size;
    }

    /// Input from before a new app has a canvas was not meant for it; news of its tab is.
    pub fn input(&self, event: Event) {
        let mut state = self.state.lock();
        let event = if state.wants_scancodes { Some(event) } else { event.without_scancode() };
        let Some(event) = event else { return };
        if state.has_opened || state.is_suspended || input::is_news(&event) {
            let now = Instant::now();
            state.gestures.note(event, now);
            state.pointer_lock.note(event, now);
            state.input.push(event, now);
        }
    }

    /// Lets go of all that was a container's, so that another can resume its snapshot. Input that came too late for
    /// the snapshot waits for that one, and so does all that comes from now on.
    pub fn mark_suspended(&self) {
        let mut state = self.state.lock();
        let State { size, gestures, input, wants_scancodes, .. } = std::mem::take(&mut *state);
        let input = input.detach();
        *state = State { size, gestures, input, wants_scancodes, is_suspended: true, ..State::default() };
    }

    /// The app starts afresh. Keys that were meant for its suspended state could do harm in another, so they go.
    pub fn forget_suspension(&self) {
        let mut state = self.state.lock();
        if state.is_suspended {
            state.is_suspended = false;
            state.wants_scancodes = false;
            state.input.keep_only_news();
        }
    }

    /// Whether keys or clicks wait here, which no snapshot holds.
    pub fn has_unread_presses(&self) -> bool {
        self.state.lock().input.has_unread_presses()
    }

    /// Returns when the app has acted on every key and click, or has had time enough.
    ///
    /// Nobody else may be taking frames, so the app's frames are answered here meanwhile.
    pub fn wait_until_caught_up(&self) {
        let mut state = self.state.lock();
        while let Some(last_press) = state.input.last_press {
            if let Some(frame) = state.frames.presented.take() {
                frame.send();
                state.frames.has_skipped = true;
            }
            let deadline = last_press + TIME_TO_ACT;
            if Instant::now() >= deadline {
                return;
            }
            self.progressed.wait_until(&mut state, deadline);
        }
    }

    /// Returns when the app has a canvas to draw on, or after `limit`. It doesn't wait for an app that is suspended.
    pub fn wait_for_canvas(&self, limit: Duration) {
        let is_starting =
            |state: &mut State| state.canvas.is_none() && !state.is_hidden && !state.is_suspended;
        self.progressed.wait_while_for(&mut self.state.lock(), is_starting, limit);
    }

    /// For a tab that has been hidden for a while, or is shown again.
    pub fn set_hidden(&self, is_hidden: bool) {
        let mut state = self.state.lock();
        state.is_hidden = is_hidden;
        state.answer_visibility_watch();
    }

    pub fn gestures(&self) -> MappedMutexGuard<'_, Gestures> {
        MutexGuard::map(self.state.lock(), |state| &mut state.gestures)
    }

    pub fn pointer_lock(&self) -> MappedMutexGuard<'_, PointerLock> {
        MutexGuard::map(self.state.lock(), |state| &mut state.pointer_lock)
    }

    pub fn set_wants_scancodes(&self, wants_scancodes: bool) {
        self.state.lock().wants_scancodes = wants_scancodes;
    }

    /// Uses up the user's last click or key press. Returns whether there was one that still counts.
    pub fn take_gesture(&self) -> bool {
        self.gestures().take(Instant::now())
    }

    /// Since when the app has left input unread. An app that waits for its frame to be taken is not at fault.
    pub fn stalled_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        state.input.stalled_since.filter(|_| state.frames.presented.is_none())
    }

    pub fn forgive_stall(&self) {
        self.state.lock().input.stalled_since = None;
    }

    /// What has changed, if the app has presented since the last call. The app waits until [`Self::release`].
    pub fn take_damage(&self) -> Option<Rect> {
        let State { frames, input, .. } = &mut *self.state.lock();
        if frames.presented.is_none() && !frames.has_skipped {
            return None;
        }
        frames.has_skipped = false;
        frames.taken = frames.presented.take();
        frames.is_preview_taken = frames.is_preview_presented;
        input.stalled_since = None;
        frames.damage.take()
    }

    /// The frame that was taken is on the screen, so the app may draw again.
    pub fn release(&self) {
        let mut state = self.state.lock();
        let Some(taken) = state.frames.taken.take() else { return };
        let overtaken = state.frames.overtaken.take();
        drop(state);
        if let Some(overtaken) = overtaken {
            overtaken.send();
        }
        taken.send();
    }

    /// Whether the last frame that was taken is only a preview of the app's first.
    pub fn has_taken_preview(&self) -> bool {
        self.state.lock().frames.is_preview_taken
    }

    /// The canvas of the last frame. `None` before the first.
    pub fn shown(&self) -> Option<Arc<Canvas>> {
        self.state.lock().frames.canvas.clone()
    }

    /// Whether the app waits for input, with nothing left to draw.
    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.input.has_reader() && state.frames.presented.is_none()
    }

    pub(crate) fn serve(&self, outlet: &Outlet, exchange: Exchange, request: Request) -> Result<(), Refusal> {
        let reply = PendingReply::new(outlet, exchange);
        match request {
            Request::Canvas => self.open_canvas(outlet, exchange)?,
            Request::Present(rect) => {
                self.state.lock().present(rect, reply)?;
                self.progressed.notify_all();
            }
            Request::Preview => {
                let mut state = self.state.lock();
                let whole = state.size.bounds();
                state.present(whole, reply)?;
                state.frames.is_preview_presented = true;
                self.progressed.notify_all();
            }
            Request::AwaitHiding => self.state.lock().watch(VisibilityWatch { awaits_hiding: true, reply }),
            Request::AwaitShowing => {
                let mut state = self.state.lock();
                state.canvas = None;
                state.frames.canvas = None;
                state.watch(VisibilityWatch { awaits_hiding: false, reply });
            }
            Request::Events => {
                self.state.lock().input.read(reply);
                self.progressed.notify_all();
            }
            Request::Drain => self.state.lock().input.drain(reply),
            Request::OffScreen(length) => self.off_screen.lock().give(outlet, exchange, length)?,
        }
        Ok(())
    }

    /// Has a canvas made while a new container starts, if none is spare.
    pub(crate) fn prepare_canvas(&self) {
        let State { size, is_hidden, .. } = *self.state.lock();
        if let Some(spare) = self.spare.as_ref().filter(|_| !is_hidden) {
            spare.hurry(size);
        }
    }

    /// Leaves nothing of a container that has gone for the next to find.
    pub(crate) fn forget_container(&self) {
        *self.off_screen.lock() = OffScreen::default();
    }

    fn open_canvas(&self, outlet: &Outlet, exchange: Exchange) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let size = state.size;
        // The old canvas goes first, so that it doesn't count against the new one.
        state.canvas = None;
        state.has_opened = true;
        drop(state);
        let spare = self.spare.as_ref().and_then(|spare| spare.take(size));
        let new = NewCanvas::make(outlet, size, spare)?;
        self.state.lock().canvas = Some(new.canvas.clone());
        outlet.send(exchange, &Ok(size), &[], new.buffer)?;
        self.progressed.notify_all();
        if !new.has_huge_pages {
            new.canvas.populate();
        }
        Ok(())
    }
}

impl State {
    fn present(&mut self, rect: Rect, reply: PendingReply) -> Result<(), Refusal> {
        let canvas = self.canvas.clone().ok_or(Refusal::Failed)?;
        let frames = &mut self.frames;
        let is_same_canvas = frames.canvas.as_ref().is_some_and(|old| Arc::ptr_eq(old, &canvas));
        // The backdrop beyond a small canvas comes from the canvas too.
        let changed = if is_same_canvas && canvas.size == self.size {
            rect.clipped(canvas.size)
        } else {
            self.size.bounds()
        };
        frames.canvas = Some(canvas);
        frames.is_preview_presented = false;
        frames.damage = Some(frames.damage.unwrap_or_default().union(changed));
        if let Some(earlier) = frames.presented.replace(reply)
            && let Some(earliest) = frames.overtaken.replace(earlier)
        {
            earliest.send();
        }
        Ok(())
    }

    fn watch(&mut self, watch: VisibilityWatch) {
        self.visibility_watch = Some(watch);
        self.answer_visibility_watch();
    }

    fn answer_visibility_watch(&mut self) {
        if let Some(watch) = self.visibility_watch.take_if(|watch| watch.awaits_hiding == self.is_hidden) {
            watch.reply.send();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Event = Event { kind: Event::KEY_DOWN, code: 127, x: 0, y: 0, modifiers: 0 };

    #[test]
    fn keys_typed_for_a_snapshot_never_reach_a_fresh_start() {
        let screen = Screen::new(Size::default());
        screen.mark_suspended();
        screen.input(KEY);
        assert!(screen.has_unread_presses());
        screen.forget_suspension();
        assert!(!screen.has_unread_presses());
    }

    #[test]
    fn a_preview_is_told_from_the_frame_that_follows_it() {
        let size = Size { width: 4, height: 4, scale: 100 };
        let screen = Screen::new(size);
        let pixels = tempfile::tempfile().unwrap();
        screen.state.lock().canvas = Some(Arc::new(Canvas::map(pixels, size).unwrap()));
        let (control, inbox) = pico_jail::Channel::pair().unwrap();
        let outlet = Outlet::new(pico_jail::Port::new(control, inbox));
        let address = pico_abi::Address::default();
        let exchange = Exchange { from: address, to: address, port: 0, id: 0 };

        screen.serve(&outlet, exchange, Request::Preview).unwrap();
        assert_eq!(screen.take_damage(), Some(size.bounds()));
        screen.serve(&outlet, exchange, Request::Present(size.bounds())).unwrap();
        assert!(screen.has_taken_preview());
        screen.take_damage();
        assert!(!screen.has_taken_preview());
    }

    #[test]
    fn only_an_app_that_is_starting_is_waited_for() {
        let waits = |screen: &Screen, limit| {
            let began = Instant::now();
            screen.wait_for_canvas(limit);
            began.elapsed() >= limit
        };
        let screen = Screen::new(Size::default());
        assert!(waits(&screen, Duration::from_millis(10)));
        screen.mark_suspended();
        assert!(!waits(&screen, Duration::from_secs(60)));
    }

    #[test]
    fn a_key_typed_before_an_app_has_a_canvas_is_no_gesture() {
        let screen = Screen::new(Size::default());
        screen.input(KEY);
        assert!(!screen.take_gesture());
    }
}
