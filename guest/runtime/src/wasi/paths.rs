//! The calls that work on a path.

use super::descriptors::{Descriptor, File, Folder, Opened};
use super::fd::{self, RIGHT_READ, RIGHT_WRITE, SYNC_FLAGS};
use crate::app::App;
use crate::wasm_memory::Result;
use alloc::vec::Vec;
use pico_services::files::{At, Errno, Kind, MAX_PATH, Open, Outcome, Request};

/// A folder's descriptor, and a path from it.
type Path<'a> = (u32, &'a str);

/// Reads WASI's `lookupflags`.
pub fn follows(lookup: u32) -> bool {
    lookup & 1 != 0
}

pub fn open(app: &mut App, path: Path<'_>, lookup: u32, how: u32, rights: u64, flags: u32) -> Result<u32> {
    let [create, folder, exclusive, truncate] = [0, 1, 2, 3].map(|bit| how >> bit & 1 != 0);
    let (read, write) = (rights & RIGHT_READ != 0, rights & RIGHT_WRITE != 0);
    let (volume, at) = app.descriptors.locate(path)?;
    if flags & SYNC_FLAGS != 0 {
        return Err(Errno::NOTSUP);
    }
    if folder && (create || exclusive || truncate) {
        return Err(Errno::INVAL);
    }
    app.descriptors.vacancy()?;
    let how =
        Open { read: read || !write, write, create, exclusive, truncate, folder, follow: follows(lookup) };
    let Outcome::Opened(handle, kind) = app.descriptors.call(volume, Request::Open(at, how), &[], &mut [])?
    else {
        return Err(Errno::IO);
    };
    let opened = Opened { volume, handle };
    let (fd, slot) = app.descriptors.vacancy()?;
    *slot = Some(match kind {
        Kind::Folder => Descriptor::Folder(Folder { opened, preopened: None, cursor: Default::default() }),
        _ => Descriptor::File(File { opened, position: 0, read: how.read, write, flags }),
    });
    Ok(fd)
}

pub fn stat(app: &mut App, path: Path<'_>, lookup: u32) -> Result<[u64; 8]> {
    let (volume, at) = app.descriptors.locate(path)?;
    fd::filestat(
        volume,
        app.descriptors.call(volume, Request::StatAt { at, follow: follows(lookup) }, &[], &mut [])?,
    )
}

pub fn read_link(app: &mut App, path: Path<'_>) -> Result<Vec<u8>> {
    let (volume, at) = app.descriptors.locate(path)?;
    let mut target = alloc::vec![0; MAX_PATH];
    let length = fd::counted(app.descriptors.call(volume, Request::ReadLink(at), &[], &mut target)?)?;
    target.truncate(length as usize);
    Ok(target)
}

pub fn on_one<'a>(app: &mut App, path: Path<'a>, request: impl FnOnce(At<'a>) -> Request<'a>) -> Result {
    let (volume, at) = app.descriptors.locate(path)?;
    app.descriptors.call(volume, request(at), &[], &mut []).map(drop)
}

pub fn on_two<'a>(
    app: &mut App,
    from: Path<'a>,
    to: Path<'a>,
    request: impl FnOnce(At<'a>, At<'a>) -> Request<'a>,
) -> Result {
    let ((volume, from), (other, to)) = (app.descriptors.locate(from)?, app.descriptors.locate(to)?);
    if volume != other {
        return Err(Errno::XDEV);
    }
    app.descriptors.call(volume, request(from, to), &[], &mut []).map(drop)
}
