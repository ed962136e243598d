//! An open file or folder, and the streams on a file.

use crate::app::{Kind, Resource};
use crate::streams::{MAX_READ, Sink, Source};
use alloc::rc::Rc;
use core::cell::Cell;
use pico_os::files::Descriptors;
use pico_os::{Errno, Result, SharedProcess};

pub struct Descriptor {
    pub fd: u32,
    /// What to close it in, once its handle and its streams have gone. `None` for a folder that is open from the start.
    pub owner: Option<SharedProcess>,
}

pub struct FileStream {
    pub file: Rc<Descriptor>,
    /// `None` to append.
    pub position: Cell<Option<u64>>,
}

impl Resource for Descriptor {
    const KIND: Kind = Kind::Descriptor;
}

impl Descriptor {
    /// Returns how many bytes it read: fewer only at the end.
    pub fn read(&self, descriptors: &mut Descriptors, offset: u64, out: &mut [u8]) -> Result<usize> {
        let file = *descriptors.file(self.fd)?;
        if !file.can_read {
            return Err(Errno::BADF);
        }
        descriptors.read_at(file.opened, offset, out)
    }

    /// With no offset, it appends.
    pub fn write(&self, descriptors: &mut Descriptors, offset: Option<u64>, bytes: &[u8]) -> Result {
        descriptors.file(self.fd)?.appends = offset.is_none();
        descriptors.write(self.fd, offset, bytes)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if let Some(process) = &mut self.owner
            && let Err(Errno(number)) = process.descriptors.close(self.fd)
        {
            log::warn!("a file could not be closed: WASI's error {number}");
        }
    }
}

impl FileStream {
    fn advance(&self, count: usize) {
        self.position.set(self.position.get().map(|position| position.saturating_add(count as u64)));
    }
}

impl Source for FileStream {
    fn is_ready(&self, _: &mut SharedProcess) -> bool {
        true
    }

    fn read(&self, process: &mut SharedProcess, out: &mut [u8]) -> Result<usize> {
        let count = self.file.read(&mut process.descriptors, self.position.get().unwrap_or(0), out)?;
        self.advance(count);
        Ok(count)
    }
}

impl Sink for FileStream {
    fn room(&self) -> Result<u64> {
        Ok(MAX_READ)
    }

    fn write(&self, process: &mut SharedProcess, bytes: &[u8]) -> Result {
        self.file.write(&mut process.descriptors, self.position.get(), bytes)?;
        self.advance(bytes.len());
        Ok(())
    }
}
