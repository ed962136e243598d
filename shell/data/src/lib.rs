//! What an app has in a profile, from outside its container.
//!
//! The core only locks an app and lends a *deputy*: a port with the app's id and anchor. Commands use one to export
//! and import data, and the helper in `changes` uses one to replace or remove all that an app has.

mod apps;
mod changes;
mod deputy;
mod faults;
mod markers;
mod port_link;

use anyhow::Context;
use pico_capsules::Codec;
use pico_profile::helpers::Helper;

pub use apps::{Usage, inspect, owner, remove};
pub use changes::changes_main;
pub use deputy::{Deputy, Session};
pub use markers::begin_import;
pub use port_link::PortLink;

/// Starts a helper that packs and unpacks the frames of snapshots and capsules. It ends with the calling thread.
pub fn jailed_codec() -> anyhow::Result<Codec> {
    Helper::Zstd.command().and_then(Codec::jailed).context("can't start the zstd helper")
}
