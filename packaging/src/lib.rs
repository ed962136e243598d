//! For publishers: keys, packing an app into a static site, serving that site and publishing it.

// Some of what a site's modules have is only for publishing.
#![cfg_attr(not(feature = "whole"), allow(dead_code))]

mod app_list;
#[cfg(feature = "whole")]
mod bucket;
mod compile;
mod credentials;
mod debian;
mod delta;
mod description;
#[cfg(feature = "whole")]
mod destination;
mod drafts;
mod file_deltas;
mod files;
mod folder_name;
mod front_page;
mod guest;
mod history;
mod icon;
mod image;
mod key;
mod landing;
mod layout;
mod lock;
mod packs;
mod parts;
mod previous;
#[cfg(feature = "whole")]
mod publish;
mod root;
mod selection;
mod serve;
mod site;
mod source;
mod steering;
mod terms;
mod text_file;
mod threads;
mod tls;
mod toolkit;

pub use app_list::{AppList, Entry as AppListEntry};
pub use compile::{check_module, compile};
pub use debian::{Job, Locking, PackageSource, Project, Settings, Workshop};
pub use description::Description;
pub use drafts::discard_drafts_before;
pub use files::Files;
pub use folder_name::check_folder_name;
pub use guest::{NOT_WHOLE, Runtime};
pub use image::{Image, local_boot_block};
pub use key::{LOST_KEY, PublisherKey};
pub use layout::{APP_LIST, objects_of};
pub use previous::{Download, Findings, Previous};
#[cfg(feature = "whole")]
pub use publish::{Publication, Published};
pub use root::{Root, RootFile};
pub use selection::{AppFile, LeftOut, Reason};
pub use serve::{serve, serve_on_loopback};
pub use site::{DEFAULT_KEEP, Packed, Release, Site};
pub use source::Source;
pub use steering::{Steering, Summary, releases};
pub use terms::{LastRelease, Terms};
pub use text_file::{read_text, write_whole};
pub use tls::tls_provider;
pub use toolkit::uses_egui;
