//! `/dev/tty`, which full-screen programs open to reach their terminal.
//!
//! A program finds a path among the folders that it was given. So this one is given as a folder that holds nothing, and
//! opening that folder itself gives the terminal.

use pico_os::files::{Descriptor, Descriptors, Folder, Place, VolumeId};
use pico_os::{Errno, Result, setup};
use pico_services::files::Open;
use pico_services::session::Stream;

/// A read gives one byte, as a serial line would. Programs for WASI count on that: they open the path for each field of
/// the terminal's answer, with a buffer that they then drop.
pub const READ_SIZE: usize = 1;
const PATH: &[u8] = b"/dev/tty";
/// No other folder is on this volume, which has no names.
const VOLUME: VolumeId = VolumeId::Buffers;

/// Gives the program the path, if its keyboard and its screen are a terminal.
pub fn preopen(descriptors: &mut Descriptors) {
    if setup::is_terminal(0)
        && screen().is_some()
        && descriptors.add(|| Ok(Descriptor::Folder(Folder::given(PATH, VOLUME.top())))).is_err()
    {
        log::warn!("no descriptor is left for /dev/tty");
    }
}

pub fn holds(place: &Place<'_>) -> bool {
    place.volume == VOLUME
}

/// Opens a place that this module [`holds`].
pub fn open(descriptors: &mut Descriptors, place: Place<'_>, how: Open) -> Result<u32> {
    if place.at.path != "." || how.folder {
        return Err(Errno::NOTDIR);
    }
    // The app may have been resumed with no terminal.
    let screen = screen().ok_or(Errno::NOENT)?;
    descriptors.add(|| Ok(Descriptor::Terminal(screen)))
}

fn screen() -> Option<Stream> {
    [Stream::Output, Stream::Error].into_iter().find(|&stream| setup::is_terminal(1 + stream as u32))
}
