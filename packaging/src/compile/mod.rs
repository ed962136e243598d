//! Turns a Wasm module or component into machine code, with Cranelift.

mod component;
pub(crate) mod dwarf;
mod lines;

use crate::threads;
use anyhow::{Result, anyhow, bail, ensure};
use pico_image::{Cpu, MAX_PART};
use std::borrow::Cow;
use wasmparser::{BinaryReaderError, ExternalKind, Import, Parser, Payload, TypeRef};
use wasmtime::{Config, Engine};

const V2: [&str; 6] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt", "has_cmpxchg16b"];
const V3: [&str; 6] = ["has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"];
/// How many missing imports an error names.
const MAX_NAMED: usize = 20;

/// The same module always gives the same bytes.
pub fn compile(wasm: &[u8], cpu: Cpu) -> Result<Vec<u8>> {
    let (lowered, config) = prepare(wasm)?;
    generate(&lowered, config, cpu)
}

/// Like [`compile`], but backtraces name the files and lines that the module's DWARF has.
pub fn compile_with_lines(wasm: &[u8], cpu: Cpu) -> Result<Vec<u8>> {
    let (lowered, mut config) = prepare(wasm)?;
    config.generate_address_map(true);
    let mut code = generate(&lowered, config, cpu)?;
    if let Err(error) = lines::append(&mut code, wasm, &lowered) {
        log::warn!("the app's backtraces will have no lines: {error:#}");
    }
    Ok(code)
}

/// Checks a file, and returns what Wasmtime is to compile, with the settings for that.
fn prepare(wasm: &[u8]) -> Result<(Cow<'_, [u8]>, Config)> {
    check_module(wasm)?;
    if Parser::is_component(wasm) {
        return Ok((wasm.into(), pico_engine::components::config()?));
    }
    let usage = threads::usage(wasm);
    if !usage.has_shared_memory {
        return Ok((wasm.into(), pico_engine::config()?));
    }
    let config = if usage.starts_threads { pico_engine::threads::config()? } else { pico_engine::config()? };
    Ok((threads::rewrite(wasm)?.into(), config))
}

fn generate(wasm: &[u8], mut config: Config, cpu: Cpu) -> Result<Vec<u8>> {
    for flag in V2.iter().chain(V3.iter().filter(|_| cpu == Cpu::V3)) {
        // SAFETY: this code is not run here, and the runtime chooses it only on a CPU of its level.
        unsafe { config.cranelift_flag_enable(flag) };
    }
    let engine = Engine::new(&config)?;
    let code = match Parser::is_component(wasm) {
        false => engine.precompile_module(wasm),
        #[cfg(feature = "whole")]
        true => engine.precompile_component(wasm),
        #[cfg(not(feature = "whole"))]
        true => bail!(crate::guest::NOT_WHOLE),
    };
    let code = code.map_err(|error| anyhow!("it is not valid Wasm: {error:#}"))?;
    ensure!(code.len() as u64 <= MAX_PART, "its compiled code is larger than the limit of 4 GiB");
    Ok(code)
}

/// Says at once, before any compiling, why a file can't be an app.
pub fn check_module(wasm: &[u8]) -> Result<()> {
    ensure!(wasm.is_empty() || !b"\0asm".starts_with(wasm), "it is cut short, within its first bytes");
    ensure!(
        wasm.starts_with(b"\0asm"),
        "it is not a WebAssembly file\nBuild it for the target wasm32-wasip1."
    );
    if Parser::is_component(wasm) {
        return component::check(wasm);
    }
    let mut missing = Vec::new();
    let mut starts = false;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(damaged)? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import.map_err(damaged)?;
                    if !is_provided(&import) {
                        missing.push(format!(
                            "{}::{}",
                            import.module.escape_debug(),
                            import.name.escape_debug()
                        ));
                    }
                }
            }
            Payload::ExportSection(exports) => {
                starts |= exports
                    .into_iter()
                    .flatten()
                    .any(|export| export.name == "_start" && export.kind == ExternalKind::Func);
            }
            _ => {}
        }
    }
    refuse_imports(missing, "Apps may import WASI preview 1 and the module `pico`.")?;
    ensure!(starts, "it exports no function `_start`\nBuild it as a program, not as a library.");
    Ok(())
}

fn is_provided(import: &Import<'_>) -> bool {
    let has_it = |(module, names): &(&str, &str)| {
        *module == import.module && names.split(' ').any(|name| name == import.name)
    };
    match import.ty {
        TypeRef::Func(_) => pico_engine::IMPORTS.iter().chain([&pico_engine::threads::SPAWN]).any(has_it),
        TypeRef::Memory(memory) => memory.shared,
        _ => false,
    }
}

/// Fails if any import is missing. `advice` says what may be imported.
fn refuse_imports(mut missing: Vec<String>, advice: &str) -> Result<()> {
    if missing.is_empty() {
        return Ok(());
    }
    let more = if missing.len() > MAX_NAMED {
        format!(", and {} more", missing.len() - MAX_NAMED)
    } else {
        String::new()
    };
    missing.truncate(MAX_NAMED);
    bail!("it has imports that nothing provides: {}{more}\n{advice}", missing.join(", "))
}

fn damaged(error: BinaryReaderError) -> anyhow::Error {
    anyhow!("it is cut short or damaged: {error}")
}
