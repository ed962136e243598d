//! Decides whether an app may lock the pointer. The window does the locking.

use super::gestures::{LIFE, is_press};
use pico_services::display::Event;
use std::time::Instant;

#[derive(Default)]
pub struct PointerLock {
    /// The last click or key press that would allow a lock. Choosing a file or opening a link allows none.
    last_press: Option<Instant>,
    /// The user has freed the pointer. Only a click allows another lock, so that typing on doesn't trap it again.
    needs_click: bool,
    is_granted: bool,
}

impl PointerLock {
    pub fn note(&mut self, event: Event, now: Instant) {
        if event.kind == Event::POINTER_DOWN {
            self.needs_click = false;
        }
        if is_press(event) && !self.needs_click {
            self.last_press = Some(now);
        }
        if event.kind == Event::FOCUS && event.code == 0 {
            self.last_press = None;
            self.is_granted = false;
        }
    }

    /// The app asks for the lock. Returns whether it has it.
    pub fn request(&mut self, now: Instant) -> bool {
        if !self.is_granted {
            self.is_granted = self.last_press.take().is_some_and(|then| now - then <= LIFE);
        }
        self.is_granted
    }

    /// The app gives the lock up.
    pub fn release(&mut self) {
        self.is_granted = false;
    }

    /// The user takes the lock away, or the display refuses it.
    pub fn revoke(&mut self) {
        *self = Self { last_press: None, needs_click: true, is_granted: false };
    }

    pub fn is_granted(&self) -> bool {
        self.is_granted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_services::display::key;

    fn event(kind: u32, code: u32) -> Event {
        Event { kind, code, ..Event::default() }
    }

    fn after(events: &[Event], now: Instant) -> PointerLock {
        let mut lock = PointerLock::default();
        for &event in events {
            lock.note(event, now);
        }
        lock
    }

    #[test]
    fn a_modifier_key_allows_no_lock() {
        let now = Instant::now();
        assert!(!after(&[event(Event::KEY_DOWN, key::CONTROL)], now).request(now));
        assert!(after(&[event(Event::KEY_DOWN, key::UP)], now).request(now));
    }

    #[test]
    fn an_old_click_allows_no_lock() {
        let now = Instant::now();
        assert!(!after(&[event(Event::POINTER_DOWN, 0)], now).request(now + 2 * LIFE));
    }

    #[test]
    fn only_a_new_click_undoes_the_users_escape() {
        let now = Instant::now();
        let mut lock = after(&[event(Event::POINTER_DOWN, 0)], now);
        lock.revoke();
        lock.note(event(Event::KEY_DOWN, key::UP), now);
        assert!(!lock.request(now));
        lock.note(event(Event::POINTER_DOWN, 0), now);
        assert!(lock.request(now));
    }

    #[test]
    fn the_lock_goes_with_the_focus() {
        let now = Instant::now();
        let mut lock = after(&[event(Event::POINTER_DOWN, 0)], now);
        assert!(lock.request(now));
        lock.note(event(Event::POINTER_DOWN, 0), now);
        lock.note(event(Event::FOCUS, 0), now);
        assert!(!lock.request(now));
    }
}
