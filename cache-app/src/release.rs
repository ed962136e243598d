//! One release that the cache is working on.

use crate::fault::{Fault, Result};
use crate::meter::Meter;
use crate::plan::Plan;
use crate::store::PartKey;
use parking_lot::Mutex;
use pico_control::cache::Image;
use pico_image::{Cpu, Delta, Hash, Manifest, Part, Role};
use std::ops::Range;
use std::sync::Arc;

pub struct Release {
    pub app: Hash,
    pub origin: String,
    pub manifest: Manifest,
    pub cpu: Cpu,
    /// Whether it was admitted, and so has someone waiting for it.
    pub running: bool,
    pub meter: Arc<Meter>,
    /// One for each part.
    slots: Vec<Slot>,
}

#[derive(Default)]
pub struct Slot {
    pub plan: Mutex<Option<Arc<Plan>>>,
    /// Locked while the part is loaded ahead of the app's request, and then holds any failure for it.
    pub prefetch: Mutex<Option<Fault>>,
    /// The last range of on-demand files that the app asked for, and that could not be fetched.
    pub awaited: Mutex<Option<Range<u64>>>,
}

impl Release {
    pub fn new(image: Image, cpu: Cpu, running: bool, meter: Arc<Meter>) -> Result<Self> {
        let manifest = Manifest::parse(&image.manifest)
            .map_err(|why| Fault::Wrong(format!("the app's manifest can't be used: {why}")))?;
        Ok(Self {
            app: image.app,
            origin: image.origin,
            slots: manifest.parts.iter().map(|_| Slot::default()).collect(),
            manifest,
            cpu,
            running,
            meter,
        })
    }

    /// A release whose only part is this one's toolkit, to download that by.
    pub fn toolkit(&self) -> Option<Self> {
        let parts = vec![self.manifest.toolkit.as_ref()?.part.clone()];
        Some(Self {
            origin: self.origin.clone(),
            manifest: Manifest { parts, toolkit: None, ..self.manifest.clone() },
            meter: self.meter.clone(),
            slots: vec![Slot::default()],
            ..*self
        })
    }

    pub fn is_from_toolkit(&self, delta: &Delta) -> bool {
        self.manifest.toolkit.as_ref().is_some_and(|toolkit| toolkit.part.id == delta.base)
    }

    pub fn is_from_toolkit_to_code(&self, part: &Part, delta: &Delta) -> bool {
        matches!(part.role, Role::Code(_)) && self.is_from_toolkit(delta)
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

    pub fn required_length(&self, part: &Part) -> u64 {
        self.manifest.required_length(part)
    }

    pub fn keys(&self) -> impl Iterator<Item = PartKey> {
        self.manifest.served_parts().map(PartKey::from)
    }
}
