//! One window's tabs, and what the user can do to them.

mod leaving;
mod peers;
#[cfg(test)]
mod tests;
mod trail;

pub use leaving::{Answer, Departure, Question};
pub use peers::{Peers, Transfer};
pub use trail::{OwnPage, Stop, Trail};

use crate::{App, Command, Page, RestoredWindow, Shell, TabRow, ZoomStep};
use leaving::CloseRequest;
use peers::{ClosedTab, Row};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;
use trail::has_unsaved_work;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The present tab.
    Here,
    /// A new tab, from which Back leads to the present one.
    Beside,
    /// A new tab, for a link from outside.
    Alone,
    /// A new tab, leaving the user where they are.
    Behind,
    /// A window that has only the app's label.
    OwnWindow,
}

pub enum Action {
    Open(String, Destination),
    /// In the present tab.
    OpenWithFile(String, PathBuf),
    NewTab,
    NewWindow,
    /// This tab.
    MoveToNewWindow(usize),
    MoveToOtherWindow(usize),
    CloseWindow,
    /// Past the last is the last.
    Select(usize),
    /// By so many places, going round.
    Cycle(isize),
    /// The present tab, to this place.
    Move(usize),
    /// The present tab, if none is named.
    Close(Option<usize>),
    Reopen,
    /// The present tab, if none is named.
    Reload(Option<usize>),
    Zoom(ZoomStep),
    Back,
    Forward,
    Bookmark,
    Show(OwnPage),
    ClearHistory,
    Quit,
    /// To the question about unsaved work.
    Answer(Answer),
    /// The rest are the controls' business, and the window's.
    Copy(String),
    /// Ctrl with this letter, from the menu for text.
    Edit(char),
    EditAddress,
    Panel(usize),
    FullScreen,
}

pub struct Tab {
    pub id: u64,
    pub trail: Trail,
    /// The tabs that Back and Forward lead to, before this one's own trail.
    neighbours: [Option<u64>; 2],
    close_request: Option<CloseRequest>,
}

/// There is always at least one, until the last is closed and the window with it.
pub struct Tabs {
    pub all: Vec<Tab>,
    pub current: usize,
    pub shell: Rc<dyn Shell>,
    pub peers: Rc<Peers>,
    /// The window's, among its peers.
    pub number: u32,
    /// The name of the app whose own window this is, for as long as it has only that one tab.
    sole_app: Option<String>,
    question: Option<Question>,
    last_id: u64,
}

impl Tabs {
    pub fn new(peers: &Rc<Peers>, RestoredWindow { apps, current }: RestoredWindow) -> Self {
        let blank = apps.is_empty().then_some(Stop::Start);
        let mut tabs = Self::of(peers, apps.into_iter().map(Stop::App).chain(blank).map(Trail::new));
        tabs.current = current;
        tabs.tell_peers();
        tabs
    }

    pub fn with_trail(peers: &Rc<Peers>, trail: Trail) -> Self {
        Self::of(peers, [trail])
    }

    pub fn for_one_app(peers: &Rc<Peers>, app: Arc<dyn App>) -> Self {
        let name = app.view().name;
        let mut tabs = Self::with_trail(peers, Trail::new(Stop::App(app)));
        tabs.sole_app = Some(name).filter(|name| !name.is_empty());
        tabs
    }

    fn of(peers: &Rc<Peers>, trails: impl IntoIterator<Item = Trail>) -> Self {
        let mut tabs = Self {
            all: Vec::new(),
            current: 0,
            shell: peers.shell.clone(),
            peers: peers.clone(),
            number: peers.new_number(),
            sole_app: None,
            question: None,
            last_id: 0,
        };
        for trail in trails {
            tabs.insert(tabs.all.len(), trail);
        }
        tabs.tell_peers();
        tabs
    }

    pub fn is_over(&self) -> bool {
        self.all.is_empty() || self.peers.has_quit.get()
    }

    pub fn sole_app(&self) -> Option<&str> {
        self.sole_app.as_deref()
    }

    /// Tells the shell what the next run should have.
    pub fn remember(&self) {
        self.tell_peers();
        self.peers.remember();
    }

    /// The next run has no trails, so parked work gets a tab there.
    fn tell_peers(&self) {
        let shown = || self.all.iter().filter_map(|tab| tab.trail.app());
        let parked = || self.all.iter().flat_map(|tab| tab.trail.parked());
        let ids = shown().chain(parked().filter(|app| has_unsaved_work(app))).map(|app| app.id()).collect();
        let stored = TabRow { ids, current: self.app().map(|app| app.id()) };
        let running = shown().chain(parked()).map(Arc::downgrade).collect();
        self.peers.set_row(self.number, Some(Row { stored, running }).filter(|_| !self.all.is_empty()));
    }

    /// Takes a tab from another window.
    pub fn adopt(&mut self, trail: Trail) {
        self.current = self.all.len();
        self.insert(self.current, trail);
    }

    pub fn tab(&self) -> Option<&Tab> {
        self.all.get(self.current)
    }

    pub fn app(&self) -> Option<&Arc<dyn App>> {
        self.tab()?.trail.app()
    }

    pub fn can_step(&self, step: isize) -> bool {
        self.neighbour(step).is_some() || self.tab().is_some_and(|tab| tab.trail.can_step(step))
    }

    /// Shows an app: in the tab that has it already, or else where it is asked for.
    pub fn place(&mut self, app: Arc<dyn App>, destination: Destination) {
        let Some(from) = self.tab().map(|tab| tab.id) else { return };
        if self.is_elsewhere(&app) {
            return self.peers.request(Transfer::Show(app));
        }
        let name = app.view().name;
        let is_spent = |tab: &Tab| {
            let Some(old) = tab.trail.app().filter(|_| destination == Destination::Alone) else {
                return false;
            };
            let view = old.view();
            view.name == name && matches!(view.page, Page::Ended { .. }) && !has_unsaved_work(old)
        };
        let found = self.holder(&app).or_else(|| self.all.iter().position(is_spent));
        self.all
            .iter_mut()
            .for_each(|tab| tab.trail.let_go(|other, parked| parked.is_some() && Arc::ptr_eq(other, &app)));
        app.command(Command::Park(false));
        let (stop, is_blank) = (Stop::App(app), self.all[self.current].trail.is_blank());
        match (found, destination) {
            (Some(index), _) => {
                self.all[index].trail.replace(stop);
                let left = std::mem::replace(&mut self.current, index);
                if is_blank && destination == Destination::Here {
                    self.discard(left);
                }
            }
            (None, Destination::Behind) => self.insert(self.all.len(), Trail::new(stop)),
            (None, Destination::Alone) if is_blank => self.all[self.current].trail.replace(stop),
            (None, Destination::Here) => {
                self.all[self.current].trail.push(stop);
                self.all[self.current].neighbours = [None; 2];
            }
            (None, _) => {
                self.current =
                    if destination == Destination::Beside { self.current + 1 } else { self.all.len() };
                self.insert(self.current, Trail::new(stop));
            }
        }
        let tab = &mut self.all[self.current];
        if tab.id != from {
            tab.neighbours = [Some(from).filter(|_| destination != Destination::Alone), None];
        }
        // Another instance that stayed for its unsaved work has the app's data, so the user must be able to see it.
        for tab in &mut self.all {
            tab.trail.evict(|other, _| other.view().name == name && has_unsaved_work(other));
        }
        self.show_displaced();
    }

    pub fn apply(&mut self, action: Action) {
        let (count, view) = (self.all.len(), self.app().map(|app| app.view()));
        match action {
            _ if count == 0 => {}
            Action::Open(link, destination) => self.open(&link, destination),
            Action::OpenWithFile(link, file) => {
                self.place(self.shell.open_with_file(&link, &file), Destination::Here)
            }
            Action::NewWindow => self.peers.request(Transfer::ToNewWindow(Trail::new(Stop::Start))),
            Action::MoveToNewWindow(index) => {
                let trail = self.discard(index);
                self.peers.request(Transfer::ToNewWindow(trail));
            }
            Action::MoveToOtherWindow(index) => {
                let trail = self.discard(index);
                self.peers.request(Transfer::ToOtherWindow { trail, from: self.number });
            }
            Action::CloseWindow => self.ask_to_close_window(),
            Action::NewTab => {
                self.insert(count, Trail::new(Stop::Start));
                self.current = count;
            }
            Action::Select(index) => self.current = index.min(count - 1),
            Action::Cycle(step) => self.current = (self.current + count).saturating_add_signed(step) % count,
            Action::Move(to) => {
                let tab = self.all.remove(self.current);
                self.current = to.min(count - 1);
                self.all.insert(self.current, tab);
            }
            Action::Close(index) => self.ask_to_close(index.unwrap_or(self.current).min(count - 1)),
            Action::Reopen => self.reopen(),
            Action::Reload(index) => self.ask_to_reload(index.unwrap_or(self.current).min(count - 1)),
            Action::Zoom(step) => {
                if let Some(view) = view.filter(|view| !view.name.is_empty()) {
                    self.shell.set_zoom(&view.name, self.shell.zoom(&view.name).after(step));
                }
            }
            Action::Back => self.step(-1),
            Action::Forward => self.step(1),
            Action::Bookmark => view
                .iter()
                .filter(|view| !view.name.is_empty())
                .for_each(|view| self.shell.toggle_bookmark(&view.link, &view.title)),
            Action::Show(page) => {
                if self.app().is_some() {
                    self.apply(Action::NewTab);
                }
                self.all[self.current].trail.replace(Stop::Page(page));
            }
            Action::ClearHistory => {
                self.peers.clear_closed();
                self.shell.clear_history();
            }
            Action::Quit => self.ask_to_quit(),
            Action::Answer(answer) => self.answer(answer),
            Action::EditAddress => self.sole_app = None,
            Action::Copy(_) | Action::Edit(_) | Action::Panel(_) | Action::FullScreen => {}
        }
    }

    /// Starts afresh every tab that shows the app with this name. Returns whether there was one.
    pub fn restart_all(&mut self, name: &str) -> bool {
        let shows = |index: &usize| self.all[*index].trail.app().is_some_and(|app| app.view().name == name);
        let showing: Vec<_> = (0..self.all.len()).filter(shows).collect();
        showing.iter().for_each(|&index| self.restart(index));
        !showing.is_empty()
    }

    /// Returns when to call it again.
    pub fn sweep(&mut self, now: Instant) -> Option<Instant> {
        // What a quit has suspended must not wake again.
        let front = Some(self.current).filter(|_| self.peers.quitter.get().is_none());
        let tend = |(index, tab): (usize, &Tab)| tab.trail.app()?.tend(Some(index) == front, now);
        let tended = self.all.iter().enumerate().filter_map(tend).min();
        let due = self.all.iter_mut().filter_map(|tab| tab.trail.sweep(now)).chain(tended).min();
        self.show_displaced();
        due
    }

    /// Gives a tab, behind the present one, to each app with unsaved work that a trail has dropped.
    fn show_displaced(&mut self) {
        let displaced: Vec<_> = self.all.iter_mut().flat_map(|tab| tab.trail.take_displaced()).collect();
        for app in displaced {
            app.command(Command::Park(false));
            self.insert(self.all.len(), Trail::new(Stop::App(app)));
        }
    }

    fn quit(&mut self) {
        self.remember();
        self.peers.has_quit.set(true);
        self.shell.leave();
        self.all.clear();
    }

    fn open(&mut self, link: &str, destination: Destination) {
        // Parked first, so that the shell ends it if the same app is about to start again and would want its data.
        let leaving = self.app().filter(|_| destination == Destination::Here).cloned();
        leaving.iter().for_each(|app| app.command(Command::Park(true)));
        let app = self.shell.open(link);
        leaving.iter().for_each(|app| app.command(Command::Park(false)));
        self.place(app, destination);
    }

    fn step(&mut self, step: isize) {
        let here = self.current;
        if let Some(index) = self.neighbour(step) {
            self.all[index].neighbours[usize::from(step < 0)] = Some(self.all[here].id);
            self.current = index;
        } else if self.can_step(step) {
            self.all[here].neighbours = [None; 2];
            self.all[here].trail.step(step);
            if !self.revive(here) {
                self.all[here].trail.step(-step);
                if !self.revive(here) {
                    self.all[here].trail.replace(Stop::Start);
                }
            }
        }
    }

    fn reopen(&mut self) {
        let Some(ClosedTab { index, trail, app }) = self.peers.take_closed() else { return };
        let index = index.min(self.all.len());
        self.insert(index, trail);
        self.current = index;
        let stays = match app.and_then(|id| self.shell.reopen(id)) {
            Some(app) => self.occupy(index, app),
            None => self.revive(index),
        };
        if !stays {
            self.discard(index);
        }
    }

    fn restart(&mut self, index: usize) {
        let Some(old) = self.all[index].trail.app().cloned() else { return };
        old.command(Command::EndForRestart);
        self.all[index].trail.replace(Stop::Link(old.view().link));
        if !self.revive(index) {
            self.all[index].trail.replace(Stop::App(old));
        }
    }

    /// Opens a tab's link, if that is all it has. If another tab has that app, it goes there and returns false.
    fn revive(&mut self, index: usize) -> bool {
        let Stop::Link(link) = self.all[index].trail.here() else { return true };
        let app = self.shell.open(link);
        self.occupy(index, app)
    }

    /// Shows an app in a tab. If another tab has that app, it goes there and returns false.
    fn occupy(&mut self, index: usize, app: Arc<dyn App>) -> bool {
        if self.holder(&app).is_some() || self.is_elsewhere(&app) {
            self.place(app, Destination::Beside);
            return false;
        }
        self.all.iter_mut().for_each(|tab| tab.trail.let_go(|other, _| Arc::ptr_eq(other, &app)));
        app.command(Command::Park(false));
        self.all[index].trail.replace(Stop::App(app));
        true
    }

    fn close(&mut self, index: usize) {
        self.all[index].trail.evict(|_, _| true);
        self.show_displaced();
        self.current = self.neighbour(-1).filter(|_| index == self.current).unwrap_or(self.current);
        let mut trail = self.discard(index);
        if let Some(app) = trail.app() {
            // It falls silent at once, however long its snapshot takes.
            app.command(Command::Park(true));
            self.shell.close(app.id());
        }
        let app = trail.app().map(|app| app.id());
        trail.let_go(|_, _| true);
        if !trail.is_blank() {
            self.peers.add_closed(ClosedTab { index, trail, app });
        }
    }

    fn discard(&mut self, index: usize) -> Trail {
        let trail = self.all.remove(index).trail;
        self.current =
            (self.current - usize::from(index < self.current)).min(self.all.len().saturating_sub(1));
        trail
    }

    fn insert(&mut self, index: usize, trail: Trail) {
        self.last_id += 1;
        self.all.insert(index, Tab { id: self.last_id, trail, neighbours: [None; 2], close_request: None });
        self.sole_app.take_if(|_| self.all.len() > 1);
    }

    fn is_elsewhere(&self, app: &Arc<dyn App>) -> bool {
        self.peers.window_of(app).is_some_and(|window| window != self.number)
    }

    fn holder(&self, app: &Arc<dyn App>) -> Option<usize> {
        self.all.iter().position(|tab| tab.trail.app().is_some_and(|other| Arc::ptr_eq(other, app)))
    }

    fn neighbour(&self, step: isize) -> Option<usize> {
        self.index_of(self.tab()?.neighbours[usize::from(step > 0)]?)
    }

    fn index_of(&self, id: u64) -> Option<usize> {
        self.all.iter().position(|tab| tab.id == id)
    }
}

/// A window that loses its display ends like one that was closed, with nobody to ask.
impl Drop for Tabs {
    fn drop(&mut self) {
        if self.all.is_empty() {
            self.remember();
        } else {
            self.quit();
        }
    }
}
