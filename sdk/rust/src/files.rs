//! The app's own files, in `/app`.

use crate::check;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    fn file_fetch(file: RawFd) -> i32;
}

/// Reads a file that may have to be downloaded. Where [`std::fs::read`] would wait for the network to come back, this
/// fails with [`io::ErrorKind::WouldBlock`].
pub fn read_if_reachable(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    // SAFETY: the import takes no pointer.
    check(unsafe { file_fetch(file.as_raw_fd()) })?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
