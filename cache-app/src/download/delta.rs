//! Makes a part from an earlier one and a patch.

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::meter::Transfer;
use crate::plan::Plan;
use crate::release::Release;
use crate::store::PartKey;
use fastcdc::v2020::FastCDC;
use pico_image::recipe::{AVERAGE_CHUNK, MAX_CHUNK, MIN_CHUNK, Recipe};
use pico_image::{Delta, MAX_DELTA_PART, Part, PartId, Role, call_targets};
use std::sync::Arc;
use zstd::zstd_safe::DCtx;

/// Chunks are stored this many at a time, so that launches get their turn at the store.
pub(super) const BATCH: usize = 256;

impl Cache {
    /// The smallest patch whose base is here. The one from a toolkit to the code is left out: it is too large to
    /// hold up a page fault. Those of files are of other kinds.
    pub(super) fn best_delta(&self, release: &Release, part: &Part) -> Result<Option<(Delta, PartKey)>> {
        if part.role == Role::Files {
            return Ok(None);
        }
        let mut deltas: Vec<_> = part
            .deltas
            .iter()
            .filter(|delta| delta.base.length.max(part.id.length) <= MAX_DELTA_PART)
            .filter(|delta| !release.is_from_toolkit_to_code(part, delta))
            .collect();
        deltas.sort_by_key(|delta| delta.patch.size);
        let store = self.store.lock();
        deltas
            .into_iter()
            .find_map(|&delta| store.whole_part(&delta.base).map(|key| Some((delta, key?))).transpose())
            .transpose()
    }

    /// Stores the part's chunks. If anything is amiss, the caller falls back on fetching them.
    pub(super) fn apply_delta(
        &self,
        release: &Release,
        part: &Part,
        delta: &Delta,
        base: PartKey,
        transfer: &Arc<Transfer>,
    ) -> Result<Plan> {
        let unusable = || Fault::Wrong("a delta does not give the part that it should".into());
        let base = Plan::new(self.store.lock().recipe(base, &delta.base)?.ok_or_else(unusable)?);
        let mut old = self.read(&base, 0..delta.base.length)?;
        let patch = self.fetch_object(release, &delta.patch, transfer)?;
        let length = part.id.length as usize;
        let new = if release.is_from_toolkit(delta) {
            call_targets::blank(&mut old, &[]);
            let separated = decompress(&old, &patch, call_targets::max_length(length));
            separated.map(|bytes| call_targets::rejoin(bytes, length, &part.spans))
        } else {
            decompress(&old, &patch, length)
        };
        let new = new.ok_or_else(unusable)?;
        if PartId::of(&new) != part.id {
            return Err(unusable());
        }
        let (recipe, contents) = Recipe::describe(
            &new,
            FastCDC::new(&new, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK).map(|chunk| chunk.length),
        );
        self.make_room(part.id.length)?;
        // With its recipe in place, the chunks belong to a part that eviction spares.
        self.store.lock().add_recipe(part, &recipe)?;
        for (chunks, contents) in recipe.chunks.chunks(BATCH).zip(contents.chunks(BATCH)) {
            self.store.lock().add_chunks(chunks.iter().zip(contents.iter().copied()))?;
        }
        Ok(Plan::new(recipe))
    }
}

/// `capacity` is all the memory that a patch can make zstd use.
pub(super) fn decompress(old: &[u8], patch: &[u8], capacity: usize) -> Option<Vec<u8>> {
    let mut new = Vec::with_capacity(capacity);
    let mut context = DCtx::create();
    context.ref_prefix(old).ok()?;
    context.decompress(&mut new, patch).ok()?;
    Some(new)
}
