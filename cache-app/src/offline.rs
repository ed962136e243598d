//! Makes a release work offline, and says how far it does.

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::release::Release;
use crate::store::{Keeping, PartKey};
use bytesize::ByteSize;
use pico_control::cache::{Answer, Holding};
use pico_image::{Part, Role};
use std::ops::Range;
use std::time::{Duration, Instant};

/// A running app that has fetched nothing for this long has what it needs for now.
const LULL: Duration = Duration::from_millis(500);
/// An app that never stops fetching must still come to work offline.
const LONGEST_WAIT_FOR_LULL: Duration = Duration::from_secs(10);

impl Cache {
    /// Fetches what the release needs offline. An app that is kept stays kept in the same way, as this release.
    pub(crate) fn complete(&self, release: &Release, asked: Keeping) -> Result<Answer> {
        let keys: Vec<PartKey> = release.whole().map(PartKey::from).collect();
        self.store.lock().touch(&keys)?;
        if let Some(toolkit) = &release.manifest.toolkit {
            self.store.lock().touch(&[PartKey::from(&toolkit.part)])?;
        }
        let has_on_demand = asked.max(self.store.lock().keeping(&release.app)?) == Keeping::Everything;
        let length = |part: &Part| if has_on_demand { part.id.length } else { release.required_length(part) };
        let size = ByteSize(release.whole().map(length).sum());
        let limit = ByteSize(self.settings.max_size);
        if size > limit {
            return Err(Fault::Wrong(format!(
                "the app takes {size}, past the limit of {limit}, which is `max_size` under [cache] in the config"
            )));
        }
        self.wait_for_lull(release);
        // While this lasts, the parts are reported as one download.
        let _transfer = release.meter.begin();
        for part in release.whole() {
            if !self.store.lock().has_prefix(part.into(), length(part))? {
                self.download(release, part, 0..length(part))?;
            }
            for range in self.awaited_ranges(part) {
                self.download(release, part, range)?;
            }
        }
        let mut store = self.store.lock();
        if let Err(fault) = store.merge_recent() {
            log::warn!("the index stays unmerged: {fault}");
        }
        let keeping = asked.max(store.keeping(&release.app)?);
        if keeping != Keeping::Nothing {
            store.keep(&release.app, &keys, keeping)?;
        }
        Ok(Answer::Done)
    }

    /// Leaves the network to the pages that the app is waiting for, which would otherwise queue behind all the rest.
    fn wait_for_lull(&self, release: &Release) {
        let is_paging = |other: &Release| {
            other.running && other.app == release.app && other.meter.has_received_within(LULL)
        };
        let began = Instant::now();
        while began.elapsed() < LONGEST_WAIT_FOR_LULL
            && self.active.lock().values().any(|other| is_paging(other))
        {
            std::thread::sleep(LULL / 10);
        }
    }

    /// What running apps are stuck without. A release is not complete while it lacks that, even if it is on demand.
    fn awaited_ranges(&self, part: &Part) -> Vec<Range<u64>> {
        let key = PartKey::from(part);
        let active = self.active.lock();
        let awaited = active.values().filter_map(|release| {
            let same = release.manifest.part(part.role).filter(|&other| PartKey::from(other) == key)?;
            release.slot(same).awaited.lock().clone()
        });
        awaited.collect()
    }

    /// Whether all of the release is on the disk, its on-demand files aside.
    pub(crate) fn has_required(&self, release: &Release) -> Result<bool> {
        let store = self.store.lock();
        for part in release.whole() {
            if !store.has_prefix(part.into(), release.required_length(part))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn inspect(&self, release: &Release) -> Result<Answer> {
        let size = release.whole().map(|part| part.id.length).sum();
        let offline = self.has_required(release)?;
        let on_demand_missing = self.on_demand_missing(release)?;
        let kept = self.store.lock().keeping(&release.app)? != Keeping::Nothing;
        Ok(Answer::Holding(Holding { size, offline, on_demand_missing, kept }))
    }

    fn on_demand_missing(&self, release: &Release) -> Result<u64> {
        let Some(files) = release.manifest.part(Role::Files) else { return Ok(0) };
        let on_demand = release.required_length(files)..files.id.length;
        if on_demand.is_empty() || self.store.lock().is_whole(files.into())? {
            return Ok(0);
        }
        let Some(plan) = self.plan_at_hand(release, files)? else {
            return Ok(on_demand.end - on_demand.start);
        };
        let mut missing = 0;
        for (_, chunk, piece) in plan.pieces(on_demand) {
            if self.store.lock().find(chunk)?.is_none() {
                missing += piece.end - piece.start;
            }
        }
        Ok(missing)
    }
}
