//! The calls that work on a path.

use super::fd::{self, not_a_folder};
use super::tty;
use super::types::{FileStat, fdflags, oflags, rights};
use crate::app::App;
use crate::memory::Memory;
use alloc::borrow::Cow;
use alloc::vec::Vec;
use pico_os::files::Place;
use pico_os::{Errno, Result};
use pico_services::files::{At, MAX_PATH, Open, Request, escape};
use pico_wasm_base::files;

/// A path from a folder's descriptor.
pub struct Path<'a> {
    fd: u32,
    text: Cow<'a, str>,
}

impl<'a> Path<'a> {
    pub fn read(memory: &'a Memory<'_>, fd: u32, address: u32, length: u32) -> Result<Self> {
        Ok(Self { fd, text: read_escaped(memory, address, length)? })
    }

    fn resolve(&self, app: &mut App) -> Result<Place<'_>> {
        app.process.descriptors.resolve(self.fd, &self.text).map_err(not_a_folder)
    }
}

/// Reads a path from the app's memory, and escapes what isn't UTF-8 in it.
pub fn read_escaped<'a>(memory: &'a Memory<'_>, address: u32, length: u32) -> Result<Cow<'a, str>> {
    let bytes = memory.bytes(address, length)?;
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.into()),
        _ if bytes.len() > MAX_PATH => Err(Errno::NAMETOOLONG),
        _ => Ok(escape(bytes).collect()),
    }
}

/// Reads WASI's `lookupflags`.
pub fn follows(lookup: u32) -> bool {
    lookup & 1 != 0
}

/// Reads the arguments of `path_open` that say how to open.
pub fn open_options(lookup: u32, open_flags: u32, wanted_rights: u64) -> Open {
    let write = wanted_rights & rights::WRITE != 0;
    Open {
        read: wanted_rights & rights::READ != 0 || !write,
        write,
        create: open_flags & oflags::CREATE != 0,
        exclusive: open_flags & oflags::EXCLUSIVE != 0,
        truncate: open_flags & oflags::TRUNCATE != 0,
        folder: open_flags & oflags::DIRECTORY != 0,
        follow: follows(lookup),
    }
}

/// `flags` are the new descriptor's.
pub fn open(app: &mut App, path: &Path<'_>, how: Open, flags: u32) -> Result<u32> {
    let descriptors = &mut app.process.descriptors;
    let place = descriptors.resolve(path.fd, &path.text)?;
    if tty::holds(&place) {
        return tty::open(descriptors, place, how);
    }
    if flags & fdflags::ANY_SYNC != 0 {
        return Err(Errno::NOTSUP);
    }
    let fd = files::open(descriptors, place, how)?;
    if let Ok(file) = descriptors.file(fd) {
        fd::set_file_flags(file, flags);
    }
    Ok(fd)
}

pub fn stat(app: &mut App, path: &Path<'_>, lookup: u32) -> Result<FileStat> {
    let place = path.resolve(app)?;
    let stat = app.process.descriptors.stat_at(place, follows(lookup))?;
    Ok(fd::file_stat(place.volume, stat))
}

pub fn read_link(app: &mut App, path: &Path<'_>) -> Result<Vec<u8>> {
    let place = path.resolve(app)?;
    app.process.descriptors.read_link(place)
}

pub fn symlink(app: &mut App, target: &str, path: &Path<'_>) -> Result {
    let Place { volume, at } = path.resolve(app)?;
    volume.check_encoding(target)?;
    files::change(&mut app.process.descriptors, volume, Request::Symlink { target, at })
}

/// Makes a request that changes what is at one path.
pub fn change_one<'a>(
    app: &mut App,
    path: &'a Path<'_>,
    request: impl FnOnce(At<'a>) -> Request<'a>,
) -> Result {
    let Place { volume, at } = path.resolve(app)?;
    files::change(&mut app.process.descriptors, volume, request(at))
}

/// Makes a request that involves two paths, which must be on one volume.
pub fn change_two<'a>(
    app: &mut App,
    from: &'a Path<'_>,
    to: &'a Path<'_>,
    request: impl FnOnce(At<'a>, At<'a>) -> Request<'a>,
) -> Result {
    let from = from.resolve(app)?;
    let to = to.resolve(app)?;
    files::change_two(&mut app.process.descriptors, from, to, request)
}
