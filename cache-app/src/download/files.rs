//! Uses the deltas of a files part: one gives its recipe, and another the chunks that have changed.

use super::delta::{BATCH, decompress};
use crate::Cache;
use crate::fault::{Fault, Result};
use crate::meter::Transfer;
use crate::plan::Plan;
use crate::release::Release;
use pico_image::recipe::{MAX_CHANGED_CHUNKS, Recipe};
use pico_image::{Object, Part};
use std::sync::Arc;

impl Cache {
    /// `None` if no earlier recipe is here to make it from.
    pub(super) fn patch_recipe(
        &self,
        release: &Release,
        part: &Part,
        transfer: &Arc<Transfer>,
    ) -> Result<Option<Vec<u8>>> {
        for delta in &part.deltas {
            let Some(old) = self.store.lock().recipe_with_hash(&delta.base.hash)? else { continue };
            let patch = self.fetch_object(release, &delta.patch, transfer)?;
            let new = decompress(&old, &patch, part.recipe.size as usize);
            return new.filter(|new| Object::of(new) == part.recipe).map(Some).ok_or_else(unusable);
        }
        Ok(None)
    }

    /// Stores the required chunks that an earlier release lacks, if a patch for them is smaller than `cost`.
    pub(super) fn patch_chunks(
        &self,
        release: &Release,
        part: &Part,
        plan: &Plan,
        cost: u64,
        transfer: &Arc<Transfer>,
    ) -> Result {
        for delta in part.deltas.iter().filter(|delta| u64::from(delta.patch.size) < cost) {
            let Some(old) = self.store.lock().any_recipe_of(&delta.base)? else { continue };
            let patch = self.fetch_object(release, &delta.patch, transfer)?;
            return self.apply_to_chunks(&old, &plan.recipe, release.required_length(part), &patch);
        }
        Ok(())
    }

    fn apply_to_chunks(&self, old: &Recipe, new: &Recipe, required_length: u64, patch: &[u8]) -> Result {
        let (old_length, frame) = patch.split_first_chunk().ok_or_else(unusable)?;
        let gone = old.chunks_not_in(new, u64::from_le_bytes(*old_length));
        let added = new.chunks_not_in(old, required_length);
        if old.size_of(&gone).max(new.size_of(&added)) > MAX_CHANGED_CHUNKS {
            return Err(unusable());
        }
        let mut base = Vec::new();
        for index in gone {
            base.extend(self.store.lock().read_chunk(&old.chunks[index])?.ok_or_else(unusable)?);
        }
        let bytes = decompress(&base, frame, new.size_of(&added) as usize).ok_or_else(unusable)?;
        let mut rest = bytes.as_slice();
        let mut chunks = Vec::new();
        for chunk in added.into_iter().map(|index| &new.chunks[index]) {
            let content =
                rest.split_off(..chunk.length as usize).filter(|content| blake3::hash(content) == chunk.hash);
            chunks.push((chunk, content.ok_or_else(unusable)?));
        }
        chunks.chunks(BATCH).try_for_each(|batch| self.store.lock().add_chunks(batch.iter().copied()))
    }
}

fn unusable() -> Fault {
    Fault::Wrong("a delta does not give what it should".into())
}
