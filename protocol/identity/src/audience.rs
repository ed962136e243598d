//! Who a release is for, as the `hosts` of its boot block say.
//!
//! Each word is `HOST`, `CHANNEL@HOST`, or `!NUMBER` for a release that is withdrawn. A client that knows nothing of
//! channels finds no host of its own among a channel's words, so no origin can move it to one.

use alloc::format;
use alloc::string::String;

/// The channel of a release that names none, and the one that a profile follows unless its user chooses another.
pub const STABLE: &str = "stable";

#[derive(Clone, Copy)]
pub struct Audience<'a>(pub &'a str);

impl<'a> Audience<'a> {
    pub fn hosts(self) -> impl Iterator<Item = &'a str> {
        let words = self.0.split(' ').filter(|word| !word.starts_with('!'));
        words.map(|word| word.split_once('@').map_or(word, |(_, host)| host))
    }

    pub fn channel(self) -> &'a str {
        self.0.split_once('@').map_or(STABLE, |(channel, _)| channel)
    }

    /// The numbers of the releases that were withdrawn when this one was last signed.
    pub fn withdrawn(self) -> impl Iterator<Item = u64> {
        self.0.split(' ').filter_map(|word| word.strip_prefix('!')?.parse().ok())
    }
}

/// The name, at an app's origin, of a channel's newest boot block.
pub fn boot_file(app: &str, channel: &str) -> String {
    if channel == STABLE { format!("{app}.boot") } else { format!("{app}.{channel}.boot") }
}
