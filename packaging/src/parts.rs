//! Writes an image's parts into a site, with the deltas that lead to them.

use crate::drafts::Drafts;
use crate::file_deltas::{self, FilesPart};
use crate::image::{Contents, Image};
use crate::packs::KnownRuns;
use crate::{delta, packs};
use anyhow::{Context, Result};
use pico_image::recipe::Recipe;
use pico_image::{Cpu, Delta, MAX_DELTA_PART, MAX_DELTAS, MAX_OBJECT, Manifest, Part, PartId, Role};
use rayon::prelude::*;

/// Parts up to this long are worth zstd's slowest level; the rest get one that is thirty times as fast.
const SMALL_PART: u64 = 16 << 20;
/// A shorter listing costs little more than its delta would.
const LONG_LISTING: u64 = 64 << 10;

pub struct Parts<'a> {
    pub drafts: &'a Drafts,
    /// The releases that clients may have, newest first.
    pub earlier: &'a [&'a Manifest],
}

impl Parts<'_> {
    pub fn write_all(&self, image: &Image) -> Result<Vec<Part>> {
        let mut contents = image.parts();
        let older = image.code(Cpu::V2);
        let has_one_code = !older.is_empty() && older == image.code(Cpu::V3);
        contents.retain(|&(role, _)| !has_one_code || role != Role::Code(Cpu::V2));

        let write = |(role, contents): (Role, Contents<'_>)| {
            let roles = if has_one_code && role == Role::Code(Cpu::V3) {
                vec![role, Role::Code(Cpu::V2)]
            } else {
                vec![role]
            };
            // Relinking moves every address, so chunks of code are seldom the same twice. Those of files are.
            let deltas = || match contents {
                Contents::Memory(bytes) | Contents::Paged(bytes)
                    if has_deltas(role, contents.length()) && !image.is_draft =>
                {
                    self.write_deltas(bytes, self.bases(&roles, PartId::of(bytes)))
                }
                _ => Ok(Vec::new()),
            };
            let (part, deltas) = rayon::join(|| self.write(role, contents, image.is_hasty), deltas);
            let part = Part { deltas: deltas?, spans: image.spans(role), ..part? };
            Ok(roles.iter().map(|&role| Part { role, ..part.clone() }).collect())
        };
        let parts: Result<Vec<Vec<Part>>> = contents.into_par_iter().map(write).collect();
        Ok(parts?.concat())
    }

    /// Writes a part's packs and recipe. What an earlier release has compressed as thoroughly is copied.
    pub fn write(&self, role: Role, contents: Contents<'_>, is_hasty: bool) -> Result<Part> {
        let wanted = level(role, contents.length(), is_hasty);
        let mut known = KnownRuns::default();
        for manifest in self.earlier {
            let was_hasty = manifest.about.as_ref().is_some_and(|about| about.is_hasty);
            let Some(part) =
                manifest.part(role).filter(|part| level(role, part.id.length, was_hasty) == wanted)
            else {
                continue;
            };
            match self.recipe(part) {
                Ok(recipe) => known.add(&recipe, |pack| self.drafts.file_of(pack)),
                Err(error) => log::warn!("can't reuse a part of an earlier release: {error:#}"),
            }
        }
        let run_lengths = if role == Role::Runtime { packs::LONG_RUNS } else { packs::SHORT_RUNS };
        let compression = packs::Compression { level: wanted, run_lengths };
        let (id, recipe) = packs::write(contents, compression, &known, &|object| self.drafts.store(object))?;
        Ok(Part { role, id, recipe, deltas: Vec::new(), spans: Vec::new() })
    }

    /// Gives the files of a new release of a Linux app their deltas.
    pub fn add_file_deltas(&self, manifest: &mut Manifest) -> Result<()> {
        let Some(new) = FilesPart::of(manifest) else { return Ok(()) };
        let mut bases: Vec<_> = self.earlier.iter().filter_map(|earlier| FilesPart::of(earlier)).collect();
        bases.retain(|base| base.part.recipe != new.part.recipe);
        bases.dedup_by_key(|base| base.part.recipe);
        bases.truncate(MAX_DELTAS / 2);
        let patches: Result<Vec<_>> =
            bases.par_iter().map(|old| file_deltas::patches(self.drafts, old, &new)).collect();
        let mut deltas = Vec::new();
        for (base, patch) in patches.context("an earlier release on the site is damaged")?.concat() {
            deltas.extend(self.store_patch(base, &patch)?);
        }
        if let Some(part) = manifest.parts.iter_mut().find(|part| part.role == Role::Files) {
            part.deltas = deltas;
        }
        Ok(())
    }

    /// Gives a part that the site has already the deltas that it lacks.
    pub fn add_deltas(&self, part: &mut Part) -> Result<()> {
        let mut bases = self.bases(&[part.role], part.id);
        bases.retain(|base| part.deltas.iter().all(|delta| delta.base != base.id));
        bases.truncate(MAX_DELTAS - part.deltas.len());
        if has_deltas(part.role, part.id.length) && !bases.is_empty() {
            let deltas = self.write_deltas(&self.read(part)?, bases)?;
            part.deltas.extend(deltas);
        }
        Ok(())
    }

    /// The earlier parts in these roles that a delta could lead from, each once. It leaves room for a toolkit's.
    fn bases(&self, roles: &[Role], id: PartId) -> Vec<&Part> {
        let mut bases: Vec<&Part> = Vec::new();
        for base in
            self.earlier.iter().flat_map(|manifest| roles.iter().filter_map(|&role| manifest.part(role)))
        {
            let fits = base.id.length.max(id.length) <= MAX_DELTA_PART;
            if fits && base.id != id && bases.iter().all(|other| other.id != base.id) {
                bases.push(base);
            }
        }
        bases.truncate(MAX_DELTAS - 1);
        bases
    }

    fn write_deltas(&self, bytes: &[u8], bases: Vec<&Part>) -> Result<Vec<Delta>> {
        let write = |base: &Part| self.store_patch(base.id, &delta::patch(&self.read(base)?, bytes)?);
        let deltas: Result<Vec<_>> = bases.into_par_iter().map(write).collect();
        Ok(deltas?.into_iter().flatten().collect())
    }

    /// `None` if the patch is too long for an origin.
    pub fn store_patch(&self, base: PartId, patch: &[u8]) -> Result<Option<Delta>> {
        if patch.len() > MAX_OBJECT as usize {
            return Ok(None);
        }
        Ok(Some(Delta { base, patch: self.drafts.store(patch)? }))
    }

    pub fn read(&self, part: &Part) -> Result<Vec<u8>> {
        packs::read(part, &|object| self.drafts.load(object))
            .context("an earlier release on the site is damaged")
    }

    pub fn recipe(&self, part: &Part) -> Result<Recipe> {
        Ok(Recipe::parse(&self.drafts.load(&part.recipe)?, &part.id)?)
    }
}

fn has_deltas(role: Role, length: u64) -> bool {
    matches!(role, Role::Code(_) | Role::Runtime) || role == Role::Listing && length >= LONG_LISTING
}

fn level(role: Role, length: u64, is_hasty: bool) -> i32 {
    if is_hasty {
        1
    } else if length <= SMALL_PART && !matches!(role, Role::Wasm | Role::Font)
        || matches!(role, Role::Startup(_))
    {
        19
    } else {
        7
    }
}
