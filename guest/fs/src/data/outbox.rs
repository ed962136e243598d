//! Batches on their way to the store. One travels while the next is filled, and each is kept until it is answered.

use super::link::{Lane, Link, Result};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use pico_services::storage::{MAX_BLOCKS, OVERHEAD, Request, Span, Usage};
use zerocopy::IntoBytes;

const BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Batch {
    table: Vec<Span>,
    drops: usize,
    blocks: Vec<u8>,
    durable: bool,
    /// The room that its drops give back.
    frees: u64,
}

#[derive(Default)]
pub struct Outbox {
    batches: VecDeque<Batch>,
    /// Whether the front batch has been sent.
    sent: bool,
    spare: Vec<u8>,
    /// As of the last answer.
    pub usage: Usage,
}

impl Outbox {
    /// Adds a block, and returns it to be encrypted in place.
    pub fn put(&mut self, number: u64, block: &[u8]) -> &mut [u8] {
        let fits = |batch: &Batch| {
            batch.puts().len() < MAX_BLOCKS && batch.blocks.len() + block.len() <= BATCH_BYTES
        };
        let batch = self.last_if(fits);
        let start = batch.blocks.len();
        batch.table.push(Span::new(number, block.len() as u64));
        batch.blocks.extend_from_slice(block);
        &mut batch.blocks[start..]
    }

    /// Starts a batch that drops these ranges.
    pub fn drop_ranges(&mut self, ranges: Vec<Span>, frees: u64) {
        let batch = self.last_if(|_| false);
        (batch.drops, batch.table, batch.frees) = (ranges.len(), ranges, frees);
    }

    pub fn make_durable(&mut self) {
        self.last_if(|_| true).durable = true;
    }

    pub fn find(&self, number: u64) -> Option<&[u8]> {
        self.batches.iter().rev().find_map(|batch| find(batch.puts(), &batch.blocks, number))
    }

    pub fn backlog(&self) -> usize {
        self.batches.len()
    }

    /// The room that the waiting blocks will take, and that the waiting drops will give back.
    pub fn balance(&self) -> (u64, u64) {
        let takes = |batch: &Batch| batch.blocks.len() as u64 + batch.puts().len() as u64 * OVERHEAD;
        (self.batches.iter().map(takes).sum(), self.batches.iter().map(|batch| batch.frees).sum())
    }

    /// Sends all but the batch that is being filled, and waits for all but one of those.
    pub fn advance(&mut self, link: &mut (dyn Link + 'static)) -> Result {
        while self.batches.len() > 2 {
            self.deliver(link)?;
        }
        if self.batches.len() == 2 {
            self.send(link);
        }
        Ok(())
    }

    pub fn drain(&mut self, link: &mut (dyn Link + 'static)) -> Result {
        while !self.batches.is_empty() {
            self.deliver(link)?;
        }
        Ok(())
    }

    pub fn rest(&mut self) {
        self.spare = Vec::new();
    }

    fn send(&mut self, link: &mut dyn Link) {
        if let Some(batch) = self.batches.front().filter(|_| !self.sent) {
            link.send(Lane::Batch, batch.request(), batch.table.as_bytes(), &batch.blocks);
            self.sent = true;
        }
    }

    fn deliver(&mut self, link: &mut (dyn Link + 'static)) -> Result {
        self.send(link);
        self.sent = false;
        let Some(batch) = self.batches.front() else { return Ok(()) };
        self.usage = link.finish(Lane::Batch, batch.request(), batch.table.as_bytes(), &batch.blocks)?;
        self.spare = self.batches.pop_front().unwrap_or_default().blocks;
        self.spare.clear();
        Ok(())
    }

    /// The last batch, if it hasn't been sent and `suits`; or else a new one.
    fn last_if(&mut self, suits: impl Fn(&Batch) -> bool) -> &mut Batch {
        if self.batches.len() == usize::from(self.sent) || !self.batches.back().is_some_and(suits) {
            self.batches.push_back(Batch { blocks: core::mem::take(&mut self.spare), ..Batch::default() });
        }
        let last = self.batches.len() - 1;
        &mut self.batches[last]
    }
}

impl Batch {
    fn puts(&self) -> &[Span] {
        &self.table[self.drops..]
    }

    fn request(&self) -> Request {
        Request::Write { drops: self.drops as u32, puts: self.puts().len() as u32, durable: self.durable }
    }
}

/// One of the blocks that lie end to end as a table lists them.
pub fn find<'a>(table: &[Span], blocks: &'a [u8], number: u64) -> Option<&'a [u8]> {
    let index = table.iter().position(|span| span.number() == number)?;
    let start = table[..index].iter().map(|span| span.length() as usize).sum();
    blocks.get(start..start + table[index].length() as usize)
}
