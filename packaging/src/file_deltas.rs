//! Deltas between two releases of a Linux app's files. `docs/images.md` has the formats.
//!
//! The part is too long for one patch, and a client has only some of it. So one delta gives the new recipe, and another
//! the chunks that have changed.

use crate::drafts::Drafts;
use crate::{delta, packs};
use anyhow::Result;
use pico_image::recipe::{MAX_CHANGED_CHUNKS, Recipe};
use pico_image::{Manifest, Part, PartId, Role};

/// A release's files.
pub struct FilesPart<'a> {
    pub part: &'a Part,
    /// How much of the part a client fetches unasked.
    pub required_length: u64,
}

impl<'a> FilesPart<'a> {
    pub fn of(manifest: &'a Manifest) -> Option<Self> {
        let part = manifest.part(Role::Files)?;
        Some(Self { part, required_length: manifest.required_length(part) })
    }
}

/// Returns each patch with its base.
pub fn patches(drafts: &Drafts, old: &FilesPart<'_>, new: &FilesPart<'_>) -> Result<Vec<(PartId, Vec<u8>)>> {
    let old_bytes = drafts.load(&old.part.recipe)?;
    let new_bytes = drafts.load(&new.part.recipe)?;
    let mut patches = vec![(PartId::of(&old_bytes), delta::patch(&old_bytes, &new_bytes)?)];

    let old_recipe = Recipe::parse(&old_bytes, &old.part.id)?;
    let new_recipe = Recipe::parse(&new_bytes, &new.part.id)?;
    let gone = old_recipe.chunks_not_in(&new_recipe, old.required_length);
    let added = new_recipe.chunks_not_in(&old_recipe, new.required_length);
    let sizes = [old_recipe.size_of(&gone), new_recipe.size_of(&added)];
    if sizes.iter().all(|size| (1..=MAX_CHANGED_CHUNKS).contains(size)) {
        let gone = packs::read_chunks(&old_recipe, &gone, &|pack| drafts.load(pack))?;
        let added = packs::read_chunks(&new_recipe, &added, &|pack| drafts.load(pack))?;
        let patch = [&old.required_length.to_le_bytes()[..], &delta::patch(&gone, &added)?].concat();
        patches.push((old.part.id, patch));
    }
    Ok(patches)
}
