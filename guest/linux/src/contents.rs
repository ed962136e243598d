//! The bytes of an open regular file, which descriptors and mappings share.

use crate::errno::*;
use pico_abi::BufferId;
use pico_services::files::{LockKind, Status, Times};

/// Where a file's bytes lie in a sealed buffer, with zeroes after them up to the next page.
#[derive(Clone, Copy)]
pub struct InBuffer {
    pub buffer: BufferId,
    pub offset: u64,
}

/// The defaults are those of a file that never changes.
pub trait Contents {
    fn size(&self) -> Result<u64>;

    /// Returns how many bytes it read: fewer only at the end.
    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize>;

    /// Writes all of `bytes`, at the end if there is no offset. Returns where the write ended.
    fn write_at(&self, _offset: Option<u64>, _bytes: &[u8]) -> Result<u64> {
        Err(EROFS)
    }

    fn resize(&self, _size: u64) -> Result {
        Err(EROFS)
    }

    fn sync(&self) -> Result {
        Ok(())
    }

    /// `None` if what was last learnt of the file still holds.
    fn status(&self) -> Result<Option<Status>> {
        Ok(None)
    }

    fn set_mode(&self, _mode: u16) -> Result {
        Err(EROFS)
    }

    fn set_times(&self, _times: Times) -> Result {
        Err(EROFS)
    }

    /// Takes a lock against programs outside the container. Without a range, it is that of `flock`.
    fn lock(&self, _kind: LockKind, _range: Option<(u64, u64)>) -> Result {
        Ok(())
    }

    /// Says where the file can be mapped from, with no copy.
    fn in_buffer(&self) -> Option<InBuffer> {
        None
    }

    /// Returns how many bytes are worth copying for a fault at this offset.
    fn read_ahead(&self, _offset: u64) -> u64 {
        u64::MAX
    }
}

/// Copies what `bytes` has from `offset` on, and returns how much that was.
pub fn read_from(bytes: &[u8], offset: u64, out: &mut [u8]) -> usize {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    let count = rest.len().min(out.len());
    out[..count].copy_from_slice(&rest[..count]);
    count
}

/// A file that the runtime has made up.
impl Contents for alloc::vec::Vec<u8> {
    fn size(&self) -> Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        Ok(read_from(self, offset, out))
    }
}
