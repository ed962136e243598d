//! What the windows share: the shell, the closed tabs, a quit, and the knowledge of which app is where.

use super::trail::{Stop, Trail};
use crate::{App, Restored, RestoredWindow, Shell, TabRow};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Weak};

const MAX_CLOSED: usize = 25;

pub struct Peers {
    pub shell: Rc<dyn Shell>,
    /// By the windows' numbers.
    rows: RefCell<BTreeMap<u32, Row>>,
    closed: RefCell<Vec<ClosedTab>>,
    transfers: RefCell<VecDeque<Transfer>>,
    last_number: Cell<u32>,
    /// The window that has asked to quit, while it waits for unsaved work.
    pub(super) quitter: Cell<Option<u32>>,
    pub(super) has_quit: Cell<bool>,
}

/// One window's tabs, as it last told of them.
#[derive(Default)]
pub(super) struct Row {
    pub stored: TabRow,
    /// The tabs' own apps, and those that they have left and could go back to.
    pub running: Vec<Weak<dyn App>>,
}

pub(super) struct ClosedTab {
    /// Where it was in the row.
    pub index: usize,
    /// It holds only links.
    pub trail: Trail,
    /// The id of its app, whose snapshot the shell may still have.
    pub app: Option<u64>,
}

/// What one window needs another to do.
pub enum Transfer {
    /// The app is in another window.
    Show(Arc<dyn App>),
    ToNewWindow(Trail),
    ToOtherWindow {
        trail: Trail,
        from: u32,
    },
}

impl Peers {
    /// Returns the windows that the last run left, too.
    pub fn restore(shell: Rc<dyn Shell>) -> (Rc<Self>, Vec<RestoredWindow>) {
        let Restored { windows, closed } = shell.restore();
        let closed_tab =
            |(id, link)| ClosedTab { index: usize::MAX, trail: Trail::new(Stop::Link(link)), app: Some(id) };
        let peers = Self {
            shell,
            rows: RefCell::default(),
            closed: RefCell::new(closed.into_iter().map(closed_tab).collect()),
            transfers: RefCell::default(),
            last_number: Cell::new(0),
            quitter: Cell::new(None),
            has_quit: Cell::new(false),
        };
        (Rc::new(peers), windows)
    }

    pub fn window_count(&self) -> usize {
        self.rows.borrow().len()
    }

    pub fn window_of(&self, app: &Arc<dyn App>) -> Option<u32> {
        let app = Arc::downgrade(app);
        let rows = self.rows.borrow();
        rows.iter()
            .find(|(_, row)| row.running.iter().any(|other| other.ptr_eq(&app)))
            .map(|(&number, _)| number)
    }

    pub fn take_transfer(&self) -> Option<Transfer> {
        self.transfers.borrow_mut().pop_front()
    }

    pub(super) fn request(&self, transfer: Transfer) {
        self.transfers.borrow_mut().push_back(transfer);
    }

    pub(super) fn new_number(&self) -> u32 {
        self.last_number.replace(self.last_number.get() + 1)
    }

    /// With no row, the window has closed.
    pub(super) fn set_row(&self, number: u32, row: Option<Row>) {
        let mut rows = self.rows.borrow_mut();
        match row {
            Some(row) => rows.insert(number, row),
            None => rows.remove(&number),
        };
    }

    /// Tells the shell what the next run should open with. A tab between two windows must not be missed, so that waits.
    pub(super) fn remember(&self) {
        if self.transfers.borrow().is_empty() && !self.has_quit.get() {
            let rows: Vec<TabRow> = self.rows.borrow().values().map(|row| row.stored.clone()).collect();
            self.shell.remember(&rows);
        }
    }

    pub(super) fn running_apps(&self) -> Vec<Arc<dyn App>> {
        self.rows.borrow().values().flat_map(|row| &row.running).filter_map(Weak::upgrade).collect()
    }

    pub(super) fn add_closed(&self, tab: ClosedTab) {
        let mut closed = self.closed.borrow_mut();
        closed.push(tab);
        let excess = closed.len().saturating_sub(MAX_CLOSED);
        closed.drain(..excess);
    }

    pub(super) fn take_closed(&self) -> Option<ClosedTab> {
        self.closed.borrow_mut().pop()
    }

    pub(super) fn clear_closed(&self) {
        self.closed.borrow_mut().clear();
    }
}
