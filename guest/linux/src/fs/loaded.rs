//! A file of the host whose status, and perhaps bytes, came with its opening. So reading it takes one round trip.

use super::node::epoch;
use super::volume::VolumeFile;
use crate::contents::{Contents, read_from};
use crate::errno::*;
use alloc::vec::Vec;
use core::cell::{Ref, RefCell};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use pico_services::files::{LockKind, Request, Status, Times};

/// Counts the requests that may have changed a file of the host. Two shared folders may hold the same file.
static CHANGES: AtomicU64 = AtomicU64::new(0);

pub struct LoadedFile {
    pub file: VolumeFile,
    /// `None` once it is out of date.
    first_look: RefCell<Option<FirstLook>>,
}

struct FirstLook {
    status: Status,
    bytes: Option<Vec<u8>>,
    epoch: u32,
    changes: u64,
}

/// Call it for each request to a folder of the host.
pub fn note(request: &Request<'_>) {
    let only_reads = matches!(
        request,
        Request::Load { .. }
            | Request::Read { .. }
            | Request::Close(_)
            | Request::Status(_)
            | Request::StatusAt(_)
            | Request::ReadTarget(_)
            | Request::ListAll(_)
            | Request::ListStatus { .. }
    );
    if !only_reads {
        CHANGES.fetch_add(1, Relaxed);
    }
}

impl LoadedFile {
    pub fn new(file: VolumeFile, status: Status, bytes: Option<Vec<u8>>) -> Self {
        let first_look = FirstLook { status, bytes, epoch: epoch(), changes: CHANGES.load(Relaxed) };
        Self { file, first_look: RefCell::new(Some(first_look)) }
    }

    pub fn take_bytes(&self) -> Option<Vec<u8>> {
        self.first_look.take()?.bytes
    }

    fn current_look(&self) -> Option<Ref<'_, FirstLook>> {
        let is_old = |look: &mut FirstLook| look.epoch != epoch() || look.changes != CHANGES.load(Relaxed);
        self.first_look.borrow_mut().take_if(is_old);
        Ref::filter_map(self.first_look.borrow(), Option::as_ref).ok()
    }
}

impl Contents for LoadedFile {
    fn size(&self) -> Result<u64> {
        self.current_look().map_or_else(|| self.file.size(), |look| Ok(look.status.stat.size))
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        match self.current_look().as_ref().and_then(|look| look.bytes.as_ref()) {
            Some(bytes) => Ok(read_from(bytes, offset, out)),
            None => self.file.read_at(offset, out),
        }
    }

    fn sync(&self) -> Result {
        self.file.sync()
    }

    fn status(&self) -> Result<Option<Status>> {
        self.current_look().map_or_else(|| self.file.status(), |look| Ok(Some(look.status)))
    }

    fn set_mode(&self, mode: u16) -> Result {
        self.file.set_mode(mode)
    }

    fn set_times(&self, times: Times) -> Result {
        self.file.set_times(times)
    }

    fn lock(&self, kind: LockKind, range: Option<(u64, u64)>) -> Result {
        self.file.lock(kind, range)
    }
}
