//! One batch's changes to the index, inside its transaction.

use crate::accounts::Account;
use crate::fault::{Fault, Result};
use crate::heap::{Heap, SLOT, Slots};
use pico_services::storage::{END, MAX_BLOCK, MAX_BLOCKS, MAX_BYTES, OVERHEAD, Span};
use rusqlite::{Connection, params};
use std::ops::Range;

/// It has been checked against the protocol's limits.
pub struct Batch<'a> {
    pub drops: &'a [Span],
    pub puts: &'a [Span],
    pub blocks: &'a [u8],
    /// Whether its full blocks go in the heap. That costs a second flush, so a small batch stays in the index.
    pub bulk: bool,
    pub durable: bool,
}

/// What a batch has done to the heap, and the room that its drops gave back.
#[derive(Default)]
pub struct Effects {
    pub taken: Slots,
    pub freed: Slots,
    pub dropped: i64,
}

impl Batch<'_> {
    /// The room that its puts take.
    pub fn size(&self) -> u64 {
        self.blocks.len() as u64 + self.puts.len() as u64 * OVERHEAD
    }

    pub fn apply(
        &self,
        index: &Connection,
        heap: &mut Heap,
        account: &mut Account,
        effects: &mut Effects,
    ) -> Result {
        let is_large = |span: &Span| self.bulk && span.length() == SLOT;
        // Slots are taken before any is freed, so that a batch that fails has overwritten nothing.
        let mut slots =
            take_slots(index, self.puts.iter().filter(|span| is_large(span)).count())?.into_iter();
        for range in self.drops {
            let keys =
                account.key(range.number())..account.key(range.number().saturating_add(range.length()));
            effects.dropped += drop_keys(index, keys, &mut effects.freed)?;
        }
        let mut put_small = index.prepare_cached("INSERT INTO small VALUES (?, ?)")?;
        let mut put_large = index.prepare_cached("INSERT INTO large VALUES (?, ?)")?;
        let (mut large, mut start) = (Vec::new(), 0);
        for run in self.puts.chunk_by(|one, next| one.number() + 1 == next.number()) {
            let first = account.key(run[0].number());
            effects.dropped +=
                drop_keys(index, first..first + (run.len() as u64).cast_signed(), &mut effects.freed)?;
            for (key, span) in (first..).zip(run) {
                let bytes = start..start + span.length() as usize;
                start = bytes.end;
                account.used += (span.length() + OVERHEAD).cast_signed();
                if is_large(span) {
                    let slot = slots.next().ok_or(Fault::Malformed)?;
                    put_large.execute([key, slot])?;
                    effects.taken.add(slot);
                    large.push((slot, bytes));
                } else {
                    put_small.execute(params![key, &self.blocks[bytes]])?;
                }
            }
        }
        account.used -= effects.dropped;
        for run in large.chunk_by(|one, next| one.0 + 1 == next.0 && one.1.end == next.1.start) {
            heap.write(run[0].0, &self.blocks[run[0].1.start..run[run.len() - 1].1.end])?;
        }
        Ok(())
    }
}

/// The length of a table's blocks, if it is within every limit.
pub fn total(table: &[Span]) -> Result<usize> {
    let is_sound = |span: &Span| span.number() < END && (1..=MAX_BLOCK as u64).contains(&span.length());
    let length = (table.len() <= MAX_BLOCKS && table.iter().all(is_sound))
        .then(|| table.iter().map(|span| span.length() as usize).sum());
    length.filter(|&length| length <= MAX_BYTES).ok_or(Fault::Malformed)
}

/// `gaps` lists the free slots. Its last row stands for all from there on.
fn take_slots(index: &Connection, count: usize) -> Result<Vec<i64>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let mut lowest = index.prepare_cached("SELECT slot FROM gaps ORDER BY slot LIMIT ?")?;
    let mut slots =
        lowest.query_map([count as u32 + 1], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>()?;
    let last = *slots.last().ok_or_else(|| Fault::Trouble("its index is damaged".into()))?;
    slots.extend((1..).map(|step| last.saturating_add(step)).take(count + 1 - slots.len()));
    index.prepare_cached("DELETE FROM gaps WHERE slot < ?")?.execute([slots[count]])?;
    index
        .prepare_cached("INSERT OR IGNORE INTO gaps VALUES (?)")?
        .execute(slots.pop().map(|next| [next]).unwrap_or_default())?;
    Ok(slots)
}

/// Joins the gaps at the heap's end to the endless one, and returns where that starts.
pub fn trim_gaps(index: &Connection) -> Result<i64> {
    let mut highest = index.prepare_cached("SELECT slot FROM gaps ORDER BY slot DESC")?;
    let mut end = None::<i64>;
    for slot in highest.query_map([], |row| row.get::<_, i64>(0))? {
        match (slot?, end) {
            (slot, Some(end)) if slot + 1 < end => break,
            (slot, _) => end = Some(slot),
        }
    }
    let end = end.ok_or_else(|| Fault::Trouble("its index is damaged".into()))?;
    index.prepare_cached("DELETE FROM gaps WHERE slot > ?")?.execute([end])?;
    Ok(end)
}

/// Returns the room that they took.
fn drop_keys(index: &Connection, keys: Range<i64>, freed: &mut Slots) -> Result<i64> {
    let (keys, overhead) = ([keys.start, keys.end], OVERHEAD.cast_signed());
    let (mut small, mut bytes) = (0, 0);
    for length in index
        .prepare_cached("SELECT length(bytes) FROM small WHERE key >= ? AND key < ?")?
        .query_map(keys, |row| row.get::<_, i64>(0))?
    {
        (small, bytes) = (small + 1, bytes + length?);
    }
    if small > 0 {
        index.prepare_cached("DELETE FROM small WHERE key >= ? AND key < ?")?.execute(keys)?;
    }
    let mut large = 0;
    for slot in index
        .prepare_cached("SELECT slot FROM large WHERE key >= ? AND key < ?")?
        .query_map(keys, |row| row.get(0))?
    {
        freed.add(slot?);
        large += 1;
    }
    if large > 0 {
        index
            .prepare_cached("INSERT OR IGNORE INTO gaps SELECT slot FROM large WHERE key >= ? AND key < ?")?
            .execute(keys)?;
        index.prepare_cached("DELETE FROM large WHERE key >= ? AND key < ?")?.execute(keys)?;
    }
    Ok(bytes + small * overhead + large * (SLOT.cast_signed() + overhead))
}
