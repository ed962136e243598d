//! The storage service: a jailed process that keeps each app's numbered blocks.
//!
//! Nothing trusts it. It sees only ciphertext, and each app checks what comes back.

mod accounts;
mod batch;
mod fault;
mod flush;
mod heap;
mod journal;
mod reserve;
mod server;
mod store;
mod window;

// For the fuzzer.
pub use batch::Batch;
pub use journal::Journal;

use fault::Fault;
use pico_control::storage::Settings;
use pico_jail::Port;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use store::Store;

/// Serves until the core goes. If the store can't be opened, it says why once, and ends for the next to try.
pub fn storage_main() -> io::Result<()> {
    let (message, [Some(control), Some(inbox)]) = pico_jail::adopt_channel()?.receive_message()? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let settings: Settings = pico_control::decode(&message).ok_or(io::ErrorKind::InvalidData)?;
    let folder = Path::new(OsStr::from_bytes(&settings.folder));
    let (store, is_empty) = (Store::open(folder, settings.quota), !reserve::holds_data(folder));
    pico_jail::forbid_files(false)?;
    pico_service_jail::filter_with_open_files()
        .allow(&[libc::SYS_fadvise64, libc::SYS_fstatfs, libc::SYS_sync_file_range])
        .enforce_or_fail()?;
    let port = Port::new(control.into(), inbox.into());
    match store {
        Ok(store) => server::serve(&port, store),
        Err(fault @ Fault::Flush(_)) => server::refuse_all(&port, &fault),
        Err(fault) => server::refuse_one(&port, &fault, is_empty),
    }
    .map_err(io::Error::other)
}
