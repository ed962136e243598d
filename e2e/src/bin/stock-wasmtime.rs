//! Wasmtime with its own WASI and default settings: the peer that Picodesk's runtime is compared with.
//!
//! `stock-wasmtime COMPILED FILE.wasm [--dir HOST[::GUEST] | --env NAME=VALUE]... -- ARGS...` keeps the compiled
//! module in COMPILED. Its exit status is that of `wasmtime run`.

use anyhow::{Context, Result};
use std::path::Path;
use wasmtime::{Config, Engine, Linker, Module, Store, Trap};
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtxBuilder, p1};

/// As a shell reports SIGABRT.
const TRAPPED: i32 = 134;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (own, arguments) = words.split_at(words.iter().position(|word| word == "--").context("no `--`")?);
    let [compiled, wasm, options @ ..] = own else { anyhow::bail!("too few arguments") };
    let engine = Engine::new(Config::new().wasm_exceptions(true))?;
    if !Path::new(compiled).exists() {
        std::fs::write(compiled, engine.precompile_module(&std::fs::read(wasm)?)?)?;
    }
    // SAFETY: this program wrote the file.
    let module = unsafe { Module::deserialize_file(&engine, compiled) }?;

    let mut context = WasiCtxBuilder::new();
    context
        .inherit_stdio()
        .allow_blocking_current_thread(true)
        .arg(wasm.rsplit('/').next().unwrap_or(wasm))
        .args(&arguments[1..]);
    for option in options.chunks(2) {
        match option {
            [name, folder] if name == "--dir" => {
                let (host, guest) = folder.split_once("::").unwrap_or((folder, folder));
                context.preopened_dir(host, guest, FsPerms::ReadWrite)?
            }
            [name, setting] if name == "--env" => {
                let (name, value) = setting.split_once('=').context("a variable has no value")?;
                context.env(name, value)
            }
            _ => anyhow::bail!("no such option: {option:?}"),
        };
    }
    let (mut store, mut linker) = (Store::new(&engine, context.build_p1()), Linker::new(&engine));
    p1::add_to_linker_sync(&mut linker, |context| context)?;
    let start = linker.instantiate(&mut store, &module)?.get_typed_func::<(), ()>(&mut store, "_start")?;
    start.call(&mut store, ()).or_else(|error| match error.downcast_ref::<I32Exit>() {
        Some(exit) => std::process::exit(exit.0),
        None if error.is::<Trap>() => {
            eprintln!("Error: {error:?}");
            std::process::exit(TRAPPED)
        }
        None => Err(error.into()),
    })
}
