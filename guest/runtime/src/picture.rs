//! What a canvas shows, packed into runs of one colour.

use alloc::vec::Vec;

/// A canvas doesn't use a pixel's top byte, so that holds the length of a run, less one. No run leaves its row.
pub struct Picture {
    runs: Vec<u32>,
    width: usize,
}

impl Picture {
    pub fn pack(pixels: &[u32], width: usize) -> Self {
        let runs = || {
            pixels.chunks(width.max(1)).flat_map(|row| row.chunk_by(u32::eq)).flat_map(|run| run.chunks(256))
        };
        let mut packed = Vec::with_capacity(runs().count());
        packed.extend(runs().map(|run| run[0] & 0x00ff_ffff | (run.len() as u32 - 1) << 24));
        Self { runs: packed, width }
    }

    /// As a count of pixels.
    pub fn size(&self) -> usize {
        self.runs.len()
    }

    /// What doesn't fit is left out.
    pub fn unpack(&self, pixels: &mut [u32], width: usize) {
        let mut runs = self.runs.iter();
        for row in pixels.chunks_mut(width.max(1)) {
            let mut start = 0;
            while start < self.width
                && let Some(run) = runs.next()
            {
                let end = start + (run >> 24) as usize + 1;
                row[start.min(width)..end.min(width)].fill(run & 0x00ff_ffff);
                start = end;
            }
        }
    }
}
