//! Makes an app's code from that of its toolkit, which other publishers' apps have as a base too.
//!
//! The toolkit and the patch cost about what the code's own chunks would. Once the toolkit is here, the next app
//! costs only its patch.

use crate::Cache;
use crate::fault::Result;
use crate::meter::Transfer;
use crate::release::Release;
use pico_image::{MAX_DELTA_PART, Part};
use std::sync::Arc;

impl Cache {
    /// Stores all of a part by way of the release's toolkit, unless another route is cheaper.
    pub(super) fn patch_toolkit(&self, release: &Release, part: &Part, transfer: &Arc<Transfer>) -> Result {
        let Some(delta) = part.deltas.iter().find(|delta| release.is_from_toolkit_to_code(part, delta))
        else {
            return Ok(());
        };
        let is_too_long = delta.base.length.max(part.id.length) > MAX_DELTA_PART;
        let is_whole = self.store.lock().is_whole(part.into())?;
        if is_too_long || is_whole || self.best_delta(release, part)?.is_some() {
            return Ok(());
        }
        let mut base = self.store.lock().whole_part(&delta.base)?;
        // The running app may have fetched much of its code already, run by run.
        if let Some(plan) = self.plan_at_hand(release, part)? {
            let runs = self.missing_runs(&plan, 0..part.id.length)?;
            let missing: u64 = runs.iter().map(|missing| u64::from(missing.run.size)).sum();
            let all: u64 = plan.recipe.runs.iter().map(|run| u64::from(run.size)).sum();
            let enough = if base.is_some() { delta.patch.size.into() } else { all / 4 * 3 };
            if missing <= enough {
                return Ok(());
            }
        }
        if base.is_none()
            && let Some(toolkit) = release.toolkit()
        {
            let code = &toolkit.manifest.parts[0];
            self.download(&toolkit, code, 0..code.id.length)?;
            base = Some(code.into());
        }
        base.map_or(Ok(()), |base| self.apply_delta(release, part, delta, base, transfer).map(drop))
    }
}
