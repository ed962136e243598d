//! Writes a file from start to end.

use crate::contents::{self, About, Contents, Digest, Frame, MAX_CONTENTS, MAX_FRAME, Part};
use crate::preamble::{self, Cipher, Preamble, Secret};
use crate::{Chain, Codec, Error, Result};
use std::collections::BTreeMap;
use std::io::{Read, Write};
use zerocopy::IntoBytes;

/// zstd's levels: for a snapshot, which someone waits for, and for a capsule, which travels.
const QUICK: i32 = 1;
const SMALL: i32 = 9;

pub struct Writer<'a, W> {
    out: W,
    cipher: Cipher,
    codec: Codec,
    level: i32,
    base: Option<&'a Chain>,
    /// The base's blocks that have not come again.
    unseen: BTreeMap<u64, (u32, Digest)>,
    /// Blocks that await a frame.
    blocks: Vec<u8>,
    contents: Contents,
    length: u64,
    /// The most bytes that the file may take.
    pub limit: u64,
}

impl<'a, W: Write> Writer<'a, W> {
    pub fn new(mut out: W, secret: Secret<'_>, codec: &Codec) -> Result<Self> {
        let (preamble, key) = preamble::first(secret)?;
        out.write_all(preamble.as_bytes())?;
        let level = if matches!(secret, Secret::AppKey(_)) { QUICK } else { SMALL };
        Ok(Self { codec: codec.clone(), level, ..Self::after_preamble(out, &key)? })
    }

    /// For a file that holds only what differs from `base`, under the same secret.
    pub fn after(mut out: W, base: &'a Chain) -> Result<Self> {
        let (preamble, key) = base.next_preamble()?;
        out.write_all(preamble.as_bytes())?;
        Ok(Self {
            codec: base.codec.clone(),
            level: SMALL,
            base: Some(base),
            unseen: base.blocks(),
            ..Self::after_preamble(out, &key)?
        })
    }

    /// For a jailed writer of a snapshot whose preamble has been written, by whoever derived this key from it.
    pub(crate) fn after_preamble(out: W, key: &[u8; 32]) -> Result<Self> {
        Ok(Self {
            out,
            cipher: Cipher::new(key)?,
            codec: Codec::IN_THIS_PROCESS,
            level: QUICK,
            base: None,
            unseen: BTreeMap::new(),
            blocks: Vec::new(),
            contents: Contents::default(),
            length: size_of::<Preamble>() as u64,
            limit: u64::MAX,
        })
    }

    pub fn has(&self, part: Part) -> bool {
        self.contents.parts.contains_key(&part)
    }

    pub fn add(&mut self, part: Part, mut bytes: impl Read) -> Result {
        let mut plain = Vec::new();
        while (&mut bytes).take(MAX_FRAME as u64).read_to_end(&mut plain)? > 0 {
            self.add_frame(part, &plain)?;
            plain.clear();
        }
        Ok(())
    }

    /// Adds a part of another file.
    pub fn copy(&mut self, part: Part, from: &Chain) -> Result {
        for index in 0.. {
            let Some(plain) = from.frame(part, index)? else { break };
            self.add_frame(part, &plain)?;
        }
        Ok(())
    }

    pub fn add_block(&mut self, number: u64, block: &[u8]) -> Result {
        let (length, digest) = (block.len() as u32, contents::digest(block));
        if self.unseen.remove(&number) != Some((length, digest)) {
            if self.blocks.len() + block.len() > MAX_FRAME {
                self.flush_blocks()?;
            }
            self.blocks.extend(block);
            self.contents.added.push((number, length, digest));
        }
        Ok(())
    }

    pub fn finish(mut self, about: About) -> Result<W> {
        self.flush_blocks()?;
        (self.contents.about, self.contents.removed) = (about, self.unseen.keys().copied().collect());
        let contents = postcard::to_allocvec(&self.contents).map_err(|_| Error::Damaged)?;
        if contents.len() + 16 > MAX_CONTENTS as usize {
            return Err(Error::TooLarge(MAX_CONTENTS.into()));
        }
        let stored = self.put(contents, true)?;
        self.out.write_all(&stored.to_le_bytes())?;
        Ok(self.out)
    }

    fn add_frame(&mut self, part: Part, plain: &[u8]) -> Result {
        let index = self.contents.parts.get(&part).map_or(0, Vec::len);
        let prefix = self.base.map(|base| base.frame(part, index)).transpose()?.flatten();
        let frame = self.frame(plain, prefix.as_deref())?;
        self.contents.parts.entry(part).or_default().push(frame);
        Ok(())
    }

    fn flush_blocks(&mut self) -> Result {
        let blocks = std::mem::take(&mut self.blocks);
        if !blocks.is_empty() {
            // They are encrypted already, so they wouldn't shrink.
            let (offset, plain) = (self.length, blocks.len() as u32);
            let frame = Frame { offset, stored: self.put(blocks, false)?, plain, is_delta: false };
            self.contents.block_frames.push(frame);
        }
        Ok(())
    }

    fn frame(&mut self, plain: &[u8], prefix: Option<&[u8]>) -> Result<Frame> {
        let packed = self.codec.pack(plain, prefix, self.level)?;
        let offset = self.length;
        Ok(Frame {
            offset,
            stored: self.put(packed, false)?,
            plain: plain.len() as u32,
            is_delta: prefix.is_some(),
        })
    }

    fn put(&mut self, mut bytes: Vec<u8>, is_last: bool) -> Result<u32> {
        self.cipher.seal(self.length, is_last, &mut bytes)?;
        self.length += bytes.len() as u64;
        if self.length > self.limit {
            return Err(Error::TooLarge(self.limit));
        }
        Ok(self.out.write_all(&bytes).map(|()| bytes.len() as u32)?)
    }
}
