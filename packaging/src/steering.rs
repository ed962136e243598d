//! What a publisher can do with the releases that a site has already: list, roll back, promote and withdraw them.

use crate::app_list::PackedOrigin;
use crate::history::{self, History, Signed};
use crate::key::PublisherKey;
use crate::layout::{self, boot_path};
use crate::parts::Parts;
use crate::site::{self, DEFAULT_KEEP, Packed, Release, Site};
use anyhow::{Context, Result, bail, ensure};
use pico_abi::boot::BootBlock;
use pico_names::{AppName, Channel};
use std::path::Path;

/// Every boot block of an app names them all.
const MAX_WITHDRAWN: usize = 1000;

/// One release, as `picodesk releases` shows it.
pub struct Summary {
    pub number: u64,
    pub version: Option<String>,
    pub channel: Channel,
    /// In days since 1970, if the release says.
    pub day: Option<u32>,
    /// The bytes of a first download.
    pub size: u64,
    pub is_withdrawn: bool,
    /// The channels on which it is the newest.
    pub head_of: Vec<Channel>,
}

/// An app's releases in a site's folder, newest first.
pub fn releases(folder: &Path, name: &AppName) -> Result<Vec<Summary>> {
    let history = History::read(&[folder.into()], name, None)?;
    ensure_known(folder, name, &history)?;
    let withdrawn = history.withdrawn();
    let summarise = |release: &Signed| {
        let load = |object: &_| layout::load_object(&folder.join(pico_image::Object::path(object)), object);
        let about = release.manifest.about.as_ref();
        let heads = history.heads.iter().filter(|head| head.number == release.number);
        Ok(Summary {
            number: release.number,
            version: about.and_then(|about| about.version.clone()),
            channel: release.channel.clone(),
            day: about.map(|about| about.day),
            size: layout::download_size(&release.manifest, &load)?,
            is_withdrawn: withdrawn.contains(&release.number),
            head_of: heads.map(|head| head.channel.clone()).collect(),
        })
    };
    history.kept.iter().map(summarise).collect()
}

/// An app in a site, and the key that may change its releases. A change that fails leaves the site as it was.
pub struct Steering<'a> {
    site: Site,
    name: &'a AppName,
    key: &'a PublisherKey,
    history: History,
}

impl<'a> Steering<'a> {
    pub fn new(site: Site, name: &'a AppName, key: &'a PublisherKey) -> Result<Self> {
        let history = site.history(name, key)?;
        ensure_known(site.folder(), name, &history)?;
        Ok(Self { site, name, key, history })
    }

    /// Makes a new release with an earlier one's contents, on that one's channel, which it returns.
    pub fn roll_back(self, to: u64) -> Result<(Packed, Channel)> {
        let old = self.usable(to)?;
        let channel = old.channel.clone();
        let is_head = self.history.head(&channel).is_some_and(|head| head.number == to);
        ensure!(
            !is_head,
            "release {to} is the newest on {channel} already\nGive the number of the release to go back to."
        );
        let number = self.history.next_number();
        Ok((self.reissue(&old, number, channel.clone())?, channel))
    }

    /// Puts a release on `stable`. It keeps its number, unless `stable` has passed that.
    pub fn promote(self, number: u64) -> Result<Packed> {
        let old = self.usable(number)?;
        ensure!(
            !old.channel.is_stable(),
            "release {number} is on stable already\nTo make it the newest again, use `picodesk rollback`."
        );
        let is_passed = self.history.head(&Channel::STABLE).is_some_and(|head| head.number > number);
        let number = if is_passed { self.history.next_number() } else { number };
        self.reissue(&old, number, Channel::STABLE)
    }

    /// Signs each head again, to say that a release is withdrawn. Returns the channels on which that is the newest.
    pub fn withdraw(self, number: u64) -> Result<Vec<Channel>> {
        let newest = &self.history.heads[0];
        // A release that has left the site may still be on clients.
        ensure!(
            (1..=newest.number).contains(&number),
            "{} has had no release {number}; its newest is {}",
            self.name,
            newest.number
        );
        let mut withdrawn = self.history.withdrawn();
        withdrawn.insert(number);
        ensure!(withdrawn.len() <= MAX_WITHDRAWN, "1,000 releases are withdrawn already, which is the limit");
        for head in self.history.heads.iter().filter(|head| head.withdrawn != withdrawn) {
            let audience = history::audience(&head.hosts, &head.channel, &withdrawn);
            let block = self.key.sign(BootBlock { hosts: &audience, ..head.block() })?;
            self.site.write(&boot_path(self.name, &head.channel), &block)?;
        }
        let origin = self.site.origin_of(self.name, &newest.block());
        let keep = self.keep();
        self.site.commit(self.name, self.key, origin, keep)?;
        let heads = self.history.heads.into_iter();
        Ok(heads.filter(|head| head.number == number).map(|head| head.channel).collect())
    }

    fn usable(&self, number: u64) -> Result<Signed> {
        ensure!(
            !self.history.withdrawn().contains(&number),
            "release {number} is withdrawn\nChoose another, or pack a new one."
        );
        let Some(release) = self.history.kept.iter().find(|release| release.number == number) else {
            let kept: Vec<_> = self.history.kept.iter().map(|release| release.number.to_string()).collect();
            bail!("the site has no release {number} of {}; it keeps {}", self.name, kept.join(", "));
        };
        // Writing the manifest again would drop what this Picodesk doesn't know of it.
        ensure!(
            release.manifest.encode() == release.block().manifest,
            "release {number} needs a newer Picodesk"
        );
        Ok(release.clone())
    }

    /// Makes a release the head of a channel, for the hosts and the origin that the app has now.
    fn reissue(self, old: &Signed, number: u64, channel: Channel) -> Result<Packed> {
        let keep = self.keep();
        let Self { site, name, key, history } = self;
        let damaged = || format!("can't use release {}", old.number);
        for object in
            layout::objects_of(&old.manifest, &|object| site.drafts.load(object)).with_context(damaged)?
        {
            site.drafts.load(&object).with_context(damaged)?;
        }
        let mut manifest = old.manifest.clone();
        let earlier = history.delta_bases(&channel, keep.max(2) - 1);
        let writer = Parts { drafts: &site.drafts, earlier: &earlier };
        for part in &mut manifest.parts {
            writer.add_deltas(part)?;
        }
        if let Some(about) = manifest.about.as_mut().filter(|_| number != old.number) {
            about.day = site::today()?;
        }

        let newest = &history.heads[0];
        let audience = history::audience(&newest.hosts, &channel, &history.withdrawn());
        // The old runtime keeps the boot code that it was built with.
        let block = key.sign(BootBlock {
            release: number,
            hosts: &audience,
            manifest: &manifest.encode(),
            ..old.block()
        })?;
        let origin = match site.origin_of(name, &newest.block()) {
            PackedOrigin::Named(origin) => Some(origin),
            PackedOrigin::Default | PackedOrigin::Unknown => None,
        };
        let terms =
            Release { key, hosts: &newest.hosts, origin, keep, channel, install_url: None, toolkit: None };
        let page = site.page_of(name, &manifest);
        site.issue(name, number, &block, &page, &terms)
    }

    /// A site with no list doesn't say how many releases it keeps, so none is dropped.
    fn keep(&self) -> u64 {
        let unlisted = DEFAULT_KEEP.max(self.history.kept.len() as u64);
        self.site.entries.get(self.name).map_or(unlisted, |entry| entry.kept.max(1))
    }
}

fn ensure_known(folder: &Path, name: &AppName, history: &History) -> Result<()> {
    if history.heads.is_empty() {
        let apps: Vec<_> = layout::apps(folder)?.iter().map(AppName::to_string).collect();
        let others = if apps.is_empty() { "none".into() } else { apps.join(", ") };
        bail!("{} has no app {name}; it has {others}", folder.display());
    }
    Ok(())
}
