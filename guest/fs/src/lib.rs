//! The file systems that an app sees. They do no I/O of their own, so they are tested on the host.
#![no_std]

extern crate alloc;

pub mod data;
mod image;
mod medium;
mod memory;
mod names;
mod path;
mod volume;

pub use data::DataVolume;
pub use image::ImageVolume;
pub use memory::MemoryVolume;
pub use path::enter_mount;
pub use volume::FileSystem;
