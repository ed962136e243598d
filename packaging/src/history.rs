//! An app's releases in a site: the head of each channel, and the earlier ones that are kept.

use crate::key::{PublisherKey, open_any};
use crate::layout::{self, Found, boot_path, release_path};
use anyhow::{Context, Result, ensure};
use pico_abi::boot::BootBlock;
use pico_image::Manifest;
use pico_names::audience::Audience;
use pico_names::{AppName, Channel, Host};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[error("it was made for the app {0:?}")]
pub struct OtherApp(String);

/// A release's boot block, whose signature has been checked.
#[derive(Clone)]
pub struct Signed {
    pub number: u64,
    pub channel: Channel,
    pub hosts: Vec<Host>,
    /// The releases that were withdrawn when this one was last signed.
    pub withdrawn: BTreeSet<u64>,
    pub manifest: Manifest,
    pub bytes: Vec<u8>,
}

impl Signed {
    /// With a key, the block must be signed by that or by one that it replaced.
    pub fn open(bytes: Vec<u8>, name: &AppName, key: Option<&PublisherKey>) -> Result<Self> {
        let block = key.map_or_else(|| open_any(&bytes), |key| key.open(&bytes))?;
        ensure!(block.name == name.as_str(), OtherApp(block.name.into()));
        let audience = Audience(block.hosts);
        let hosts = audience.hosts().map(str::parse).collect::<Result<_, _>>()?;
        Ok(Self {
            number: block.release,
            channel: audience.channel().parse()?,
            hosts,
            withdrawn: audience.withdrawn().collect(),
            manifest: Manifest::parse(block.manifest)?,
            bytes,
        })
    }

    pub fn block(&self) -> BootBlock<'_> {
        let Ok((block, ..)) = BootBlock::parse(&self.bytes) else {
            unreachable!("`open` parsed these bytes")
        };
        block
    }
}

/// Orders one channel's boot blocks by age, as clients do.
pub fn revision(block: &BootBlock<'_>) -> (u64, usize) {
    (block.release, Audience(block.hosts).withdrawn().count())
}

/// What a boot block's `hosts` must say, for [`Audience`] to read this back.
pub fn audience(hosts: &[Host], channel: &Channel, withdrawn: &BTreeSet<u64>) -> String {
    let prefix = if channel.is_stable() { String::new() } else { format!("{channel}@") };
    let mut words: Vec<_> = hosts.iter().map(|host| format!("{prefix}{host}")).collect();
    words.extend(withdrawn.iter().map(|number| format!("!{number}")));
    words.join(" ")
}

/// Whether two boot blocks are of one app, and the later one's key is the earlier one's or its successor.
pub fn follows(later: &BootBlock<'_>, earlier: &BootBlock<'_>) -> bool {
    later.name == earlier.name
        && later.first_key == earlier.first_key
        && later.successions.starts_with(earlier.successions)
}

/// Both lists are newest first.
#[derive(Default)]
pub struct History {
    pub heads: Vec<Signed>,
    /// Each number once, the heads' included. A release that has been promoted is on `stable` here.
    pub kept: Vec<Signed>,
}

impl History {
    /// Where two of the folders have a file, the earlier folder's counts.
    pub fn read(folders: &[PathBuf], name: &AppName, key: Option<&PublisherKey>) -> Result<Self> {
        let mut heads: Vec<Signed> = Vec::new();
        let mut kept: Vec<Signed> = Vec::new();
        for folder in folders {
            let open = |path: &str| {
                let bytes = Found::in_folder(folder, path)?.ours().context("it has gone")?;
                Signed::open(bytes, name, key)
                    .with_context(|| format!("can't follow on from {}", folder.join(path).display()))
            };
            for (app, channel) in layout::heads(folder)? {
                if app == *name && heads.iter().all(|head| head.channel != channel) {
                    let path = boot_path(name, &channel);
                    let head = open(&path)?;
                    ensure!(
                        head.channel == channel,
                        "{} was made for the channel {}",
                        folder.join(path).display(),
                        head.channel
                    );
                    heads.push(head);
                }
            }
            for (app, number) in layout::releases(folder)? {
                if app == *name && kept.iter().all(|release| release.number != number) {
                    match open(&release_path(name, number)) {
                        Ok(release) if release.number == number => kept.push(release),
                        Ok(_) => log::warn!("{} holds another release", release_path(name, number)),
                        Err(error) => log::warn!("{error:#}"),
                    }
                }
            }
        }
        heads.sort_by_key(|head| (Reverse(head.number), !head.channel.is_stable()));
        // A `pack` that was killed may have left a release that no head ever named.
        kept.retain(|release| heads.first().is_some_and(|newest| release.number <= newest.number));
        for head in &heads {
            if kept.iter().all(|release| release.number != head.number) {
                kept.push(head.clone());
            }
        }
        kept.sort_by_key(|release| Reverse(release.number));
        Ok(Self { heads, kept })
    }

    pub fn head(&self, channel: &Channel) -> Option<&Signed> {
        self.heads.iter().find(|head| head.channel == *channel)
    }

    pub fn next_number(&self) -> u64 {
        self.heads.first().map_or(0, |newest| newest.number).saturating_add(1)
    }

    pub fn withdrawn(&self) -> BTreeSet<u64> {
        self.heads.iter().flat_map(|head| head.withdrawn.iter().copied()).collect()
    }

    /// The releases that a channel's users may have: its newest `count`, and that of `stable`, which they came from.
    pub fn delta_bases(&self, channel: &Channel, count: u64) -> Vec<&Manifest> {
        let head = self.head(channel);
        let is_earlier = |release: &&Signed| {
            release.channel == *channel && head.is_some_and(|head| release.number < head.number)
        };
        let own = head.into_iter().chain(self.kept.iter().filter(is_earlier)).take(count as usize);
        let stable = self.head(&Channel::STABLE).filter(|_| !channel.is_stable());
        own.chain(stable).map(|release| &release.manifest).collect()
    }

    /// The numbers of the newest `keep` releases of each channel.
    pub fn numbers_to_keep(&self, keep: u64) -> Vec<u64> {
        let mut counts = HashMap::<&Channel, u64>::new();
        let mut numbers = Vec::new();
        for release in &self.kept {
            let count = counts.entry(&release.channel).or_default();
            *count += 1;
            if *count <= keep {
                numbers.push(release.number);
            }
        }
        numbers
    }
}
