//! The shell's side of the window: it finds or starts the app for each link.

use super::handle::Handle;
use super::places::Places;
use super::roster::{Entry, Listed, Roster};
use super::tab::{Start, Tab};
use crate::attendant::{Errands, Stage};
use crate::config::Setup;
use crate::console::Console;
use crate::ending::Ending;
use crate::isolation::Choice;
use parking_lot::Mutex;
use pico_image::Manifest;
use pico_names::Link;
use pico_services::display::{Event, Size};
use pico_window::{App, Destination, Icon, Place, Remote, Shell, Theme};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[derive(Clone)]
pub struct Window {
    /// What an app starts or opens is walled in no less than it is, so each app has a copy with its own isolation.
    pub setup: Arc<Setup>,
    pub remote: Remote,
    pub shared: Arc<Shared>,
}

pub struct Shared {
    pub places: Arc<Places>,
    pub console: Option<Console>,
    /// With none, tabs are never suspended.
    pub roster: Option<Arc<Roster>>,
    /// The last window's tabs, until this one has them; and which was in front.
    restored: Mutex<(Vec<Arc<dyn App>>, usize)>,
    retiring: Mutex<Vec<Arc<Tab>>>,
    /// The size of a tab, and whether it is dark, as last seen: so that a new app draws right the first time.
    pub surroundings: Mutex<(Size, bool)>,
    /// A tab outlasts its handle, until its container has gone.
    tabs: Mutex<Vec<(Weak<Tab>, Weak<Handle>)>>,
    /// By the app's name.
    icons: Mutex<HashMap<String, Option<Icon>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    User,
    App,
    /// The same app, which wants a second tab.
    Twin,
}

/// The window, as the app with this name sees it.
pub struct Wings(pub Window, pub String);

impl Window {
    pub fn new(setup: &Setup, remote: Remote, console: Option<Console>) -> Self {
        let places = Places::open(setup.profile.places());
        let surroundings = Mutex::new((pico_window::FIRST_SIZE, places.theme() == Theme::Dark));
        // A project that is being worked on starts anew each time.
        let roster = console.is_none().then(|| Roster::open(setup)).flatten();
        let Listed { tabs: entries, current, .. } =
            roster.as_ref().map(|roster| roster.listed()).unwrap_or_default();
        let (tabs, icons, restored, retiring) = Default::default();
        let shared = Shared { places, console, roster, restored, retiring, surroundings, tabs, icons };
        let this = Self { setup: Arc::new(setup.clone()), remote, shared: Arc::new(shared) };
        let current = entries.iter().position(|entry| Some(entry.id) == current).unwrap_or(0);
        let restore = |entry: Entry| {
            this.start(&entry.link.clone(), Start { entry: Some(entry), ..this.plain_start() })
                as Arc<dyn App>
        };
        *this.shared.restored.lock() = (entries.into_iter().map(restore).collect(), current);
        this
    }

    pub fn save(&self) {
        self.shared.places.save();
        self.shared.roster.as_ref().inspect(|roster| roster.save());
    }

    /// Returns when every tab that is being suspended has gone.
    pub fn wait_for_tabs(&self) {
        std::mem::take(&mut *self.shared.retiring.lock()).iter().for_each(|tab| tab.wait_until_gone());
    }

    pub fn with_isolation(&self, isolation: Choice) -> Self {
        Self { setup: Arc::new(Setup { isolation, ..(*self.setup).clone() }), ..self.clone() }
    }

    /// The running app that takes this link, or else a new one.
    pub fn resolve(&self, typed: &str, asker: Asker) -> Arc<Handle> {
        let link = typed.parse::<Link>().ok();
        let handles: Vec<_> =
            self.shared.tabs.lock().iter().filter_map(|(_, handle)| handle.upgrade()).collect();
        let taker = link.as_ref().and_then(|link| handles.iter().find(|handle| handle.0.offer(link, asker)));
        taker.cloned().unwrap_or_else(|| self.start(typed, self.plain_start()))
    }

    fn plain_start(&self) -> Start {
        Start::new(Errands::new((*self.setup).clone(), Arc::new(Wings(self.clone(), String::new()))))
    }

    fn tabs(&self, ids: &[u64]) -> Vec<Arc<Tab>> {
        let all: Vec<_> = self.shared.tabs.lock().iter().filter_map(|(tab, _)| tab.upgrade()).collect();
        ids.iter().filter_map(|&id| all.iter().rfind(|tab| tab.id == id).cloned()).collect()
    }

    pub fn start(&self, typed: &str, mut start: Start) -> Arc<Handle> {
        let name = typed.parse().as_ref().map(Link::name).unwrap_or_default();
        let mut tabs = self.shared.tabs.lock();
        tabs.retain(|(tab, _)| tab.strong_count() > 0);
        // They have its data, and the user can't see them to close them.
        start.after = tabs
            .iter()
            .filter_map(|(tab, _)| tab.upgrade())
            .filter(|tab| start.embedder.is_none() && tab.make_way_for(&name))
            .collect();
        // A tab that could not be resumed, and is opened again, gets another try.
        let failed = |tab: &&Arc<Tab>| matches!(tab.state.lock().ending, Some(Ending::Refused(_)));
        start.entry = start.entry.or_else(|| start.after.iter().filter(failed).find_map(|tab| tab.entry()));
        let handle = Arc::new(Handle(Tab::start(self, typed, start)));
        tabs.push((Arc::downgrade(&handle.0), Arc::downgrade(&handle)));
        handle
    }

    pub fn remember_icon(&self, name: &str, icon: Option<Icon>) {
        self.shared.icons.lock().insert(name.into(), icon);
    }

    pub fn icon(&self, link: &str) -> Option<Icon> {
        self.with_icons(vec![Place { link: link.into(), title: String::new(), icon: None }]).pop()?.icon
    }

    fn with_icons(&self, mut places: Vec<Place>) -> Vec<Place> {
        let (known, mut icons) = (self.setup.profile.known_apps(), self.shared.icons.lock());
        for place in &mut places {
            let find = || {
                Some(
                    Manifest::parse(known.get(&place.link.parse().ok()?).ok()??.verified().block().manifest)
                        .ok()?
                        .icon?
                        .into(),
                )
            };
            place.icon = icons.entry(place.name().into()).or_insert_with(find).clone();
        }
        places
    }
}

impl Stage for Wings {
    fn lodge(&self, link: &Link, errands: Errands, ended: Box<dyn FnOnce() + Send>) {
        self.0.remote.place(
            self.0.start(&link.to_string(), Start { ended, ..Start::new(errands) }),
            Destination::Behind,
        );
    }

    fn show(&self, link: &Link) {
        let asker = if link.name() == self.1 { Asker::Twin } else { Asker::App };
        self.0.remote.place(self.0.resolve(&link.to_string(), asker), Destination::Beside);
    }
}

impl Shell for Window {
    fn open(&self, link: &str) -> Arc<dyn App> {
        self.resolve(link, Asker::User)
    }

    fn restore(&self) -> (Vec<Arc<dyn App>>, usize) {
        std::mem::take(&mut *self.shared.restored.lock())
    }

    fn remember(&self, tabs: &[u64], current: Option<u64>) {
        if let Some(roster) = &self.shared.roster {
            roster.set(self.tabs(tabs).iter().filter_map(|tab| tab.entry()).collect(), current);
        }
    }

    fn leave(&self) {
        let tabs = self.tabs(&self.shared.roster.as_ref().map(|roster| roster.close()).unwrap_or_default());
        tabs.iter().for_each(|tab| tab.retire());
        self.shared.retiring.lock().extend(tabs);
    }

    fn set_surroundings(&self, size: Size, is_dark: bool) {
        if std::mem::replace(&mut *self.shared.surroundings.lock(), (size, is_dark)).1 != is_dark {
            let event = Event { kind: Event::THEME, code: is_dark.into(), ..Event::default() };
            self.shared
                .tabs
                .lock()
                .iter()
                .filter_map(|(tab, _)| tab.upgrade())
                .for_each(|tab| tab.screen.input(event));
        }
    }

    fn known_apps(&self) -> Vec<Place> {
        let describe = |app: &pico_launcher::App| {
            let Manifest { title, icon, .. } = Manifest::parse(app.verified().block().manifest).ok()?;
            Some(Place {
                title: crate::text::one_line(&title, 40),
                link: app.link().to_string(),
                icon: icon.map(Into::into),
            })
        };
        self.setup.profile.known_apps().list().iter().filter_map(describe).collect()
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
    }

    fn theme(&self) -> Theme {
        self.shared.places.theme()
    }

    fn set_theme(&self, theme: Theme) {
        self.shared.places.set_theme(theme);
    }
}
