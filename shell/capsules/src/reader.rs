//! Reads one file. Whoever knew its key may have written anything.

use crate::contents::{Contents, Frame, MAX_CONTENTS, MAX_FRAME, MAX_STORED};
use crate::preamble::{Cipher, Preamble};
use crate::{Codec, Error, Result};
use pico_services::snapshots::MAX_SEGMENTS;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;

pub struct Reader {
    file: File,
    cipher: Cipher,
    pub preamble: Preamble,
    pub contents: Contents,
}

impl Reader {
    pub fn open(file: File, preamble: Preamble, key: &[u8; 32]) -> Result<Self> {
        let cipher = Cipher::new(key)?;
        let mut this = Self { file, cipher, preamble, contents: Contents::default() };
        let end = this.file.metadata()?.len().saturating_sub(4);
        let length = u32::from_le_bytes(this.stored(end, 4)?.try_into().map_err(|_| Error::Damaged)?);
        let offset =
            end.checked_sub(length.into()).filter(|_| length <= MAX_CONTENTS).ok_or(Error::Damaged)?;
        let contents = this.cipher.open(offset, true, this.stored(offset, length)?)?;
        this.contents = postcard::from_bytes(&contents).map_err(|_| Error::Damaged)?;
        // No two frames share bytes, so the work of reading them grows only with the file.
        let stored: u64 = this.frames().map(|frame| u64::from(frame.stored)).sum();
        let is_sound =
            |frame: &Frame| (16..=MAX_STORED).contains(&frame.stored) && frame.plain as usize <= MAX_FRAME;
        let is_sound =
            stored <= offset && this.contents.parts.len() <= MAX_SEGMENTS + 1 && this.frames().all(is_sound);
        is_sound.then_some(this).ok_or(Error::Damaged)
    }

    /// `prefix` is the base's frame, for a delta.
    pub fn frame(&self, frame: &Frame, prefix: &[u8], codec: &Codec) -> Result<Vec<u8>> {
        codec.unpack(&self.packed(frame)?, frame.is_delta.then_some(prefix), frame.plain)
    }

    /// Checks that no byte has changed.
    pub fn authenticate(&self) -> Result {
        self.frames().try_for_each(|frame| self.packed(frame).map(drop))
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.contents.parts.values().flatten().chain(&self.contents.block_frames)
    }

    pub fn packed(&self, frame: &Frame) -> Result<Vec<u8>> {
        self.cipher.open(frame.offset, false, self.stored(frame.offset, frame.stored)?)
    }

    fn stored(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        match self.file.read_exact_at(&mut bytes, offset) {
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidInput) => {
                Err(Error::Damaged)
            }
            read => Ok(read.map(|()| bytes)?),
        }
    }
}
