//! The app's `/data`: mounted on first use, committed on a timer and at the end, and fatal if it is damaged.

use crate::local::Local;
use crate::storage_link::StorageLink;
use crate::{chores, finish, report};
use alloc::boxed::Box;
use alloc::rc::Rc;
use core::cell::RefCell;
use pico_abi::{Clock, Error, KeyScope, Ready};
use pico_fs::DataVolume;
use pico_fs::data::Fault;
use pico_services::files::{Errno, Outcome, Request, Volume};
use pico_services::session::Report;
use pico_sys::{Line, calls};

const MILLISECOND: u64 = 1_000_000;
/// Changes that the app doesn't sync are committed after this long.
const DELAY: u64 = 500 * MILLISECOND;
/// An instance that has just been told to end may hold the anchor for a moment more.
const HANDOVER: u64 = 250 * MILLISECOND;

static DATA: Local<Option<Data>> = Local::new(None);

struct Data {
    lines: Rc<RefCell<[Line; 3]>>,
    volume: Option<Box<DataVolume>>,
    was_busy: bool,
    /// When to commit.
    due: u64,
}

/// The volume that stands for it among the app's others.
pub struct Stored;

pub fn set_lines(lines: [Line; 3]) {
    let lines = Rc::new(RefCell::new(lines));
    DATA.with(|data| *data = Some(Data { lines, volume: None, was_busy: false, due: Ready::FOREVER }));
}

impl Volume for Stored {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        DATA.if_free(|data| {
            let volume = data.mount()?;
            let outcome = volume.call(request, input, out);
            volume.medium.fault().inspect(|fault| end_if_bad(fault));
            if volume.medium.has_work() && data.due == Ready::FOREVER {
                data.due = chores::now() + DELAY;
            }
            outcome
        })
        .unwrap_or(Err(Errno::IO))
    }
}

/// Commits if it is time to, and returns when it next will be.
pub fn attend() -> u64 {
    let attend = |data: &mut Data| {
        if data.due != Ready::FOREVER && chores::now() >= data.due {
            // With no room, the changes wait in memory for some.
            data.due = if data.save() { Ready::FOREVER } else { chores::now() + 4 * DELAY };
        }
        data.due
    };
    DATA.if_free(attend).unwrap_or(Ready::FOREVER)
}

/// Commits, and lets another instance have it.
pub fn close() {
    DATA.if_free(|data| {
        if !data.save() {
            end_if_bad(&Fault::unavailable("there is no room for its last changes"));
        }
        if data.volume.take().is_some() {
            calls::let_go_of_anchor();
        }
    });
}

impl Data {
    fn mount(&mut self) -> Result<&mut DataVolume, Errno> {
        if self.volume.is_none() {
            let give_up = chores::now() + if self.was_busy { 0 } else { HANDOVER };
            while calls::anchor(None) == Err(Error::Busy) && chores::now() < give_up {
                calls::wait(0, chores::now() + 5 * MILLISECOND);
            }
            let key = calls::app_key(KeyScope::App).map_err(|_| Errno::IO)?;
            let link = Box::new(StorageLink::new(self.lines.clone()));
            let mounted = DataVolume::mount(link, &key, || calls::clock(Clock::Wall)).inspect_err(end_if_bad);
            if mounted.is_err() && !core::mem::replace(&mut self.was_busy, true) {
                report(Report::DataBusy);
            }
            self.volume = Some(Box::new(mounted?));
            chores::start_alarms();
        }
        self.volume.as_deref_mut().ok_or(Errno::IO)
    }

    /// Returns false if there is no room.
    fn save(&mut self) -> bool {
        self.volume.as_mut().is_none_or(|volume| volume.medium.save().inspect_err(end_if_bad).is_ok())
    }
}

/// An app that went on would take an error for a missing file, and its user would work on with nothing saved.
fn end_if_bad(fault: &Fault) {
    if let Fault::Bad(problem, cause) = fault {
        finish(Report::BadData(*problem), format_args!("{cause}"));
    }
}
