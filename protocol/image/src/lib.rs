//! The layout of an image; `docs/images.md` is the reference.
//!
//! A manifest names each part by its BLAKE3 hash. The guest checks ranges of a part with [`proof`]; how the
//! bytes travel, in [`recipe`], is between packaging and the cache.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "alloc")]
pub mod call_targets;
mod cpu;
pub mod font;
mod head;
#[cfg(feature = "alloc")]
pub mod listing;
#[cfg(feature = "alloc")]
mod manifest;
pub mod proof;
#[cfg(feature = "alloc")]
pub mod recipe;

pub use cpu::Cpu;
pub use head::{Head, PartId, RuntimeLayout};
#[cfg(feature = "alloc")]
pub use manifest::{
    About, Delta, ICON_SIDE, Launch, MAX_DELTAS, MAX_LAUNCH, MAX_OPENS, MAX_SPANS, Manifest, Object, Part,
    Role, Span, Toolkit, is_file_type,
};

pub type Hash = [u8; 32];

/// The longest part: all of an app's files together, or its compiled code.
pub const MAX_PART: u64 = 4 << 30;
/// The longest file at an origin, which keeps under the 25 MiB that some hosts allow.
pub const MAX_OBJECT: u32 = 24 << 20;
/// The longest part that a delta leads from or to, since applying one takes both into memory.
pub const MAX_DELTA_PART: u64 = 512 << 20;
/// The unit of a startup set.
pub const PAGE: u64 = 4096;

/// Why a manifest, listing or recipe is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("it has format {0}, which needs a newer Picodesk")]
    Newer(u16),
    #[error("it is damaged")]
    Damaged,
    #[error("it is past the limit of {0}")]
    Limit(&'static str),
    #[error("it has a file name that is empty, too long, `.` or `..`, or holds `/` or NUL")]
    BadName,
}
