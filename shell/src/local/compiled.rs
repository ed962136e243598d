//! Compiles a stranger's module in a jailed process, and keeps the result.

use super::memo::Memo;
use crate::config::Setup;
use crate::console::Meter;
use crate::core::protocol::{receive, send};
use crate::helpers::Helper;
use anyhow::{Context, Result, anyhow, bail, ensure};
use pico_image::{Cpu, MAX_PART, Role};
use rustix::fs::{StatVfsMountFlags, fstatvfs};
use rustix::process::{Resource, Rlimit, setrlimit};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A file's time says when it was last used, to within this.
const USE_GRAIN: Duration = Duration::from_secs(3600);

/// The module's machine code, in a file that may be mapped to run.
pub fn compiled(setup: &Setup, module: &Path, name: &str) -> Result<(Role, File)> {
    let cpu = Cpu::detect().context("this CPU is too old: apps need x86-64-v2")?;
    let (module, folder) = (File::open(module)?, setup.profile.compiled());
    let memo = Memo::of(&setup.profile.memos(), &module, cpu as u8);
    let key = match memo.as_ref().and_then(Memo::recall).filter(|key| folder.join(key.to_string()).exists()) {
        Some(key) => key,
        None => compile_once(setup, &read(module)?, cpu, name)
            .inspect(|&key| memo.iter().for_each(|memo| memo.keep(key)))?,
    };
    open(&folder.join(key.to_string())).map(|file| (Role::Code(cpu), file))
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

/// Returns the name of its code.
fn compile_once(setup: &Setup, wasm: &[u8], cpu: Cpu, name: &str) -> Result<blake3::Hash> {
    // The runtime's bytes stand for the engine's release and settings.
    let key =
        blake3::Hasher::new().update(pico_packaging::RUNTIME).update(&[cpu as u8]).update(wasm).finalize();
    let folder = setup.profile.compiled();
    let path = folder.join(key.to_hex().as_str());
    if !path.exists() {
        setup.profile.create()?;
        fs::create_dir_all(&folder)?;
        // Others who want the same module wait here, then find it done.
        let turn = File::create(path.with_extension("lock"))?;
        turn.lock()?;
        let outcome = if path.exists() { Ok(()) } else { compile(wasm, cpu, &path, name) };
        let _ = fs::remove_file(path.with_extension("lock"));
        outcome?;
        trim(&folder, &path, setup.settings.max_size);
    }
    Ok(key)
}

fn open(path: &Path) -> Result<File> {
    let file = File::open(path).with_context(|| format!("can't read {}", path.display()))?;
    if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > USE_GRAIN) {
        // On a read-only disk the time doesn't matter.
        let _ = file.set_modified(SystemTime::now());
    }
    let may_run = !fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    Ok(if may_run { file } else { super::memory_file(&fs::read(path)?)? })
}

fn compile(wasm: &[u8], cpu: Cpu, path: &Path, name: &str) -> Result<()> {
    let _progress = Meter::spin(format!("Compiling {name}, which is done only once"));
    let (mut child, channel) = pico_jail::spawn_helper(Helper::Compiler.command().env_clear())?;
    let (input, output) = (super::memory_file(wasm)?, File::create(path.with_extension("part"))?);
    let answer = send(&channel, &cpu, &[input.as_fd(), output.as_fd()])
        .and_then(|()| receive::<Result<(), String>>(&channel));
    // Once it has gone, nothing can change the file.
    child.kill().and_then(|()| child.wait())?;
    let kept = match answer {
        Ok((Ok(()), _)) => output
            .sync_data()
            .and_then(|()| fs::rename(path.with_extension("part"), path))
            .map_err(Into::into),
        Ok((Err(cause), _)) => Err(anyhow!(cause)),
        Err(_) => Err(anyhow!("the compiler stopped, perhaps for want of memory")),
    };
    kept.inspect_err(|_| _ = fs::remove_file(path.with_extension("part")))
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

/// Compiles one module, with no files, no network, and no more memory than a container.
pub fn compiler_main() -> Result<()> {
    let channel = pico_jail::adopt_channel()?;
    let (cpu, [Some(input), Some(output)]) = receive::<Cpu>(&channel)? else { bail!("no files came") };
    let limit = |bytes: u64| Rlimit { current: Some(bytes), maximum: Some(bytes) };
    let _ = setrlimit(Resource::Data, limit(2 * pico_kernel::Limits::default().memory));
    let _ = setrlimit(Resource::Fsize, limit(MAX_PART));
    let threads = std::thread::available_parallelism()?.get();
    pico_jail::forbid_files(false)?;
    pico_jail::Filter::service().enforce_or_fail()?;
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let compile = || {
        let mut wasm = Vec::new();
        File::from(input).take(u64::MAX).read_to_end(&mut wasm)?;
        anyhow::Ok(File::from(output).write_all(&pico_packaging::compile(&wasm, cpu)?)?)
    };
    let answer = compile().map_err(|error| format!("{error:#}").chars().take(8192).collect::<String>());
    Ok(send(&channel, &answer, &[])?)
}
