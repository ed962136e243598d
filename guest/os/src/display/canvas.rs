//! The pixels that the runtime shares with the window. They are packed away while the tab is hidden, and for a snapshot.

use super::frame_copy;
use super::picture::Picture;
use crate::{Errno, Result, memory, setup};
use pico_abi::{Access, BufferId, Error, Service, Source};
use pico_services::display::{Event, PORT, Request, Size};
use pico_services::session::Setup;
use pico_sys::{Line, calls};

pub struct Canvas {
    /// Between other requests, this line awaits the tab's hiding, or its showing if the pixels are packed.
    line: Line,
    /// `None` until a canvas is opened.
    surface: Option<Surface>,
    /// While there is a picture here, nothing is mapped at the surface's address.
    packed: Option<Picture>,
    /// Cleared when packing would save little or can't be done, until the app draws again.
    is_worth_packing: bool,
}

/// Where the pixels are mapped.
#[derive(Clone, Copy)]
struct Surface {
    address: u64,
    size: Size,
    /// How much is mapped there. The shell may make its buffer longer than the pixels, to fill a large page.
    length: u64,
    /// The tail of the request for it.
    kind: &'static [u8],
}

impl Canvas {
    pub fn new(line: Line) -> Self {
        Self { line, surface: None, packed: None, is_worth_packing: true }
    }

    /// # Safety
    /// Nothing may still use the earlier pixels.
    pub unsafe fn open(&mut self, kind: &'static [u8]) -> Result<Size> {
        self.packed = None;
        if let Some(old) = self.surface.take() {
            // SAFETY: the caller has done with the pixels.
            unsafe { memory::discard(old.address, old.length) };
        }
        let surface = self.request_surface(kind, None)?;
        self.surface = Some(surface);
        Ok(surface.size)
    }

    /// # Safety
    /// The result must not be kept across a wait, or across another call on the canvas.
    pub unsafe fn pixels<'a>(&mut self) -> Result<(&'a mut [u32], Size)> {
        self.is_worth_packing = true;
        self.unpack();
        let surface = self.surface.ok_or(Errno::BADF)?;
        // SAFETY: the surface has just been unpacked, and the caller lets go of it before anything else can use it.
        Ok((unsafe { surface.pixels() }, surface.size))
    }

    /// Follows the tab's hiding and showing.
    pub fn poll(&mut self) {
        let Some(surface) = self.surface else { return };
        if self.line.is_waiting() || !setup::has(Setup::WINDOW) {
            return;
        }
        if !self.line.is_idle() {
            let has_changed = self.line.answer::<()>(0).is_ok_and(|answer| answer.reply.is_ok());
            if !has_changed {
                self.is_worth_packing = false;
            } else if self.packed.is_some() {
                self.unpack();
            } else {
                self.pack(surface);
            }
        }
        if self.is_worth_packing && self.line.is_idle() {
            let request = if self.packed.is_some() { Request::AwaitShowing } else { Request::AwaitHiding };
            self.line.request(Service::SHELL, PORT, &request, &[]);
        }
    }

    /// Returns a copy of the pixels, unless they are packed already.
    pub fn picture(&self) -> Option<Picture> {
        let surface = self.surface.filter(|_| self.packed.is_none())?;
        // SAFETY: the surface is not packed, and nobody keeps its pixels across a wait, which is where this is called.
        Some(Picture::pack(unsafe { surface.pixels() }, surface.width()))
    }

    /// Shows, in a new container, what was packed or else `picture`. With neither, the app draws on plain memory until
    /// it opens a canvas.
    pub fn restore(&mut self, picture: Option<Picture>) {
        if self.packed.is_none() {
            self.packed = picture;
        }
        if let Some(surface) = self.surface.filter(|_| self.packed.is_none()) {
            // SAFETY: a new container has nothing mapped there.
            unsafe { surface.replace_with_zeroes(Access::ReadWrite) };
        }
        self.unpack();
    }

    fn pack(&mut self, surface: Surface) {
        // SAFETY: the surface is not packed, and nobody keeps its pixels across a wait, which is where this is called.
        self.packed = Picture::pack_if_small(unsafe { surface.pixels() }, surface.width());
        self.is_worth_packing = self.packed.is_some();
        if self.packed.is_some() {
            // SAFETY: `pixels` unpacks before it gives them out again.
            unsafe { surface.replace_with_zeroes(Access::None) };
            frame_copy::pack();
        }
    }

    /// If the tab now has another size, the app draws on plain memory until it opens a canvas of that.
    fn unpack(&mut self) {
        let Some(picture) = self.packed.take() else { return };
        let Some(old) = self.surface else { return };
        // SAFETY: the surface was packed, so nothing is mapped there.
        unsafe { old.replace_with_zeroes(Access::ReadWrite) };
        let Ok(new) = self.request_surface(old.kind, Some(old)) else { return };
        // SAFETY: the surface has just been mapped, and nobody else has its pixels yet.
        let pixels = unsafe { new.pixels() };
        prefault(pixels);
        picture.unpack(pixels, new.width());
        // The reply may be long in coming, and nothing depends on it.
        self.line.request(Service::SHELL, PORT, &Request::Present(new.size.bounds()), &[]);
        self.line.request(Service::SHELL, PORT, &Request::AwaitHiding, &[]);
        if new.address != old.address {
            // SAFETY: only this function knows the new range.
            unsafe { memory::discard(new.address, new.length) };
            super::raise(Event::RESIZE);
        }
    }

    /// Maps a new canvas from the shell: in place of `old`, if that has the same size.
    fn request_surface(&mut self, kind: &'static [u8], old: Option<Surface>) -> Result<Surface> {
        self.line.request(Service::SHELL, PORT, &Request::Canvas, kind);
        let (size, _, envelope) = self.line.shell_answer::<Size>().map_err(|_| Errno::NOTSUP)?;
        let pixels = length_of(size);
        let reused = old.filter(|old| old.size == size);
        let length = reused.map_or(envelope.buffer_length.max(pixels), |old| old.length);
        let mapped = map(envelope.buffer, length.min(envelope.buffer_length).max(pixels), reused);
        calls::release(envelope.buffer);
        match mapped {
            Ok(address) => Ok(Surface { address, size, length, kind }),
            Err(error) => {
                log::warn!("a canvas can't be mapped: {error}");
                Err(Errno::NOMEM)
            }
        }
    }
}

impl Surface {
    fn width(self) -> usize {
        self.size.width as usize
    }

    /// # Safety
    /// The surface must be mapped, and nothing else may use it meanwhile. The shell only reads it.
    unsafe fn pixels<'a>(self) -> &'a mut [u32] {
        // SAFETY: the caller vouches for the range, which starts on a page.
        unsafe {
            core::slice::from_raw_parts_mut(self.address as *mut u32, length_of(self.size) as usize / 4)
        }
    }

    /// # Safety
    /// The pixels are lost.
    unsafe fn replace_with_zeroes(self, access: Access) {
        // SAFETY: the range is this surface's, and the caller gives up its pixels.
        if let Err(error) = unsafe { calls::map_zeroes(self.address, self.length, access) } {
            log::warn!("the canvas can't be remapped: {error}");
        }
    }
}

/// Makes writing to all of these pixels take few page faults.
pub fn prefault(pixels: &[u32]) {
    for pixel in pixels.iter().step_by(memory::FAULT_AROUND / 4) {
        // SAFETY: a reference is valid for reading.
        unsafe { core::ptr::read_volatile(pixel) };
    }
}

fn length_of(size: Size) -> u64 {
    (u64::from(size.width) * u64::from(size.height)).saturating_mul(4)
}

fn map(buffer: BufferId, length: u64, reused: Option<Surface>) -> core::result::Result<u64, Error> {
    let address = reused.map_or_else(|| memory::reserve_aligned(length), |old| Ok(old.address))?;
    // SAFETY: the range holds nothing that is needed. The kernel checks that the canvas is this long.
    unsafe { calls::map(address, length, Access::ReadWrite, (Source::Canvas, buffer, 0)) }?;
    Ok(address)
}
