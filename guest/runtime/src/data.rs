//! The app's `/data`: mounted on first use, committed on a timer and at the end, and fatal if it is damaged.

use crate::local::Local;
use crate::storage_link::StorageLink;
use crate::{chores, finish, report};
use alloc::boxed::Box;
use alloc::rc::Rc;
use core::cell::RefCell;
use pico_abi::{Anchor, Clock, Error, KeyScope, Ready};
use pico_fs::DataVolume;
use pico_fs::data::{Fault, Handles};
use pico_services::files::{Errno, Outcome, Request, Volume};
use pico_services::session::Report;
use pico_sys::{Line, calls};

const MILLISECOND: u64 = 1_000_000;
/// Changes that the app doesn't sync are committed after this long.
const DELAY: u64 = 500 * MILLISECOND;
/// An instance that has just been told to end may hold the anchor for a moment more.
pub const HANDOVER: u64 = 250 * MILLISECOND;

static DATA: Local<Option<Data>> = Local::new(None);

struct Data {
    lines: Rc<RefCell<[Line; 3]>>,
    volume: Option<Box<DataVolume>>,
    /// What was open when a snapshot put the volume away.
    handles: Option<Handles>,
    was_busy: bool,
    /// When to commit.
    due: u64,
}

/// The volume that stands for it among the app's others.
pub struct Stored;

pub fn set_lines(lines: [Line; 3]) {
    let lines = Rc::new(RefCell::new(lines));
    DATA.with(|data| {
        *data = Some(Data { lines, volume: None, handles: None, was_busy: false, due: Ready::FOREVER })
    });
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
        if data.volume.take().is_some() | data.handles.take().is_some() {
            calls::let_go_of_anchor();
        }
    });
}

/// Commits and unmounts, so that a snapshot holds no cached block, key or nonce. The next use mounts again.
/// Returns the anchor that the app's state goes with, if it has used `/data`.
pub fn put_away() -> Result<Option<Anchor>, &'static str> {
    let put_away = |data: &mut Data| {
        data.save().then_some(()).ok_or("there is no room for its last changes")?;
        if let Some(volume) = data.volume.take() {
            data.handles = Some(volume.unmount());
        }
        Ok(data.handles.as_ref().map(|handles| handles.anchor))
    };
    DATA.if_free(put_away).unwrap_or(Ok(None))
}

/// `patience` is in nanoseconds.
pub fn take_anchor(patience: u64) -> Result<Anchor, Error> {
    let give_up = chores::now() + patience;
    loop {
        match calls::anchor(None) {
            Err(Error::Busy) if chores::now() < give_up => calls::wait(0, chores::now() + 5 * MILLISECOND),
            taken => return taken,
        };
    }
}

impl Data {
    fn mount(&mut self) -> Result<&mut DataVolume, Errno> {
        if self.volume.is_none() {
            let _ = take_anchor(if self.was_busy { 0 } else { HANDOVER });
            let key = calls::app_key(KeyScope::App).map_err(|_| Errno::IO)?;
            let link = Box::new(StorageLink::new(self.lines.clone()));
            let mounted = DataVolume::mount(link, &key, || calls::clock(Clock::Wall)).inspect_err(end_if_bad);
            if mounted.is_err() && !core::mem::replace(&mut self.was_busy, true) {
                report(Report::DataBusy);
            }
            let volume = self.volume.insert(Box::new(mounted?));
            self.handles.take().map_or(Ok(()), |handles| volume.inherit(handles)).inspect_err(end_if_bad)?;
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
