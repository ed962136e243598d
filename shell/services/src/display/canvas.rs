//! The shell's view of the pixels that an app draws in.

use pico_huge_pages::HUGE_PAGE;
use pico_services::display::{Rect, Size};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, munmap};
use std::fs::File;
use std::sync::Arc;

pub struct Canvas {
    address: usize,
    pub size: Size,
    pub file: Arc<File>,
}

impl Canvas {
    pub fn length(size: Size) -> usize {
        size.width as usize * size.height as usize * 4
    }

    /// The length of the buffer for it. That is whole huge pages, unless one would be mostly wasted.
    pub fn buffer_length(size: Size) -> u64 {
        let length = Self::length(size);
        (if length < HUGE_PAGE / 2 { length } else { length.next_multiple_of(HUGE_PAGE) }) as u64
    }

    /// `file` must be a canvas from the kernel, whose length is sealed.
    pub fn map(file: File, size: Size) -> std::io::Result<Self> {
        // SAFETY: a new mapping, at a place of the kernel's choosing.
        let address = unsafe {
            mmap(std::ptr::null_mut(), Self::length(size), ProtFlags::READ, MapFlags::SHARED, &file, 0)
        }?;
        Ok(Self { address: address as usize, size, file: Arc::new(file) })
    }

    /// Makes all of its pages at once, while the app draws, which is quicker than a fault for each on both sides.
    pub fn populate(&self) {
        // SAFETY: the range is this mapping, and the advice changes none of its bytes. An older Linux refuses it.
        let _ =
            unsafe { madvise(self.address as *mut _, Self::length(self.size), Advice::LinuxPopulateRead) };
    }

    /// Copies to rows that are `stride` pixels apart. What lies beyond the canvas, as while the window grows, gets the
    /// colour of its last pixel.
    pub fn copy(&self, part: Rect, target: &mut [u32], stride: usize) {
        let (inside, mut backdrop) = (part.overlap(self.size.bounds()), [0]);
        self.read(Self::length(self.size) / 4 - 1, &mut backdrop);
        let mut sources = inside.rows(self.size).filter(|_| !inside.is_empty());
        for row in target.chunks_mut(stride).take(part.height as usize) {
            let source = sources.next().unwrap_or_default();
            let (covered, rest) = row[..part.width as usize].split_at_mut(source.len());
            self.read(source.start, covered);
            rest.fill(backdrop[0]);
        }
    }

    fn read(&self, start: usize, target: &mut [u32]) {
        assert!((start + target.len()) * 4 <= Self::length(self.size));
        // SAFETY: the range is mapped, and can't shrink. The app may write it meanwhile, so no reference to it is
        // made; each byte is read once, and any bytes are pixels.
        unsafe {
            (self.address as *const u32).add(start).copy_to_nonoverlapping(target.as_mut_ptr(), target.len())
        };
        // The top byte must be zero: some displays would take it for transparency.
        target.iter_mut().for_each(|pixel| *pixel &= 0x00ff_ffff);
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and nothing refers to it.
        let _ = unsafe { munmap(self.address as *mut _, Self::length(self.size)) };
    }
}
