//! Wasmtime with its own WASI and default settings: the peer that Picodesk's runtime is compared with.
//!
//! `stock-wasmtime COMPILED FILE.wasm [--dir HOST[::GUEST] | --env NAME=VALUE]... -- ARGS...` keeps the compiled
//! module in COMPILED. Its exit status is that of `wasmtime run`. A component's sockets reach only loopback.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use wasmtime::component::Component;
use wasmtime::{Config, Engine, Linker, Module, Store, Trap};
use wasmtime_wasi::sockets::SocketAddrUse;
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtxBuilder, p1, p2};

/// As a shell reports SIGABRT.
const TRAPPED: i32 = 134;
const COMPONENT_HEADER: [u8; 8] = *b"\0asm\x0d\0\x01\0";

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let (own, arguments) = words.split_at(words.iter().position(|word| word == "--").context("no `--`")?);
    let [compiled, wasm, options @ ..] = own else { anyhow::bail!("too few arguments") };
    let engine = Engine::new(Config::new().wasm_exceptions(true))?;
    let mut header = [0; COMPONENT_HEADER.len()];
    File::open(wasm)?.read_exact(&mut header)?;
    let is_component = header == COMPONENT_HEADER;
    if !Path::new(compiled).exists() {
        let precompile = if is_component { Engine::precompile_component } else { Engine::precompile_module };
        std::fs::write(compiled, precompile(&engine, &std::fs::read(wasm)?)?)?;
    }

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
    let run = if is_component { run_component } else { run_module };
    run(&engine, compiled, context).or_else(|error| match error.downcast_ref::<I32Exit>() {
        Some(exit) => std::process::exit(exit.0),
        None if error.is::<Trap>() => {
            eprintln!("Error: {error:?}");
            std::process::exit(TRAPPED)
        }
        None => Err(error.into()),
    })
}

fn run_module(engine: &Engine, compiled: &str, mut context: WasiCtxBuilder) -> wasmtime::Result<()> {
    // SAFETY: this program wrote the file.
    let module = unsafe { Module::deserialize_file(engine, compiled) }?;
    let mut store = Store::new(engine, context.build_p1());
    let mut linker = Linker::new(engine);
    p1::add_to_linker_sync(&mut linker, |context| context)?;
    let start = linker.instantiate(&mut store, &module)?.get_typed_func::<(), ()>(&mut store, "_start")?;
    start.call(&mut store, ())
}

fn run_component(engine: &Engine, compiled: &str, mut context: WasiCtxBuilder) -> wasmtime::Result<()> {
    // SAFETY: this program wrote the file.
    let component = unsafe { Component::deserialize_file(engine, compiled) }?;
    context.allow_tcp(true).allow_udp(true).allow_ip_name_lookup(true);
    context.socket_addr_check(|address, purpose| {
        // A socket that connects is first bound to any port.
        let is_implicit_bind = matches!(purpose, SocketAddrUse::TcpBind) && address.port() == 0;
        Box::pin(std::future::ready(address.ip().is_loopback() || is_implicit_bind))
    });
    // The context of WASI 0.1 wraps one of 0.2.
    let mut store = Store::new(engine, context.build_p1());
    let mut linker = wasmtime::component::Linker::new(engine);
    p2::add_to_linker_sync(&mut linker)?;
    let command = p2::bindings::sync::Command::instantiate(&mut store, &component, &linker)?;
    command.wasi_cli_run().call_run(&mut store)?.map_err(|()| I32Exit(1).into())
}
