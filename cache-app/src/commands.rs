//! Carries out the core's commands.

use crate::Cache;
use crate::fault::{Fault, Result};
use crate::meter::Meter;
use crate::origin::pace;
use crate::release::Release;
use crate::server::SMALL_PART;
use crate::store::{Keeping, PartKey};
use pico_abi::boot;
use pico_control::cache::{Answer, Command, FromCache, Image, Stats, Ticket};
use pico_image::{Cpu, Role};
use std::sync::Arc;
use std::time::Duration;

/// Chunks are verified this many at a time, so that launches get their turn at the store.
const BATCH: usize = 1024;
/// A running app's download is reported only once it has lasted this long, so that quick ones don't flicker.
const UNNOTICED: Duration = Duration::from_millis(200);

type Work = Box<dyn FnOnce() -> Result<Answer> + Send>;

impl Cache {
    /// Changes the set of active releases at once, so that it follows the core's order; the rest takes a thread.
    pub(crate) fn handle_command(&'static self, ticket: Ticket, command: Command) {
        let work: Work = match command {
            Command::Admit(image) => match self.activate(ticket, image, true) {
                Ok(release) => return self.prefetch(&release),
                Err(fault) => Box::new(|| Err(fault)),
            },
            Command::Complete { image, keep: false } => self.completion(ticket, image, Keeping::Nothing),
            Command::Complete { image, keep: true } => self.completion(ticket, image, Keeping::Required),
            Command::FetchAndKeep(image) => self.completion(ticket, image, Keeping::Everything),
            Command::Dismiss(old) => {
                let release = self.active.lock().remove(&old);
                let meter = release.map(|release| release.meter.clone());
                if let Some(meter) = meter.or_else(|| self.getting.lock().remove(&old)) {
                    meter.cancel();
                }
                Box::new(|| {
                    self.trim_memory(0);
                    self.make_room(0).map(|()| Answer::Done)
                })
            }
            Command::Get { url, eager } => {
                let meter = self.meter(ticket, Duration::ZERO);
                self.getting.lock().insert(ticket, meter.clone());
                Box::new(move || {
                    let found = self.get_boot_block(&url, eager, &meter);
                    self.getting.lock().remove(&ticket);
                    found
                })
            }
            Command::Inspect(image) => Box::new(move || self.inspect(&self.release(ticket, image, false)?)),
            Command::Keep(image) => Box::new(move || {
                let release = self.release(ticket, image, false)?;
                let store = self.store.lock();
                if store.keeping(&release.app)? == Keeping::Nothing {
                    let keys: Vec<PartKey> = release.whole().map(PartKey::from).collect();
                    store.keep(&release.app, &keys, Keeping::Required)?;
                }
                Ok(Answer::Done)
            }),
            Command::Forget(app) => {
                Box::new(move || self.store.lock().keep(&app, &[], Keeping::Nothing).map(|()| Answer::Done))
            }
            Command::Ping => return self.core.send(&FromCache::Done(ticket, Ok(Answer::Done))),
            Command::Stats => Box::new(|| self.stats()),
            Command::Verify => Box::new(|| self.verify()),
            Command::Prune => Box::new(|| {
                let spared = self.spared();
                self.unload(|key| !spared.contains(&key));
                self.store.lock().evict(0, &self.spared()).map(Answer::Pruned)
            }),
        };
        std::thread::spawn(move || {
            self.core.send(&FromCache::Done(ticket, work().map_err(|fault| fault.to_string())))
        });
    }

    fn meter(&self, ticket: Ticket, delay: Duration) -> Arc<Meter> {
        let core = self.core;
        Meter::new(delay, move |progress| core.send(&FromCache::Progress(ticket, progress)))
    }

    fn release(&self, ticket: Ticket, image: Image, running: bool) -> Result<Release> {
        let delay = if running { UNNOTICED } else { Duration::ZERO };
        let cpu = if self.settings.older_cpu { Cpu::V2 } else { Cpu::detect().unwrap_or(Cpu::V2) };
        Release::new(image, cpu, running, self.meter(ticket, delay))
    }

    fn activate(&self, ticket: Ticket, image: Image, running: bool) -> Result<Arc<Release>> {
        let release = Arc::new(self.release(ticket, image, running)?);
        self.active.lock().insert(ticket, release.clone());
        Ok(release)
    }

    fn completion(&'static self, ticket: Ticket, image: Image, keeping: Keeping) -> Work {
        let release = self.activate(ticket, image, false);
        Box::new(move || {
            let completed = release.and_then(|release| self.complete(&release, keeping));
            self.active.lock().remove(&ticket);
            self.make_room(0).and(completed)
        })
    }

    fn get_boot_block(&self, url: &str, eager: bool, meter: &Arc<Meter>) -> Result<Answer> {
        let transfer = meter.begin();
        // Its length is not known, but the user should see at once that it is being fetched.
        transfer.expect(0);
        let found = pace::observed(transfer, || self.client.get(url, boot::MAX_SIZE as u64, eager))?;
        found.map(Answer::Bytes).ok_or_else(|| {
            Fault::Wrong(format!("there is no such app: {url} is not found. Check the link's spelling."))
        })
    }

    /// Starts on every part that the app will ask for in turn, so that they come side by side.
    fn prefetch(&'static self, release: &Arc<Release>) {
        let startup = release
            .manifest
            .part(Role::Startup(release.cpu))
            .filter(|_| !self.has_required(release).unwrap_or(false));
        let needed = release.whole().filter(|part| match part.role {
            Role::Code(_) => startup.is_none(),
            Role::Files => startup.is_none() && (1..=SMALL_PART).contains(&release.required_length(part)),
            _ => true,
        });
        for part in
            needed.chain(startup).filter(|&part| !self.buffers.lock().has(part.into(), part.id.length))
        {
            let (release, part) = (release.clone(), part.clone());
            std::thread::spawn(move || {
                let required = release.required_length(&part);
                if required == part.id.length {
                    let mut fault = release.slot(&part).prefetch.lock();
                    *fault = self.load(&release, &part).err();
                } else if let Err(fault) = self.download(&release, &part, 0..required) {
                    log::debug!("the app's files will be fetched when they are read: {fault}");
                }
            });
        }
        if let Some(files) = release.manifest.part(Role::Files).cloned()
            && let Ok(Some(length)) = self.mappable_length(release, &files)
            && !self.buffers.lock().has((&files).into(), length)
        {
            let release = release.clone();
            std::thread::spawn(move || {
                if let Err(fault) = self.load_first(&release, &files, length) {
                    log::debug!("the app's files will be put in memory when they are read: {fault}");
                }
            });
        }
    }

    fn stats(&self) -> Result<Answer> {
        let (stored, memory_bytes) = (self.store.lock().stats()?, self.buffers.lock().bytes());
        Ok(Answer::Stats(Stats {
            memory_bytes,
            max_size: self.settings.max_size,
            max_memory: self.settings.max_memory,
            ..stored
        }))
    }

    fn verify(&self) -> Result<Answer> {
        self.store.lock().check_index()?;
        let chunks: Vec<_> = self.store.lock().chunks()?.into_iter().map(|(chunk, _)| chunk).collect();
        let damaged =
            chunks.chunks(BATCH).map(|batch| self.store.lock().scrub(batch)).sum::<Result<u64>>()?;
        Ok(Answer::Verified { chunks: chunks.len() as u64, damaged })
    }
}
