//! Files: the volumes that a program sees, and its descriptors.

pub mod buffers;
pub(crate) mod data;
mod descriptors;
mod listing;
mod mounts;
pub mod shared_folders;
mod storage_link;
mod table;

pub use data::StoredVolume;
pub use descriptors::{Descriptor, Descriptors, File, Folder, Whence};
pub use listing::Name;
pub use mounts::{Opened, Place, VolumeId, memory_volume};
pub use shared_folders::SharedFolders;

use crate::{Errno, Result};
use pico_services::files::{Outcome, Stat};

/// Reads the answer to a request that counts bytes.
fn count_of(outcome: Outcome) -> Result<u64> {
    let Outcome::Count(count) = outcome else { return Err(Errno::IO) };
    Ok(count)
}

fn stat_of(outcome: Outcome) -> Result<Stat> {
    let Outcome::Stat(stat) = outcome else { return Err(Errno::IO) };
    Ok(stat)
}
