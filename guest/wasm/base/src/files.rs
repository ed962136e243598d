//! Where Wasmtime's answers about a path differ from a volume's.

use pico_os::files::{Descriptors, Place, VolumeId};
use pico_os::{Errno, Result};
use pico_services::files::{At, Kind, Open, Request};

/// Opens a file or a folder, and returns its descriptor.
pub fn open(descriptors: &mut Descriptors, place: Place<'_>, how: Open) -> Result<u32> {
    if how.folder && (how.create || how.exclusive || how.truncate) {
        return Err(Errno::INVAL);
    }
    let fd = match descriptors.open(place, how) {
        // Wasmtime objects to a link before it asks for a folder. Linux does it the other way round.
        Err(Errno::NOTDIR) if how.folder && !how.follow => {
            let is_link = descriptors.stat_at(place, false).is_ok_and(|stat| stat.kind == Kind::Symlink);
            return Err(if is_link { Errno::LOOP } else { Errno::NOTDIR });
        }
        opened => opened?,
    };
    if let Ok(file) = descriptors.file(fd) {
        // Under Wasmtime, making or emptying a file gives the right to write to it.
        file.can_write |= how.create || how.truncate;
    }
    Ok(fd)
}

/// Makes a request that involves two paths, which must be on one volume.
pub fn change_two<'a>(
    descriptors: &mut Descriptors,
    from: Place<'a>,
    to: Place<'a>,
    request: impl FnOnce(At<'a>, At<'a>) -> Request<'a>,
) -> Result {
    if from.volume != to.volume {
        return Err(Errno::XDEV);
    }
    change(descriptors, from.volume, request(from.at, to.at))
}

/// Makes a request that changes what is at a path.
pub fn change(descriptors: &mut Descriptors, volume: VolumeId, request: Request<'_>) -> Result {
    let outcome = descriptors.request(volume, request);
    // When a new link's name ends in a slash, Wasmtime first tries to enter it.
    if let Request::Symlink { at, .. } | Request::Link { to: at, .. } = request
        && outcome == Err(Errno::EXIST)
        && at.path.ends_with('/')
    {
        descriptors.stat_at(Place { volume, at }, false)?;
    }
    outcome.map(drop)
}
