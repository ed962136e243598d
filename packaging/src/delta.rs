//! Patches from an earlier release's code, as `zstd -19 --patch-from` makes them.

use anyhow::{Result, anyhow};
use zstd::zstd_safe::{self, CCtx, CParameter};

pub fn patch(old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let failed = |code: usize| anyhow!("zstd can't make a patch: {}", zstd_safe::get_error_name(code));
    let window = (old.len().max(new.len()).ilog2() + 1).clamp(10, 31);
    let mut context = CCtx::create();
    // Level 19 searches 8 MiB back by itself. Past that, only long-distance matching finds the old code.
    for parameter in [
        CParameter::CompressionLevel(19),
        CParameter::WindowLog(window),
        CParameter::EnableLongDistanceMatching(window > 23),
    ] {
        context.set_parameter(parameter).map_err(failed)?;
    }
    context.ref_prefix(old).map_err(failed)?;
    let mut patch = Vec::with_capacity(zstd_safe::compress_bound(new.len()));
    context.compress2(&mut patch, new).map_err(failed)?;
    Ok(patch)
}
