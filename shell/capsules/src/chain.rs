//! A file, with the bases that it needs.

use crate::contents::{self, About, Digest, Part};
use crate::preamble::{self, Id, Master, Preamble, Secret};
use crate::reader::Reader;
use crate::{Codec, Error, Result};
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

pub const MAX_CHAIN: usize = 500;

pub struct Chain {
    /// The newest first.
    files: Vec<Reader>,
    /// `None` for a file that was opened with its own key alone.
    master: Option<Master>,
    /// Where the bases were found.
    pub bases: Vec<PathBuf>,
    pub(crate) codec: Codec,
}

impl Chain {
    /// For a file that has no base.
    pub fn single(file: File, secret: Secret<'_>, codec: &Codec) -> Result<Self> {
        let preamble = preamble::read(&file)?;
        let master = secret.master(preamble.work, &preamble.salt)?;
        let key = preamble.key(&master).ok_or(Error::WrongKey)?;
        Ok(Self { master: Some(master), codec: codec.clone(), ..Self::with_file_key(file, &key)? })
    }

    /// For a file that has no base, and a jailed reader that is to open no other.
    pub(crate) fn with_file_key(file: File, key: &[u8; 32]) -> Result<Self> {
        let preamble = preamble::read(&file)?;
        Ok(Self {
            files: vec![Reader::open(file, preamble, key)?],
            master: None,
            bases: Vec::new(),
            codec: Codec::IN_THIS_PROCESS,
        })
    }

    /// Bases are found in the same folder, whatever their names.
    pub fn open(path: &Path, secret: Secret<'_>, codec: &Codec) -> Result<Self> {
        let (mut this, mut beside) = (Self::single(File::open(path)?, secret, codec)?, None);
        while let Some(base) =
            this.files.last().map(|last| last.preamble.base).filter(|&base| base != Id::default())
        {
            if this.files.len() == MAX_CHAIN {
                return Err(Error::LongChain);
            }
            let copies: Vec<PathBuf> =
                beside.get_or_insert_with(|| neighbours(path)).remove(&base).ok_or(Error::NoBase)?;
            let open = |path: &PathBuf| {
                let file = File::open(path).ok()?;
                let preamble = preamble::read(&file).ok()?;
                Some((Reader::open(file, preamble, &preamble.key(&this.master?)?).ok()?, path.clone()))
            };
            let damaged = || Error::DamagedBase(copies[0].display().to_string());
            let (reader, path) = copies.iter().find_map(open).ok_or_else(damaged)?;
            this.files.push(reader);
            this.bases.push(path);
        }
        Ok(this)
    }

    /// Says, without its secret, whether a file is one that this release can read.
    pub fn recognise(path: &Path) -> Result {
        preamble::read(&File::open(path)?).map(drop)
    }

    pub fn about(&self) -> &About {
        &self.files[0].contents.about
    }

    /// Each with its length.
    pub fn parts(&self) -> impl Iterator<Item = (Part, u64)> {
        let parts = self.files[0].contents.parts.iter();
        parts.map(|(&part, frames)| (part, frames.iter().map(|frame| u64::from(frame.plain)).sum()))
    }

    pub fn copy(&self, part: Part, out: &mut impl Write) -> Result {
        let count = self.files[0].contents.parts.get(&part).ok_or(Error::Damaged)?.len();
        (0..count).try_for_each(|index| Ok(out.write_all(&self.frame(part, index)?.ok_or(Error::Damaged)?)?))
    }

    pub fn read(&self, part: Part, most: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.parts().find(|&(found, length)| found == part && length <= most as u64).ok_or(Error::Damaged)?;
        self.copy(part, &mut bytes).map(|()| bytes)
    }

    /// Checks that no byte of any of its files has changed.
    pub fn authenticate(&self) -> Result {
        self.files[0].authenticate()?;
        self.files[1..].iter().zip(&self.bases).try_for_each(|(file, path)| {
            file.authenticate().map_err(|_| Error::DamagedBase(path.display().to_string()))
        })
    }

    /// How many blocks of `/data` it has, and their bytes.
    pub fn data_size(&self) -> (u64, u64) {
        let blocks = self.blocks();
        (blocks.len() as u64, blocks.values().map(|&(length, _)| u64::from(length)).sum())
    }

    /// Gives each block of `/data` once, with its number.
    pub fn each_block<E: From<Error>>(
        &self,
        mut visit: impl FnMut(u64, &[u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut wanted = self.blocks();
        for file in self.files.iter().rev() {
            let (mut frames, mut bytes, mut start) = (file.contents.block_frames.iter(), Vec::new(), 0);
            for &(number, length, digest) in &file.contents.added {
                if start == bytes.len() && length > 0 {
                    (bytes, start) = (file.packed(frames.next().ok_or(Error::Damaged)?)?, 0);
                }
                let block = bytes.get(start..start + length as usize).ok_or(Error::Damaged)?;
                start += block.len();
                if wanted.get(&number) == Some(&(length, digest)) {
                    wanted.remove(&number);
                    visit(
                        number,
                        Some(block)
                            .filter(|block| contents::digest(block) == digest)
                            .ok_or(Error::Damaged)?,
                    )?;
                }
            }
        }
        if wanted.is_empty() { Ok(()) } else { Err(Error::Damaged.into()) }
    }

    pub(crate) fn blocks(&self) -> BTreeMap<u64, (u32, Digest)> {
        let mut blocks = BTreeMap::new();
        for contents in self.files.iter().rev().map(|file| &file.contents) {
            contents.removed.iter().for_each(|number| _ = blocks.remove(number));
            blocks.extend(contents.added.iter().map(|&(number, length, digest)| (number, (length, digest))));
        }
        blocks
    }

    pub(crate) fn frame(&self, part: Part, index: usize) -> Result<Option<Vec<u8>>> {
        let mut needed = Vec::new();
        for file in &self.files {
            let Some(frame) = file.contents.parts.get(&part).and_then(|frames| frames.get(index)) else {
                break;
            };
            needed.push((file, frame));
            if !frame.is_delta {
                return needed
                    .iter()
                    .rev()
                    .try_fold(Vec::new(), |base, (file, frame)| file.frame(frame, &base, &self.codec))
                    .map(Some);
            }
        }
        if needed.is_empty() { Ok(None) } else { Err(Error::Damaged) }
    }

    pub(crate) fn next_preamble(&self) -> Result<(Preamble, [u8; 32])> {
        if self.files.len() < MAX_CHAIN {
            preamble::next(&self.files[0].preamble, &self.master.ok_or(Error::WrongKey)?)
        } else {
            Err(Error::LongChain)
        }
    }
}

fn neighbours(path: &Path) -> HashMap<Id, Vec<PathBuf>> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut found = HashMap::<Id, Vec<PathBuf>>::new();
    // Opening a pipe would wait for ever.
    for path in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
    {
        if let Some(preamble) = File::open(&path).ok().and_then(|file| preamble::read(&file).ok()) {
            found.entry(preamble.id).or_default().push(path);
        }
    }
    found
}
