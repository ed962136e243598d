//! Finds a module's machine code in the profile, or has it compiled and keeps it there.
//!
//! The profile is only a cache here. If it can't be read or written, the code stays in memory.

use super::process::compile;
use anyhow::{Context, Result, ensure};
use pico_cli::precompiled::{self, Compiled, open_code};
use pico_image::{MAX_PART, Role};
use pico_packaging::Runtime;
use pico_profile::config::Setup;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;

/// The function with which Go's library resolves a path. Go keeps such names for backtraces, even in a stripped module.
const GO_PATH_RESOLVER: &[u8] = b"syscall.preparePath";
const HUGE_PAGE: usize = 2 << 20;

/// `name` is what the user sees while they wait.
pub fn compiled(setup: &Setup, module: &Path, name: &str) -> Result<Compiled> {
    let cpu =
        pico_client::isolation::cpu(setup.isolation).context("this CPU is too old: apps need x86-64-v2")?;
    let module = File::open(module)?;
    let memo = precompiled::memo_for(setup, &module.metadata()?, cpu);
    let wasm = read(module)?;
    let runtime = Runtime::for_wasm(&wasm);
    let other = if runtime == Runtime::Wasm { Runtime::Component } else { Runtime::Wasm };
    // The runtime's bytes stand for the engine's release and settings.
    let key = blake3::Hasher::new().update(runtime.bytes()).update(&[cpu as u8]).update(&wasm).finalize();
    let is_go = wasm.windows(GO_PATH_RESOLVER.len()).any(|bytes| bytes == GO_PATH_RESOLVER);
    let path = precompiled::code_path(setup, key);
    let code = compile_once(setup, &path, || compile(&wasm, cpu, name))?;
    let compiled = Compiled { image: super::local_image(runtime, vec![(Role::Code(cpu), code)])?, is_go };
    if let Some(memo) = memo
        && path.exists()
        && let Err(error) =
            precompiled::remember(setup, &memo, key, runtime.bytes(), other.bytes(), &compiled)
    {
        log::info!("{name} will be read again next time, since it can't be remembered: {error:#}");
    }
    Ok(compiled)
}

fn read(file: File) -> Result<Vec<u8>> {
    let mut wasm = Vec::with_capacity(file.metadata()?.len().min(MAX_PART) as usize);
    // Its first bytes tell, so a stream with no end is refused at once.
    (&file).take(4).read_to_end(&mut wasm)?;
    if wasm == b"\0asm" {
        file.take(MAX_PART).read_to_end(&mut wasm)?;
    }
    ensure!(wasm.len() as u64 <= MAX_PART, "it is larger than the limit of 4 GiB");
    Ok(wasm)
}

/// Opens the code at `path`, first compiling it and keeping it there if need be.
fn compile_once(setup: &Setup, path: &Path, compile: impl FnOnce() -> Result<File>) -> Result<File> {
    if let Ok(code) = open_code(path) {
        return Ok(code);
    }
    // Others who want the same module wait here, then find it done.
    let turn = Turn::take(setup, path);
    if let Ok(code) = open_code(path) {
        return Ok(code);
    }
    let mut code = compile()?;
    match turn.and_then(|turn| turn.keep(&mut code)) {
        Ok(kept) => {
            trim(&setup.profile.compiled(), path, setup.settings.max_size);
            Ok(kept)
        }
        Err(error) => {
            log::warn!(
                "the module will be compiled again next time, since {} can't be kept: {error:#}",
                path.display()
            );
            Ok(code)
        }
    }
}

/// The sole right to write one module's code. Its lock and its draft go when it is dropped.
struct Turn<'a> {
    path: &'a Path,
    _lock: File,
}

impl<'a> Turn<'a> {
    fn take(setup: &Setup, path: &'a Path) -> Result<Self> {
        setup.profile.create()?;
        fs::create_dir_all(setup.profile.compiled())?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }

    fn keep(self, code: &mut File) -> Result<File> {
        let mut draft = File::create(self.path.with_extension("part"))?;
        code.rewind()?;
        // Linux caches a file in pieces no larger than the writes, and under KVM each piece costs a fault.
        let mut piece = Vec::with_capacity(HUGE_PAGE);
        while code.take(HUGE_PAGE as u64).read_to_end(&mut piece)? > 0 {
            draft.write_all(&piece)?;
            piece.clear();
        }
        draft.sync_data()?;
        fs::rename(self.path.with_extension("part"), self.path)?;
        Ok(open_code(self.path)?)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        for extension in ["part", "lock"] {
            let _ = fs::remove_file(self.path.with_extension(extension));
        }
    }
}

/// Drops the modules that have gone longest unused, until the folder is within the cache's own limit.
fn trim(folder: &Path, newest: &Path, limit: u64) {
    let describe = |entry: fs::DirEntry| {
        entry.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len(), entry.path())))
    };
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (_, length, path) in files.into_iter().rev() {
        total += length;
        if total > limit && path != newest && path.extension().is_none() {
            let _ = fs::remove_file(path);
        }
    }
}
