//! Bytes that stay on disk until they are needed.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// A range of an open file.
#[derive(Clone)]
pub struct Bytes {
    pub file: Arc<File>,
    pub offset: u64,
    pub size: u64,
}

/// Equal for two [`Bytes`] that are the same range of the same open file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    file: usize,
    offset: u64,
    size: u64,
}

impl Bytes {
    pub fn whole(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self { file: Arc::new(file), offset: 0, size })
    }

    /// `None` if the range passes the end.
    pub fn slice(&self, offset: u64, size: u64) -> Option<Self> {
        let fits = offset.checked_add(size)? <= self.size;
        fits.then(|| Self { file: self.file.clone(), offset: self.offset + offset, size })
    }

    /// Fills `out`, which must end within these bytes.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(out, self.offset + offset)
    }

    /// Reads all of the bytes, or the first `limit`.
    pub fn read_up_to(&self, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size.min(limit) as usize];
        self.read_at(0, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn identity(&self) -> Identity {
        Identity { file: Arc::as_ptr(&self.file).addr(), offset: self.offset, size: self.size }
    }
}
