//! Makes a small batch durable with one short write, where a commit of the index would take a dozen pages.
//!
//! The index then holds those batches in an open transaction. Committing that raises its *epoch*, which retires them.

use crate::batch::Batch;
use pico_abi::AppId;
use pico_services::storage::Span;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use zerocopy::little_endian::{I32, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const FILE: &str = "journal";
const CAPACITY: usize = 1 << 20;

/// The batch's drops, its puts and its blocks follow, and then the BLAKE3 hash of it all.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Heading {
    epoch: I32,
    app: AppId,
    counts: [U32; 3],
}

pub struct Journal {
    pub file: File,
    pub epoch: i32,
    /// How much of the file is of this epoch.
    pub length: usize,
}

impl Journal {
    /// Returns false if there is no room. The caller flushes the file.
    pub fn append(&mut self, app: AppId, batch: &Batch<'_>) -> bool {
        let counts =
            [batch.drops.len(), batch.puts.len(), batch.blocks.len()].map(|count| (count as u32).into());
        let heading = Heading { epoch: self.epoch.into(), app, counts };
        let mut record =
            [heading.as_bytes(), batch.drops.as_bytes(), batch.puts.as_bytes(), batch.blocks].concat();
        record.extend(blake3::hash(&record).as_bytes());
        if self.length + record.len() > CAPACITY
            || self.file.write_all_at(&record, self.length as u64).is_err()
        {
            return false;
        }
        crate::heap::start_writing(&self.file, self.length as u64, record.len());
        self.length += record.len();
        true
    }

    /// Gives `apply` each batch of this epoch, up to the first that is not whole.
    pub fn replay<E: From<io::Error>>(
        &mut self,
        mut apply: impl FnMut(AppId, &Batch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut bytes = vec![0; CAPACITY];
        let end = self.file.read_at(&mut bytes, 0)?;
        self.length = 0;
        while let Some((app, batch, length)) = self.parse(&bytes[self.length..end]) {
            apply(app, &batch)?;
            self.length += length;
        }
        Ok(())
    }

    fn parse<'a>(&self, record: &'a [u8]) -> Option<(AppId, Batch<'a>, usize)> {
        let (Heading { epoch, app, counts }, rest) = Heading::read_from_prefix(record).ok()?;
        let [drops, puts, length] = counts.map(|count| count.get() as usize);
        let (table, rest) = <[Span]>::ref_from_prefix_with_elems(rest, drops + puts).ok()?;
        let ((drops, puts), (blocks, rest)) = (table.split_at(drops), rest.split_at_checked(length)?);
        let hashed = record.len() - rest.len();
        let is_whole = epoch == self.epoch
            && blake3::hash(&record[..hashed]) == *rest.first_chunk()?
            && crate::batch::total(puts).is_ok_and(|total| total == length);
        is_whole.then_some((
            app,
            Batch { drops, puts, blocks, bulk: false, durable: true },
            hashed + blake3::OUT_LEN,
        ))
    }
}
