//! When a tab is suspended, and when it wakes.

use super::session_store::Entry;
use super::tab::Tab;
use crate::{Page, Suspension};
use pico_client::ending::Ending;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A tab that has been hidden this long is told so, and gives up its canvas.
const RELEASE_CANVAS_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Sleep {
    /// The tab has no container, and gets none until it is in front.
    pub is_asleep: bool,
    /// The tab should have a snapshot, which it has yet to resume.
    pub has_snapshot: bool,
    /// The tab is being suspended for good: for the next window, or for the day that it is reopened.
    pub is_retiring: bool,
    /// The tab retires with keys that its snapshot lacks. So it resumes, and is then suspended again with them.
    pub wakes_for_input: bool,
    /// The app's own code runs, so there is live state to keep.
    pub has_started: bool,
    /// The app stands still until more of its image comes, and can give no snapshot before.
    pub is_waiting_for_image: bool,
    /// How the last attempt to suspend the app for a quit stands.
    pub suspension: Suspension,
    /// The user opened a link to the app while it slept, which the app has yet to read.
    pub has_new_link: bool,
    pub is_listening: bool,
    hiding: Hiding,
}

/// The timers of a tab that is out of sight.
#[derive(Default)]
struct Hiding {
    /// When the tab was hidden, or was last due to be suspended.
    since: Option<Instant>,
    /// Whether the app has been told to give up its canvas.
    is_told: bool,
}

impl Sleep {
    pub fn restored() -> Self {
        Self { is_asleep: true, has_snapshot: true, ..Self::default() }
    }
}

impl Hiding {
    /// Moves `is_told` on. Returns when it will next change, if the tab stays hidden.
    fn update(&mut self, is_in_front: bool, now: Instant) -> Option<Instant> {
        if is_in_front {
            *self = Self::default();
            return None;
        }
        let due = *self.since.get_or_insert(now) + RELEASE_CANVAS_AFTER;
        self.is_told |= due <= now;
        (!self.is_told).then_some(due)
    }
}

impl Tab {
    /// Wakes a tab that is in front, and frees the memory of one that has long been hidden. Returns when to call it again.
    pub fn tend(self: &Arc<Self>, is_in_front: bool, now: Instant) -> Option<Instant> {
        let mut state = self.state.lock();
        let was_told = state.sleep.hiding.is_told;
        let release_at = state.sleep.hiding.update(is_in_front, now);
        if state.sleep.hiding.is_told != was_told {
            self.screen.set_hidden(state.sleep.hiding.is_told);
        }
        if is_in_front {
            state.sleep.is_asleep = false;
            self.start_thread_if_needed(&mut state);
            return None;
        }
        drop(state);
        release_at.into_iter().chain(self.suspend_if_long_hidden(now)).min()
    }

    /// Returns when to call it again.
    fn suspend_if_long_hidden(&self, now: Instant) -> Option<Instant> {
        let after = self.window.setup.settings.suspend_after?;
        let mut state = self.state.lock();
        let has_ended = matches!(state.view.page, Page::Ended { .. });
        if !self.can_be_suspended || self.is_embedded() || state.sleep.is_asleep || has_ended {
            return None;
        }
        let due = state.sleep.hiding.since? + after;
        if now < due {
            return Some(due);
        }
        // An app that is busy for the user, or for other apps, gets as long again.
        state.sleep.hiding.since = Some(now);
        let is_busy = state.sleep.is_listening || state.has_dialog;
        drop(state);
        let is_playing =
            self.speaker.is_playing() || self.frame_tabs().iter().any(|frame| frame.speaker.is_playing());
        if !is_busy && !is_playing && !self.has_frame_with_unsaved_work() {
            self.visit.suspend(false);
        }
        Some(now + after)
    }

    /// Suspends the app for good, or ends it if that fails.
    pub fn retire(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.sleep.is_retiring {
            return;
        }
        state.sleep.is_retiring = true;
        state.is_leaving = true;
        state.sleep.wakes_for_input = state.sleep.has_snapshot && self.screen.has_unread_presses();
        if !state.sleep.wakes_for_input {
            self.visit.suspend(true);
        }
        self.start_thread_if_needed(&mut state);
    }

    /// The core has suspended the app. Its frames end, and it opens them again when it wakes.
    pub fn fall_asleep(&self) {
        let frames = std::mem::take(&mut *self.frames.lock());
        self.screen.mark_suspended();
        let mut state = self.state.lock();
        state.view.page = Page::Asleep;
        state.sleep.is_asleep = true;
        state.sleep.has_snapshot = true;
        state.sleep.has_started = false;
        state.sleep.suspension = Suspension::NotAsked;
        drop(state);
        drop(frames);
        self.window.remote.view_changed();
    }

    /// Whether there is state that a snapshot has, or could have without a long wait.
    pub fn has_live_state(&self) -> bool {
        let state = self.state.lock();
        let is_running = state.sleep.has_started && state.ending.is_none();
        let is_worth_waiting_for = state.has_unsaved_work || !state.sleep.is_waiting_for_image;
        state.sleep.has_snapshot || is_running && is_worth_waiting_for
    }

    /// What the next window needs of the tab. `None` if the app has finished, or the user has ended it.
    pub fn entry(&self) -> Option<Entry> {
        let state = self.state.lock();
        // A failure, such as the core's death, is no reason to lose the user's place.
        let is_wanted = matches!(state.ending, None | Some(Ending::Refused(_) | Ending::Crashed(_)));
        (self.can_be_suspended && (is_wanted || state.sleep.has_snapshot)).then(|| Entry {
            id: self.id,
            link: state.view.link.clone(),
            title: state.view.title.clone(),
            accepts_links: state.accepts_links,
            has_unsaved_work: state.holds_unsaved_work(),
            ..Entry::default()
        })
    }

    /// The tab's own entry, and then one for each frame with the user's unsaved work, which comes back as a tab.
    pub fn entries(&self) -> Vec<Entry> {
        let frames = self.frame_tabs();
        let with_work = frames.iter().filter(|frame| frame.holds_users_work());
        self.entry().into_iter().chain(with_work.filter_map(|frame| frame.entry())).collect()
    }

    /// The entry of a tab that ended before it had resumed its snapshot.
    pub fn entry_to_retry(&self) -> Option<Entry> {
        let state = self.state.lock();
        let has_failed = state.ending.is_some() && state.sleep.has_snapshot && !state.sleep.is_retiring;
        drop(state);
        self.entry().filter(|_| has_failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tab_that_is_shown_for_a_moment_starts_its_timer_again() {
        let start = Instant::now();
        let later = start + RELEASE_CANVAS_AFTER;
        let mut hiding = Hiding::default();
        assert_eq!(hiding.update(false, start), Some(later));
        assert_eq!(hiding.update(false, later), None);
        assert!(hiding.is_told);
        hiding.update(true, later);
        assert_eq!(hiding.update(false, later), Some(later + RELEASE_CANVAS_AFTER));
        assert!(!hiding.is_told);
    }
}
