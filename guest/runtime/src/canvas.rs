//! The pixels that the runtime shares with the window, and how they get to a new one.

use crate::local::Local;
use crate::regions::{self, Kind};
use crate::space;
use crate::wasm_memory::Result;
use pico_abi::{Access, BufferId, Service, Source};
use pico_services::display::{PORT, Request, Size};
use pico_services::files::Errno;
use pico_sys::{Line, calls};

static CANVAS: Local<Option<Canvas>> = Local::new(None);

#[derive(Clone, Copy)]
pub struct Canvas {
    pub address: u64,
    pub size: Size,
    /// The tail of the request for it.
    kind: &'static [u8],
    /// Where in its own memory the app last had the same pixels.
    source: Option<u64>,
}

/// Where a snapshot holds what the canvas shows.
pub struct Picture {
    address: u64,
    /// How long it is, if it was made for the snapshot.
    copied: Option<u64>,
}

pub fn get() -> Result<Canvas> {
    CANVAS.with(|canvas| *canvas).ok_or(Errno::BADF)
}

/// # Safety
/// Nothing may still use the earlier canvas.
pub unsafe fn open(line: &mut Line, kind: &'static [u8]) -> Result<Size> {
    if let Some(old) = CANVAS.with(Option::take) {
        // SAFETY: the caller's promise.
        let _ = unsafe { space::unmap(old.address, bytes_in(old.size)) };
    }
    let (size, buffer) = ask(line, kind)?;
    // SAFETY: the range was just reserved.
    let mapped =
        space::reserve(bytes_in(size)).ok().and_then(|address| unsafe { map(address, size, buffer) });
    calls::release(buffer);
    let address = mapped.ok_or(Errno::NOMEM)?;
    CANVAS.with(|canvas| *canvas = Some(Canvas { address, size, kind, source: None }));
    Ok(size)
}

/// `source` is in a Wasm memory, which never shrinks or moves.
pub fn note_source(source: &[u8]) {
    CANVAS.if_free(|canvas| canvas.source = Some(source.as_ptr() as u64));
}

/// The app's own pixels serve, unless it has changed them since.
pub fn picture() -> Option<Picture> {
    let Canvas { address, size, source, .. } = get().ok()?;
    // SAFETY: a canvas of this size is at each address, and nothing changes one meanwhile.
    unsafe {
        if let Some(source) = source.filter(|&source| bytes_at(source, size) == bytes_at(address, size)) {
            return Some(Picture { address: source, copied: None });
        }
        let copy = space::map_scratch(bytes_in(size), Access::ReadWrite).ok()?;
        regions::note(copy, bytes_in(size), Some(Kind::Lazy));
        bytes_at(copy, size).copy_from_slice(bytes_at(address, size));
        Some(Picture { address: copy, copied: Some(bytes_in(size)) })
    }
}

impl Drop for Picture {
    fn drop(&mut self) {
        if let Some(length) = self.copied {
            crate::snapshot::forget(self.address, length);
            // SAFETY: only this knows the range.
            let _ = unsafe { space::unmap(self.address, length) };
        }
    }
}

/// Shows the picture on a new container's canvas. Returns whether that has the old one's size. If not, the app
/// draws on plain memory until it opens another.
pub fn rejoin(line: &mut Line, picture: Option<&Picture>) -> bool {
    let Ok(old) = get() else { return true };
    // SAFETY: the range is the canvas's, and nothing is mapped there in this container.
    let _ = unsafe { calls::map_zeroes(old.address, bytes_in(old.size), Access::ReadWrite) };
    let Ok((size, buffer)) = ask(line, old.kind) else { return true };
    let place = if size == old.size { Some(old.address) } else { space::reserve(bytes_in(size)).ok() };
    // SAFETY: the range is as above, or was just reserved.
    let mapped = place.and_then(|address| unsafe { map(address, size, buffer) });
    calls::release(buffer);
    if let Some((address, picture)) = mapped.zip(picture) {
        // SAFETY: each is mapped with its size, and they don't overlap.
        let (to, from) = unsafe { (bytes_at(address, size), bytes_at(picture.address, old.size)) };
        let (stride, old_stride) = (size.width.max(1) as usize * 4, old.size.width.max(1) as usize * 4);
        for (to, from) in to.chunks_mut(stride).zip(from.chunks(old_stride)) {
            to[..stride.min(old_stride)].copy_from_slice(&from[..stride.min(old_stride)]);
        }
        line.request(Service::SHELL, PORT, &Request::Present(size.bounds()), &[]);
        let _ = line.shell_answer::<()>();
    }
    if let Some(address) = place.filter(|&address| address != old.address) {
        // SAFETY: only this knows the range.
        let _ = unsafe { space::unmap(address, bytes_in(size)) };
    }
    size == old.size
}

pub fn bytes_in(size: Size) -> u64 {
    (u64::from(size.width) * u64::from(size.height)).saturating_mul(4)
}

fn ask(line: &mut Line, kind: &[u8]) -> Result<(Size, BufferId)> {
    line.request(Service::SHELL, PORT, &Request::Canvas, kind);
    line.shell_answer::<Size>().map(|(size, _, envelope)| (size, envelope.buffer)).map_err(|_| Errno::NOTSUP)
}

/// # Safety
/// Whatever was in the range is lost.
unsafe fn map(address: u64, size: Size, buffer: BufferId) -> Option<u64> {
    // SAFETY: the caller's promise. The kernel checks that the canvas is this long.
    unsafe { calls::map(address, bytes_in(size), Access::ReadWrite, (Source::Canvas, buffer, 0)) }
        .ok()
        .map(|()| address)
}

/// # Safety
/// That much must be mapped there, and nothing else may use it meanwhile.
unsafe fn bytes_at<'a>(address: u64, size: Size) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::slice::from_raw_parts_mut(address as *mut u8, bytes_in(size) as usize) }
}
