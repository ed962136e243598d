//! The cache of what the compilers have built for themselves. Each part is a folder, named after all that it depends on.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The files of `sdk/c` and `sdk/sdl`, each with its path under `sdk`.
const SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/c_sdk.rs"));
/// Raise it when a change to this command alters what it builds.
const RECIPE: &str = "1";
/// A part that lacks this file was interrupted. Its objects are whole, and are kept.
const COMPLETE: &str = "complete";

/// The SDK's files whose paths start with `prefix`, each with the rest of its path.
pub fn sdk_files(prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    SDK.iter().filter_map(move |&(path, text)| Some((path.strip_prefix(prefix)?, text)))
}

/// The texts of the SDK's files under these prefixes, for a part's inputs.
pub fn sdk_texts<'a>(prefixes: &[&str]) -> Vec<&'a str> {
    prefixes.iter().flat_map(|prefix| sdk_files(prefix)).map(|(_, text)| text).collect()
}

/// Writes the SDK's files under `prefix` into a folder.
pub fn unpack(prefix: &str, folder: &Path) -> Result<()> {
    sdk_files(prefix).try_for_each(|(path, text)| write(&folder.join(path), text))
}

/// Makes the file's folder too. A script is made executable.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mode = if contents.as_ref().starts_with(b"#!") { 0o755 } else { 0o644 };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(mode)))
        .with_context(|| format!("can't write {}", path.display()))
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    write(to, fs::read(from).with_context(|| format!("can't read {}", from.display()))?)
}

/// The files in a folder that have this extension, in order.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("can't read {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// Returns the part's folder, which `build` first fills unless that has been done. Several compilers may ask at once.
pub fn ensure(name: &str, inputs: &[&str], build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hasher = blake3::Hasher::new();
    for input in [RECIPE].iter().chain(inputs) {
        hasher.update(input.as_bytes()).update(b"\0");
    }
    let folder = cache()?.join(format!("{name}-{}", &hasher.finalize().to_hex()[..16]));
    if folder.join(COMPLETE).exists() {
        return Ok(folder);
    }
    let _lock = lock(&folder).with_context(|| {
        format!("can't write in {}\nName another folder in PICODESK_CC_CACHE.", folder.display())
    })?;
    if !folder.join(COMPLETE).exists() {
        build(&folder)?;
        write(&folder.join(COMPLETE), "")?;
    }
    Ok(folder)
}

fn lock(folder: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// It is apart from any profile, since `dev` gives each project one.
fn cache() -> Result<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = variable("PICODESK_CC_CACHE") {
        return Ok(std::path::absolute(folder)?);
    }
    let base = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
    let base = base.or_else(|| Some(variable("HOME")?.join(".cache")));
    let base =
        base.context("HOME is not set\nName a folder for the compilers' libraries in PICODESK_CC_CACHE.")?;
    Ok(base.join("picodesk-cc"))
}
