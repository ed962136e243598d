//! What `picodesk-tools` leaves in the profile when it compiles a module, so that `picodesk` alone can run it next time.
//!
//! That is the module's code, the runtime and a boot block, each in a file. The container maps the first two as they
//! are, so nothing is copied or hashed. They are trusted as the host key is: no app can be given a path to the profile.

pub mod linux;
mod memo;

pub use memo::Memo;

use crate::local::LocalImage;
use anyhow::Result;
use blake3::Hash;
use memo::Summary;
use pico_image::Cpu;
use pico_kernel::Verified;
use pico_profile::config::Setup;
use pico_profile::drafts;
use pico_profile::programs::Program;
use rustix::fs::{StatVfsMountFlags, fstatvfs};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A file's time says when it was last used, to within this.
const USE_GRAIN: Duration = Duration::from_secs(3600);
/// How the name of a runtime's file begins, in the folder of memos.
const RUNTIME_PREFIX: &str = "runtime-";

/// A module that is ready to run.
pub struct Compiled {
    pub image: LocalImage,
    pub is_go: bool,
}

/// `None` unless this very file has been run before, and all that it needs is still there. The module is not opened,
/// since it may be a pipe.
pub(crate) fn recall(setup: &Setup, module: &Path) -> Option<Compiled> {
    let cpu = pico_client::isolation::cpu(setup.isolation)?;
    let memo = memo_for(setup, &fs::metadata(module).ok()?, cpu)?;
    let summary = memo.read()?;
    let runtime = open_code(&runtime_path(setup, summary.runtime)).ok()?;
    let code = open_code(&code_path(setup, summary.code)).ok()?;
    let boot = Verified::verify(fs::read(memo.boot_path()).ok()?).ok()?;
    if summary.boot != boot.digest() {
        return None;
    }
    Some(Compiled { image: LocalImage { boot, parts: vec![runtime, code] }, is_go: summary.is_go })
}

/// Lets [`recall`] find a module, whose code is in the profile under the name `code`. `other_runtime` is this
/// release's runtime for the other kind of Wasm file.
pub fn remember(
    setup: &Setup,
    memo: &Memo,
    code: Hash,
    runtime: &[u8],
    other_runtime: &[u8],
    module: &Compiled,
) -> Result<()> {
    fs::create_dir_all(setup.profile.memos())?;
    let runtime = keep_runtime(setup, runtime, other_runtime)?;
    let boot = &module.image.boot;
    fs::write(memo.boot_path(), boot.bytes())?;
    Ok(memo.write(&Summary { code, runtime, boot: boot.digest().into(), is_go: module.is_go })?)
}

pub fn memo_for(setup: &Setup, module: &Metadata, cpu: Cpu) -> Option<Memo> {
    let compiler = Program::Tools.metadata().ok()?;
    Memo::new(&setup.profile.memos(), module, &compiler, cpu, SystemTime::now())
}

pub fn code_path(setup: &Setup, name: Hash) -> PathBuf {
    setup.profile.compiled().join(name.to_hex().as_str())
}

/// Opens a file of machine code, so that it may be mapped to run, and notes that it was used.
pub fn open_code(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > USE_GRAIN) {
        // On a read-only disk the time doesn't matter.
        let _ = file.set_modified(SystemTime::now());
    }
    if fstatvfs(&file)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return pico_profile::memory_file(&fs::read(path)?);
    }
    Ok(file)
}

fn runtime_path(setup: &Setup, hash: Hash) -> PathBuf {
    setup.profile.memos().join(format!("{RUNTIME_PREFIX}{hash}"))
}

/// Writes the runtime's file, unless it is there and sound, and returns its hash. Those of other releases go.
fn keep_runtime(setup: &Setup, runtime: &[u8], other_runtime: &[u8]) -> Result<Hash> {
    let hash = blake3::hash(runtime);
    let path = runtime_path(setup, hash);
    if fs::read(&path).is_ok_and(|kept| kept == runtime) {
        return Ok(hash);
    }
    let other_path = runtime_path(setup, blake3::hash(other_runtime));
    for entry in fs::read_dir(setup.profile.memos())?.flatten() {
        if entry.file_name().as_bytes().starts_with(RUNTIME_PREFIX.as_bytes()) && entry.path() != other_path {
            drafts::remove_or_warn(&entry.path());
        }
    }
    replace(&path, RUNTIME_PREFIX, runtime)?;
    Ok(hash)
}

/// The file is never written under its own name, since a running container may have it mapped.
fn replace(path: &Path, draft_prefix: &str, bytes: &[u8]) -> Result<()> {
    let mut draft = tempfile::Builder::new().prefix(draft_prefix).tempfile_in(drafts::folder_of(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    Ok(())
}
