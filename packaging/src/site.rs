//! Adds a release to the static folder that an origin serves.

use crate::app_list::{AppList, Entry, PackedOrigin};
use crate::drafts::Drafts;
use crate::image::Contents;
use crate::layout::{self, APP_LIST, Found, PACKS, boot_path, page_path, release_path};
use crate::terms::{self, LastRelease};
use crate::{Image, PublisherKey, delta, image, landing, packs};
use anyhow::{Context, Result, bail, ensure};
use pico_abi::boot::BootBlock;
use pico_image::{Delta, MAX_DELTA_PART, MAX_DELTAS, MAX_OBJECT, Manifest, Object, Part, PartId, Role};
use pico_names::{AppName, Host, Link, Origin, Record};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

/// Parts up to this long are worth zstd's slowest level; the rest get one that is thirty times as fast.
const SMALL_PART: u64 = 16 << 20;

/// A site, locked against other writers. Its folder changes only at the end of [`Site::add`].
pub struct Site {
    drafts: Drafts,
    /// What is known of each app beyond its boot block, from the site's list or from the live origin.
    pub(crate) entries: HashMap<AppName, Entry>,
}

/// The terms of a new release.
pub struct Release<'a> {
    pub key: &'a PublisherKey,
    /// The first is the one in the links.
    pub hosts: &'a [Host],
    pub origin: Option<Origin>,
    /// How many releases stay on the site, this one included.
    pub keep: u64,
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
        let path = boot_path(name);
        self.ensure_replaceable(&path)?;
        let Some(bytes) = self.read(&path)? else { return Ok(None) };
        let describe = || -> Result<LastRelease> {
            let block = open_release(key, name, &bytes)?;
            let hosts = block.hosts.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
            Ok(LastRelease { number: block.release, hosts, origin: self.origin_of(name, &block) })
        };
        describe().map(Some).with_context(|| self.cannot_follow(&path))
    }

    /// Writes a release, then puts it in place with its boot block last. A failure leaves the site as it was.
    pub fn add(mut self, image: &Image, terms: &Release<'_>) -> Result<Packed> {
        let source = &image.source;
        let name = &source.name;
        let release = self.last_release(name, terms.key)?.map_or(0, |last| last.number) + 1;
        let earlier = self.earlier_manifests(name, release, terms)?;
        let parts = image
            .parts()
            .into_par_iter()
            .map(|(role, contents)| self.write_part(image, role, contents, &earlier))
            .collect::<Result<_>>()?;
        let manifest = Manifest {
            head: image.runtime().head(PartId::of(image.runtime().bytes()), false),
            title: source.title.clone(),
            parts,
            icon: source.small_icon.clone(),
            on_demand_start: source.files.on_demand_start,
            launch: source.launch.clone(),
        };
        let hosts = terms.hosts.iter().map(Host::as_str).collect::<Vec<_>>().join(" ");
        let block = image::sign(terms.key, name.as_str(), &hosts, release, &manifest)?;
        self.write(&release_path(name, release), &block)?;
        self.write(&boot_path(name), &block)?;

        let host = terms.hosts.first().context("an app needs a host")?;
        let record = Record { key: terms.key.public(), origin: terms.origin.clone() };
        let link = Link::new(host.clone(), name.clone(), None);
        let keyed_link = Link::new(host.clone(), name.clone(), Some(record));
        let page = landing::page(&source.title, source.icon.as_deref(), &keyed_link);
        let has_page = self.write_page(name, page.as_bytes())?;

        let origin = terms.origin.clone().into();
        self.entries.insert(name.clone(), Entry { name: name.clone(), release, kept: terms.keep, origin });
        self.write_list(terms)?;
        self.drafts.commit()?;
        if let Err(error) = self.prune(name, release.saturating_sub(terms.keep)) {
            log::warn!("can't remove what the site no longer needs: {error:#}");
        }
        Ok(Packed { release, link, keyed_link, has_page })
    }

    /// The manifests of the releases that deltas should lead from, newest first.
    fn earlier_manifests(&self, name: &AppName, release: u64, terms: &Release<'_>) -> Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        for number in (1..release).rev().take((terms.keep.max(2) as usize - 1).min(MAX_DELTAS)) {
            let path = release_path(name, number);
            let Some(bytes) = self.read(&path)? else { continue };
            let block = open_release(terms.key, name, &bytes).with_context(|| self.cannot_follow(&path))?;
            manifests.push(Manifest::parse(block.manifest).with_context(|| self.cannot_follow(&path))?);
        }
        Ok(manifests)
    }

    fn write_part(
        &self,
        image: &Image,
        role: Role,
        contents: Contents,
        earlier: &[Manifest],
    ) -> Result<Part> {
        let level = if image.is_hasty {
            1
        } else if contents.length() <= SMALL_PART && role != Role::Wasm || matches!(role, Role::Startup(_)) {
            19
        } else {
            7
        };
        let (id, recipe) = packs::write(contents, level, &|object| self.store(object))?;
        // Relinking moves every address, so chunks of code are seldom the same twice. Those of files are.
        let deltas = match (role, contents) {
            (Role::Code(_) | Role::Runtime, Contents::Memory(bytes)) if !image.is_draft => {
                self.write_deltas(id, bytes, earlier.iter().filter_map(|manifest| manifest.part(role)))?
            }
            _ => Vec::new(),
        };
        Ok(Part { role, id, recipe, deltas, spans: image.spans(role) })
    }

    fn write_deltas<'a>(
        &self,
        id: PartId,
        bytes: &[u8],
        earlier: impl Iterator<Item = &'a Part>,
    ) -> Result<Vec<Delta>> {
        let mut bases: Vec<&Part> = Vec::new();
        for base in earlier {
            if base.id != id
                && base.id.length.max(id.length) <= MAX_DELTA_PART
                && bases.iter().all(|other| other.id != base.id)
            {
                bases.push(base);
            }
        }
        let delta = |base: &&Part| {
            let old = packs::read(base, &|object| self.load(object))
                .context("an earlier release on the site is damaged")?;
            let patch = delta::patch(&old, bytes)?;
            (patch.len() <= MAX_OBJECT as usize)
                .then(|| Ok(Delta { base: base.id, patch: self.store(&patch)? }))
                .transpose()
        };
        Ok(bases.par_iter().map(delta).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Lists every app that the site will hold. An app whose boot block has been deleted drops out.
    fn write_list(&self, terms: &Release<'_>) -> Result<()> {
        let mut names = layout::apps(self.folder())?;
        names.extend(self.entries.keys().cloned());
        names.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        names.dedup();
        let mut entries = Vec::new();
        for name in names {
            let path = boot_path(&name);
            let Some(bytes) = self.read(&path)? else { continue };
            let kept = self.entries.get(&name).map_or(terms.keep, |entry| entry.kept);
            match BootBlock::parse(&bytes) {
                Ok((block, ..)) if block.name == name.as_str() => {
                    let origin = self.origin_of(&name, &block);
                    entries.push(Entry { name, release: block.release, kept, origin });
                }
                Ok(_) => log::warn!("{path} was made for another app, so it isn't listed"),
                Err(error) => {
                    log::warn!("can't read {path}: {error}");
                    entries.push(Entry { name, release: 0, kept, origin: PackedOrigin::Unknown });
                }
            }
        }
        self.write(APP_LIST, &AppList::sign(entries, terms.key)?.encode())
    }

    fn origin_of(&self, name: &AppName, block: &BootBlock<'_>) -> PackedOrigin {
        terms::packed_origin(block, self.entries.get(name), || {
            let page = self.folder().join(page_path(name));
            crate::read_text(&page).ok().map(String::into_bytes)
        })
    }

    /// Drops an app's releases up to `last`, then whatever no release of any app needs.
    fn prune(&self, name: &AppName, last: u64) -> Result<()> {
        for (app, number) in layout::releases(self.folder())? {
            if app == *name && number <= last {
                fs::remove_file(self.folder().join(release_path(name, number)))?;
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

    pub(crate) fn store(&self, bytes: &[u8]) -> Result<Object> {
        let object = Object::of(bytes);
        if self.load(&object).is_err() {
            self.drafts.write(&object.path(), bytes)?;
        }
        Ok(object)
    }

    pub(crate) fn load(&self, object: &Object) -> Result<Vec<u8>> {
        let path = object.path();
        layout::load_object(&self.drafts.folder_with(&path).join(path), object)
    }

    fn ensure_replaceable(&self, path: &str) -> Result<()> {
        match Found::in_folder(self.folder(), path)? {
            Found::Foreign => Err(layout::in_the_way(self.folder().join(path).display())),
            _ => Ok(()),
        }
    }

    fn cannot_follow(&self, path: &str) -> String {
        format!("can't follow on from {}", self.folder().join(path).display())
    }
}

/// Reads a boot block of this app, which this key or one that it replaced has signed.
pub(crate) fn open_release<'a>(key: &PublisherKey, name: &AppName, bytes: &'a [u8]) -> Result<BootBlock<'a>> {
    let block = key.open(bytes)?;
    ensure!(block.name == name.as_str(), "it was made for the app {:?}", block.name);
    Manifest::parse(block.manifest)?;
    Ok(block)
}
