//! A Linux app's root folder: a tree of files in memory, and its layout as an image's listing and files part.
//!
//! The files' bytes stay where they are, inside archives. Nothing is unpacked under a name that an archive gives, so
//! no name or link in one can lead to a file of this machine.

mod bytes;
mod layout;
mod tree;

pub use bytes::Bytes;
pub use layout::{Root, RootFile};
pub use tree::{Entry, Kind, Owner, Tree};
