//! A canvas that has yet to be given to its app.

use super::Canvas;
use pico_abi::BufferId;
use pico_client::Outlet;
use pico_huge_pages::HUGE_PAGE;
use pico_services::Refusal;
use pico_services::display::Size;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::io;
use std::sync::Arc;

/// Zeroed memory for a canvas, which the kernel doesn't know of yet.
pub struct Blank {
    pub file: File,
    pub length: u64,
    has_huge_pages: bool,
}

/// The shell's port holds the buffer until this is dropped.
pub struct NewCanvas<'a> {
    pub canvas: Arc<Canvas>,
    pub buffer: BufferId,
    pub has_huge_pages: bool,
    outlet: &'a Outlet,
}

impl Blank {
    pub fn make(size: Size) -> io::Result<Self> {
        let length = Canvas::buffer_length(size);
        // Linux would end this process for a file that is longer than `ulimit -f`.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| length > limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = File::from(memfd_create("buffer", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(length)?;
        let has_huge_pages = give_huge_pages(&file, length);
        Ok(Self { file, length, has_huge_pages })
    }
}

impl<'a> NewCanvas<'a> {
    /// With no `spare`, it clears the memory now.
    pub fn make(outlet: &'a Outlet, size: Size, spare: Option<Blank>) -> Result<Self, Refusal> {
        let blank = spare.map_or_else(|| Blank::make(size), Ok).map_err(refuse)?;
        let buffer = outlet.port().adopt_canvas(blank.file).map_err(refuse)?;
        match Canvas::map(buffer.file, size) {
            Ok(canvas) => Ok(Self {
                canvas: Arc::new(canvas),
                buffer: buffer.id,
                has_huge_pages: blank.has_huge_pages,
                outlet,
            }),
            Err(error) => {
                log::warn!("can't map a canvas: {error}");
                outlet.port().release(buffer.id);
                Err(Refusal::Failed)
            }
        }
    }
}

impl Drop for NewCanvas<'_> {
    fn drop(&mut self) {
        self.outlet.port().release(self.buffer);
    }
}

/// Logs why a canvas can't be made, and gives what its app is told.
pub fn refuse(error: impl std::fmt::Debug) -> Refusal {
    log::info!("can't make a canvas: {error:?}");
    Refusal::Failed
}

/// Returns whether all of the file has them.
pub fn give_huge_pages(file: &File, length: u64) -> bool {
    if let Err(error) = pico_huge_pages::allocate(file, length) {
        log::debug!("a canvas has no huge pages: {error}");
        return false;
    }
    length.is_multiple_of(HUGE_PAGE as u64)
}
