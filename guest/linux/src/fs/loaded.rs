//! A file of the host that is open for reading. Its status comes with its opening, and so do a small file's bytes. A
//! large file is read ahead. Each round trip thus serves many calls.

use super::node::epoch;
use super::volume::VolumeFile;
use crate::contents::{Contents, read_from};
use crate::errno::*;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use pico_services::MAX_TAIL;
use pico_services::files::{LockKind, Request, Status, Times};

/// Counts the requests that may have changed a file of the host. Two shared folders may hold the same file.
static CHANGES: AtomicU64 = AtomicU64::new(0);

pub struct LoadedFile {
    pub file: VolumeFile,
    first_status: Status,
    opened_at: Moment,
    window: RefCell<Option<Window>>,
    /// Where the last read ended.
    next_offset: Cell<Option<u64>>,
}

/// What was learnt at one moment is believed until another begins.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Moment {
    epoch: u32,
    changes: u64,
}

/// Some of the file's bytes.
struct Window {
    start: u64,
    bytes: Vec<u8>,
    /// Whether the file ends with them.
    is_last: bool,
    read_at: Moment,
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

impl Moment {
    fn now() -> Self {
        Self { epoch: epoch(), changes: CHANGES.load(Relaxed) }
    }
}

impl Window {
    /// Returns `None` unless it has all that a read of the file would give.
    fn read(&self, offset: u64, out: &mut [u8]) -> Option<usize> {
        let skipped = offset.checked_sub(self.start).filter(|_| self.read_at == Moment::now())?;
        let has_enough = self.is_last || skipped.saturating_add(out.len() as u64) <= self.bytes.len() as u64;
        has_enough.then(|| read_from(&self.bytes, skipped, out))
    }
}

impl LoadedFile {
    pub fn new(file: VolumeFile, first_status: Status, all_bytes: Option<Vec<u8>>) -> Self {
        let opened_at = Moment::now();
        let window = all_bytes.map(|bytes| Window { start: 0, bytes, is_last: true, read_at: opened_at });
        Self { file, first_status, opened_at, window: RefCell::new(window), next_offset: Cell::new(None) }
    }

    /// Returns all of its bytes, if they came with its opening. Call it before any read.
    pub fn take_bytes(&self) -> Option<Vec<u8>> {
        Some(self.window.take()?.bytes)
    }

    fn current_status(&self) -> Option<Status> {
        (self.opened_at == Moment::now()).then_some(self.first_status)
    }

    fn read_from_host(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        self.window.take();
        if self.next_offset.get() != Some(offset) || out.len() > MAX_TAIL / 2 {
            return self.file.read_at(offset, out);
        }
        let mut bytes = alloc::vec![0; MAX_TAIL];
        let count = self.file.read_at(offset, &mut bytes)?;
        bytes.truncate(count);
        let count = read_from(&bytes, 0, out);
        // A program that follows a growing file asks again at its end, and must then be told what is new.
        self.window.replace(Some(Window { start: offset, bytes, is_last: false, read_at: Moment::now() }));
        Ok(count)
    }
}

impl Contents for LoadedFile {
    fn size(&self) -> Result<u64> {
        self.current_status().map_or_else(|| self.file.size(), |status| Ok(status.stat.size))
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let at_hand = self.window.borrow().as_ref().and_then(|window| window.read(offset, out));
        let count = at_hand.map_or_else(|| self.read_from_host(offset, out), Ok)?;
        self.next_offset.set(Some(offset + count as u64));
        Ok(count)
    }

    fn sync(&self) -> Result {
        self.file.sync()
    }

    fn status(&self) -> Result<Option<Status>> {
        self.current_status().map_or_else(|| self.file.status(), |status| Ok(Some(status)))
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
