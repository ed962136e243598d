//! `pack --previous`: copies the live site, so that a release follows on from it and a deploy loses none of it.

use crate::app_list::{AppList, Entry};
use crate::front_page::{self, FrontPage};
use crate::history::{self, Signed, follows};
use crate::layout::{self, APP_LIST, Found, MAX_FILE, boot_path, page_path, release_path};
use crate::{PublisherKey, Site, terms};
use anyhow::{Context, Result, ensure};
use pico_abi::boot::BootBlock;
use pico_image::Object;
use pico_names::{AppName, Channel, Key, Origin};
use std::collections::{HashMap, HashSet};

/// Fetches a path under the live origin, of at most so many bytes. `None` if it isn't there.
pub type Download<'a> = &'a dyn Fn(&str, u64) -> Result<Option<Vec<u8>>>;

pub struct Previous<'a> {
    pub origin: &'a Origin,
    pub download: Download<'a>,
    pub key: &'a PublisherKey,
    /// The app that is being packed.
    pub app: &'a AppName,
    /// The channel that gets a new release. With `None`, all of the app's releases are copied.
    pub channel: Option<&'a Channel>,
    /// How many of that channel's releases will stay on the site, the new one included.
    pub keep: u64,
    /// Other apps to carry over, whether or not the live site lists them.
    pub also: &'a [AppName],
}

#[derive(Default)]
pub struct Findings {
    /// A sentence for each thing that may be a mistake, which the publisher must confirm.
    pub doubts: Vec<String>,
    /// The other apps that were copied.
    pub carried: Vec<AppName>,
}

impl Previous<'_> {
    /// The copies reach the site's folder only with the new release.
    pub fn copy_into(&self, site: &mut Site) -> Result<Findings> {
        let origin = self.origin;
        let mut findings = Findings::default();
        let list = self.fetch(APP_LIST)?.map(|bytes| AppList::parse(&bytes)).transpose();
        let list =
            list.with_context(|| format!("can't use {origin}{APP_LIST}, the live site's list of apps"))?;
        let list = list.as_ref();

        let path = boot_path(self.app, &Channel::STABLE);
        let heads = self.fetch_heads(self.app, list, Some(self.key), &mut findings)?;
        if !heads.is_empty() {
            self.copy_app(site, self.app, &heads, list)?;
        } else if list.is_some_and(|list| list.entry(self.app).is_some()) {
            findings.doubts.push(self.listed_but_missing(self.app));
        } else {
            findings.doubts.push(format!(
                "{origin} has no {path}. Unless this is the app's first release there, the URL or the app's name is wrong."
            ));
        }
        if let Some(list) = list.filter(|list| !self.key.succeeds(&list.signer)) {
            findings.doubts.push(format!("{origin}{APP_LIST} was signed with another key, {}.", list.signer));
        }

        // The folder's own apps count too, since an old copy of one would undo its live release.
        let local = layout::apps(site.folder())?;
        let front_pages = if list.is_none() { self.front_pages()? } else { Vec::new() };
        let listed = list.into_iter().flat_map(AppList::names);
        let mentioned = front_pages.iter().flat_map(|page| &page.names);
        let mut seen = HashSet::from([self.app]);
        for name in self.also.iter().chain(listed).chain(&local).chain(mentioned) {
            if seen.insert(name) {
                self.carry_over(site, name, list, &mut findings)
                    .with_context(|| format!("can't carry over the app {name} from {origin}"))?;
            }
        }
        let knows_every_app =
            list.is_some() || !self.also.is_empty() || front_pages.iter().any(|page| page.is_complete);
        if !knows_every_app {
            findings.doubts.push(format!(
                "{origin} has no list of its apps, so a deploy that replaces it would drop any that were not found. \
                 Name each other app with --also APP. If it has no others, agree, and the new site will have a list."
            ));
        }
        Ok(findings)
    }

    /// The live site's front page, at each path where it has one.
    fn front_pages(&self) -> Result<Vec<FrontPage>> {
        let mut pages = Vec::new();
        for path in front_page::PATHS {
            match (self.download)(path, MAX_FILE) {
                Ok(Some(bytes)) => pages.push(FrontPage::parse(&bytes, self.app)?),
                Ok(None) => {}
                Err(error) => log::warn!("can't look for apps on {}{path}: {error:#}", self.origin),
            }
        }
        Ok(pages)
    }

    /// Copies an app other than the one that is being packed.
    fn carry_over(
        &self,
        site: &mut Site,
        name: &AppName,
        list: Option<&AppList>,
        findings: &mut Findings,
    ) -> Result<()> {
        let path = boot_path(name, &Channel::STABLE);
        let is_asked_for = self.also.contains(name);
        let heads = self.fetch_heads(name, list, None, findings)?;
        let Some(block) = heads.first().map(Signed::block) else {
            ensure!(!is_asked_for, "it has no {path}");
            if list.is_some_and(|list| list.names().any(|listed| listed == name))
                && !layout::apps(site.folder())?.contains(name)
            {
                findings.doubts.push(self.listed_but_missing(name));
            }
            return Ok(());
        };
        let mut has_news = false;
        for head in &heads {
            has_news |= is_news(site, name, head)?;
        }
        if !has_news {
            return Ok(());
        }
        let is_signed_for = list.is_some_and(|list| list.entry(name).is_some());
        if !is_asked_for && !is_signed_for && !self.key.succeeds(&Key(block.first_key)) {
            let signer = Key(block.current_key());
            findings
                .doubts
                .push(format!("This carries over {name}, which another key has signed: {signer}."));
        }
        self.copy_app(site, name, &heads, list)?;
        findings.carried.push(name.clone());
        Ok(())
    }

    /// The live head of each of an app's channels, with that of `stable` first.
    fn fetch_heads(
        &self,
        name: &AppName,
        list: Option<&AppList>,
        key: Option<&PublisherKey>,
        findings: &mut Findings,
    ) -> Result<Vec<Signed>> {
        let listed = list.and_then(|list| list.entry(name)).map_or(&[][..], |entry| &entry.channels);
        let packed = self.channel.filter(|_| name == self.app);
        let mut heads: Vec<Signed> = Vec::new();
        let mut seen = HashSet::new();
        let mut missing = Vec::new();
        for channel in
            [&Channel::STABLE].into_iter().chain(listed).chain(packed).filter(|&channel| seen.insert(channel))
        {
            let path = boot_path(name, channel);
            let Some(bytes) = self.fetch(&path)? else {
                missing.extend(listed.contains(channel).then_some(path));
                continue;
            };
            let cannot_follow = || format!("can't follow on from {}{path}", self.origin);
            // A publisher who has started over leaves channels behind that a lost key signed.
            let first_key = BootBlock::parse(&bytes).with_context(cannot_follow)?.0.first_key;
            if heads.first().is_some_and(|first| first.block().first_key != first_key) {
                continue;
            }
            let head = Signed::open(bytes, name, key).with_context(cannot_follow)?;
            ensure!(
                head.channel == *channel,
                "{}{path} was made for the channel {}",
                self.origin,
                head.channel
            );
            heads.push(head);
        }
        if !heads.is_empty() {
            let doubt = |path| {
                format!("{} lists {path}, but doesn't serve it, so that channel is dropped.", self.origin)
            };
            findings.doubts.extend(missing.iter().map(doubt));
        }
        Ok(heads)
    }

    /// Copies an app's heads, of which there is at least one, and its kept releases.
    fn copy_app(
        &self,
        site: &mut Site,
        name: &AppName,
        heads: &[Signed],
        list: Option<&AppList>,
    ) -> Result<()> {
        let listed = list.and_then(|list| list.entry(name));
        let kept = listed.map_or(self.keep, |entry| entry.kept);
        // A release that is the head of two channels is filed as that of `stable`.
        for head in heads.iter().rev() {
            self.copy_release(site, name, head)?;
        }
        self.copy_earlier(site, name, heads, listed)?;

        let mut has_news = false;
        for head in heads {
            if is_news(site, name, head)? {
                site.write(&boot_path(name, &head.channel), &head.bytes)?;
                has_news = true;
            }
        }
        let Some(newest) = heads.iter().max_by_key(|head| head.number).filter(|_| has_news) else {
            return Ok(());
        };
        let newest = newest.block();
        // A page without the app's link is the publisher's own, or the host's answer to every missing file.
        let page = (self.download)(&page_path(name), MAX_FILE)?
            .filter(|page| terms::record_on_page(&newest, page).is_some());
        let gets_new_page = name == self.app && self.channel.is_some_and(Channel::is_stable);
        if let Some(page) = page.as_ref().filter(|_| !gets_new_page) {
            site.write_page(name, page)?;
        }
        let origin = terms::packed_origin(&newest, listed, || page);
        let entry = Entry {
            name: name.clone(),
            release: newest.release,
            kept,
            origin,
            channels: Vec::new(),
            releases: Vec::new(),
            description: None,
        };
        site.entries.insert(name.clone(), entry);
        Ok(())
    }

    /// Copies the releases behind an app's heads.
    fn copy_earlier(
        &self,
        site: &Site,
        name: &AppName,
        heads: &[Signed],
        listed: Option<&Entry>,
    ) -> Result<()> {
        let kept = listed.map_or(self.keep, |entry| entry.kept).max(1);
        // The new release needs at least one earlier one, to make deltas from.
        let wanted = |channel: &Channel| {
            if name == self.app && self.channel == Some(channel) { self.keep.max(2) - 1 } else { kept }
        };
        let Some(newest) = heads.iter().max_by_key(|head| head.number) else { return Ok(()) };
        // With no list of them, the releases are taken to be in an unbroken row.
        let in_list =
            listed.map(|entry| &entry.releases).filter(|numbers| numbers.first() == Some(&newest.number));
        let numbers: Box<dyn Iterator<Item = u64>> = match in_list {
            Some(numbers) => Box::new(numbers.iter().copied()),
            None => Box::new((1..newest.number).rev().take(wanted(&newest.channel) as usize - 1)),
        };
        let mut counts: HashMap<Channel, u64> = heads.iter().map(|head| (head.channel.clone(), 1)).collect();
        for number in numbers.filter(|&number| number != heads[0].number) {
            let Some(bytes) = self.fetch(&release_path(name, number))? else {
                if in_list.is_some() { continue } else { break }
            };
            let release =
                Signed::open(bytes, name, None).with_context(|| format!("can't use its release {number}"))?;
            // A publisher who has started over leaves releases behind that a lost key signed.
            if !heads.iter().any(|head| follows(&head.block(), &release.block())) || release.number != number
            {
                break;
            }
            let is_head = heads.iter().any(|head| head.number == number && head.channel == release.channel);
            let count = counts.entry(release.channel.clone()).or_default();
            if !is_head && *count < wanted(&release.channel) {
                *count += 1;
                self.copy_release(site, name, &release)?;
            }
        }
        Ok(())
    }

    fn copy_release(&self, site: &Site, name: &AppName, release: &Signed) -> Result<()> {
        let fetch_object = |object: &Object| {
            site.drafts.load(object).or_else(|_| {
                let path = object.path();
                let bytes = (self.download)(&path, object.size.into())?
                    .filter(|bytes| Object::of(bytes) == *object)
                    .with_context(|| format!("{path} is missing or damaged on the live site"))?;
                site.drafts.store(&bytes).map(|_| bytes)
            })
        };
        for object in layout::objects_of(&release.manifest, &fetch_object)? {
            fetch_object(&object)?;
        }
        site.write(&release_path(name, release.number), &release.bytes)
    }

    /// Fetches a boot block or the list. Many hosts answer a missing file with a page, which counts as no file.
    fn fetch(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok((self.download)(path, MAX_FILE)?.and_then(|bytes| Found::from_bytes(path, bytes).ours()))
    }

    fn listed_but_missing(&self, name: &AppName) -> String {
        format!(
            "{} lists the app {name}, but doesn't serve {name}.boot, so its releases are dropped.",
            self.origin
        )
    }
}

/// Whether a live head should replace what the folder has on its channel. Another publisher's app there stays.
fn is_news(site: &Site, name: &AppName, head: &Signed) -> Result<bool> {
    let Some(local) = site.read(&boot_path(name, &head.channel))? else { return Ok(true) };
    let local = BootBlock::parse(&local)?.0;
    let live = head.block();
    Ok(local.first_key == live.first_key && history::revision(&local) < history::revision(&live))
}
