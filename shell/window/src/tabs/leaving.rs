//! Closing, reloading and quitting: none of them loses unsaved work unless the user agrees.

use super::{Action, Tab, Tabs};
use crate::{App, Command, Page, Suspension, UnsavedWork};
use pico_services::display::Event;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A quit waits this long for unsaved work to be suspended, before it says what it is waiting for.
const QUIET_SUSPENSION: Duration = Duration::from_secs(2);
/// Closing a tab again within this long passes over an app that has been asked to quit, so none can keep its tab open.
const INSISTENCE: Duration = Duration::from_secs(5);

/// The user has tried to close a tab, whose app has been asked to quit.
#[derive(Clone, Copy)]
pub struct CloseRequest {
    app: u64,
    at: Instant,
}

/// A way of ending apps. A tab is named by its id, since links may open others while the user thinks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Close(u64),
    Reload(u64),
    CloseWindow,
    Quit,
}

#[derive(Clone, Copy)]
pub enum Answer {
    Stay,
    Leave,
}

/// A departure that waits for the user's answer; or, if it is a quit, for the work to be suspended.
pub struct Question {
    pub departure: Departure,
    pub work: Vec<UnsavedWork>,
    /// When it will be shown, unless it is already.
    hidden_until: Option<Instant>,
}

impl Tabs {
    /// The one to show.
    pub fn question(&self) -> Option<&Question> {
        self.question.as_ref().filter(|question| question.hidden_until.is_none())
    }

    /// When to call [`Self::continue_quitting`], if no app says anything before.
    pub fn question_is_due(&self) -> Option<Instant> {
        self.question.as_ref()?.hidden_until
    }

    /// While there is a question, a shortcut that is repeated or held down neither answers it nor acts behind it.
    pub fn allows(&self, action: &Action) -> bool {
        match action {
            Action::Answer(_) => true,
            Action::Quit => self.peers.quitter.get().is_none(),
            _ => self.question.is_none(),
        }
    }

    /// Quits once all unsaved work is in snapshots. Asks if some can't be, or takes long.
    pub fn continue_quitting(&mut self, now: Instant) {
        if !self.is_quitting() {
            return;
        }
        let mut work: Vec<_> = self.peers.running_apps().iter().flat_map(|app| app.unsaved_work()).collect();
        if work.iter().all(|work| work.suspension == Suspension::Done) {
            return self.depart(Departure::Quit);
        }
        let has_failed = work.iter().any(|work| matches!(work.suspension, Suspension::Failed(_)));
        work.retain(|work| work.suspension != Suspension::Done);
        if let Some(question) = &mut self.question {
            question.work = work;
            question.hidden_until.take_if(|due| has_failed || *due <= now);
        }
    }

    fn is_quitting(&self) -> bool {
        self.question.as_ref().is_some_and(|question| question.departure == Departure::Quit)
    }

    /// Closes each tab whose app has quit since it was asked to.
    pub fn continue_closing(&mut self) {
        let is_done = |tab: &Tab| match (tab.close_request, tab.trail.app()) {
            (Some(request), Some(app)) => request.app == app.id() && app.view().has_quit,
            _ => false,
        };
        while let Some(index) = self.all.iter().position(is_done) {
            let closed = Departure::Close(self.all[index].id);
            self.question.take_if(|question| question.departure == closed);
            self.close(index);
        }
    }

    /// Returns false if the tab's app is not one to ask, or if the user insists.
    fn ask_app_to_quit(&mut self, index: usize, now: Instant) -> bool {
        let tab = &mut self.all[index];
        let Some(app) = tab.trail.app() else { return false };
        let view = app.view();
        let can_answer = view.asks_before_closing && matches!(view.page, Page::Canvas | Page::Asleep);
        let insists =
            tab.close_request.is_some_and(|request| request.app == app.id() && now < request.at + INSISTENCE);
        if !can_answer || insists {
            return false;
        }
        app.input(Event { kind: Event::CLOSE, ..Event::default() });
        tab.close_request = Some(CloseRequest { app: app.id(), at: now });
        // The app may have a question for the user.
        self.current = index;
        true
    }

    pub(super) fn ask_to_close(&mut self, index: usize) {
        if self.ask_app_to_quit(index, Instant::now()) {
            return;
        }
        let tab = &self.all[index];
        let work = tab.trail.app().map(|app| latest_work(&**app)).unwrap_or_default();
        self.ask_if_needed(Departure::Close(tab.id), work);
    }

    /// Its tabs join the closed ones. An only tab's app is asked to quit, as when that tab is closed.
    pub(super) fn ask_to_close_window(&mut self) {
        if self.running_apps().len() == 1 && self.all.len() == 1 {
            return self.ask_to_close(0);
        }
        let work = self.running_apps().iter().flat_map(|app| latest_work(&**app)).collect();
        self.ask_if_needed(Departure::CloseWindow, work);
    }

    pub(super) fn ask_to_reload(&mut self, index: usize) {
        let tab = &self.all[index];
        // An app that has ended can have work only in a snapshot, which a reload tries again.
        let running = tab.trail.app().filter(|app| !matches!(app.view().page, Page::Ended { .. }));
        let work = running.map(|app| latest_work(&**app)).unwrap_or_default();
        self.ask_if_needed(Departure::Reload(tab.id), work);
    }

    /// Unsaved work is suspended before the window goes, so that the user can still save it if that fails.
    pub(super) fn ask_to_quit(&mut self) {
        self.tell_peers();
        self.peers.quitter.set(Some(self.number));
        for app in self.peers.running_apps() {
            app.catch_up();
            app.command(Command::SuspendUnsavedWork);
        }
        let now = Instant::now();
        let hidden_until = Some(now + QUIET_SUSPENSION);
        self.question = Some(Question { departure: Departure::Quit, work: Vec::new(), hidden_until });
        self.continue_quitting(now);
    }

    pub(super) fn answer(&mut self, answer: Answer) {
        if self.is_quitting() {
            self.peers.quitter.set(None);
        }
        if let (Some(question), Answer::Leave) = (self.question.take(), answer) {
            self.depart(question.departure);
        }
    }

    fn ask_if_needed(&mut self, departure: Departure, work: Vec<UnsavedWork>) {
        if work.is_empty() {
            self.depart(departure);
        } else {
            self.question = Some(Question { departure, work, hidden_until: None });
        }
    }

    fn depart(&mut self, departure: Departure) {
        self.question = None;
        match departure {
            Departure::Close(id) => self.index_of(id).into_iter().for_each(|index| self.close(index)),
            Departure::Reload(id) => self.index_of(id).into_iter().for_each(|index| self.restart(index)),
            Departure::CloseWindow => {
                while let Some(last) = self.all.len().checked_sub(1) {
                    self.close(last);
                }
            }
            Departure::Quit => self.quit(),
        }
    }

    /// The tabs' own apps, and those that they have left and could go back to.
    fn running_apps(&self) -> Vec<Arc<dyn App>> {
        self.all
            .iter()
            .flat_map(|tab| tab.trail.app().into_iter().chain(tab.trail.parked()))
            .cloned()
            .collect()
    }
}

fn latest_work(app: &dyn App) -> Vec<UnsavedWork> {
    app.catch_up();
    app.unsaved_work()
}
