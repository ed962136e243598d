//! What the user has just done in an app, and so what the app may ask for.

use pico_services::display::{Event, key};
use std::time::{Duration, Instant};

/// How long a click, a key press or a paste counts.
pub(super) const LIFE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Gestures {
    /// The last click or key press, unless the app has used it or lost the focus.
    last: Option<Instant>,
    /// The same, for the primary selection.
    last_for_selection: Option<Instant>,
    paste: Option<(Paste, Instant)>,
    /// Whether the user has ever clicked or typed in the app.
    pub has_been_used: bool,
}

pub struct Paste {
    pub text: String,
    /// It is the primary selection, and so lets the app read nothing of the clipboard.
    pub is_selection: bool,
    /// The desktop has been asked for it in another format.
    pub has_been_fetched: bool,
}

impl Gestures {
    pub fn note(&mut self, event: Event, now: Instant) {
        match event.kind {
            _ if is_press(event) => self.grant(now),
            // A long drag still counts when it ends.
            Event::POINTER_UP => {
                self.last = self.last.map(|_| now);
                self.last_for_selection = Some(now);
            }
            Event::FOCUS if event.code == 0 => {
                self.last = None;
                self.last_for_selection = None;
                self.paste = None;
            }
            _ => {}
        }
    }

    /// Counts an act of the user's outside the canvas, such as choosing a file.
    pub fn grant(&mut self, now: Instant) {
        self.last = Some(now);
        self.last_for_selection = Some(now);
        self.has_been_used = true;
    }

    /// Uses up the last gesture. Returns whether there was one that still counts.
    pub fn take(&mut self, now: Instant) -> bool {
        self.last.take().is_some_and(|then| now - then <= LIFE)
    }

    pub fn take_for_selection(&mut self, now: Instant) -> bool {
        self.last_for_selection.take().is_some_and(|then| now - then <= LIFE)
    }

    pub fn paste(&mut self, text: String, is_selection: bool, now: Instant) {
        self.paste = Some((Paste { text, is_selection, has_been_fetched: false }, now));
    }

    /// What the user has just pasted.
    pub fn pasted(&mut self, now: Instant) -> Option<&mut Paste> {
        self.paste.take_if(|(_, then)| now - *then > LIFE);
        self.paste.as_mut().map(|(paste, _)| paste)
    }
}

/// Whether the event is a click or a key press. A modifier is neither, since it may begin one of the shell's shortcuts.
pub(super) fn is_press(event: Event) -> bool {
    matches!(event.kind, Event::POINTER_DOWN | Event::NODE_PRESS)
        || event.kind == Event::KEY_DOWN && !key::needs_scancodes(event.code)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(kind: u32) -> Event {
        Event { kind, ..Event::default() }
    }

    #[test]
    fn a_click_counts_once() {
        let now = Instant::now();
        let mut gestures = Gestures::default();
        gestures.note(event(Event::POINTER_DOWN), now);
        assert!(gestures.take(now));
        gestures.note(event(Event::POINTER_UP), now);
        assert!(!gestures.take(now));
    }

    #[test]
    fn an_old_key_press_does_not_count() {
        let now = Instant::now();
        let mut gestures = Gestures::default();
        gestures.note(event(Event::KEY_DOWN), now);
        assert!(!gestures.take(now + 2 * LIFE));
    }

    #[test]
    fn an_app_that_loses_the_focus_loses_what_was_pasted() {
        let now = Instant::now();
        let mut gestures = Gestures::default();
        gestures.paste("secret".into(), false, now);
        assert_eq!(gestures.pasted(now).unwrap().text, "secret");
        gestures.note(event(Event::FOCUS), now);
        assert!(gestures.pasted(now).is_none());
    }
}
