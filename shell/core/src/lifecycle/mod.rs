//! An instance's life, from a link to its end. It does no I/O: events and the time go in, and actions come out.
//!
//! ```text
//! Resolving → Fetching → Starting → Running ⇄ Suspending
//!     │          │          │          │          │
//!     │          │          └──────────┴──────────┴→ Closing → Stopped → Suspended
//!     └──────────┴──────────────────────────────────────────────────┴──→ Ended
//! ```
//!
//! A remembered release goes from `Resolving` straight to `Starting`, and a container that exits by itself skips
//! `Closing`. From `Stopped`, an instance may fall back once: to `Starting` with no snapshot, or to `Resolving`.

#[cfg(test)]
mod tests;

use pico_kernel::Exit;
use pico_launcher::Naming;
use pico_messages::instance::{Beginning, Complaint, Outcome, Sign, Stop, Update};
use std::time::{Duration, Instant};

/// How long an app with stored data has to save it, once it is closed.
const GRACE: Duration = Duration::from_millis(2500);
/// From here up, a status is a runtime's refusal, a trap or a signal.
const LEAST_ABNORMAL_STATUS: u8 = 125;
/// An app that has run this long without opening a port is found all the same.
const TIME_TO_LISTEN: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The profile, or else DNS, is asked who publishes the app.
    Resolving,
    /// The boot block is on its way.
    Fetching,
    /// A container fetches and checks the image. None of the app's own code has run.
    Starting,
    Running,
    Suspending {
        or_close: bool,
    },
    /// The container has been told to stop, and is killed at `kill_at` if it hasn't.
    Closing {
        stop: Stop,
        kill_at: Option<Instant>,
    },
    /// The container has gone, and the client is reading the last that it sent.
    Stopped(Stop),
    Suspended,
    Ended,
}

#[derive(Debug)]
pub enum Event {
    Resolved(Naming),
    /// There is a release to start.
    Found {
        is_remembered: bool,
    },
    Launched(Beginning),
    /// Resolving, fetching or launching has failed, with this cause.
    Failed(String),
    /// The app's own code is about to run.
    Started,
    Seen(Sign),
    Suspend {
        or_close: bool,
    },
    /// The snapshot for a suspension is stored, or else why not.
    Captured(Result<(), String>),
    /// A part of the snapshot that is being resumed was refused, through no fault of the snapshot's.
    HelperFailed,
    Close,
    ClientLeft,
    /// The rest of the running release can't be had, and a newer one has taken its place.
    Withdrawn,
    Exited(Exit),
    /// Time has passed.
    Tick,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// Leads to `Found` if a remembered release may be used and there is one, and else to `Resolved`.
    Resolve {
        uses_memory: bool,
    },
    /// Leads to `Found`.
    Fetch(Naming),
    /// Leads to `Launched`. With `instead`, no snapshot is resumed, and the user is told of that beginning.
    Launch {
        instead: Option<Beginning>,
    },
    /// Removes the snapshot that the last container was launched from.
    DiscardSnapshot,
    Remember,
    /// In the background, fetches the rest of the release, or a newer one.
    Refresh {
        looks_for_newer: bool,
    },
    /// May lead to `Withdrawn`.
    WatchOrigin,
    /// Leads to `Captured`.
    Capture,
    /// Ends the container, but lets it commit its data first.
    Stop,
    Kill,
    /// Lets go of a container that has exited.
    Reap,
    Tell(Update),
}

/// What the rest of the core needs to know of an instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub is_closing: bool,
    pub is_suspending: bool,
    /// The program has exited, and only its terminal stays.
    pub has_finished: bool,
    /// From when other apps may find the instance.
    pub findable_from: Option<Instant>,
}

pub struct Lifecycle {
    state: State,
    has_tab: bool,
    has_client: bool,
    /// Somebody has asked for the instance to end, so nothing is worth falling back to.
    is_unwanted: bool,
    /// The release came from the profile, and not from the network.
    is_remembered: bool,
    /// How the first container ended, if the instance has fallen back from it to a newer release.
    stale_outcome: Option<Outcome>,
    fallbacks: usize,
    /// The app has got through its start-up, so its release is one to go back to.
    pub has_worked: bool,
    container: Container,
}

/// What is known of the present container.
#[derive(Default)]
struct Container {
    beginning: Beginning,
    has_started: bool,
    has_settled: bool,
    has_finished: bool,
    is_refreshed: bool,
    is_watched: bool,
    has_helper_failed: bool,
    findable_from: Option<Instant>,
    /// `None` until the client has read all that the container sent it.
    complaint: Option<Complaint>,
}

impl Lifecycle {
    /// Returns the first action too.
    pub fn new(has_tab: bool) -> (Self, Action) {
        let this = Self {
            state: State::Resolving,
            has_tab,
            has_client: true,
            is_unwanted: false,
            is_remembered: false,
            stale_outcome: None,
            fallbacks: 0,
            has_worked: false,
            container: Container::default(),
        };
        (this, Action::Resolve { uses_memory: true })
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn is_remembered(&self) -> bool {
        self.is_remembered
    }

    pub fn status(&self) -> Status {
        Status {
            is_closing: matches!(self.state, State::Closing { .. }),
            is_suspending: matches!(self.state, State::Suspending { .. }),
            has_finished: self.container.has_finished,
            findable_from: self.container.findable_from,
        }
    }

    /// When a `Tick` is next due.
    pub fn deadline(&self) -> Option<Instant> {
        let State::Closing { kill_at, .. } = self.state else { return None };
        kill_at
    }

    pub fn handle(&mut self, event: Event, now: Instant) -> Vec<Action> {
        let mut actions = match event {
            Event::Resolved(naming) => self.enter(State::Fetching, Action::Fetch(naming)),
            Event::Found { is_remembered } => {
                self.is_remembered = is_remembered;
                self.enter(State::Starting, Action::Launch { instead: None })
            }
            Event::Launched(beginning) => {
                self.container.beginning = beginning;
                vec![]
            }
            Event::Failed(cause) => {
                let last = self.stale_outcome.map_or(Update::Refused(cause), Update::Ended);
                self.enter(State::Ended, Action::Tell(last))
            }
            Event::Started => self.start(now),
            Event::Seen(sign) => self.see(sign, now),
            Event::Suspend { or_close } => self.suspend(or_close, now),
            Event::Captured(outcome) => self.finish_suspending(outcome, now),
            Event::HelperFailed => {
                self.container.has_helper_failed = true;
                vec![]
            }
            Event::Close => self.close(now),
            Event::ClientLeft => {
                self.has_client = false;
                if self.has_tab { self.suspend(true, now) } else { self.close(now) }
            }
            Event::Withdrawn if self.is_live() => self.kill(Stop::Withdrawn),
            Event::Exited(exit) => {
                let stop = if let State::Closing { stop, .. } = self.state { stop } else { Stop::Exit(exit) };
                self.enter(State::Stopped(stop), Action::Reap)
            }
            Event::Tick if self.deadline().is_some_and(|deadline| deadline <= now) => self.kill(Stop::Closed),
            Event::Withdrawn | Event::Tick => vec![],
        };
        actions.extend(self.refresh_if_due());
        if let State::Stopped(stop) = self.state
            && (self.container.complaint.is_some() || !self.has_client)
        {
            actions.extend(self.conclude(stop));
        }
        actions
    }

    fn enter(&mut self, state: State, action: Action) -> Vec<Action> {
        self.state = state;
        vec![action]
    }

    /// Whether there is a container that has not been told to stop.
    fn is_live(&self) -> bool {
        matches!(self.state, State::Starting | State::Running | State::Suspending { .. })
    }

    /// An app that was closed as it resumed never starts, so its snapshot stays.
    fn start(&mut self, now: Instant) -> Vec<Action> {
        if self.state != State::Starting {
            return vec![];
        }
        self.container.has_started = true;
        self.container.findable_from.get_or_insert(now + TIME_TO_LISTEN);
        let mut actions = self.enter(State::Running, Action::Tell(Update::Running));
        // The app may change its data from here on, and the snapshot would then be wrong.
        if self.container.beginning == Beginning::Resumed {
            actions.push(Action::DiscardSnapshot);
        }
        if !self.is_remembered {
            actions.push(Action::Remember);
        }
        actions
    }

    fn see(&mut self, sign: Sign, now: Instant) -> Vec<Action> {
        match sign {
            Sign::Settled => self.container.has_settled = true,
            Sign::Worked => self.has_worked = true,
            Sign::Listening => self.container.findable_from = Some(now),
            Sign::Finished => self.container.has_finished = true,
            Sign::Gone(complaint) => self.container.complaint = Some(complaint),
            Sign::Stuck if self.is_live() && !self.container.is_watched => {
                self.container.is_watched = true;
                return vec![Action::WatchOrigin];
            }
            Sign::Stuck => {}
        }
        vec![]
    }

    /// Background work keeps out of the way of an app's start-up.
    fn refresh_if_due(&mut self) -> Option<Action> {
        let is_past_start_up = self.container.has_settled || matches!(self.state, State::Stopped(_));
        if !self.container.has_started || !is_past_start_up || self.container.is_refreshed {
            return None;
        }
        self.container.is_refreshed = true;
        Some(Action::Refresh { looks_for_newer: self.is_remembered })
    }

    fn suspend(&mut self, or_close: bool, now: Instant) -> Vec<Action> {
        self.is_unwanted |= or_close;
        // An app that came from a capsule goes back to the capsule's slot.
        let has_slot = self.has_tab || self.container.beginning == Beginning::Resumed;
        match self.state {
            State::Running if has_slot => self.enter(State::Suspending { or_close }, Action::Capture),
            State::Running => self.fail_to_suspend("it has no tab".into(), or_close, now),
            State::Starting => self.fail_to_suspend("it is still starting".into(), or_close, now),
            State::Suspending { or_close: earlier } => {
                self.state = State::Suspending { or_close: or_close || earlier };
                vec![]
            }
            _ => vec![],
        }
    }

    fn finish_suspending(&mut self, outcome: Result<(), String>, now: Instant) -> Vec<Action> {
        match (self.state, outcome) {
            // The app's data must not change now, whatever its runtime does next.
            (State::Suspending { .. } | State::Closing { .. }, Ok(())) => self.kill(Stop::Suspended),
            (State::Suspending { or_close }, Err(cause)) => {
                self.state = State::Running;
                self.fail_to_suspend(cause, or_close, now)
            }
            _ => vec![],
        }
    }

    fn fail_to_suspend(&mut self, cause: String, or_close: bool, now: Instant) -> Vec<Action> {
        if or_close { self.close(now) } else { vec![Action::Tell(Update::NotSuspended(cause))] }
    }

    fn close(&mut self, now: Instant) -> Vec<Action> {
        self.is_unwanted = true;
        if !self.is_live() {
            return vec![];
        }
        self.enter(State::Closing { stop: Stop::Closed, kill_at: Some(now + GRACE) }, Action::Stop)
    }

    fn kill(&mut self, stop: Stop) -> Vec<Action> {
        self.enter(State::Closing { stop, kill_at: None }, Action::Kill)
    }

    /// Falls back, if the container failed before the app had read or shown anything. Otherwise it ends the instance.
    fn conclude(&mut self, stop: Stop) -> Vec<Action> {
        let container = std::mem::take(&mut self.container);
        let complaint = container.complaint.unwrap_or(Complaint::None);
        // An app that only prints may be printing why it crashes, so it is judged by its end.
        let was_running = container.has_settled && !container.has_finished;
        self.has_worked |= stop == Stop::Exit(Exit::Status(0))
            || was_running && matches!(stop, Stop::Closed | Stop::Suspended);
        // A refusal is no fault of the app's, or of its snapshot's.
        let is_refusal = match stop {
            Stop::Withdrawn | Stop::Exit(Exit::Signal(_) | Exit::MonitorFailed(_)) => true,
            Stop::Exit(Exit::Status(_)) if matches!(complaint, Complaint::Refused | Complaint::BadData) => {
                true
            }
            _ => container.has_helper_failed && !container.has_started && matches!(stop, Stop::Exit(_)),
        };
        let has_failed_to_start =
            !container.has_started && !is_refusal && matches!(stop, Stop::Exit(exit) if exit != Exit::Killed);
        // A fresh start could change the app's data, and so spoil the snapshot.
        let keeps_snapshot =
            container.beginning == Beginning::Resumed && !container.has_started && is_refusal;
        // What the cache lacks of a remembered release may have left the origin.
        let may_be_stale =
            self.is_remembered && is_refusal && !container.has_settled && complaint != Complaint::BadData;
        let outcome = Outcome { container: self.fallbacks, stop, keeps_snapshot };

        if self.fallbacks == 0 && !self.is_unwanted {
            if let Some(instead) = beginning_without_snapshot(&container.beginning, complaint)
                && has_failed_to_start
            {
                self.fallbacks += 1;
                self.state = State::Starting;
                return vec![Action::DiscardSnapshot, Action::Launch { instead: Some(instead) }];
            } else if may_be_stale && !keeps_snapshot {
                self.fallbacks += 1;
                self.stale_outcome = Some(outcome);
                return self.enter(State::Resolving, Action::Resolve { uses_memory: false });
            }
        }
        let outcome = self.stale_outcome.filter(|_| is_refusal).unwrap_or(outcome);
        let last = if stop == Stop::Suspended { State::Suspended } else { State::Ended };
        let mut actions = self.enter(last, Action::Tell(Update::Ended(outcome)));
        // Or else each later launch would end in the same way.
        let has_crashed = matches!(stop, Stop::Exit(Exit::Status(LEAST_ABNORMAL_STATUS..)));
        if container.beginning == Beginning::ShortCut && has_crashed && !container.has_settled {
            actions.insert(0, Action::DiscardSnapshot);
        }
        actions
    }
}

/// How a launch begins after one from a snapshot has failed. `None` if the first had no snapshot.
fn beginning_without_snapshot(failed: &Beginning, complaint: Complaint) -> Option<Beginning> {
    let reason = match complaint {
        Complaint::WrongData => "its stored data has changed since it was suspended",
        Complaint::WrongCpu => "it was suspended on a CPU with features that this one lacks",
        _ => "its snapshot is damaged",
    };
    match failed {
        Beginning::Resumed => Some(Beginning::Lost(reason.into())),
        Beginning::ShortCut => Some(Beginning::Fresh),
        Beginning::Fresh | Beginning::Lost(_) => None,
    }
}
