//! The file systems that an app sees. They do no I/O of their own, so they are tested on the host.
#![no_std]

extern crate alloc;

mod contents;
mod image;
mod memory;
mod path;

pub use image::ImageVolume;
pub use memory::MemoryVolume;
pub use path::enter_mount;
