//! Decides what stays: whatever is spared, then the parts that were used most recently.

use super::{PartKey, Store};
use crate::fault::Result;
use pico_control::cache::Stats;
use pico_image::recipe::Recipe;
use pico_image::{Hash, PartId};
use rusqlite::params;
use std::collections::HashSet;

struct Stored {
    key: PartKey,
    id: PartId,
    kept: bool,
}

impl Store {
    /// Marks parts as just used.
    pub fn touch(&self, keys: &[PartKey]) -> Result {
        self.transaction(|index| {
            let mut update = index
                .prepare_cached("UPDATE parts SET used = (SELECT 1 + max(used) FROM parts) WHERE key = ?")?;
            keys.iter().try_for_each(|key| update.execute([key.0]).map(drop))
        })
    }

    /// Replaces the parts that are kept for an app.
    pub fn keep(&self, app: &Hash, keys: &[PartKey]) -> Result {
        self.transaction(|index| {
            index.execute("DELETE FROM kept WHERE app = ?", [app])?;
            keys.iter().try_for_each(|key| {
                index.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [app, &key.0]).map(drop)
            })
        })
    }

    pub fn is_kept(&self, app: &Hash) -> Result<bool> {
        self.sql(|index| index.prepare_cached("SELECT 1 FROM kept WHERE app = ?")?.exists([app]))
    }

    /// Whether `more` bytes can be added within `limit`. It is cheap while the cache is far from full.
    pub fn has_room(&self, more: u64, limit: u64) -> Result<bool> {
        Ok(self.heap.length()? + more <= limit || self.stats()?.stored_bytes + more <= limit)
    }

    /// Drops parts, oldest first, until the chunks that are left fit in `budget`, or only spared ones are left.
    /// Returns the bytes freed.
    pub fn evict(&mut self, budget: u64, spared: &HashSet<PartKey>) -> Result<u64> {
        let chunks = self.chunks()?;
        let mut unclaimed: HashSet<Hash> = chunks.iter().map(|(chunk, _)| chunk.hash).collect();
        let (protected, others): (Vec<_>, Vec<_>) =
            self.parts()?.into_iter().partition(|part| part.kept || spared.contains(&part.key));
        let (mut total, mut dropped) = (0, Vec::new());
        for (part, protected) in
            protected.iter().map(|part| (part, true)).chain(others.iter().map(|part| (part, false)))
        {
            let mut own = self.recipe(part.key, &part.id)?.unwrap_or_default().chunks;
            own.retain(|chunk| unclaimed.contains(&chunk.hash));
            let size = own.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>();
            if protected || budget > 0 && total + size <= budget {
                total += size;
                own.iter().for_each(|chunk| _ = unclaimed.remove(&chunk.hash));
            } else {
                dropped.push(part.key);
            }
        }
        self.transaction(|index| {
            for key in &dropped {
                index.execute("DELETE FROM parts WHERE key = ?", [key.0])?;
                index.execute("DELETE FROM recipes WHERE key = ?", [key.0])?;
            }
            let mut delete = index.prepare("DELETE FROM chunks WHERE hash = ?")?;
            unclaimed.iter().try_for_each(|hash| delete.execute(params![hash]).map(drop))
        })?;
        self.survey()?;
        self.heap.shrink()?;
        Ok(chunks
            .iter()
            .filter(|(chunk, _)| unclaimed.contains(&chunk.hash))
            .map(|(chunk, _)| u64::from(chunk.length))
            .sum())
    }

    /// Finds out again which parts are whole, after chunks have been lost.
    pub(super) fn recount(&self) -> Result {
        for part in self.parts()? {
            let whole = self.recipe(part.key, &part.id)?.map(|recipe| self.has_all(&recipe)).transpose()?;
            self.set_whole(part.key, whole == Some(true))?;
        }
        Ok(())
    }

    pub fn has_all(&self, recipe: &Recipe) -> Result<bool> {
        recipe.chunks.iter().try_fold(true, |all, chunk| Ok(all && self.find(chunk)?.is_some()))
    }

    pub fn stats(&self) -> Result<Stats> {
        let query =
            "SELECT count(*), total(length), (SELECT total(length) FROM parts WHERE whole) FROM chunks";
        self.sql(|index| {
            index.query_row(query, [], |row| {
                let [chunks, stored_bytes, unshared_bytes] =
                    [row.get::<_, f64>(0)?, row.get(1)?, row.get(2)?].map(|sum| (sum as i64).cast_unsigned());
                Ok(Stats { chunks, stored_bytes, unshared_bytes, ..Stats::default() })
            })
        })
    }

    /// The most recently used first.
    fn parts(&self) -> Result<Vec<Stored>> {
        self.rows(
            "SELECT key, hash, length, key IN (SELECT key FROM kept) FROM parts ORDER BY used DESC",
            |row| {
                let id = PartId { hash: row.get(1)?, length: row.get::<_, i64>(2)?.cast_unsigned() };
                Ok(Stored { key: PartKey(row.get(0)?), id, kept: row.get(3)? })
            },
        )
    }
}
