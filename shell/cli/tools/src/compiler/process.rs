//! Compiles a stranger's module in a jailed process.

use crate::console::Meter;
use anyhow::{Result, anyhow, bail};
use pico_image::{Cpu, MAX_PART};
use pico_messages::connection::{receive, send};
use pico_profile::helpers::Helper;
use rustix::process::{Resource, Rlimit, setrlimit};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;

/// Returns the machine code, in a file in memory.
pub fn compile(wasm: &[u8], cpu: Cpu, name: &str) -> Result<File> {
    let _progress = Meter::spin(format!("Compiling {name}, which is done only once"));
    let (mut child, channel) = pico_jail::spawn_helper(Helper::Compiler.command()?.env_clear())?;
    let input = super::memory_file(wasm)?;
    let output = super::memory_file(&[])?;
    let answer = send(&channel, &cpu, &[input.as_fd(), output.as_fd()])
        .and_then(|()| receive::<Result<(), String>>(&channel));
    // Once it has gone, nothing can change the file.
    child.kill().and_then(|()| child.wait())?;
    match answer {
        Ok((Ok(()), _)) => Ok(output),
        Ok((Err(cause), _)) => Err(anyhow!(cause)),
        Err(_) => Err(anyhow!("the compiler stopped, perhaps for want of memory")),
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
    pico_service_jail::filter().enforce_or_fail()?;
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let compile = || {
        let mut wasm = Vec::new();
        File::from(input).take(u64::MAX).read_to_end(&mut wasm)?;
        anyhow::Ok(File::from(output).write_all(&pico_packaging::compile(&wasm, cpu)?)?)
    };
    let answer = compile().map_err(|error| format!("{error:#}").chars().take(8192).collect::<String>());
    Ok(send(&channel, &answer, &[])?)
}
