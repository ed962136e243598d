//! One release that the cache is working on.

use crate::fault::{Fault, Result};
use crate::store::PartKey;
use parking_lot::Mutex;
use pico_control::cache::{Image, Progress, Ticket};
use pico_image::recipe::{Chunk, Recipe};
use pico_image::{Cpu, Hash, Manifest, Part};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub struct Release {
    pub ticket: Ticket,
    pub app: Hash,
    pub origin: String,
    pub manifest: Manifest,
    pub cpu: Cpu,
    /// Whether it was admitted, and so has someone waiting for it.
    pub running: bool,
    pub dismissed: AtomicBool,
    /// With when it was last reported.
    pub progress: Mutex<(Progress, Option<Instant>)>,
    /// One for each part.
    slots: Vec<Slot>,
}

#[derive(Default)]
pub struct Slot {
    pub plan: Mutex<Option<Arc<Plan>>>,
    /// Locked while the part is loaded ahead of the app's request, and then holds any failure for it.
    pub prefetch: Mutex<Option<Fault>>,
}

/// A recipe, with the offset at which each of the part's chunks starts.
pub struct Plan {
    pub recipe: Recipe,
    starts: Vec<u64>,
}

impl Release {
    pub fn new(ticket: Ticket, image: Image, running: bool) -> Result<Self> {
        let manifest = Manifest::parse(&image.manifest)
            .map_err(|why| Fault::Wrong(format!("the app's manifest can't be used: {why}")))?;
        Ok(Self {
            ticket,
            app: image.app,
            origin: image.origin,
            slots: manifest.parts.iter().map(|_| Slot::default()).collect(),
            manifest,
            cpu: Cpu::detect().unwrap_or(Cpu::V2),
            running,
            dismissed: AtomicBool::new(false),
            progress: Mutex::default(),
        })
    }

    pub fn part(&self, hash: &Hash) -> Option<&Part> {
        self.manifest.parts.iter().find(|part| part.id.hash == *hash)
    }

    pub fn slot(&self, part: &Part) -> &Slot {
        &self.slots[self.manifest.parts.iter().position(|other| other.role == part.role).unwrap_or_default()]
    }

    /// The parts that make it work offline.
    pub fn whole(&self) -> impl Iterator<Item = &Part> {
        self.manifest.whole(self.cpu)
    }

    pub fn keys(&self) -> impl Iterator<Item = PartKey> {
        self.manifest.parts.iter().map(PartKey::from)
    }
}

impl Plan {
    pub fn new(recipe: Recipe) -> Self {
        let lengths = recipe.order.iter().map(|&index| u64::from(recipe.chunks[index as usize].length));
        let starts = lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
        Self { recipe, starts }
    }

    /// The chunks that make a range of the part, in order: each one's index, itself, and the bytes of it that count.
    pub fn pieces(&self, range: Range<u64>) -> impl Iterator<Item = (usize, &Chunk, Range<u64>)> {
        let first = self.starts.partition_point(|&start| start <= range.start).saturating_sub(1);
        let places = self
            .starts
            .iter()
            .zip(&self.recipe.order)
            .skip(first)
            .take_while(move |&(&start, _)| start < range.end);
        places.map(move |(&start, &index)| {
            let chunk = &self.recipe.chunks[index as usize];
            (
                index as usize,
                chunk,
                range.start.saturating_sub(start)..(range.end - start).min(chunk.length.into()),
            )
        })
    }
}
