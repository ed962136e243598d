use super::*;
use pico_identity::{Key, Provenance, Publisher};

const REFUSED: Exit = Exit::Status(125);
const TRAPPED: Exit = Exit::Status(134);

/// A lifecycle with its own clock.
struct Life {
    lifecycle: Lifecycle,
    now: Instant,
}

impl Life {
    fn new(has_tab: bool) -> Self {
        Self { lifecycle: Lifecycle::new(has_tab).0, now: Instant::now() }
    }

    /// A tab whose remembered release has been launched.
    fn starting(beginning: Beginning) -> Self {
        let mut life = Self::new(true);
        life.on(Event::Found { is_remembered: true });
        life.on(Event::Launched(beginning));
        life
    }

    /// A tab whose app is past its start-up.
    fn running() -> Self {
        let mut life = Self::starting(Beginning::Fresh);
        life.on(Event::Started);
        life.on(Event::Seen(Sign::Settled));
        life
    }

    fn on(&mut self, event: Event) -> Vec<Action> {
        self.lifecycle.handle(event, self.now)
    }

    fn after(&mut self, time: Duration) -> Vec<Action> {
        self.now += time;
        self.on(Event::Tick)
    }

    /// The container exits, and the client reports that. Returns the actions that follow the report.
    fn exits(&mut self, exit: Exit, complaint: Complaint) -> Vec<Action> {
        assert_eq!(self.on(Event::Exited(exit)).first(), Some(&Action::Reap));
        self.on(Event::Seen(Sign::Gone(complaint)))
    }
}

fn ended(container: usize, stop: Stop) -> Vec<Action> {
    vec![Action::Tell(Update::Ended(Outcome { container, stop, keeps_snapshot: false }))]
}

fn naming() -> Naming {
    Naming { publisher: Publisher { key: Key([1; 32]), origin: None }, provenance: Provenance::Dnssec }
}

#[test]
fn a_first_launch_passes_through_each_state() {
    let mut life = Life::new(false);
    let mut states = vec![life.lifecycle.state()];
    for event in [Event::Resolved(naming()), Event::Found { is_remembered: false }, Event::Started] {
        life.on(event);
        states.push(life.lifecycle.state());
    }
    life.exits(Exit::Status(0), Complaint::None);
    states.push(life.lifecycle.state());
    assert_eq!(states, [State::Resolving, State::Fetching, State::Starting, State::Running, State::Ended]);
}

#[test]
fn a_remembered_release_is_launched_with_no_other_step() {
    assert_eq!(Life::new(false).on(Event::Found { is_remembered: true }), [Action::Launch { instead: None }]);
}

#[test]
fn a_new_release_is_remembered_once_it_has_started() {
    let mut life = Life::new(false);
    life.on(Event::Found { is_remembered: false });
    assert_eq!(life.on(Event::Launched(Beginning::Fresh)), []);
    assert_eq!(life.on(Event::Started), [Action::Tell(Update::Running), Action::Remember]);
}

#[test]
fn a_failure_before_any_container_is_a_refusal() {
    let actions = Life::new(false).on(Event::Failed("no record".into()));
    assert_eq!(actions, [Action::Tell(Update::Refused("no record".into()))]);
}

#[test]
fn a_refresh_waits_for_the_end_of_start_up() {
    let mut life = Life::starting(Beginning::Fresh);
    assert_eq!(life.on(Event::Started), [Action::Tell(Update::Running)]);
    assert_eq!(life.on(Event::Seen(Sign::Settled)), [Action::Refresh { looks_for_newer: true }]);
    assert_eq!(life.on(Event::Exited(Exit::Status(0))), [Action::Reap]);
}

#[test]
fn an_app_that_never_settles_is_refreshed_at_its_end() {
    let mut life = Life::starting(Beginning::Fresh);
    life.on(Event::Started);
    assert_eq!(
        life.on(Event::Exited(Exit::Status(0))),
        [Action::Reap, Action::Refresh { looks_for_newer: true }]
    );
}

#[test]
fn an_app_that_listens_first_is_found_at_once() {
    let mut life = Life::starting(Beginning::Fresh);
    life.on(Event::Seen(Sign::Listening));
    life.on(Event::Started);
    assert_eq!(life.lifecycle.status().findable_from, Some(life.now));
}

#[test]
fn a_resumed_snapshot_is_spent_once_the_app_has_started() {
    assert!(Life::starting(Beginning::Resumed).on(Event::Started).contains(&Action::DiscardSnapshot));
}

#[test]
fn a_snapshot_of_start_up_is_never_spent() {
    assert!(!Life::starting(Beginning::ShortCut).on(Event::Started).contains(&Action::DiscardSnapshot));
}

#[test]
fn a_tab_that_is_closed_as_it_resumes_keeps_its_snapshot() {
    let mut life = Life::starting(Beginning::Resumed);
    assert_eq!(life.on(Event::Suspend { or_close: true }), [Action::Stop]);
    assert_eq!(life.on(Event::Started), []);
    assert_eq!(life.exits(Exit::Killed, Complaint::None), ended(0, Stop::Closed));
}

#[test]
fn a_snapshot_that_no_longer_fits_gives_way_to_a_fresh_start() {
    let lost = Beginning::Lost("its stored data has changed since it was suspended".into());
    assert_eq!(
        Life::starting(Beginning::Resumed).exits(REFUSED, Complaint::WrongData),
        [Action::DiscardSnapshot, Action::Launch { instead: Some(lost) }]
    );
}

#[test]
fn a_failed_short_cut_is_dropped_with_no_notice() {
    assert_eq!(
        Life::starting(Beginning::ShortCut).exits(TRAPPED, Complaint::None),
        [Action::DiscardSnapshot, Action::Launch { instead: Some(Beginning::Fresh) }]
    );
}

#[test]
fn a_short_cut_is_dropped_if_the_app_crashes_before_it_has_shown_anything() {
    let is_dropped = |exit, has_settled| {
        let mut life = Life::starting(Beginning::ShortCut);
        life.on(Event::Started);
        if has_settled {
            life.on(Event::Seen(Sign::Settled));
        }
        life.exits(exit, Complaint::None).contains(&Action::DiscardSnapshot)
    };
    assert!(is_dropped(REFUSED, false));
    assert!(is_dropped(TRAPPED, false));
    assert!(!is_dropped(TRAPPED, true));
    assert!(!is_dropped(Exit::Status(1), false));
}

#[test]
fn a_refused_resume_keeps_its_snapshot() {
    let outcome = Outcome { container: 0, stop: Stop::Exit(REFUSED), keeps_snapshot: true };
    let actions = Life::starting(Beginning::Resumed).exits(REFUSED, Complaint::Refused);
    assert_eq!(actions, [Action::Tell(Update::Ended(outcome))]);
}

#[test]
fn a_failed_helper_costs_no_snapshot() {
    let mut life = Life::starting(Beginning::Resumed);
    life.on(Event::HelperFailed);
    let outcome = Outcome { container: 0, stop: Stop::Exit(TRAPPED), keeps_snapshot: true };
    assert_eq!(life.exits(TRAPPED, Complaint::None), [Action::Tell(Update::Ended(outcome))]);
}

#[test]
fn a_remembered_release_that_is_refused_gives_way_to_the_newest() {
    let actions = Life::starting(Beginning::Fresh).exits(REFUSED, Complaint::Refused);
    assert_eq!(actions, [Action::Resolve { uses_memory: false }]);
}

#[test]
fn the_first_refusal_stands_if_no_newer_release_is_found() {
    let mut life = Life::starting(Beginning::Fresh);
    life.exits(REFUSED, Complaint::Refused);
    assert_eq!(life.on(Event::Failed("offline".into())), ended(0, Stop::Exit(REFUSED)));
}

#[test]
fn the_end_of_a_newer_release_is_its_own() {
    let mut life = Life::starting(Beginning::Fresh);
    life.exits(REFUSED, Complaint::Refused);
    life.on(Event::Found { is_remembered: false });
    life.on(Event::Started);
    assert_eq!(life.exits(Exit::Status(3), Complaint::None), ended(1, Stop::Exit(Exit::Status(3))));
}

#[test]
fn an_instance_falls_back_only_once() {
    let mut life = Life::starting(Beginning::Resumed);
    life.exits(TRAPPED, Complaint::None);
    assert_eq!(life.exits(REFUSED, Complaint::Refused), ended(1, Stop::Exit(REFUSED)));
}

#[test]
fn bad_data_is_not_blamed_on_the_release() {
    let actions = Life::starting(Beginning::Fresh).exits(REFUSED, Complaint::BadData);
    assert_eq!(actions, ended(0, Stop::Exit(REFUSED)));
}

#[test]
fn an_app_that_has_shown_something_is_never_started_again() {
    assert_eq!(Life::running().exits(REFUSED, Complaint::Refused), ended(0, Stop::Exit(REFUSED)));
}

#[test]
fn nothing_is_started_again_for_a_client_that_has_left() {
    let mut life = Life::starting(Beginning::Resumed);
    life.on(Event::Exited(TRAPPED));
    assert_eq!(life.on(Event::ClientLeft), ended(0, Stop::Exit(TRAPPED)));
}

#[test]
fn the_clients_report_may_come_before_the_exit() {
    let mut life = Life::running();
    assert_eq!(life.on(Event::Seen(Sign::Gone(Complaint::None))), []);
    life.on(Event::Exited(Exit::Status(0)));
    assert_eq!(life.lifecycle.state(), State::Ended);
}

#[test]
fn a_closed_app_is_killed_after_its_grace() {
    let mut life = Life::running();
    assert_eq!(life.on(Event::Close), [Action::Stop]);
    assert_eq!(life.after(GRACE / 2), []);
    assert_eq!(life.after(GRACE / 2), [Action::Kill]);
    assert_eq!(life.lifecycle.deadline(), None);
}

#[test]
fn a_tab_is_suspended_when_its_window_goes() {
    let mut life = Life::running();
    assert_eq!(life.on(Event::ClientLeft), [Action::Capture]);
    assert_eq!(life.on(Event::Captured(Ok(()))), [Action::Kill]);
    life.on(Event::Exited(Exit::Killed));
    assert_eq!(life.lifecycle.state(), State::Suspended);
}

#[test]
fn a_closed_tab_is_not_suspended_when_its_window_goes() {
    let mut life = Life::running();
    life.on(Event::Close);
    assert_eq!(life.on(Event::ClientLeft), []);
}

#[test]
fn a_commands_app_ends_with_its_command() {
    let mut life = Life::new(false);
    life.on(Event::Found { is_remembered: true });
    life.on(Event::Started);
    assert_eq!(life.on(Event::ClientLeft), [Action::Stop]);
}

#[test]
fn an_app_that_gives_no_snapshot_runs_on() {
    let mut life = Life::running();
    life.on(Event::Suspend { or_close: false });
    let actions = life.on(Event::Captured(Err("it is too large".into())));
    assert_eq!(actions, [Action::Tell(Update::NotSuspended("it is too large".into()))]);
    assert_eq!(life.lifecycle.state(), State::Running);
}

#[test]
fn a_second_wish_to_suspend_can_make_it_final() {
    let mut life = Life::running();
    life.on(Event::Suspend { or_close: false });
    assert_eq!(life.on(Event::Suspend { or_close: true }), []);
    assert_eq!(life.on(Event::Captured(Err("it is too large".into()))), [Action::Stop]);
}

#[test]
fn the_origin_is_watched_once_however_often_the_app_is_stuck() {
    let mut life = Life::running();
    assert_eq!(life.on(Event::Seen(Sign::Stuck)), [Action::WatchOrigin]);
    assert_eq!(life.on(Event::Seen(Sign::Stuck)), []);
}

#[test]
fn an_app_whose_release_is_withdrawn_is_ended() {
    let mut life = Life::running();
    assert_eq!(life.on(Event::Withdrawn), [Action::Kill]);
    assert_eq!(life.exits(Exit::Killed, Complaint::None), ended(0, Stop::Withdrawn));
}
