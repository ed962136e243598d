//! The shell's side of the window: it finds or starts the app for each link.

use super::handle::Handle;
use super::places::Places;
use super::tab::{Start, Tab};
use crate::attendant::{Errands, Stage};
use crate::config::Setup;
use crate::console::Console;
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
        let shared =
            Shared { places, console, surroundings, tabs: Mutex::default(), icons: Mutex::default() };
        Self { setup: Arc::new(setup.clone()), remote, shared: Arc::new(shared) }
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
        taker.cloned().unwrap_or_else(|| {
            self.start(
                typed,
                Start::new(Errands::new((*self.setup).clone(), Arc::new(Wings(self.clone(), String::new())))),
            )
        })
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
        let handle = Arc::new(Handle(Tab::start(self, typed, start)));
        tabs.push((Arc::downgrade(&handle.0), Arc::downgrade(&handle)));
        handle
    }

    pub fn remember_icon(&self, name: &str, icon: Option<Icon>) {
        self.shared.icons.lock().insert(name.into(), icon);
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
