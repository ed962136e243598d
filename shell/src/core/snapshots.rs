//! What the core does with snapshots: choosing one to resume, storing one, and letting one go.

use super::Core;
use super::keeper::Taking;
use super::protocol::{Event, Wake};
use super::requests::image;
use super::source::Source;
use crate::beds::Slot;
use anyhow::{Context, Result};
use pico_abi::AppId;
use pico_capsules::{About, Error, Part, Secret, Writer};
use pico_control::cache::{Command, Image};
use pico_launcher::App;
use std::fs::File;
use std::io::ErrorKind;
use std::sync::Arc;
use tempfile::NamedTempFile;

/// How a launch begins.
#[derive(Default)]
pub(super) struct Awakening {
    pub source: Option<(Slot, Arc<Source>)>,
    /// Why it starts afresh, though there was a snapshot.
    pub lost: Option<String>,
}

impl Core {
    pub(super) fn awaken(&self, app: &App, key: &[u8; 32], wake: Wake) -> Result<Awakening> {
        let slots = [wake.bed.map(Slot::Tab), wake.takes_loaded.then_some(Slot::Loaded), Some(Slot::Start)];
        for slot in slots.into_iter().flatten() {
            let path = self.beds.path(app.id(), slot);
            let file = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file.with_context(|| format!("can't read {}", path.display()))?,
            };
            let opened = if slot == Slot::Start {
                self.open_start(file, app, key)
            } else {
                Source::open(file, app, key, false).map(Arc::new)
            };
            let lost = match opened {
                Ok(source)
                    if slot == Slot::Start
                        && source.release.verified().digest() != app.verified().digest() =>
                {
                    None
                }
                Ok(source) if !wake.discards => {
                    return Ok(Awakening { source: Some((slot, source)), lost: None });
                }
                Ok(_) => None,
                Err(error)
                    if matches!(error.downcast_ref(), Some(Error::Newer(_))) && slot == Slot::Start =>
                {
                    break;
                }
                Err(error)
                    if matches!(
                        error.downcast_ref(),
                        Some(Error::Newer(_) | Error::Io(_) | Error::TooLarge(_))
                    ) && slot != Slot::Start =>
                {
                    return Err(error.context(format!(
                        "can't resume {} from {}",
                        app.link().name(),
                        path.display()
                    )));
                }
                Err(_) => (slot != Slot::Start).then(|| "its snapshot is damaged".into()),
            };
            self.discard(app.id(), slot);
            return Ok(Awakening { source: None, lost });
        }
        Ok(Awakening::default())
    }

    /// The containers that resume it share its pages.
    fn open_start(&self, file: File, app: &App, key: &[u8; 32]) -> Result<Arc<Source>> {
        let mut starts = self.starts.lock();
        starts.retain(|_, source| source.strong_count() > 0);
        if let Some(source) = starts.get(&app.id()).and_then(std::sync::Weak::upgrade) {
            return Ok(source);
        }
        let source = Arc::new(Source::open(file, app, key, true)?);
        starts.insert(app.id(), Arc::downgrade(&source));
        Ok(source)
    }

    /// The app stands still until `taking` is dropped.
    pub(super) fn draft(&self, taking: &mut Taking, release: &App, key: &[u8; 32]) -> Result<NamedTempFile> {
        let mut writer = Writer::new(self.beds.draft()?, Secret::AppKey(key))?;
        writer.limit = self.quota;
        writer.add(Part::Boot, release.verified().bytes())?;
        let (anchor, saved_at) = (taking.collect(&mut writer)?, jiff::Timestamp::now().as_second());
        Ok(writer.finish(About { link: release.link().to_string(), saved_at, anchor, keys: None })?)
    }

    pub(super) fn keep(&self, draft: NamedTempFile, release: &App, slot: Slot) -> Result<()> {
        self.beds.keep(draft, release.id(), slot)?;
        if slot == Slot::Start {
            self.starts.lock().remove(&release.id());
        } else {
            self.pin(release, slot);
        }
        Ok(())
    }

    /// Has the cache keep a snapshot's release, whatever updates come.
    pub(super) fn pin(&self, release: &App, slot: Slot) {
        let app = holder(release.id(), slot);
        // If this fails, the release is fetched again when it is needed.
        let _ = self.cache.ask(Command::Forget(app), &|_| {});
        let _ = self.cache.ask(Command::Keep(Image { app, ..image(release) }), &|_| {});
    }

    pub(super) fn discard(&self, app: AppId, slot: Slot) {
        self.beds.remove(app, slot);
        if slot == Slot::Start {
            self.starts.lock().remove(&app);
        } else {
            let _ = self.cache.ask(Command::Forget(holder(app, slot)), &|_| {});
        }
    }

    pub(super) fn discard_all(&self, app: AppId) {
        self.beds.of(app).into_iter().for_each(|slot| self.discard(app, slot));
        self.beds.remove_folder(app);
    }

    /// Discards the snapshots of all other tabs.
    pub(super) fn keep_tabs(&self, tabs: &[u64]) -> Event {
        for app in self.beds.apps() {
            let is_closed = |slot: &Slot| matches!(slot, Slot::Tab(number) if !tabs.contains(number));
            self.beds.of(app).into_iter().filter(is_closed).for_each(|slot| self.discard(app, slot));
        }
        Event::Done
    }
}

/// The name under which the cache keeps a snapshot's release.
fn holder(app: AppId, slot: Slot) -> [u8; 32] {
    blake3::keyed_hash(&app.0, slot.to_string().as_bytes()).into()
}
