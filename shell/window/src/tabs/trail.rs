//! Where one tab has been. The last few apps stay running, so that Back finds them as they were.
//!
//! One that has unsaved work is never ended for being left: it is handed back, to get a tab of its own.

use crate::{App, Command, Page};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_STOPS: usize = 100;
const MAX_PARKED: usize = 3;
/// An app that the user has left doesn't run on unseen for longer than this.
const PARKING: Duration = Duration::from_secs(180);

/// A page of the window's own, other than the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnPage {
    History,
    Apps,
    Tasks,
    Settings,
}

impl OwnPage {
    pub fn title(self) -> &'static str {
        match self {
            Self::History => "History",
            Self::Apps => "Apps",
            Self::Tasks => "Tasks",
            Self::Settings => "Settings",
        }
    }
}

#[derive(Clone)]
pub enum Stop {
    Start,
    Page(OwnPage),
    App(Arc<dyn App>),
    /// With when it was left.
    Parked(Arc<dyn App>, Instant),
    /// An app that must be opened again.
    Link(String),
}

/// It always has a stop.
pub struct Trail {
    stops: Vec<Stop>,
    at: usize,
    /// Apps with unsaved work that have no stop here any more.
    displaced: Vec<Arc<dyn App>>,
}

impl Trail {
    pub fn new(first: Stop) -> Self {
        Self { stops: vec![first], at: 0, displaced: Vec::new() }
    }

    pub fn here(&self) -> &Stop {
        &self.stops[self.at]
    }

    pub fn app(&self) -> Option<&Arc<dyn App>> {
        if let Stop::App(app) = self.here() { Some(app) } else { None }
    }

    pub fn parked(&self) -> impl Iterator<Item = &Arc<dyn App>> {
        self.stops.iter().filter_map(|stop| if let Stop::Parked(app, _) = stop { Some(app) } else { None })
    }

    pub fn take_displaced(&mut self) -> Vec<Arc<dyn App>> {
        std::mem::take(&mut self.displaced)
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.stops[..], [Stop::Start])
    }

    pub fn can_step(&self, step: isize) -> bool {
        self.at.checked_add_signed(step).is_some_and(|to| to < self.stops.len())
    }

    /// It may arrive at a [`Stop::Link`].
    pub fn step(&mut self, step: isize) {
        self.park();
        self.at = self.at.saturating_add_signed(step).min(self.stops.len() - 1);
        if let Stop::Parked(app, _) = self.here().clone() {
            app.command(Command::Park(false));
            let view = app.view();
            self.replace(if matches!(view.page, Page::Ended { .. }) && !has_unsaved_work(&app) {
                Stop::Link(view.link)
            } else {
                Stop::App(app)
            });
        }
    }

    pub fn push(&mut self, stop: Stop) {
        self.park();
        let mut dropped = self.stops.split_off(self.at + 1);
        self.stops.push(stop);
        dropped.extend(self.stops.drain(..self.stops.len().saturating_sub(MAX_STOPS)));
        for stop in dropped {
            if let Stop::Parked(app, _) = stop
                && has_unsaved_work(&app)
            {
                self.displaced.push(app);
            }
        }
        self.at = self.stops.len() - 1;
    }

    pub fn replace(&mut self, stop: Stop) {
        self.stops[self.at] = stop;
    }

    /// Keeps only the links of the apps that `goes` picks. It is given when each was parked, if it was.
    pub fn let_go(&mut self, mut goes: impl FnMut(&Arc<dyn App>, Option<Instant>) -> bool) {
        for stop in &mut self.stops {
            match stop {
                Stop::App(app) if goes(app, None) => *stop = Stop::Link(app.view().link),
                Stop::Parked(app, since) if goes(app, Some(*since)) => *stop = Stop::Link(app.view().link),
                _ => {}
            }
        }
    }

    /// Lets go of the parked apps that `goes` picks. Those with unsaved work are displaced, and the others end.
    pub fn evict(&mut self, goes: impl Fn(&Arc<dyn App>, Instant) -> bool) {
        let mut displaced = Vec::new();
        self.let_go(|app, parked_at| {
            let is_evicted = parked_at.is_some_and(|since| goes(app, since));
            if is_evicted && has_unsaved_work(app) {
                displaced.push(app.clone());
            }
            is_evicted
        });
        self.displaced.extend(displaced);
    }

    /// Evicts the parked apps that are past a limit, and returns when the next will be.
    pub fn sweep(&mut self, now: Instant) -> Option<Instant> {
        let since = |stop: &Stop| if let Stop::Parked(_, since) = stop { Some(*since) } else { None };
        let mut times: Vec<_> =
            self.stops.iter().filter_map(since).filter(|&since| now < since + PARKING).collect();
        times.sort();
        let oldest = times.get(times.len().saturating_sub(MAX_PARKED)).copied();
        self.evict(|_, since| oldest.is_none_or(|oldest| since < oldest));
        oldest.map(|since| since + PARKING)
    }

    fn park(&mut self) {
        if let Some(app) = self.app().cloned() {
            app.command(Command::Park(true));
            self.replace(Stop::Parked(app, Instant::now()));
        }
    }
}

pub fn has_unsaved_work(app: &Arc<dyn App>) -> bool {
    !app.unsaved_work().is_empty()
}
