//! The keys, clicks and news that wait for an app to read them.

mod gestures;
mod pointer_lock;

pub use gestures::{Gestures, Paste};
pub use pointer_lock::PointerLock;

use crate::pending::PendingReply;
use pico_services::display::Event;
use std::collections::VecDeque;
use std::time::Instant;
use zerocopy::IntoBytes;

/// Past this many unread events, the oldest go: movements of the pointer first.
const MAX_EVENTS: usize = 2048;

#[derive(Default)]
pub(crate) struct InputQueue {
    events: VecDeque<Event>,
    /// The app's request for input, while there is none to give.
    reader: Option<PendingReply>,
    /// Whether the app has ever asked for input. One that never does can't be hung.
    has_read: bool,
    /// Since when a click or a key has waited for an app that gives no sign of life.
    pub stalled_since: Option<Instant>,
    /// When the last key or click came, if the app has not finished with it.
    pub last_press: Option<Instant>,
}

impl InputQueue {
    pub fn push(&mut self, event: Event, now: Instant) {
        if self.events.len() == MAX_EVENTS {
            let movement = self.events.iter().position(is_movement);
            self.events.remove(movement.unwrap_or(0));
        }
        let is_repeated_resize = event.kind == Event::RESIZE && self.events.back() == Some(&event);
        if !is_repeated_resize {
            self.events.push_back(event);
        }
        self.deliver();
        if self.has_read && is_button_or_key(&event) && !self.events.is_empty() {
            self.stalled_since.get_or_insert(now);
        }
        if self.has_read && may_edit(&event) {
            self.last_press = Some(now);
        }
    }

    /// Answers the request once there is input.
    pub fn read(&mut self, request: PendingReply) {
        // A runtime asks for more only when its app has come back for more.
        if !self.has_unread_presses() {
            self.last_press = None;
        }
        self.reader = Some(request);
        self.has_read = true;
        self.deliver();
    }

    /// Answers the request at once, with all that there is.
    pub fn drain(&mut self, request: PendingReply) {
        // Or later input would go to a container that is about to end.
        if let Some(reader) = self.reader.take() {
            reader.send();
        }
        self.hand_over(request);
    }

    /// Keeps only the unread events, for another container.
    pub fn detach(self) -> Self {
        Self { events: self.events, ..Self::default() }
    }

    pub fn keep_only_news(&mut self) {
        self.events.retain(is_news);
    }

    pub fn has_unread_presses(&self) -> bool {
        self.events.iter().any(may_edit)
    }

    pub fn has_reader(&self) -> bool {
        self.reader.is_some()
    }

    fn deliver(&mut self) {
        if !self.events.is_empty()
            && let Some(reader) = self.reader.take()
        {
            self.hand_over(reader);
        }
    }

    fn hand_over(&mut self, request: PendingReply) {
        request.send_with(self.events.make_contiguous().as_bytes());
        self.events.clear();
        self.stalled_since = None;
    }
}

/// Whether the event tells of the tab's state, and not of something that the user did in it.
pub(crate) fn is_news(event: &Event) -> bool {
    matches!(
        event.kind,
        Event::FOCUS | Event::THEME | Event::LINK | Event::GRANTS | Event::DROP | Event::SCREEN_READER
    )
}

fn is_movement(event: &Event) -> bool {
    matches!(event.kind, Event::POINTER_MOVE | Event::POINTER_MOTION)
}

fn is_button_or_key(event: &Event) -> bool {
    matches!(event.kind, Event::POINTER_DOWN | Event::POINTER_UP | Event::KEY_DOWN | Event::KEY_UP)
}

fn may_edit(event: &Event) -> bool {
    matches!(
        event.kind,
        Event::KEY_DOWN | Event::TEXT | Event::POINTER_DOWN | Event::POINTER_UP | Event::NODE_PRESS
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue_of(kinds: impl IntoIterator<Item = u32>) -> InputQueue {
        let mut queue = InputQueue::default();
        for kind in kinds {
            queue.push(Event { kind, ..Event::default() }, Instant::now());
        }
        queue
    }

    #[test]
    fn a_moving_pointer_never_pushes_out_an_unread_key() {
        let queue = queue_of([Event::TEXT].into_iter().chain([Event::POINTER_MOVE; 2 * MAX_EVENTS]));
        assert!(queue.has_unread_presses());
        assert_eq!(queue.events.len(), MAX_EVENTS);
    }

    #[test]
    fn a_run_of_resizes_is_one_event() {
        assert_eq!(queue_of([Event::RESIZE; 5]).events.len(), 1);
    }

    #[test]
    fn the_next_container_hears_that_its_tab_has_the_keyboard() {
        let queue = queue_of([Event::FOCUS]).detach();
        assert_eq!(queue.events, [Event { kind: Event::FOCUS, ..Event::default() }]);
    }

    #[test]
    fn an_app_that_never_reads_input_is_not_stalled() {
        assert_eq!(queue_of([Event::KEY_DOWN]).stalled_since, None);
    }
}
