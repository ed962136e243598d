//! Brings ranges of a part onto the disk, by the cheapest route.

mod delta;
mod runs;

pub use runs::InFlight;

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::release::{Plan, Release};
use crate::store::PartKey;
use pico_control::cache::FromCache;
use pico_image::recipe::Recipe;
use pico_image::{Object, Part};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

impl Cache {
    /// Returns when every chunk of the range is on the disk.
    pub(crate) fn download(&self, release: &Release, part: &Part, range: Range<u64>) -> Result<Arc<Plan>> {
        let (key, is_all) = (PartKey::from(part), range == (0..part.id.length));
        // Another release may be fetching the same part, and its recipe should come only once.
        let turn = self.in_flight.take_turn(&release.origin, key);
        let plan = self.plan(release, part)?;
        drop(turn);
        let mut runs = self.missing_runs(&plan, range)?;
        if !runs.is_empty() {
            // Short of room, a running app goes over the limit until it ends.
            self.make_room(runs.iter().map(|run| run.unpacked).sum())?;
            self.fetch_runs(release, &plan, &mut runs)?;
        }
        let store = self.store.lock();
        if is_all || !store.is_whole(key)? && store.has_all(&plan.recipe)? {
            store.set_whole(key, true)?;
        }
        Ok(plan)
    }

    /// Evicts what it must so that `more` bytes fit, as far as the spared parts allow.
    pub(crate) fn make_room(&self, more: u64) -> Result {
        // The rest is the index's.
        let limit = self.settings.max_size - self.settings.max_size / 32;
        let mut store = self.store.lock();
        if !store.has_room(more, limit)? {
            // A little more than is needed, so that the next download needn't do this again.
            store.evict((limit - limit / 16).saturating_sub(more), &self.spared())?;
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

    fn plan(&self, release: &Release, part: &Part) -> Result<Arc<Plan>> {
        // A recipe that came by a delta can't say where to find a chunk that has since been lost.
        if let Some(plan) = self.plan_at_hand(release, part)?
            && (!plan.recipe.runs.is_empty() || self.store.lock().has_all(&plan.recipe)?)
        {
            return Ok(plan);
        }
        let plan = Arc::new(self.cheapest_plan(release, part)?);
        self.store.lock().add_recipe(part, &plan.recipe)?;
        Ok(release.slot(part).plan.lock().insert(plan).clone())
    }

    fn cheapest_plan(&self, release: &Release, part: &Part) -> Result<Plan> {
        let Some((delta, base)) = self.best_delta(part)? else { return self.fetch_plan(release, part) };
        // Only the recipe tells what the chunks would cost, so it is fetched when it is cheap beside the patch.
        let by_chunks = (part.recipe.size <= delta.patch.size / 16)
            .then(|| self.fetch_plan(release, part))
            .transpose()?;
        let cost = |plan: &Plan| {
            Ok::<u64, Fault>(
                self.missing_runs(plan, 0..part.id.length)?.iter().map(|run| u64::from(run.run.size)).sum(),
            )
        };
        let patched = match by_chunks.as_ref().map(cost).transpose()? {
            Some(cost) if cost <= delta.patch.size.into() => None,
            _ => self.apply_delta(release, part, &delta, base).ok(),
        };
        patched.or(by_chunks).map_or_else(|| self.fetch_plan(release, part), Ok)
    }

    fn fetch_plan(&self, release: &Release, part: &Part) -> Result<Plan> {
        let recipe = Recipe::parse(&self.fetch_object(release, &part.recipe)?, &part.id);
        let recipe = recipe.and_then(|recipe| {
            if recipe.runs.is_empty() { Err(pico_image::Invalid::Damaged) } else { Ok(recipe) }
        });
        recipe
            .map(Plan::new)
            .map_err(|why| Fault::Wrong(format!("a recipe in the app's image can't be used: {why}")))
    }

    fn fetch_object(&self, release: &Release, object: &Object) -> Result<Vec<u8>> {
        self.count(release, 0, object.size.into());
        self.client
            .get_object(&release.origin, object)
            .inspect(|_| self.count(release, object.size.into(), 0))
    }

    /// Adds to a release's progress, and tells the core now and then.
    fn count(&self, release: &Release, done: u64, total: u64) {
        let (progress, told) = &mut *release.progress.lock();
        (progress.done, progress.total) = (progress.done + done, progress.total + total);
        if total > 0
            || progress.done == progress.total
            || told.is_none_or(|told| told.elapsed() >= PROGRESS_INTERVAL)
        {
            *told = Some(Instant::now());
            self.core.send(&FromCache::Progress(release.ticket, *progress));
        }
    }
}
