//! All the apps of the windows: it finds or starts the app for each link, and keeps the list for the next run.

use super::handle::Handle;
use super::places::Places;
use super::session_store::{Entry, SessionStore};
use super::tab::{Start, Tab};
use super::tasks::Meter;
use crate::extent::{CONTROLS_HEIGHT, LABEL_HEIGHT};
use crate::{
    App, Chore, Destination, Extent, Icon, Overview, Place, Preferences, Remote, Restored, RestoredWindow,
    Shell, TabRow, Theme, Zoom,
};
use parking_lot::Mutex;
use pico_client::SpareConnection;
use pico_image::Manifest;
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::{Choice, text};
use pico_services::display::{Event, Size};
use pico_shell_services::console::Console;
use pico_shell_services::display::SpareCanvas;
use pico_shell_services::files::TabGrants;
use pico_shell_services::files::grants::{self, Grant, GrantKind};
use pico_shell_services::links::{DesktopRequests, LinkOpener};
use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

#[derive(Clone)]
pub struct Window {
    /// What an app starts or opens is walled in no less than it is, so each app has a copy with its own isolation.
    pub setup: Arc<Setup>,
    pub remote: Remote,
    pub(super) shared: Arc<Shared>,
}

pub struct Shared {
    pub places: Arc<Places>,
    /// Under `picodesk dev`, apps' output goes here too.
    pub console: Option<Console>,
    /// With none, tabs are never suspended.
    pub session_store: Option<Arc<SessionStore>>,
    /// The last window's tabs, until this one has them.
    restored: Mutex<Restored>,
    surroundings: Mutex<Surroundings>,
    pub spare_canvas: SpareCanvas,
    pub spare_connection: SpareConnection,
    /// Every app that has not gone, in a tab, in a frame, or on its way out.
    apps: Mutex<Vec<Registered>>,
    /// One for each window.
    tab_rows: Mutex<Vec<TabRow>>,
    is_screen_reader_running: AtomicBool,
    pub overview: Mutex<Overview>,
    pub meter: Mutex<Meter>,
    /// By the app's name.
    icons: Mutex<HashMap<String, Option<Icon>>>,
}

/// What a tab is like just now, so that a new app draws right the first time.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub size: Size,
    pub is_dark: bool,
}

/// A tab outlasts its handle, until its container has gone.
struct Registered {
    tab: Weak<Tab>,
    handle: Weak<Handle>,
}

/// Who has asked for a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    User,
    App,
    /// The link's own app, which wants a second tab.
    Twin,
}

/// Opens in tabs the links that one app asks for.
pub struct TabOpener {
    pub window: Window,
    pub asker_name: String,
}

impl Window {
    pub fn new(setup: &Setup, remote: Remote, console: Option<Console>) -> Self {
        let places = Places::open(setup.profile.places());
        // A project that is being worked on starts anew each time.
        let session_store = if console.is_none() { SessionStore::open(setup) } else { None };
        let listed = session_store.as_ref().map(|store| store.listed()).unwrap_or_default();
        let windows: Vec<&[Entry]> = listed.tabs.chunk_by(|one, other| one.window == other.window).collect();
        let front_of = |tabs: &[Entry]| {
            tabs.iter().position(|entry| entry.is_in_front || Some(entry.id) == listed.current).unwrap_or(0)
        };
        let row_of = |tabs: &&[Entry]| TabRow {
            ids: tabs.iter().map(|entry| entry.id).collect(),
            current: Some(tabs[front_of(tabs)].id),
        };
        if session_store.is_some() {
            let ids: Vec<u64> = listed.tabs.iter().chain(&listed.closed).map(|entry| entry.id).collect();
            TabGrants::discard_others(setup, &ids);
        }
        let size = places.extent(None).canvas(CONTROLS_HEIGHT);
        let is_dark = places.preferences().theme == Theme::Dark;
        let shared = Shared {
            surroundings: Mutex::new(Surroundings { size, is_dark }),
            spare_canvas: SpareCanvas::new(size),
            spare_connection: SpareConnection::default(),
            tab_rows: Mutex::new(windows.iter().map(row_of).collect()),
            is_screen_reader_running: AtomicBool::new(false),
            overview: Mutex::default(),
            meter: Mutex::default(),
            places,
            console,
            session_store,
            restored: Mutex::default(),
            apps: Mutex::default(),
            icons: Mutex::default(),
        };
        let window = Self { setup: Arc::new(setup.clone()), remote, shared: Arc::new(shared) };
        let restore = |tabs: &&[Entry]| RestoredWindow {
            apps: tabs.iter().map(|entry| window.resume(entry.clone()) as Arc<dyn App>).collect(),
            current: front_of(tabs),
        };
        let restored = Restored {
            windows: windows.iter().map(restore).collect(),
            closed: listed.closed.iter().map(|entry| (entry.id, entry.link.clone())).collect(),
        };
        *window.shared.restored.lock() = restored;
        window
    }

    /// Connects to the core ahead of the next launch.
    pub fn prepare_connection(&self) {
        self.shared.spare_connection.prepare(&self.setup);
    }

    /// Whether its tabs are suspended when it closes, for the next window.
    pub fn keeps_tabs(&self) -> bool {
        self.shared.session_store.is_some()
    }

    /// Writes whatever of the history and the list of tabs is not yet on the disk.
    pub fn save(&self) {
        self.shared.places.save();
        if let Some(store) = &self.shared.session_store {
            store.save();
        }
    }

    /// Returns when every tab that is being suspended has gone.
    pub fn wait_for_tabs(&self) {
        for tab in self.all_tabs() {
            let is_retiring = tab.state.lock().sleep.is_retiring;
            if is_retiring {
                tab.wait_until_gone();
            }
        }
    }

    pub fn with_isolation(&self, isolation: Choice) -> Self {
        let setup = Setup { isolation, ..Setup::clone(&self.setup) };
        Self { setup: Arc::new(setup), ..self.clone() }
    }

    /// The running app that takes this link, or else a new one.
    pub fn find_or_start(&self, typed: &str, asker: Asker) -> Arc<Handle> {
        self.offer(typed, asker).unwrap_or_else(|| self.start(typed, self.plain_start()))
    }

    /// For a link from a command. An app is given files only as it starts, so with any it gets a new tab.
    pub fn open_with(&self, typed: &str, grants: Vec<Grant>, has_own_window: bool) -> Arc<Handle> {
        let running = if grants.is_empty() { self.offer(typed, Asker::User) } else { None };
        running.unwrap_or_else(|| {
            let size = has_own_window.then(|| self.own_windows_canvas(Place::name_in(typed)));
            self.start(typed, Start { grants, size, ..self.plain_start() })
        })
    }

    fn own_windows_canvas(&self, name: &str) -> Size {
        let Size { width, height, .. } = self.shared.places.extent(Some(name)).canvas(LABEL_HEIGHT);
        let scale = self.surroundings().size.scale;
        Size { width: width * scale / 100, height: height * scale / 100, scale }
    }

    /// Whether apps are to describe their controls.
    pub(super) fn has_screen_reader(&self) -> bool {
        self.shared.is_screen_reader_running.load(Ordering::Relaxed)
            && !self.shared.places.preferences().hides_screen_reader
    }

    /// A screen reader makes itself known only once a window is open, and by then its first app has started.
    pub(super) fn expects_screen_reader(&self) -> bool {
        let places = &self.shared.places;
        self.has_screen_reader() || places.had_screen_reader() && !places.preferences().hides_screen_reader
    }

    fn tell_of_screen_reader(&self) {
        for tab in self.all_tabs() {
            tab.tell_of_screen_reader(&mut tab.state.lock());
        }
    }

    pub(super) fn known_apps_where(&self, is_wanted: impl Fn(&Manifest) -> bool) -> Vec<Place> {
        let apps = self.setup.profile.known_apps().list();
        let described = apps.iter().filter_map(Self::describe_app);
        described.filter(|(_, manifest)| is_wanted(manifest)).map(|(place, _)| place).collect()
    }

    pub(super) fn describe_app(app: &pico_identity::App) -> Option<(Place, Manifest)> {
        let mut manifest = Manifest::parse(app.block().manifest).ok()?;
        let place = Place {
            title: text::one_line(&manifest.title, 40),
            link: app.link().to_string(),
            icon: manifest.icon.take().map(Into::into),
            ..Place::default()
        };
        Some((place, manifest))
    }

    pub(super) fn start(&self, typed: &str, mut start: Start) -> Arc<Handle> {
        if start.embedding.is_none() {
            // Instances that the user can't see to close would keep the app's data from the new one.
            let name = typed.parse().as_ref().map(Link::name).unwrap_or_default();
            start.predecessors = self.all_tabs().into_iter().filter(|tab| tab.make_way_for(&name)).collect();
        }
        if start.entry.is_none() && start.grants.is_empty() {
            // A tab that could not be resumed, and is opened again, gets another try.
            start.entry = start.predecessors.iter().find_map(|tab| tab.entry_to_retry());
        }
        let handle = Arc::new(Handle { tab: Tab::start(self, typed, start) });
        let mut apps = self.shared.apps.lock();
        apps.retain(|app| app.tab.strong_count() > 0);
        apps.push(Registered { tab: Arc::downgrade(&handle.tab), handle: Arc::downgrade(&handle) });
        handle
    }

    pub(super) fn surroundings(&self) -> Surroundings {
        *self.shared.surroundings.lock()
    }

    pub(super) fn remember_icon(&self, name: &str, icon: Option<Icon>) {
        self.shared.icons.lock().insert(name.into(), icon);
    }

    pub(super) fn icon(&self, link: &str) -> Option<Icon> {
        let mut icons = self.shared.icons.lock();
        icons.entry(Place::name_in(link).into()).or_insert_with(|| self.read_icon(link)).clone()
    }

    /// Returns the running app that takes this link, which has then been told of it.
    fn offer(&self, typed: &str, asker: Asker) -> Option<Arc<Handle>> {
        let link = typed.parse::<Link>().ok()?;
        let handles: Vec<_> = self.shared.apps.lock().iter().filter_map(|app| app.handle.upgrade()).collect();
        handles.into_iter().find(|handle| handle.tab.offer(&link, asker))
    }

    /// Makes a tab that resumes its snapshot when it is first shown.
    fn resume(&self, entry: Entry) -> Arc<Handle> {
        let link = entry.link.clone();
        self.start(&link, Start { entry: Some(entry), ..self.plain_start() })
    }

    fn plain_start(&self) -> Start {
        let opener = TabOpener { window: self.clone(), asker_name: String::new() };
        Start::new(DesktopRequests::new(self.setup.clone(), Arc::new(opener)))
    }

    pub(super) fn all_tabs(&self) -> Vec<Arc<Tab>> {
        self.shared.apps.lock().iter().filter_map(|app| app.tab.upgrade()).collect()
    }

    /// A reopened tab has the id of its predecessor, so the newest with each id is taken.
    fn tabs_with(&self, ids: &[u64]) -> Vec<Arc<Tab>> {
        let all = self.all_tabs();
        ids.iter().filter_map(|&id| all.iter().rfind(|tab| tab.id == id).cloned()).collect()
    }

    fn store_tabs(&self, store: &Arc<SessionStore>, rows: &[TabRow]) {
        let mut entries = Vec::new();
        for (window, row) in (0..).zip(rows) {
            let place = |entry: Entry| Entry { window, is_in_front: Some(entry.id) == row.current, ..entry };
            entries.extend(self.tabs_with(&row.ids).iter().flat_map(|tab| tab.entries()).map(place));
        }
        store.set(entries, rows.first().and_then(|row| row.current));
    }

    fn read_icon(&self, link: &str) -> Option<Icon> {
        let app = self.setup.profile.known_apps().get(&link.parse().ok()?).ok()??;
        Manifest::parse(app.block().manifest).ok()?.icon.map(Into::into)
    }

    fn with_icons(&self, mut places: Vec<Place>) -> Vec<Place> {
        for place in &mut places {
            place.icon = self.icon(&place.link);
        }
        places
    }
}

impl LinkOpener for TabOpener {
    fn start_in_background(&self, link: &Link, requests: DesktopRequests, ended: Box<dyn FnOnce() + Send>) {
        let start = Start { on_end: Some(ended), ..Start::new(requests) };
        let app = self.window.start(&link.to_string(), start);
        self.window.remote.place(app, Destination::Behind);
    }

    fn show(&self, link: &Link) {
        let asker = if link.name() == self.asker_name { Asker::Twin } else { Asker::App };
        let app = self.window.find_or_start(&link.to_string(), asker);
        self.window.remote.place(app, Destination::Beside);
    }
}

impl Shell for Window {
    fn open(&self, link: &str) -> Arc<dyn App> {
        self.find_or_start(link, Asker::User)
    }

    fn restore(&self) -> Restored {
        std::mem::take(&mut *self.shared.restored.lock())
    }

    fn open_with_file(&self, link: &str, file: &Path) -> Arc<dyn App> {
        let grant = Grant::in_home(GrantKind::File, file, &[]);
        match grant.and_then(|grant| grants::check(&self.setup, std::slice::from_ref(&grant)).map(|()| grant))
        {
            Ok(grant) => self.open_with(link, vec![grant], false),
            Err(error) => {
                self.start(link, Start { refusal: Some(format!("{error:#}")), ..self.plain_start() })
            }
        }
    }

    fn remember(&self, rows: &[TabRow]) {
        let Some(store) = &self.shared.session_store else { return };
        *self.shared.tab_rows.lock() = rows.into();
        self.store_tabs(store, rows);
    }

    fn leave(&self) {
        self.shared
            .places
            .set_had_screen_reader(self.shared.is_screen_reader_running.load(Ordering::Relaxed));
        let Some(store) = &self.shared.session_store else { return };
        // A frame is kept only if it has unsaved work, which the very last keys may have given it.
        let rows = self.shared.tab_rows.lock().clone();
        for tab in rows.iter().flat_map(|row| self.tabs_with(&row.ids)) {
            tab.let_frames_catch_up();
        }
        self.store_tabs(store, &rows);
        // A frame is listed after its tab, and must retire before it, or it would end with it.
        for tab in self.tabs_with(&store.close()).iter().rev() {
            tab.retire();
        }
    }

    fn close(&self, id: u64) {
        if let Some(store) = &self.shared.session_store
            && let Some(tab) = self.tabs_with(&[id]).pop()
            && tab.has_live_state()
            && let Some(entry) = tab.entry()
        {
            self.shared.tab_rows.lock().iter_mut().for_each(|row| row.ids.retain(|&open| open != id));
            store.add_closed(entry);
            tab.retire();
        }
    }

    fn reopen(&self, id: u64) -> Option<Arc<dyn App>> {
        let entry = self.shared.session_store.as_ref()?.reopen(id)?;
        // The user may have opened the app again since. A second instance is worth having only for unsaved work.
        let running = if entry.has_unsaved_work { None } else { self.offer(&entry.link, Asker::User) };
        let app = running.unwrap_or_else(|| self.resume(entry));
        // A logout may come before the row is next remembered.
        let mut rows = self.shared.tab_rows.lock();
        if !rows.iter().any(|row| row.ids.contains(&app.id())) {
            rows.push(TabRow { ids: vec![app.id()], current: None });
        }
        Some(app)
    }

    fn set_surroundings(&self, size: Size, is_dark: bool) {
        let before = std::mem::replace(&mut *self.shared.surroundings.lock(), Surroundings { size, is_dark });
        if before.size != size {
            self.shared.spare_canvas.expect(size);
        }
        if before.is_dark != is_dark {
            for tab in self.all_tabs() {
                tab.screen.input(Event { kind: Event::THEME, code: is_dark.into(), ..Event::default() });
            }
        }
    }

    fn known_apps(&self) -> Vec<Place> {
        self.known_apps_where(|_| true)
    }

    fn bookmarks(&self) -> Vec<Place> {
        self.with_icons(self.shared.places.bookmarks())
    }

    fn history(&self) -> Vec<Place> {
        self.with_icons(self.shared.places.history())
    }

    fn suggest(&self, typed: &str) -> Vec<Place> {
        self.with_icons(self.shared.places.suggest(typed, self.known_apps()))
    }

    fn is_bookmarked(&self, link: &str) -> bool {
        self.shared.places.is_bookmarked(link)
    }

    fn toggle_bookmark(&self, link: &str, title: &str) {
        self.shared.places.toggle_bookmark(link, title);
    }

    fn clear_history(&self) {
        self.shared.places.clear_history();
        if let Some(store) = &self.shared.session_store {
            store.clear_closed();
        }
    }

    fn preferences(&self) -> Preferences {
        self.shared.places.preferences()
    }

    fn set_preferences(&self, preferences: Preferences) {
        self.shared.places.set_preferences(preferences);
        self.tell_of_screen_reader();
        self.remote.view_changed();
    }

    fn set_screen_reader(&self, is_running: bool) {
        self.shared.is_screen_reader_running.store(is_running, Ordering::Relaxed);
        self.tell_of_screen_reader();
    }

    fn overview(&self) -> Overview {
        self.shared.overview.lock().clone()
    }

    fn begin_chore(&self, chore: Chore) {
        self.run_chore(chore);
    }

    fn zoom(&self, name: &str) -> Zoom {
        self.shared.places.zoom(name)
    }

    fn set_zoom(&self, name: &str, zoom: Zoom) {
        self.shared.places.set_zoom(name, zoom);
    }

    fn extent(&self, app: Option<&str>) -> Extent {
        self.shared.places.extent(app)
    }

    fn set_extent(&self, app: Option<&str>, extent: Extent) {
        self.shared.places.set_extent(app, extent);
    }
}
