//! A canvas that has yet to be given to its app.

use super::Canvas;
use pico_abi::BufferId;
use pico_client::Outlet;
use pico_huge_pages::HUGE_PAGE;
use pico_jail::Unsealed;
use pico_services::Refusal;
use pico_services::display::Size;
use std::sync::Arc;

/// The shell's port holds the buffer until this is dropped.
pub struct NewCanvas {
    pub canvas: Arc<Canvas>,
    pub buffer: BufferId,
    pub has_huge_pages: bool,
    outlet: Outlet,
}

impl NewCanvas {
    pub fn make(outlet: Outlet, size: Size) -> Result<Self, Refusal> {
        let length = Canvas::buffer_length(size);
        let buffer = create_buffer(&outlet, length)?;
        let has_huge_pages = give_huge_pages(&buffer, length);
        match Canvas::map(buffer.file, size) {
            Ok(canvas) => Ok(Self { canvas: Arc::new(canvas), buffer: buffer.id, has_huge_pages, outlet }),
            Err(error) => {
                log::warn!("can't map a canvas: {error}");
                outlet.port().release(buffer.id);
                Err(Refusal::Failed)
            }
        }
    }
}

impl Drop for NewCanvas {
    fn drop(&mut self) {
        self.outlet.port().release(self.buffer);
    }
}

/// The shell's port holds the result.
pub fn create_buffer(outlet: &Outlet, length: u64) -> Result<Unsealed, Refusal> {
    outlet.port().create_canvas(length).map_err(|error| {
        log::info!("can't make a canvas: {error:?}");
        Refusal::Failed
    })
}

/// Returns whether all of the buffer has them.
pub fn give_huge_pages(buffer: &Unsealed, length: u64) -> bool {
    if let Err(error) = pico_huge_pages::allocate(&buffer.file, length) {
        log::debug!("a canvas has no huge pages: {error}");
        return false;
    }
    length.is_multiple_of(HUGE_PAGE as u64)
}
