//! All of the windows: which one each link and each event is for, and the tabs that move between them.

use crate::clipboard::Clipboard;
use crate::remote::{Call, Changes, Remote};
use crate::session::Session;
use crate::tabs::{Action, Peers, Tabs, Transfer};
use crate::wayland::Dropped;
use crate::{App, Destination, RestoredWindow, Shell, appearance};
use anyhow::{Context, Result};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoopProxy};
use winit::window::WindowId;

/// How long a process that was started for a link waits for it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Windows {
    /// The one that was used last comes last.
    open: Vec<Session>,
    /// The windows that the last run left. An app that opens in its own window doesn't bring them up.
    unopened: Vec<Tabs>,
    peers: Rc<Peers>,
    clipboard: Rc<RefCell<Clipboard>>,
    proxy: EventLoopProxy<Call>,
    system_is_dark: bool,
    /// Until a window has opened: when to give up.
    first_due: Option<Instant>,
}

impl Windows {
    pub fn new(event_loop: &ActiveEventLoop, remote: &Remote, shell: Rc<dyn Shell>) -> Self {
        let drops = remote.clone();
        let clipboard =
            Clipboard::open(event_loop, remote.wayland.clone(), move |dropped| drops.take_drop(dropped));
        let (peers, restored) = Peers::restore(shell);
        Self {
            open: Vec::new(),
            unopened: restored.into_iter().map(|window| Tabs::new(&peers, window)).collect(),
            peers,
            clipboard: Rc::new(RefCell::new(clipboard)),
            proxy: remote.proxy(),
            system_is_dark: appearance::guess(),
            first_due: Some(Instant::now() + PATIENCE),
        }
    }

    pub fn are_over(&self) -> bool {
        self.open.is_empty() && self.first_due.is_none_or(|due| due <= Instant::now())
    }

    /// Makes sure that a window with tabs is open, and is the one that was used last.
    pub fn open_ordinary(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        for tabs in std::mem::take(&mut self.unopened).into_iter().rev() {
            self.open_window(event_loop, tabs)?;
        }
        match self.open.iter().rposition(|session| session.tabs.sole_app().is_none()) {
            Some(index) => self.note_use(index),
            None => self.open_window(event_loop, Tabs::new(&self.peers, RestoredWindow::default()))?,
        }
        Ok(())
    }

    pub fn handle_call(&mut self, event_loop: &ActiveEventLoop, call: Call) -> Result<()> {
        match call {
            Call::Wake => {}
            Call::Place(app, destination) => self.place(event_loop, app, destination)?,
            Call::Restart { name, link } => {
                let restarted =
                    self.open.iter_mut().map(|session| session.restart_all(&name)).filter(|&had| had).count();
                if let Some(session) = self.open.last_mut().filter(|_| restarted == 0) {
                    session.perform(Action::Open(link, Destination::Alone));
                }
            }
            Call::Raise { tokens, wants_tabs } => {
                if wants_tabs {
                    self.open_ordinary(event_loop)?;
                }
                self.open.last().inspect(|session| session.raise(&tokens));
            }
            Call::Copy(board, text) => self.clipboard.borrow_mut().write(board, text),
            Call::WaylandDrop(dropped) => self.take_drop(dropped),
            Call::SystemTheme { is_dark } => {
                self.system_is_dark = is_dark;
                self.open.iter_mut().for_each(|session| session.set_system_theme(is_dark));
            }
            Call::Accessibility(event) => {
                if let Some(session) = self.open.iter_mut().find(|session| session.id() == event.window_id) {
                    session.handle_screen_reader(event.window_event);
                }
            }
        }
        Ok(())
    }

    fn take_drop(&mut self, Dropped { surface, paths }: Dropped) {
        let Some(session) = self.open.iter_mut().find(|session| session.has_surface(surface)) else { return };
        if paths.is_empty() {
            log::info!("a drop has named no file of this machine");
        }
        for path in paths {
            session.handle(&WindowEvent::DroppedFile(path));
        }
    }

    pub fn handle(&mut self, id: WindowId, event: &WindowEvent) {
        let Some(index) = self.open.iter().position(|session| session.id() == id) else { return };
        if *event == WindowEvent::CloseRequested {
            let is_last = self.open.len() == 1 && self.open[index].tabs.sole_app().is_none();
            return self.open[index].perform(if is_last { Action::Quit } else { Action::CloseWindow });
        }
        self.open[index].handle(event);
        if *event == WindowEvent::Focused(true) {
            self.note_use(index);
        }
    }

    pub fn handle_mouse_motion(&mut self, delta: (f64, f64)) {
        self.open.iter_mut().for_each(|session| session.handle_mouse_motion(delta));
    }

    /// Does what is due. Returns when to call it again, if nothing happens before.
    pub fn settle(&mut self, event_loop: &ActiveEventLoop, changes: &Changes) -> Result<Option<Instant>> {
        loop {
            let mut due = self.first_due;
            for session in &mut self.open {
                due = due.into_iter().chain(session.settle(changes.view, changes.pixels)?).min();
            }
            let transfer = self.peers.take_transfer();
            let is_settled = transfer.is_none();
            if let Some(transfer) = transfer {
                self.carry_out(event_loop, transfer)?;
            }
            self.open.retain(|session| !session.tabs.is_over());
            if is_settled {
                return Ok(due);
            }
        }
    }

    fn carry_out(&mut self, event_loop: &ActiveEventLoop, transfer: Transfer) -> Result<()> {
        match transfer {
            Transfer::Show(app) => self.place(event_loop, app, Destination::Alone)?,
            Transfer::ToNewWindow(trail) => {
                self.open_window(event_loop, Tabs::with_trail(&self.peers, trail))?
            }
            Transfer::ToOtherWindow { trail, from } => {
                let is_other = |session: &Session| session.tabs.number != from && !session.tabs.is_over();
                match self.open.iter().rposition(is_other) {
                    Some(index) => {
                        self.open[index].adopt(trail);
                        self.note_use(index);
                    }
                    None => self.open_window(event_loop, Tabs::with_trail(&self.peers, trail))?,
                }
            }
        }
        self.open.last().inspect(|session| session.take_keyboard());
        Ok(())
    }

    /// An app that a window has already stays there.
    fn place(
        &mut self,
        event_loop: &ActiveEventLoop,
        app: Arc<dyn App>,
        destination: Destination,
    ) -> Result<()> {
        let holder = self.peers.window_of(&app);
        let is_holder = |tabs: &Tabs| Some(tabs.number) == holder;
        if self.unopened.iter().any(is_holder) || holder.is_none() && destination == Destination::Alone {
            self.open_ordinary(event_loop)?;
        }
        if let Some(index) = self.open.iter().position(|session| is_holder(&session.tabs)) {
            self.note_use(index);
        } else if destination == Destination::OwnWindow {
            return self.open_window(event_loop, Tabs::for_one_app(&self.peers, app));
        }
        if let Some(session) = self.open.last_mut() {
            session.place(
                app,
                if destination == Destination::OwnWindow { Destination::Alone } else { destination },
            );
        }
        Ok(())
    }

    fn open_window(&mut self, event_loop: &ActiveEventLoop, tabs: Tabs) -> Result<()> {
        let session =
            Session::open(event_loop, self.proxy.clone(), tabs, self.clipboard.clone(), self.system_is_dark);
        self.open.push(session.context("can't open a window")?);
        self.first_due = None;
        self.note_use(self.open.len() - 1);
        Ok(())
    }

    fn note_use(&mut self, index: usize) {
        self.open[index..].rotate_left(1);
        let last = self.open.len() - 1;
        for (index, session) in self.open.iter_mut().enumerate() {
            session.is_latest = index == last;
        }
    }
}
