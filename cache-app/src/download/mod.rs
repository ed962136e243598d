//! Brings ranges of a part onto the disk, by the cheapest route.

mod claims;
mod delta;
mod files;
mod runs;
mod toolkit;

pub use claims::{Claim, InFlight};

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::meter::Transfer;
use crate::origin::pace;
use crate::plan::Plan;
use crate::release::Release;
use crate::store::PartKey;
use pico_image::recipe::Recipe;
use pico_image::{Object, Part, Role};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

impl Cache {
    /// Returns when every chunk of the range is on the disk.
    pub(crate) fn download(&self, release: &Release, part: &Part, range: Range<u64>) -> Result<Arc<Plan>> {
        let key = PartKey::from(part);
        let transfer = release.meter.begin();
        if range == (0..part.id.length)
            && let Err(fault) = self.patch_toolkit(release, part, &transfer)
        {
            log::info!("an app's code is fetched without the help of its toolkit: {fault}");
        }
        let plan = self.plan(release, part, &transfer)?;
        let mut runs = self.missing_runs(&plan, range.clone())?;
        if !runs.is_empty() {
            // Short of room, a running app goes over the limit until it ends.
            self.make_room(runs.iter().map(|run| run.unpacked).sum())?;
            if part.role == Role::Files
                && !part.deltas.is_empty()
                && range.start == 0
                && range.end >= release.required_length(part)
            {
                let cost = runs.iter().map(|missing| u64::from(missing.run.size)).sum();
                if let Err(fault) = self.patch_chunks(release, part, &plan, cost, &transfer) {
                    log::info!("an app's files are fetched without the help of its last release: {fault}");
                }
                runs = self.missing_runs(&plan, range.clone())?;
            }
            self.fetch_runs(release, &plan, &mut runs, &transfer)?;
        }
        let store = self.store.lock();
        if range == (0..part.id.length) || store.is_whole(key)? || store.has_all(&plan)? {
            store.set_whole(key, true)?;
        } else if range == (0..release.required_length(part)) && !store.has_prefix(key, range.end)? {
            store.set_prefix(key, range.end)?;
        }
        Ok(plan)
    }

    /// Evicts what it must so that `more` bytes fit, as far as the spared parts allow.
    pub(crate) fn make_room(&self, more: u64) -> Result {
        // The rest is the index's.
        let limit = self.settings.max_size - self.settings.max_size / 32;
        let mut store = self.store.lock();
        if store.has_room(more, limit)? {
            return Ok(());
        }
        let spared = self.spared();
        if store.has_evictable(&spared)? {
            // A little more than is needed, so that the next download needn't do this again.
            store.evict((limit - limit / 16).saturating_sub(more), &spared)?;
        }
        Ok(())
    }

    pub(crate) fn spared(&self) -> HashSet<PartKey> {
        self.active.lock().values().flat_map(|release| release.keys()).collect()
    }

    /// The plan, if having it needs no network.
    pub(crate) fn plan_at_hand(&self, release: &Release, part: &Part) -> Result<Option<Arc<Plan>>> {
        let mut slot = release.slot(part).plan.lock();
        if slot.is_none() {
            *slot =
                self.store.lock().recipe(part.into(), &part.id)?.map(|recipe| Arc::new(Plan::new(recipe)));
        }
        Ok(slot.clone())
    }

    fn plan(&self, release: &Release, part: &Part, transfer: &Arc<Transfer>) -> Result<Arc<Plan>> {
        // Another release may be fetching the same part, and its recipe should come only once.
        let claim = Claim::Recipe { origin: release.origin.clone(), part: part.into() };
        let _turn = self.in_flight.claim(vec![claim], transfer)?;
        // A recipe that came by a delta can't say where to find a chunk that has since been lost.
        if let Some(plan) = self.plan_at_hand(release, part)?
            && (!plan.recipe.runs.is_empty() || self.store.lock().has_all(&plan)?)
        {
            return Ok(plan);
        }
        let plan = Arc::new(self.cheapest_plan(release, part, transfer)?);
        self.store.lock().add_recipe(part, &plan.recipe)?;
        Ok(release.slot(part).plan.lock().insert(plan).clone())
    }

    fn cheapest_plan(&self, release: &Release, part: &Part, transfer: &Arc<Transfer>) -> Result<Plan> {
        let Some((delta, base)) = self.best_delta(release, part)? else {
            return self.fetch_plan(release, part, transfer);
        };
        // Only the recipe tells what the chunks would cost, so it is fetched when it is cheap beside the patch.
        // A toolkit's patch is the best only when no earlier release is here to have left chunks.
        let may_be_cheaper = part.recipe.size <= delta.patch.size / 32 && !release.is_from_toolkit(&delta);
        let by_chunks = may_be_cheaper.then(|| self.fetch_plan(release, part, transfer)).transpose()?;
        let cost = |plan: &Plan| {
            Ok::<u64, Fault>(
                self.missing_runs(plan, 0..part.id.length)?.iter().map(|run| u64::from(run.run.size)).sum(),
            )
        };
        let patched = match by_chunks.as_ref().map(cost).transpose()? {
            Some(cost) if cost <= delta.patch.size.into() => None,
            _ => self.apply_delta(release, part, &delta, base, transfer).ok(),
        };
        patched.or(by_chunks).map_or_else(|| self.fetch_plan(release, part, transfer), Ok)
    }

    fn fetch_plan(&self, release: &Release, part: &Part, transfer: &Arc<Transfer>) -> Result<Plan> {
        let patched =
            if part.role == Role::Files { self.patch_recipe(release, part, transfer) } else { Ok(None) };
        let bytes = match patched {
            Ok(Some(bytes)) => bytes,
            Ok(None) => self.fetch_object(release, &part.recipe, transfer)?,
            Err(fault) => {
                log::info!("a recipe is fetched without the help of the last one: {fault}");
                self.fetch_object(release, &part.recipe, transfer)?
            }
        };
        let recipe = Recipe::parse(&bytes, &part.id).and_then(|recipe| {
            if recipe.runs.is_empty() { Err(pico_image::Invalid::Damaged) } else { Ok(recipe) }
        });
        recipe
            .map(Plan::new)
            .map_err(|why| Fault::Wrong(format!("a recipe in the app's image can't be used: {why}")))
    }

    fn fetch_object(&self, release: &Release, object: &Object, transfer: &Arc<Transfer>) -> Result<Vec<u8>> {
        transfer.expect(object.size.into());
        pace::observed(transfer.clone(), || self.client.get_object(&release.origin, object))
    }
}
