//! Deltas against a toolkit's base program, which every publisher with this release of Picodesk has.
//!
//! Two apps on one toolkit have no compiled page in common, since every address differs. A delta finds what they share.

use crate::image::{Contents, Image};
use crate::parts::Parts;
use crate::{Runtime, compile, delta};
use anyhow::{Context, Result};
use pico_image::{Cpu, Hash, Part, Role, Toolkit};
use rayon::prelude::*;
use regex_automata::meta::Regex;

/// Older CPUs are too few to be worth the time of a second set of deltas.
const CPU: Cpu = Cpu::V3;
/// A toolkit is too small a share of longer code to be worth a delta's time.
const MAX_CODE: u64 = 64 << 20;
/// The base and the delta may be this many times the code's own download, which they replace in a first app.
const MAX_OVERHEAD: f64 = 1.2;

/// Whether a module has egui in it, by a path that egui's panic messages hold.
pub fn uses_egui(wasm: &[u8]) -> bool {
    Regex::new(r"epaint-[0-9]").is_ok_and(|pattern| pattern.is_match(wasm))
}

/// Gives the code and the startup set a delta from the program `base`, if they have enough in common with it.
pub fn attach(writer: &Parts<'_>, base: &[u8], image: &Image, parts: &mut [Part]) -> Result<Option<Toolkit>> {
    let is_short = |part: &Part| part.id.length <= MAX_CODE;
    let Some(code) = parts.iter().find(|part| part.role == Role::Code(CPU) && is_short(part)) else {
        return Ok(None);
    };
    let own_size = download_size(writer, code)?;
    let (toolkit, base_code) = write_base(writer, base)?;

    let make_delta = |part: &Part| {
        let patch = match part.role {
            Role::Code(CPU) => delta::patch_from_toolkit(&base_code, image.code(CPU), &[])?,
            Role::Startup(CPU) if is_short(part) => {
                delta::patch_from_toolkit(&base_code, &writer.read(part)?, &part.spans)?
            }
            _ => return Ok(None),
        };
        Ok(writer.store_patch(toolkit.part.id, &patch)?.map(|delta| (part.role, delta)))
    };
    let deltas: Result<Vec<_>> = parts.par_iter().map(make_delta).collect();
    let deltas: Vec<_> = deltas?.into_iter().flatten().collect();
    let delta_for = |role: Role| deltas.iter().find(|(own, _)| *own == role).map(|&(_, delta)| delta);

    let Some(code_delta) = delta_for(Role::Code(CPU)) else { return Ok(None) };
    let size_by_toolkit = download_size(writer, &toolkit.part)? + u64::from(code_delta.patch.size);
    if size_by_toolkit as f64 > own_size as f64 * MAX_OVERHEAD {
        log::info!("the app has too little in common with its toolkit's base, so it gets no delta from that");
        return Ok(None);
    }
    for part in parts {
        part.deltas.extend(delta_for(part.role));
    }
    Ok(Some(toolkit))
}

/// Returns the base's code too.
fn write_base(writer: &Parts<'_>, base: &[u8]) -> Result<(Toolkit, Vec<u8>)> {
    // The runtime stands for the compiler, since the two must have one release of Wasmtime and one set of settings.
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes()).update(Runtime::Wasm.bytes()).update(base);
    let source: Hash = hasher.finalize().into();
    let mut earlier = writer.earlier.iter().filter_map(|manifest| manifest.toolkit.as_ref());
    if let Some(toolkit) = earlier.find(|toolkit| toolkit.source == source) {
        return Ok((toolkit.clone(), writer.read(&toolkit.part)?));
    }
    let code = compile::compile(base, CPU)
        .context("can't use the toolkit's base program\nInstall Picodesk again.")?;
    let part = writer.write(Role::Code(CPU), Contents::Memory(&code), false)?;
    Ok((Toolkit { source, part }, code))
}

fn download_size(writer: &Parts<'_>, part: &Part) -> Result<u64> {
    Ok(writer.recipe(part)?.packs.iter().map(|pack| u64::from(pack.size)).sum())
}
