//! The app's `/data`: mounted on first use, committed on a timer and at the end, and fatal if it is damaged.

use super::storage_link::{Lanes, StorageLink};
use crate::local::Local;
use crate::time::{self, MILLISECOND, NEVER};
use crate::{Errno, event_loop, report};
use alloc::boxed::Box;
use alloc::rc::Rc;
use core::cell::RefCell;
use pico_abi::{Anchor, Clock, Error, KeyScope};
use pico_fs::DataVolume;
use pico_fs::data::{Fault, Handles};
use pico_services::files::{Outcome, Request, Volume};
use pico_services::session::Report;
use pico_sys::calls;

/// Changes that the app doesn't sync are committed after this long.
const COMMIT_DELAY: u64 = 500 * MILLISECOND;
/// With no room in the store, changes wait in memory for this long before the next attempt.
const RETRY_DELAY: u64 = 4 * COMMIT_DELAY;
/// An instance that has just been told to end may hold the anchor for this much longer.
const HANDOVER: u64 = 250 * MILLISECOND;
const NO_ROOM: &str = "there is no room for its last changes";

static DATA: Local<Option<Data>> = Local::new(None);

struct Data {
    lines: Rc<RefCell<Lanes>>,
    volume: Option<Box<DataVolume>>,
    /// What was open when a snapshot unmounted the volume.
    handles: Option<Handles>,
    /// Whether another instance had the data at an earlier attempt to mount it.
    was_busy: bool,
    commit_at: u64,
}

/// Stands for `/data` among a process's volumes.
pub struct StoredVolume;

pub fn init(lines: Lanes) {
    let lines = Rc::new(RefCell::new(lines));
    DATA.set(Data { lines, volume: None, handles: None, was_busy: false, commit_at: NEVER });
}

impl Volume for StoredVolume {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        DATA.try_with(|data| data.call(request, input, out)).unwrap_or(Err(Errno::IO))
    }
}

/// Commits if it is time to, and returns when it next will be.
pub fn poll() -> u64 {
    DATA.try_with(Data::poll).unwrap_or(NEVER)
}

/// Commits, and lets another instance have the data.
pub fn close() {
    DATA.try_with(|data| {
        if !data.commit() {
            end_if_bad(&Fault::unavailable(NO_ROOM));
        }
        let holds_anchor = data.volume.is_some() || data.handles.is_some();
        data.volume = None;
        data.handles = None;
        if holds_anchor {
            calls::let_go_of_anchor();
        }
    });
}

/// Commits and unmounts, so that a snapshot holds no cached block, key or nonce. The next use mounts again.
/// Returns the anchor that the app's state goes with, if it has used `/data`.
pub fn unmount() -> Result<Option<Anchor>, &'static str> {
    let unmount = |data: &mut Data| {
        if !data.commit() {
            return Err(NO_ROOM);
        }
        if let Some(volume) = data.volume.take() {
            data.handles = Some(volume.unmount());
        }
        Ok(data.handles.as_ref().map(|handles| handles.anchor))
    };
    DATA.try_with(unmount).unwrap_or(Ok(None))
}

/// Lets the next use mount the volume in whatever state it has, with nothing open.
pub fn forget_open_files() {
    DATA.try_with(|data| data.handles = None);
}

/// Takes the anchor, after giving an instance that is ending the time to let go of it.
pub fn take_anchor() -> Result<Anchor, Error> {
    let deadline = time::now() + HANDOVER;
    loop {
        match calls::anchor(None) {
            Err(Error::Busy) if time::now() < deadline => time::pause(5 * MILLISECOND),
            taken => return taken,
        }
    }
}

impl Data {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        if self.volume.is_none() {
            self.mount()?;
        }
        let volume = self.volume.as_deref_mut().ok_or(Errno::IO)?;
        let outcome = volume.call(request, input, out);
        if let Some(fault) = volume.medium.fault() {
            end_if_bad(fault);
        }
        if volume.medium.has_work() && self.commit_at == NEVER {
            self.commit_at = time::now() + COMMIT_DELAY;
        }
        outcome
    }

    fn poll(&mut self) -> u64 {
        if self.commit_at == NEVER || time::now() < self.commit_at {
            return self.commit_at;
        }
        if self.commit() {
            self.commit_at = NEVER;
        } else {
            log::warn!("the store has no room, so changes to /data wait in memory");
            self.commit_at = time::now() + RETRY_DELAY;
        }
        self.commit_at
    }

    fn mount(&mut self) -> Result<(), Errno> {
        if !self.was_busy {
            // This only waits for a handover. If the anchor can't be had, mounting says why.
            let _ = take_anchor();
        }
        let key = calls::app_key(KeyScope::App).map_err(|_| Errno::IO)?;
        let link = Box::new(StorageLink::new(self.lines.clone()));
        let mounted = DataVolume::mount(link, &key, || calls::clock(Clock::Wall)).inspect_err(end_if_bad);
        if mounted.is_err() && !self.was_busy {
            self.was_busy = true;
            report::notify(Report::DataBusy);
        }
        let volume = self.volume.insert(Box::new(mounted?));
        if let Some(handles) = self.handles.take() {
            volume.inherit(handles).inspect_err(end_if_bad)?;
        }
        event_loop::start_alarms();
        Ok(())
    }

    /// Returns false if there is no room.
    fn commit(&mut self) -> bool {
        let Some(volume) = &mut self.volume else { return true };
        volume.medium.save().inspect_err(end_if_bad).is_ok()
    }
}

/// An app that went on would take an error for a missing file, and its user would work on with nothing saved.
fn end_if_bad(fault: &Fault) {
    if let Fault::Bad(problem, cause) = fault {
        report::fatal(Report::BadData(*problem), format_args!("{cause}"));
    }
}
