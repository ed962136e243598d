//! The tabs, and what the user can do to them.

use crate::{App, Shell, View};
use pico_services::display::Event;

pub enum Action {
    /// In the current tab.
    Open(String),
    NewTab,
    Select(usize),
    /// By so many places, going round.
    Cycle(isize),
    Close(usize),
    Reload,
    EditAddress,
}

#[derive(Default)]
pub struct Tab {
    /// `None` on the start page.
    pub app: Option<Box<dyn App>>,
    pub address: String,
}

/// There is always at least one, until the last is closed and the window with it.
pub struct Tabs {
    pub all: Vec<Tab>,
    pub current: usize,
    pub known_apps: Vec<(String, String)>,
    /// Asks the address bar to take the keyboard, or to give it up.
    pub focus_address: Option<bool>,
    shell: Box<dyn Shell>,
}

impl Tab {
    pub fn view(&self) -> Option<View> {
        self.app.as_ref().map(|app| app.view())
    }
}

impl Tabs {
    pub fn new(shell: Box<dyn Shell>) -> Self {
        Self {
            all: vec![Tab::default()],
            current: 0,
            known_apps: shell.known_apps(),
            focus_address: Some(true),
            shell,
        }
    }

    pub fn app(&self) -> Option<&dyn App> {
        self.all.get(self.current)?.app.as_deref()
    }

    pub fn send(&self, event: Event) {
        self.app().inspect(|app| app.input(event));
    }

    /// Shows an app that was opened from outside: in the current tab if that is empty, or else in a new one.
    pub fn adopt(&mut self, app: Box<dyn App>) {
        let name = app.view().name;
        let ended = |tab: &Tab| {
            tab.view().is_some_and(|view| view.name == name && matches!(view.page, crate::Page::Ended(..)))
        };
        match self.all.iter().position(ended) {
            Some(index) => self.select(index),
            None if self.app().is_some() => self.apply(Action::NewTab),
            None => {}
        }
        self.show(app);
    }

    /// Brings forward the tab that shows this link.
    pub fn reveal(&mut self, link: &str) {
        if let Some(index) = self.all.iter().position(|tab| tab.view().is_some_and(|view| view.link == link))
        {
            self.select(index);
        }
    }

    pub fn apply(&mut self, action: Action) {
        match action {
            Action::Open(link) => self.show(self.shell.open(&link)),
            Action::NewTab => {
                self.all.push(Tab::default());
                self.known_apps = self.shell.known_apps();
                self.select(self.all.len() - 1);
            }
            Action::Select(index) => self.select(index),
            Action::Cycle(step) => self
                .select((self.current + self.all.len()).saturating_add_signed(step) % self.all.len().max(1)),
            Action::Close(index) if index < self.all.len() => {
                self.all.remove(index);
                self.select(self.current.saturating_sub((index <= self.current).into()));
            }
            Action::Close(_) => {}
            Action::Reload => self
                .app()
                .map(|app| app.view().link)
                .into_iter()
                .for_each(|link| self.apply(Action::Open(link))),
            Action::EditAddress => self.focus_address = Some(true),
        }
    }

    fn show(&mut self, app: Box<dyn App>) {
        if let Some(tab) = self.all.get_mut(self.current) {
            *tab = Tab { address: app.view().link, app: Some(app) };
        }
        self.focus_address = Some(false);
    }

    fn select(&mut self, index: usize) {
        self.send(Event { kind: Event::FOCUS, code: 0, ..Event::default() });
        self.current = index;
        self.focus_address = Some(self.app().is_none());
        self.send(Event { kind: Event::FOCUS, code: 1, ..Event::default() });
    }
}
