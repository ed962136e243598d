//! Copies a site to where it is served from.

use crate::LOST_KEY;
use crate::app_list::AppList;
use crate::destination::Destination;
use crate::drafts::Drafts;
use crate::history::{follows, revision};
use crate::layout::{self, APP_LIST, Found, Kind, boot_path, page_path, release_path};
use anyhow::{Context, Result, bail, ensure};
use object_store::PutMode;
use pico_abi::boot::BootBlock;
use pico_image::Object;
use pico_names::audience::Audience;
use pico_names::{AppName, Channel, Key};
use rayon::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};

const UPLOADS_AT_ONCE: usize = 4;
const FOLLOW_ON: &str = "Pack again with --previous, to follow on from the live site. Nothing was uploaded.";

/// A site that has been compared with its destination, where nothing has changed yet.
pub struct Publication {
    /// A sentence for each app that would get another publisher, which the user must confirm.
    pub doubts: Vec<String>,
    site: PathBuf,
    destination: Destination,
    /// The files, other than packs, that differ at the destination.
    uploads: Vec<Upload>,
    own_pages: Vec<String>,
    _site_lock: Option<Drafts>,
}

struct Upload {
    path: String,
    bytes: Vec<u8>,
    mode: PutMode,
}

pub struct Published {
    /// How many files were uploaded.
    pub uploaded: usize,
    /// The pages that weren't uploaded, because the destination has a file of the publisher's own there.
    pub own_pages: Vec<String>,
}

impl Publication {
    pub fn prepare(site: &Path, destination: &str) -> Result<Self> {
        ensure!(
            !layout::apps(site)?.is_empty(),
            "{} holds no app\nMake one there with `picodesk pack`.",
            site.display()
        );
        // A folder that is published to itself is locked once, as the destination.
        let is_itself = fs::canonicalize(destination).ok() == Some(site.canonicalize()?);
        let site_lock = if is_itself { None } else { Drafts::open_if_writable(site)? };
        let mut publication = Self {
            doubts: Vec::new(),
            site: site.into(),
            destination: Destination::open(destination)?,
            uploads: Vec::new(),
            own_pages: Vec::new(),
            _site_lock: site_lock,
        };
        let apps = layout::apps(site)?;
        let heads = layout::heads(site)?;
        for (name, channel) in &heads {
            publication.compare_boot_block(name, channel)?;
        }
        for name in &apps {
            publication.compare_page(name)?;
        }
        for (name, number) in layout::releases(site)? {
            let path = release_path(&name, number);
            let live = publication.look(&path)?;
            publication.plan(&path, publication.read(&path)?, &live)?;
        }
        publication.compare_list(&apps, &heads)?;
        Ok(publication)
    }

    /// Uploads each kind of file in turn, so that a client gets the old release or the new one whole. It deletes
    /// nothing, so a client that is halfway through an old release can finish it.
    pub fn upload(self) -> Result<Published> {
        let Self { site, destination, mut uploads, mut own_pages, .. } = self;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(UPLOADS_AT_ONCE).build()?;
        let objects = layout::needed_objects(&site)?;
        let mut uploaded = pool.install(|| {
            let upload = |object| upload_object(&site, &destination, object).map(usize::from);
            objects.par_iter().map(upload).sum::<Result<usize>>()
        })?;
        uploads.sort_by_key(|upload| Kind::of(&upload.path));
        for Upload { path, bytes, mode } in uploads {
            if destination.put(&path, bytes, mode).with_context(|| format!("can't upload {path}"))? {
                uploaded += 1;
            } else if Kind::of(&path) == Kind::Page {
                own_pages.push(path);
            } else {
                bail!(
                    "{path} exists, but the store answers 403 to reading it, so it can't safely be replaced\n\
                     Allow these credentials s3:GetObject."
                );
            }
        }
        destination.commit().context("can't upload the site")?;
        Ok(Published { uploaded, own_pages })
    }

    fn compare_boot_block(&mut self, name: &AppName, channel: &Channel) -> Result<()> {
        let path = boot_path(name, channel);
        let local = self.read(&path)?;
        let live = self.look(&path)?;
        if let Found::Ours(live) = &live
            && *live != local
        {
            let ours = BootBlock::parse(&local).with_context(|| format!("can't read the site's {path}"))?.0;
            let theirs =
                BootBlock::parse(live).with_context(|| format!("can't read the published {path}"))?.0;
            let is_related = follows(&ours, &theirs) || follows(&theirs, &ours);
            ensure!(
                !is_related || revision(&ours) > revision(&theirs),
                "{path} is published at release {}, so this release {} can't replace it\n{FOLLOW_ON}",
                theirs.release,
                ours.release
            );
            let is_forgotten = |&number: &u64| Audience(ours.hosts).withdrawn().all(|own| own != number);
            if let Some(number) = Audience(theirs.hosts).withdrawn().find(is_forgotten).filter(|_| is_related)
            {
                bail!(
                    "the published {path} says that release {number} is withdrawn, and this site doesn't know that\n{FOLLOW_ON}"
                );
            }
            let live_key = Key(theirs.current_key());
            if !is_related {
                self.doubts.push(format!(
                    "The published {name} was signed with another key, {live_key}. Replacing it starts the app over. \
                     If you have that key, pack with it instead.\n{LOST_KEY}"
                ));
            } else if !follows(&ours, &theirs) {
                bail!(
                    "{path} was signed with a key that {live_key} has replaced, so clients would refuse it\n\
                     Pack again with the newer key. Nothing was uploaded."
                );
            }
        }
        self.plan(&path, local, &live)
    }

    fn compare_page(&mut self, name: &AppName) -> Result<()> {
        let path = page_path(name);
        if !self.site.join(&path).is_file() {
            return Ok(());
        }
        match self.look(&path)? {
            Found::Foreign => self.own_pages.push(path),
            live => self.plan(&path, self.read(&path)?, &live)?,
        }
        Ok(())
    }

    /// Plans a list that names every app at the destination, some of which this site may know nothing of.
    fn compare_list(&mut self, local_apps: &[AppName], local_heads: &[(AppName, Channel)]) -> Result<()> {
        let live = self.look(APP_LIST)?;
        let live_list = match &live {
            Found::Ours(bytes) => AppList::parse_to_replace(bytes)
                .with_context(|| format!("can't replace the published {APP_LIST}"))?,
            _ => None,
        };
        let local_list = Found::in_folder(&self.site, APP_LIST)?.ours().map(|bytes| AppList::parse(&bytes));
        let local_list =
            local_list.transpose().with_context(|| format!("can't use the site's {APP_LIST}"))?;

        // The heads that the destination may have.
        let mut live_heads: Vec<_> = local_apps.iter().map(|name| (name.clone(), Channel::STABLE)).collect();
        if let Some(list) = &live_list {
            live_heads.extend(list.names().map(|name| (name.clone(), Channel::STABLE)));
            for entry in &list.entries {
                live_heads.extend(entry.channels.iter().map(|channel| (entry.name.clone(), channel.clone())));
            }
        }
        match self.destination.names() {
            Ok(names) => live_heads.extend(names.iter().filter_map(|name| layout::head_of_file(name))),
            Err(error) => {
                log::warn!("can't list the destination, so only its list tells its apps: {error:#}")
            }
        }
        for head in live_heads.iter().filter(|head| !local_heads.contains(head)) {
            if let Some(local) = local_heads.iter().find(|local| local.0 == head.0) {
                self.check_unknown_channel(&head.0, &head.1, &local.1)?;
            }
        }
        let Some(mut list) = local_list.or(live_list) else { return Ok(()) };

        let mut candidates: Vec<_> = live_heads.into_iter().map(|(name, _)| name).collect();
        candidates.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        candidates.dedup();
        list.unsigned.clear();
        for name in candidates {
            if list.entry(&name).is_none()
                && (local_apps.contains(&name)
                    || self.look(&boot_path(&name, &Channel::STABLE))?.ours().is_some())
            {
                list.unsigned.push(name);
            }
        }
        self.plan(APP_LIST, list.encode(), &live)
    }

    /// An app's channels share their numbers and their withdrawals, so a site must know every one that is published.
    fn check_unknown_channel(&self, name: &AppName, unknown: &Channel, known: &Channel) -> Result<()> {
        let path = boot_path(name, unknown);
        let Some(live) = self.look(&path)?.ours().filter(|live| layout::is_head_of(unknown, live)) else {
            return Ok(());
        };
        let local = self.read(&boot_path(name, known))?;
        let theirs = BootBlock::parse(&live).with_context(|| format!("can't read the published {path}"))?.0;
        ensure!(
            theirs.first_key != BootBlock::parse(&local)?.0.first_key,
            "{name} is published on the channel {unknown}, which this site lacks\n{FOLLOW_ON}\n\
             To end that channel, delete the published {path}."
        );
        Ok(())
    }

    /// Notes that a file must be uploaded, unless the destination has it already.
    fn plan(&mut self, path: &str, bytes: Vec<u8>, live: &Found) -> Result<()> {
        let mode = match live {
            Found::Foreign => return Err(layout::in_the_way(format_args!("the published {path}"))),
            Found::Ours(live) if *live == bytes => return Ok(()),
            Found::Ours(_) | Found::Nothing => PutMode::Overwrite,
            // The file is most likely missing. If it is only unreadable, the store will keep it.
            Found::Denied => PutMode::Create,
        };
        self.uploads.push(Upload { path: path.into(), bytes, mode });
        Ok(())
    }

    fn look(&self, path: &str) -> Result<Found> {
        self.destination.look(path).with_context(|| format!("can't read the published {path}"))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.site.join(path);
        fs::read(&file).with_context(|| format!("can't read {}", file.display()))
    }
}

/// Returns false if the destination has the object already.
fn upload_object(site: &Path, destination: &Destination, object: &Object) -> Result<bool> {
    let path = object.path();
    let upload = || {
        if destination.size(&path)? == Some(object.size.into()) {
            return Ok(false);
        }
        let bytes = layout::load_object(&site.join(&path), object)
            .map_err(|error| anyhow::anyhow!("{error:#}\nPack the app again."))?;
        destination.put(&path, bytes, PutMode::Overwrite)
    };
    upload().with_context(|| format!("can't upload {path}"))
}
