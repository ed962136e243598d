//! Patches from an earlier release's code, as `zstd --patch-from` makes them.

use anyhow::{Result, anyhow};
use pico_image::{Span, call_targets};
use zstd::zstd_safe::{self, CCtx, CParameter};

/// Up to this length, the slowest level takes only a second or two.
const SHORT: usize = 4 << 20;
/// A quick patch is kept if the part is at least this many times as long. A thorough one would be about a fifth
/// smaller, which is little beside the boot block that an update needs too, and take 15 times as long.
const SMALL_CHANGE: usize = 64;

pub fn patch(old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let window = (old.len().max(new.len()).ilog2() + 1).clamp(10, 31);
    if new.len() > SHORT {
        // The table must have room for all of the old code.
        let quick = [CParameter::CompressionLevel(12), CParameter::HashLog(window.clamp(22, 27) - 1)];
        let patch = compress(old, new, window, &quick)?;
        if patch.len() <= new.len() / SMALL_CHANGE {
            return Ok(patch);
        }
    }
    // Level 19 searches 8 MiB back by itself. Past that, only long-distance matching finds the old code.
    let thorough = [CParameter::CompressionLevel(19), CParameter::EnableLongDistanceMatching(window > 23)];
    compress(old, new, window, &thorough)
}

/// For a base that is another program. What the two share lies in short pieces, and in no common order.
pub fn patch_from_toolkit(toolkit: &[u8], new: &[u8], spans: &[Span]) -> Result<Vec<u8>> {
    let window = ((toolkit.len() + new.len()).ilog2() + 1).clamp(10, 27);
    let mut toolkit = toolkit.to_vec();
    call_targets::blank(&mut toolkit, &[]);
    let new = call_targets::separate(new.to_vec(), spans);
    compress(&toolkit, &new, window, &[CParameter::CompressionLevel(19), CParameter::ChainLog(25)])
}

fn compress(old: &[u8], new: &[u8], window: u32, parameters: &[CParameter]) -> Result<Vec<u8>> {
    let failed = |code: usize| anyhow!("zstd can't make a patch: {}", zstd_safe::get_error_name(code));
    let mut context = CCtx::create();
    for &parameter in parameters.iter().chain(&[CParameter::WindowLog(window)]) {
        context.set_parameter(parameter).map_err(failed)?;
    }
    context.ref_prefix(old).map_err(failed)?;
    let mut patch = Vec::with_capacity(zstd_safe::compress_bound(new.len()));
    context.compress2(&mut patch, new).map_err(failed)?;
    Ok(patch)
}
