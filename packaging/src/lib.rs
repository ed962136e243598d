//! For publishers: keys, packing an app into a static site, serving that site and publishing it.

mod compile;
mod delta;
mod description;
mod guest;
mod icon;
mod image;
mod key;
mod landing;
mod packs;
mod publish;
mod serve;
mod site;
mod source;
mod text_file;
mod tls;

pub use compile::{check_module, compile};
pub use description::Description;
pub use guest::RUNTIME;
pub use image::{Image, local_boot_block};
pub use key::PublisherKey;
pub use publish::publish;
pub use serve::{serve, serve_on_loopback};
pub use site::{Download, Packed, Release, Site, objects_of};
pub use source::Source;
pub use text_file::{read_text, write_whole};
pub use tls::tls_provider;
