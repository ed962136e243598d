//! One app in a tab or a frame: what the window knows of it, and the thread that serves it while it is awake.

use super::frames::Frames;
use super::history::Visited;
use super::services::Services;
use super::session_store::Entry;
use super::sleep::Sleep;
use super::standing::Standing;
use super::window::{Asker, TabOpener, Window};
use super::{devices, label, notices};
use crate::{Page, View};
use parking_lot::{Condvar, Mutex};
use pico_client::ending::Ending;
use pico_client::label::Label;
use pico_names::Link;
use pico_profile::text;
use pico_services::display::{Event, Size};
use pico_services::session;
use pico_shell_services::display::Screen;
use pico_shell_services::files::TabGrants;
use pico_shell_services::files::grants::{self, Grant};
use pico_shell_services::host::LaunchConfig;
use pico_shell_services::links::DesktopRequests;
use pico_shell_services::sound::Speaker;
use pico_shell_services::visit::Resume;
use pico_shell_services::visit::Visit;
use std::sync::Arc;
use std::time::Instant;

pub struct Tab {
    /// It names the tab's snapshot, if the tab `can_be_suspended`.
    pub id: u64,
    pub can_be_suspended: bool,
    /// The link that the tab was opened with, or why that is no link.
    first_link: Result<Link, String>,
    /// For a frame, the link of the app that it is in.
    outer_link: Option<String>,
    /// The user's folders and files that this tab has been given.
    pub granted: TabGrants,
    pub window: Window,
    pub desktop_requests: DesktopRequests,
    pub screen: Arc<Screen>,
    pub speaker: Speaker,
    pub frames: Mutex<Frames>,
    pub visit: Visit,
    pub state: Mutex<State>,
    /// Notified when the app has shown its first frame, has finished, or has gone.
    pub changed: Condvar,
}

#[derive(Default)]
pub struct State {
    pub view: View,
    pub label: Option<Label>,
    pub standing: Option<Standing>,
    /// The present container has sent an accessibility tree, and has been told that a screen reader wants one.
    pub offers_tree: bool,
    pub is_tree_wanted: bool,
    /// A PDF that waits for the user to say whether to print it.
    pub print_job: Option<Vec<u8>>,
    /// The link that the app was last opened by. The view's may have moved on.
    opened: Option<Link>,
    pub accepts_links: bool,
    /// How many icons the present container has given the tab.
    pub icon_count: usize,
    /// The app is only in a tab's history.
    pub is_parked: bool,
    /// The app says that ending it would lose some of the user's work.
    pub has_unsaved_work: bool,
    /// The app has presented a frame of its own, and not only its terminal.
    pub has_drawn: bool,
    /// The app waits for the user to answer a file dialog.
    pub has_dialog: bool,
    /// A frame takes no click before this, since it has just moved.
    pub steady_from: Option<Instant>,
    /// What the history has for the tab. It is `None` until a frame has reached the window.
    in_history: Option<Visited>,
    pub printed: notices::Printed,
    pub sleep: Sleep,
    /// How the program ended. Its container may stay a while longer, to show its terminal.
    pub ending: Option<Ending>,
    /// The user has closed the tab, or the window.
    pub is_leaving: bool,
    thread: Thread,
    /// The app starts only once these have gone.
    predecessors: Vec<Arc<Tab>>,
    on_end: Option<Box<dyn FnOnce() + Send>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Thread {
    /// A tab that is asleep has no thread.
    #[default]
    None,
    Running,
    /// The app has gone for good.
    Finished,
}

/// How a tab begins.
pub struct Start {
    pub desktop_requests: DesktopRequests,
    pub embedding: Option<Embedding>,
    /// The app starts only once these have gone.
    pub predecessors: Vec<Arc<Tab>>,
    pub on_end: Option<Box<dyn FnOnce() + Send>>,
    /// For a tab that was suspended. It stays asleep until it is shown.
    pub entry: Option<Entry>,
    /// For a new tab.
    pub grants: Vec<Grant>,
    /// The likely size of its canvas, if it gets a window of its own.
    pub size: Option<Size>,
    /// Why the app must not start.
    pub refusal: Option<String>,
}

/// Where a frame is.
pub struct Embedding {
    pub outer_link: String,
    pub size: Size,
}

impl Start {
    pub fn new(desktop_requests: DesktopRequests) -> Self {
        Self {
            desktop_requests,
            embedding: None,
            predecessors: Vec::new(),
            on_end: None,
            entry: None,
            grants: Vec::new(),
            size: None,
            refusal: None,
        }
    }
}

impl Tab {
    pub fn start(window: &Window, typed: &str, start: Start) -> Arc<Self> {
        let link = typed.parse::<Link>().map_err(|error| error.to_string());
        let mut state = State {
            view: first_view(typed, link.as_ref().ok()),
            opened: link.clone().ok(),
            predecessors: start.predecessors,
            on_end: start.on_end,
            ..State::default()
        };
        let screen = Screen::new(match &start.embedding {
            Some(embedding) => embedding.size,
            None => window
                .shared
                .places
                .zoom(&state.view.name)
                .apply(start.size.unwrap_or(window.surroundings().size)),
        });
        if let Some(entry) = &start.entry {
            screen.mark_suspended();
            state.restore(entry);
            state.view.icon = window.icon(&state.view.link);
        }
        let id = match &start.entry {
            Some(entry) => entry.id,
            None => pico_profile::profile::random().map_or(0, u64::from_ne_bytes),
        };
        let can_be_suspended = link.is_ok() && window.shared.session_store.is_some();
        let granted = match start.entry {
            Some(_) => TabGrants::load(&window.setup, id),
            None => TabGrants::new(&window.setup, id, start.grants),
        };
        let has_grants = !granted.list().is_empty();
        let resume = Resume {
            tab: can_be_suspended.then_some(id),
            // What a capsule has brought is for the user to open, and not for an app to put in a frame. Nor would it
            // notice a grant.
            takes_loaded: can_be_suspended && start.embedding.is_none() && !has_grants,
            has_grants,
        };
        let opener = TabOpener { window: window.clone(), asker_name: state.view.name.clone() };
        let tab = Arc::new(Self {
            id,
            can_be_suspended,
            first_link: start.refusal.map_or(link, Err),
            outer_link: start.embedding.map(|embedding| embedding.outer_link),
            granted,
            window: window.clone(),
            desktop_requests: start.desktop_requests.with_opener(Arc::new(opener)),
            screen: Arc::new(screen.with_spare(window.shared.spare_canvas.clone())),
            speaker: Speaker::new(devices::open_sound_device),
            frames: Mutex::default(),
            visit: Visit::resuming(resume).with_spare(window.shared.spare_connection.clone()),
            state: Mutex::new(state),
            changed: Condvar::new(),
        });
        tab.start_thread_if_needed(&mut tab.state.lock());
        tab
    }

    /// Whether the app was opened in a frame. It may since have moved to a tab of its own.
    pub fn is_embedded(&self) -> bool {
        self.outer_link.is_some()
    }

    /// Call it after waking the tab, or making it leave.
    pub fn start_thread_if_needed(self: &Arc<Self>, state: &mut State) {
        if state.thread == Thread::None && (!state.sleep.is_asleep || state.is_leaving) {
            state.thread = Thread::Running;
            let tab = self.clone();
            std::thread::spawn(move || {
                if let Some(ending) = tab.run_while_awake() {
                    if let (Ending::Refused(_), Ok(link)) = (&ending, &tab.first_link) {
                        tab.offer_site(&mut tab.state.lock(), link);
                    }
                    tab.finish(ending);
                }
            });
        }
    }

    /// Returns how the app ended, or `None` if it has fallen asleep.
    fn run_while_awake(self: &Arc<Self>) -> Option<Ending> {
        let predecessors = std::mem::take(&mut self.state.lock().predecessors);
        for predecessor in predecessors {
            predecessor.wait_until_gone();
        }
        let first_link = match &self.first_link {
            Ok(link) => link,
            Err(mistake) => return Some(Ending::Refused(self.offer_in_place_of_link(mistake))),
        };
        loop {
            let mut state = self.state.lock();
            if state.is_leaving && !state.sleep.wakes_for_input {
                return Some(Ending::Closed);
            }
            if state.sleep.is_asleep && !state.is_leaving {
                state.thread = Thread::None;
                return None;
            }
            // The latest link matters only if the app must start afresh.
            let link = state.view.link.parse().unwrap_or_else(|_| first_link.clone());
            drop(state);
            match self.visit.run(&self.window.setup, &link, &|| self.launch_config(), &**self) {
                Ending::Suspended => self.fall_asleep(),
                ending => return Some(ending),
            }
        }
    }

    /// Returns why no app starts.
    fn offer_in_place_of_link(&self, mistake: &str) -> String {
        let typed = self.state.lock().view.link.clone();
        match self.window.offer_for(&typed) {
            Some(Ok((title, offer))) => {
                let view = &mut self.state.lock().view;
                view.title = title;
                view.offer = Some(offer);
                mistake.into()
            }
            Some(Err(error)) => format!("{error:#}"),
            None => mistake.into(),
        }
    }

    fn launch_config(self: &Arc<Self>) -> LaunchConfig {
        let mut environment = Vec::new();
        if let Some(link) = &self.outer_link {
            environment.push(format!("PICO_EMBEDDER={link}").into());
        }
        let theme = if self.window.surroundings().is_dark { "dark" } else { "light" };
        environment.push(format!("PICO_THEME={theme}").into());
        // Some toolkits read the scale only as they start, so a snapshot of that is of use only at the same scale.
        environment.push(format!("PICO_SCALE={}", self.screen.size().scale).into());
        if self.window.expects_screen_reader() {
            environment.push("PICO_SCREEN_READER=1".into());
        }
        let mut flags = session::Setup::CANVAS_TERMINAL | session::Setup::WINDOW;
        if self.window.shared.console.is_some() {
            flags |= session::Setup::LIVE_OUTPUT;
        }
        let resumes = self.state.lock().sleep.has_snapshot;
        LaunchConfig {
            arguments: grants::argument(self.granted.list().iter().map(|(_, grant)| grant))
                .into_iter()
                .collect(),
            folders: Some(self.granted.open(&self.window.setup, resumes)),
            environment,
            flags,
            screen: Some(self.screen.clone()),
            desktop_requests: Some(self.desktop_requests.clone()),
            window_services: Some(Box::new(Services::new(self.clone()))),
            ..LaunchConfig::default()
        }
    }

    fn finish(&self, ending: Ending) {
        if self.window.shared.console.is_some() {
            ending.report();
        }
        let frames = std::mem::take(&mut *self.frames.lock());
        let mut state = self.state.lock();
        state.view.page =
            label::last_page(&ending, &state.view.name, state.printed.text(), state.sleep.has_started);
        state.view.fallback = self.fallback_after(&ending, &state);
        state.view.notice = None;
        state.view.download = None;
        state.view.tree = None;
        state.view.has_quit = matches!(ending, Ending::Exited(0));
        state.ending = Some(ending);
        state.thread = Thread::Finished;
        let is_users_wish = state.is_leaving;
        let is_retired = state.sleep.is_retiring;
        let on_end = state.on_end.take();
        self.changed.notify_all();
        drop(state);
        if !is_users_wish {
            frames.dismiss_all();
        }
        if is_retired && let Some(store) = &self.window.shared.session_store {
            store.note_snapshot(self.id);
        }
        self.window.remote.view_changed();
        if let Some(on_end) = on_end {
            on_end();
        }
    }

    pub fn wait_until_gone(&self) {
        self.changed.wait_while(&mut self.state.lock(), |state| state.thread != Thread::Finished);
    }

    /// Returns `None` once a frame is on screen, or else how the app ended.
    pub fn wait_until_shown(&self) -> Option<Ending> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.in_history.is_none() && state.ending.is_none());
        state.ending.clone().filter(|_| state.in_history.is_none())
    }

    /// Returns whether the link is this app's to show. If the link is new to the app, the app is told.
    pub fn offer(&self, link: &Link, asker: Asker) -> bool {
        let mut state = self.state.lock();
        if self.is_embedded() || state.ending.is_some() || state.is_leaving {
            return false;
        }
        let is_first_link_again = asker != Asker::Twin
            && !state.accepts_links
            && state.opened.as_ref() == Some(link)
            && !has_left_path(link, &state.view.link);
        if state.view.link == link.to_string() || is_first_link_again {
            return true;
        }
        if asker == Asker::Twin || !state.accepts_links || !self.is_named_by(&state, link) {
            return false;
        }
        state.view.link = link.to_string();
        state.opened = Some(link.clone());
        state.sleep.has_new_link = state.sleep.has_snapshot;
        self.screen.input(Event { kind: Event::LINK, ..Event::default() });
        // An app's link is no gesture, or two apps could pass one click between them for ever.
        if asker == Asker::User {
            self.screen.gestures().grant(Instant::now());
        }
        true
    }

    fn is_named_by(&self, state: &State, link: &Link) -> bool {
        if let Some(label) = &state.label {
            return names(link, label);
        }
        // A tab that has slept since the window opened has no label yet.
        let known = || self.window.setup.profile.known_apps().get(link).ok().flatten();
        state.sleep.has_snapshot
            && state.view.name == link.name()
            && known().is_some_and(|app| app.is_named_by(&link.app_link()))
    }

    /// Ends the app if it has this name, is out of the user's sight, and has nothing to lose. Returns whether it is such
    /// an app, on its way out.
    pub fn make_way_for(self: &Arc<Self>, name: &str) -> bool {
        let has_nothing_to_lose = self.unsaved_work().is_empty();
        let state = self.state.lock();
        let goes = state.view.name == name && (state.is_parked && has_nothing_to_lose || state.is_leaving);
        drop(state);
        if goes {
            self.end();
        }
        goes
    }

    /// Ends the app, so that it can start afresh. A snapshot that failed to resume stays, for another try.
    pub fn end_for_restart(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.ending.is_none() {
            state.sleep.has_snapshot = false;
        }
        drop(state);
        self.end();
    }

    /// Ends the app, unless it is being suspended for good.
    pub fn end(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.is_leaving = true;
        self.start_thread_if_needed(&mut state);
        let is_retiring = state.sleep.is_retiring;
        drop(state);
        if !is_retiring {
            self.visit.cancel();
        }
    }

    /// The first frame to reach the screen puts the tab in the history.
    pub fn note_frame_on_screen(&self) {
        let mut state = self.state.lock();
        if state.in_history.is_none() {
            self.write_history(&mut state);
            self.changed.notify_all();
            self.window.prepare_connection();
        }
    }

    /// Call it when the tab's link or title has changed.
    pub fn update_history(&self, state: &mut State) {
        if state.in_history.is_some() {
            self.write_history(state);
        }
    }

    fn write_history(&self, state: &mut State) {
        let present = Visited { link: state.view.link.clone(), title: state.view.title.clone() };
        let before = state.in_history.replace(present.clone());
        if !self.is_embedded() {
            self.window.shared.places.visit(present, before);
        }
    }
}

fn first_view(typed: &str, link: Option<&Link>) -> View {
    match link {
        Some(link) => {
            View { link: link.to_string(), name: link.name(), title: link.app.to_string(), ..View::default() }
        }
        None => View { link: text::one_line(typed, 8192), title: "Not a link".into(), ..View::default() },
    }
}

/// Whether a link means the app that has this label. One with no key never means an app that only a key vouches for.
fn names(link: &Link, label: &Label) -> bool {
    let is_same_publisher = match &link.record {
        Some(record) => label.keys.contains(&record.key.0),
        None => label.unverified_key.is_none(),
    };
    label.name == link.name() && is_same_publisher
}

impl State {
    fn restore(&mut self, entry: &Entry) {
        self.sleep = Sleep::restored();
        self.has_unsaved_work = entry.has_unsaved_work;
        self.accepts_links = entry.accepts_links;
        self.view.title = text::one_line(&entry.title, 100);
        self.view.page = Page::Asleep;
    }
}

/// Whether an app that was opened at a path, such as a document's, now shows another.
fn has_left_path(opened: &Link, current: &str) -> bool {
    !opened.path().is_empty() && !current.parse().is_ok_and(|current: Link| current.path() == opened.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_with_no_key_never_reaches_an_unverified_app() {
        let link: Link = "pico://bank.test/app".parse().unwrap();
        let verified = Label { name: link.name(), ..Label::default() };
        assert!(names(&link, &verified));
        assert!(!names(&link, &Label { unverified_key: Some("key".into()), ..verified }));
    }

    #[test]
    fn a_tab_has_left_its_first_link_only_for_another_path() {
        let has_left_path = |opened: &str, current| has_left_path(&opened.parse().unwrap(), current);
        assert!(has_left_path("pico://a.test/sheets/3", "pico://a.test/sheets/4"));
        assert!(has_left_path("pico://a.test/sheets/3", "pico://a.test/sheets"));
        assert!(!has_left_path("pico://a.test/sheets", "pico://a.test/sheets/4"));
        assert!(!has_left_path("pico://a.test/reader/3", "pico://a.test/reader/3?page=2"));
    }
}
