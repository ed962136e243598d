//! Turns a Wasm module into machine code, with Cranelift.

use crate::threads;
use anyhow::{Result, anyhow, bail, ensure};
use pico_image::{Cpu, MAX_PART};
use std::borrow::Cow;
use wasmparser::{ExternalKind, Import, Parser, Payload, TypeRef};

const V2: [&str; 6] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt", "has_cmpxchg16b"];
const V3: [&str; 6] = ["has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"];
/// How many missing imports an error names.
const MAX_NAMED: usize = 20;

/// The same module always gives the same bytes.
pub fn compile(wasm: &[u8], cpu: Cpu) -> Result<Vec<u8>> {
    check_module(wasm)?;
    let usage = threads::usage(wasm);
    let wasm =
        if usage.has_shared_memory { Cow::Owned(threads::rewrite(wasm)?) } else { Cow::Borrowed(wasm) };
    let has_threads = usage.has_shared_memory && usage.starts_threads;
    let mut config = if has_threads { pico_engine::threads::config()? } else { pico_engine::config()? };
    for flag in V2.iter().chain(V3.iter().filter(|_| cpu == Cpu::V3)) {
        // SAFETY: this code is not run here, and the runtime chooses it only on a CPU of its level.
        unsafe { config.cranelift_flag_enable(flag) };
    }
    let code = wasmtime::Engine::new(&config)?
        .precompile_module(&wasm)
        .map_err(|error| anyhow!("it is not valid Wasm: {error:#}"))?;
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
    ensure!(
        !Parser::is_component(wasm),
        "it is a Wasm component, and only core modules run\nBuild it for wasm32-wasip1, not wasip2."
    );
    let damaged = |error| anyhow!("it is cut short or damaged: {error}");
    let (mut missing, mut starts) = (Vec::new(), false);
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
    if !missing.is_empty() {
        let more = if missing.len() > MAX_NAMED {
            format!(", and {} more", missing.len() - MAX_NAMED)
        } else {
            String::new()
        };
        missing.truncate(MAX_NAMED);
        bail!(
            "it has imports that nothing provides: {}{more}\nApps may import WASI preview 1 and the module `pico`.",
            missing.join(", ")
        );
    }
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
