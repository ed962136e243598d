//! Adds a release to the static folder that an origin serves.

use crate::app_list::{AppList, Entry, PackedOrigin};
use crate::drafts::Drafts;
use crate::history::{self, History, OtherApp};
use crate::landing::{self, Page, PageSource};
use crate::layout::{self, APP_LIST, Found, PACKS, boot_path, page_path, release_path};
use crate::parts::Parts;
use crate::terms::{self, LastRelease};
use crate::{Image, PackageSource, PublisherKey, image, toolkit};
use anyhow::{Context, Result, bail};
use pico_abi::boot::BootBlock;
use pico_image::{About, Manifest, Object, PartId};
use pico_names::{AppName, Channel, Host, Link, Origin, Record};
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// How many releases of each channel stay on a site, if nothing says.
pub const DEFAULT_KEEP: u64 = 3;

/// A site, locked against other writers. Its folder changes only when a release is put in place.
pub struct Site {
    pub(crate) drafts: Drafts,
    /// What is known of each app beyond its boot block, from the site's list or from the live origin.
    pub(crate) entries: HashMap<AppName, Entry>,
}

/// The terms of a new release.
pub struct Release<'a> {
    pub key: &'a PublisherKey,
    /// The first is the one in the links.
    pub hosts: &'a [Host],
    pub origin: Option<Origin>,
    /// How many releases of each channel stay on the site, this one included.
    pub keep: u64,
    pub channel: Channel,
    /// Where the app's page sends a visitor for Picodesk. `None` keeps that of the last release.
    pub install_url: Option<String>,
    /// The module that is the base for the app's toolkit, if it has one.
    pub toolkit: Option<&'a [u8]>,
}

pub struct Packed {
    pub release: u64,
    pub link: Link,
    /// Works with no DNS record.
    pub keyed_link: Link,
    /// False if a file of the publisher's own stands where the app's page would go.
    pub has_page: bool,
}

impl Site {
    pub fn open(folder: &Path) -> Result<Self> {
        let drafts = Drafts::open(folder)?;
        let file = folder.join(APP_LIST);
        let list = match Found::in_folder(folder, APP_LIST)? {
            Found::Ours(bytes) => {
                AppList::parse_to_replace(&bytes).with_context(|| format!("can't use {}", file.display()))?
            }
            Found::Foreign => bail!(layout::in_the_way(file.display())),
            Found::Nothing | Found::Denied => None,
        };
        let entries = list.into_iter().flat_map(|list| list.entries);
        Ok(Self { drafts, entries: entries.map(|entry| (entry.name.clone(), entry)).collect() })
    }

    /// An empty file with no name. It is on the site's disk, since the folder for temporary files may be in memory.
    pub fn scratch_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.folder())
            .with_context(|| format!("can't write to the folder {}", self.folder().display()))
    }

    /// `None` if the site doesn't have the app. An error if it does, under another key.
    pub fn last_release(&self, name: &AppName, key: &PublisherKey) -> Result<Option<LastRelease>> {
        self.ensure_replaceable(&boot_path(name, &Channel::STABLE))?;
        Ok(self.history(name, key)?.heads.first().map(|newest| LastRelease {
            number: newest.number,
            hosts: newest.hosts.clone(),
            origin: self.origin_of(name, &newest.block()),
        }))
    }

    /// Writes a release, then puts it in place with its boot block last. A failure leaves the site as it was.
    pub fn add(self, image: &Image, terms: &Release<'_>) -> Result<Packed> {
        let source = &image.source;
        let name = &source.name;
        let history = self.history(name, terms.key)?;
        let earlier = history.delta_bases(&terms.channel, terms.keep.max(2) - 1);
        let writer = Parts { drafts: &self.drafts, earlier: &earlier };
        let mut parts = writer.write_all(image)?;
        let toolkit = match terms.toolkit {
            Some(base) => toolkit::attach(&writer, base, image, &mut parts)?,
            None => None,
        };
        let mut manifest = Manifest {
            head: image.runtime().head(PartId::of(image.runtime().bytes()), false)?,
            title: source.title.clone(),
            parts,
            icon: source.small_icon.clone(),
            on_demand_start: source.files.on_demand_start,
            launch: source.launch.clone(),
            about: None,
            toolkit,
            opens: source.opens.clone(),
        };

        if source.linux.is_some() && !image.is_draft {
            writer.add_file_deltas(&mut manifest)?;
        }

        let last_page = history.heads.first().map(|newest| self.page_of(name, &newest.manifest));
        let page = Page {
            title: source.title.clone(),
            icon: source.icon.as_deref().map(landing::encode_icon),
            version: source.version.clone(),
            description: source.description.clone(),
            size: layout::download_size(&manifest, &|object| self.drafts.load(object))?,
            install_url: terms.install_url.clone().or(last_page.and_then(|page| page.install_url)),
            sources: source.packages.iter().map(page_source).collect(),
        };
        manifest.about = Some(About {
            version: source.version.clone(),
            day: today()?,
            is_hasty: image.is_hasty,
            page: self.drafts.store(&serde_json::to_vec(&page)?)?,
        });

        let number = history.next_number();
        let audience = history::audience(terms.hosts, &terms.channel, &history.withdrawn());
        let block = image::sign(terms.key, name.as_str(), &audience, number, &manifest)?;
        self.issue(name, number, &block, &page, terms)
    }

    /// Makes a signed boot block the head of its channel, and commits.
    pub(crate) fn issue(
        self,
        name: &AppName,
        number: u64,
        block: &[u8],
        page: &Page,
        terms: &Release<'_>,
    ) -> Result<Packed> {
        self.write(&release_path(name, number), block)?;
        self.write(&boot_path(name, &terms.channel), block)?;

        let host = terms.hosts.first().context("an app needs a host")?;
        let record = Record { key: terms.key.public(), origin: terms.origin.clone() };
        let link = Link::new(host.clone(), name.clone(), None);
        let keyed_link = Link::new(host.clone(), name.clone(), Some(record));
        // A link opens `stable`, so the page describes no other channel.
        let has_page =
            !terms.channel.is_stable() || self.write_page(name, page.render(&keyed_link).as_bytes())?;
        self.commit(name, terms.key, terms.origin.clone().into(), terms.keep)?;
        Ok(Packed { release: number, link, keyed_link, has_page })
    }

    /// Puts the changes to an app in place, with a new list of the site's apps.
    pub(crate) fn commit(
        mut self,
        name: &AppName,
        key: &PublisherKey,
        origin: PackedOrigin,
        keep: u64,
    ) -> Result<()> {
        let history = self.history(name, key)?;
        let entry =
            Entry { releases: history.numbers_to_keep(keep), ..self.entry_of(name, &history, keep, origin) };
        self.entries.insert(name.clone(), entry.clone());
        self.write_list(key, &entry)?;
        self.drafts.commit()?;
        if let Err(error) = self.prune(&entry) {
            log::warn!("can't remove what the site no longer needs: {error:#}");
        }
        Ok(())
    }

    /// An app's releases, as the site will have them.
    pub(crate) fn history(&self, name: &AppName, key: &PublisherKey) -> Result<History> {
        History::read(&self.drafts.folders(), name, Some(key))
    }

    /// What the app's page should say of a release.
    pub(crate) fn page_of(&self, name: &AppName, manifest: &Manifest) -> Page {
        if let Some(about) = &manifest.about {
            match self.drafts.load(&about.page).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
                Ok(page) => return page,
                Err(error) => log::warn!("can't read what the page of {name} said: {error:#}"),
            }
        }
        let present = crate::read_text(&self.folder().join(page_path(name))).unwrap_or_default();
        Page {
            title: manifest.title.clone(),
            icon: landing::icon_in(&present).map(String::from),
            size: layout::download_size(manifest, &|object| self.drafts.load(object)).unwrap_or_default(),
            ..Page::default()
        }
    }

    /// Lists every app that the site will hold. An app whose boot blocks have been deleted drops out.
    fn write_list(&self, key: &PublisherKey, changed: &Entry) -> Result<()> {
        let mut names = layout::apps(self.folder())?;
        names.extend(self.entries.keys().cloned());
        names.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        names.dedup();
        let mut entries = Vec::new();
        for name in names {
            if name == changed.name {
                entries.push(changed.clone());
                continue;
            }
            let kept = self.entries.get(&name).map_or(changed.kept, |entry| entry.kept);
            match History::read(&self.drafts.folders(), &name, None) {
                Ok(history) => {
                    let origin = history.heads.first().map(|newest| self.origin_of(&name, &newest.block()));
                    entries.extend(origin.map(|origin| self.entry_of(&name, &history, kept, origin)));
                }
                Err(error) if error.is::<OtherApp>() => log::warn!("{name} isn't listed: {error:#}"),
                Err(error) => {
                    log::warn!("{error:#}");
                    entries.push(self.entry_of(&name, &History::default(), kept, PackedOrigin::Unknown));
                }
            }
        }
        self.write(APP_LIST, &AppList::sign(entries, key)?.encode())
    }

    fn entry_of(&self, name: &AppName, history: &History, kept: u64, origin: PackedOrigin) -> Entry {
        let stable = history.heads.iter().find(|head| head.channel.is_stable());
        Entry {
            name: name.clone(),
            release: history.next_number() - 1,
            kept,
            origin,
            channels: history.heads.iter().map(|head| head.channel.clone()).collect(),
            releases: history.kept.iter().map(|release| release.number).collect(),
            description: stable.and_then(|head| self.page_of(name, &head.manifest).description),
        }
    }

    pub(crate) fn origin_of(&self, name: &AppName, block: &BootBlock<'_>) -> PackedOrigin {
        terms::packed_origin(block, self.entries.get(name), || {
            let page = self.folder().join(page_path(name));
            crate::read_text(&page).ok().map(String::into_bytes)
        })
    }

    /// Drops the earlier releases that an app's entry doesn't list, then whatever no release of any app needs.
    fn prune(&self, entry: &Entry) -> Result<()> {
        for (app, number) in layout::releases(self.folder())? {
            if app == entry.name && number < entry.release && !entry.releases.contains(&number) {
                fs::remove_file(self.folder().join(release_path(&app, number)))?;
            }
        }
        let needed: HashSet<_> = layout::needed_objects(self.folder())?.iter().map(Object::path).collect();
        for file_name in layout::names_in(&self.folder().join(PACKS))? {
            let path = format!("{PACKS}/{file_name}");
            if needed.contains(&path) || blake3::Hash::from_hex(&file_name).is_err() {
                continue;
            }
            // A file of the publisher's own may be named by some other hash.
            if Found::in_folder(self.folder(), &path)?.ours().is_some() {
                fs::remove_file(self.folder().join(path))?;
            }
        }
        Ok(())
    }

    pub(crate) fn folder(&self) -> &Path {
        self.drafts.folder()
    }

    /// A boot block, as the site will have it. `None` if there is none, or the file is not Picodesk's.
    pub(crate) fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(Found::in_folder(&self.drafts.folder_with(path), path)?.ours())
    }

    /// Writes a boot block or the list.
    pub(crate) fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.ensure_replaceable(path)?;
        self.drafts.write(path, bytes)
    }

    /// Returns false, and writes nothing, if the publisher has a page of their own there. The app works without ours.
    pub(crate) fn write_page(&self, name: &AppName, bytes: &[u8]) -> Result<bool> {
        let path = page_path(name);
        if Found::in_folder(self.folder(), &path)? == Found::Foreign {
            return Ok(false);
        }
        self.drafts.write(&path, bytes).map(|()| true)
    }

    fn ensure_replaceable(&self, path: &str) -> Result<()> {
        match Found::in_folder(self.folder(), path)? {
            Found::Foreign => Err(layout::in_the_way(self.folder().join(path).display())),
            _ => Ok(()),
        }
    }
}

fn page_source(package: &PackageSource) -> PageSource {
    PageSource { name: package.name.clone(), version: package.version.clone(), url: package.url.clone() }
}

/// In days since 1970. `SOURCE_DATE_EPOCH` stands in for the clock, as in other reproducible builds.
pub(crate) fn today() -> Result<u32> {
    let seconds = match std::env::var("SOURCE_DATE_EPOCH").ok().filter(|text| !text.is_empty()) {
        Some(text) => text.trim().parse().context("SOURCE_DATE_EPOCH is not a number of seconds")?,
        None => SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs(),
    };
    u32::try_from(seconds / (24 * 3600)).context("the date is too far in the future")
}
