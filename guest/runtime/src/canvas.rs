//! The pixels that the runtime shares with the window. They are packed away while the tab is hidden, and for a snapshot.

use crate::local::Local;
use crate::picture::Picture;
use crate::wasm_memory::Result;
use crate::{display, setup, space, spare_copy};
use pico_abi::{Access, BufferId, Service, Source};
use pico_services::display::{Event, PORT, Request, Size};
use pico_services::files::Errno;
use pico_services::session::Setup;
use pico_sys::{Line, calls};

static KEEPER: Local<Option<Keeper>> = Local::new(None);

struct Keeper {
    /// It awaits the tab's hiding, or its showing if the canvas is packed.
    line: Line,
    canvas: Option<Canvas>,
    /// While there is one, nothing is mapped at the canvas's address.
    packed: Option<Picture>,
    /// Until the app draws again, packing would save little or can't be done.
    rests: bool,
}

#[derive(Clone, Copy)]
struct Canvas {
    address: u64,
    size: Size,
    /// The tail of the request for it.
    kind: &'static [u8],
}

pub fn set_line(line: Line) {
    KEEPER.with(|keeper| *keeper = Some(Keeper { line, canvas: None, packed: None, rests: false }));
}

/// # Safety
/// Nothing may still use the earlier canvas.
pub unsafe fn open(kind: &'static [u8]) -> Result<Size> {
    with(|keeper| {
        keeper.packed = None;
        if let Some(old) = keeper.canvas.take() {
            // SAFETY: the caller's promise.
            let _ = unsafe { space::unmap(old.address, bytes_in(old.size)) };
        }
        Ok(keeper.canvas.insert(fetch(&mut keeper.line, kind, None)?).size)
    })
}

/// # Safety
/// The result must not be kept across a wait, or another call of this module's.
pub unsafe fn pixels<'a>() -> Result<(&'a mut [u32], Size)> {
    with(|keeper| {
        keeper.rests = false;
        keeper.unpack();
        // SAFETY: the caller's promise.
        keeper.canvas.map(|canvas| (unsafe { canvas.pixels() }, canvas.size)).ok_or(Errno::BADF)
    })
}

/// Makes writing to all of these take few page faults.
pub fn warm(pixels: &[u32]) {
    for pixel in pixels.iter().step_by(space::FAULT_AROUND / 4) {
        // SAFETY: it is a reference.
        unsafe { core::ptr::read_volatile(pixel) };
    }
}

/// Follows the tab's hiding and showing.
pub fn attend() {
    KEEPER.if_free(|keeper| {
        let canvas = keeper.canvas.filter(|_| !keeper.line.is_waiting() && setup::has(Setup::WINDOW))?;
        match (!keeper.line.is_idle())
            .then(|| keeper.line.answer::<()>(0).is_ok_and(|answer| answer.reply.is_ok()))
        {
            None => {}
            Some(false) => keeper.rests = true,
            Some(true) if keeper.packed.is_some() => keeper.unpack(),
            Some(true) => keeper.pack(canvas),
        }
        if !keeper.rests && keeper.line.is_idle() {
            let request = if keeper.packed.is_some() { Request::AwaitShowing } else { Request::AwaitHiding };
            keeper.line.request(Service::SHELL, PORT, &request, &[]);
        }
        Some(())
    });
}

/// For a snapshot, unless it is packed already.
pub fn picture() -> Option<Picture> {
    let canvas = KEEPER.if_free(|keeper| keeper.canvas.filter(|_| keeper.packed.is_none()))??;
    Some(canvas.packed_by(Picture::pack))
}

/// Shows the picture on a new container's canvas.
pub fn rejoin(picture: Option<Picture>) {
    KEEPER.if_free(|keeper| {
        keeper.packed = keeper.packed.take().or(picture);
        keeper.unpack();
    });
}

pub fn bytes_in(size: Size) -> u64 {
    (u64::from(size.width) * u64::from(size.height)).saturating_mul(4)
}

fn with<T>(work: impl FnOnce(&mut Keeper) -> Result<T>) -> Result<T> {
    KEEPER.if_free(work).unwrap_or(Err(Errno::NOTSUP))
}

impl Keeper {
    fn pack(&mut self, canvas: Canvas) {
        self.packed = canvas.packed_by(Picture::pack_if_small);
        self.rests = self.packed.is_none();
        if self.packed.is_some() {
            // SAFETY: `pixels` unpacks before it gives them out again.
            let _ = unsafe { calls::map_zeroes(canvas.address, bytes_in(canvas.size), Access::None) };
            spare_copy::pack();
        }
    }

    /// If the tab now has another size, the app draws on plain memory until it opens a canvas of that.
    fn unpack(&mut self) {
        let Some((picture, old)) = self.packed.take().zip(self.canvas) else { return };
        // SAFETY: the range is the canvas's, and nothing is mapped there.
        let _ = unsafe { calls::map_zeroes(old.address, bytes_in(old.size), Access::ReadWrite) };
        let Ok(new) = fetch(&mut self.line, old.kind, Some(old)) else { return };
        // SAFETY: it was just mapped.
        let pixels = unsafe { new.pixels() };
        warm(pixels);
        picture.unpack(pixels, new.size.width as usize);
        // The reply may be long in coming, and nothing depends on it.
        self.line.request(Service::SHELL, PORT, &Request::Present(new.size.bounds()), &[]);
        self.line.request(Service::SHELL, PORT, &Request::AwaitHiding, &[]);
        if new.address != old.address {
            // SAFETY: only this knows the range.
            let _ = unsafe { space::unmap(new.address, bytes_in(new.size)) };
            display::announce(Event::RESIZE);
        }
    }
}

impl Canvas {
    /// # Safety
    /// It must be mapped, and nothing else may use it meanwhile. The shell only reads it.
    unsafe fn pixels<'a>(self) -> &'a mut [u32] {
        // SAFETY: the caller's promise.
        unsafe { core::slice::from_raw_parts_mut(self.address as *mut u32, bytes_in(self.size) as usize / 4) }
    }

    /// It must not be packed.
    fn packed_by<T>(self, pack: fn(&[u32], usize) -> T) -> T {
        // SAFETY: it is mapped, and nobody keeps its pixels across a wait, which is where this is called.
        pack(unsafe { self.pixels() }, self.size.width as usize)
    }
}

/// Maps a new canvas: in place of `old`, if that has the same size.
fn fetch(line: &mut Line, kind: &'static [u8], old: Option<Canvas>) -> Result<Canvas> {
    line.request(Service::SHELL, PORT, &Request::Canvas, kind);
    let (size, buffer): (Size, BufferId) =
        line.shell_answer().map(|(size, _, envelope)| (size, envelope.buffer)).map_err(|_| Errno::NOTSUP)?;
    let place = old
        .filter(|old| old.size == size)
        .map_or_else(|| space::reserve(bytes_in(size)), |old| Ok(old.address));
    let mapped = place.and_then(|address| {
        // SAFETY: the range holds nothing that is needed. The kernel checks that the canvas is this long.
        unsafe { calls::map(address, bytes_in(size), Access::ReadWrite, (Source::Canvas, buffer, 0)) }
            .map(|()| address)
    });
    calls::release(buffer);
    mapped.map(|address| Canvas { address, size, kind }).map_err(|_| Errno::NOMEM)
}
