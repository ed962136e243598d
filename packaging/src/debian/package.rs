//! Fetches the packages that are pinned, and opens them.

use super::apt::{Repository, Sources};
use super::archive;
use super::lock::Pin;
use super::mirror::Expected;
use super::store::{self, Item, Store};
use crate::root::Bytes;
use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many packages are fetched and decompressed side by side.
const WORKERS: usize = 4;
/// The most that is read of a package's description, or of one of its scripts.
const MAX_TEXT: u64 = 1 << 20;

pub struct Package {
    pub pin: Pin,
    /// Its files, as a tar archive.
    pub data: Bytes,
    /// Its description, in the control format.
    pub control: String,
    /// The scripts that dpkg would run before and after unpacking it. They are only read.
    pub preinst: String,
    pub postinst: String,
}

/// Takes each package from the cache, or else from a mirror. `find_sources` is called only if one is not cached.
pub fn fetch_all(
    pins: &[Pin],
    store: &Store,
    find_sources: &dyn Fn() -> Result<Sources>,
    progress: &(dyn Fn(String) + Sync),
) -> Result<Vec<Package>> {
    allow_many_open_files();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(WORKERS).build()?;
    let cached = |pin: &Pin| {
        Some(Archives {
            control: store.get(&pin.sha256, Item::Control)?,
            data: store.get(&pin.sha256, Item::Data)?,
        })
    };
    let found: Vec<Option<Archives>> = pool.install(|| pins.par_iter().map(cached).collect());
    let missing = found.iter().filter(|archives| archives.is_none()).count();
    let repositories = if missing > 0 { find_sources()?.repositories } else { Vec::new() };
    let started = AtomicUsize::new(0);
    let open = |(pin, archives): (&Pin, Option<Archives>)| {
        let download = || {
            progress(format!(
                "Fetching package {} of {missing}",
                started.fetch_add(1, Ordering::Relaxed) + 1
            ));
            split(pin, download(pin, &repositories, store)?, store)
        };
        let package = archives.map_or_else(download, Ok).and_then(|archives| Package::open(pin, archives));
        package.with_context(|| format!("can't get the package {} {}", pin.name, pin.version))
    };
    pool.install(|| pins.par_iter().zip(found).with_max_len(1).map(open).collect())
}

/// Each package's archive stays open until the image is packed, and a large app has more than the usual limit allows.
fn allow_many_open_files() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        log::warn!("can't raise the limit on open files: {error}");
    }
}

/// The two tar archives in a `.deb` file.
struct Archives {
    control: Bytes,
    data: Bytes,
}

/// The pin's hash vouches for the file, so any mirror that has it will do.
fn download(pin: &Pin, repositories: &[Repository], store: &Store) -> Result<File> {
    let mut repositories: Vec<&Repository> = repositories.iter().collect();
    repositories.sort_by_key(|repository| repository.suite != pin.suite);
    let expected = Expected { size: pin.size, sha256: &pin.sha256 };
    let mut asked: Vec<String> = Vec::new();
    for Repository { mirror, .. } in repositories {
        if asked.contains(&mirror.to_string()) {
            continue;
        }
        if let Some(file) = mirror.fetch_checked(&pin.file, &expected, store.scratch()?)? {
            return Ok(file);
        }
        asked.push(mirror.to_string());
    }
    bail!(
        "{} is missing from {}\n\
         A mirror drops a package once it has a newer one. Run `picodesk lock --update`, or set `mirror` to one that \
         keeps old packages.",
        pin.file,
        asked.join(" and ")
    )
}

fn split(pin: &Pin, deb: File, store: &Store) -> Result<Archives> {
    let mut members = ar::Archive::new(deb);
    let mut control = None;
    while let Some(member) = members.next_entry() {
        let mut member = member.context("it is not a .deb file")?;
        let name = String::from_utf8_lossy(member.header().identifier()).into_owned();
        let mut keep = |item| store.put(&pin.sha256, item, &mut store::decompress(&name, &mut member)?);
        if name.starts_with("control.tar") {
            control = Some(keep(Item::Control)?);
        } else if name.starts_with("data.tar")
            && let Some(control) = control.take()
        {
            return Ok(Archives { control, data: keep(Item::Data)? });
        }
    }
    bail!("it is not a .deb file: it lacks control.tar or data.tar")
}

impl Package {
    fn open(pin: &Pin, archives: Archives) -> Result<Self> {
        let members = archive::read(&archives.control)?;
        let text = |name: &str| {
            let bytes = members.iter().find(|member| member.path == name).and_then(archive::Member::bytes);
            let bytes = bytes.map(|bytes| bytes.read_up_to(MAX_TEXT)).transpose()?.unwrap_or_default();
            anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Self {
            pin: pin.clone(),
            data: archives.data,
            control: text("control")?,
            preinst: text("preinst")?,
            postinst: text("postinst")?,
        })
    }
}
