//! Assembles sealed buffers from chunks, and keeps those of whole parts in memory for hot launches.
//!
//! For a Linux app's files, "whole" may mean all but the on-demand ones, which lie at the part's end.

use crate::Cache;
use crate::download::Claim;
use crate::fault::{Fault, Result};
use crate::plan::Plan;
use crate::release::Release;
use crate::store::PartKey;
use bytesize::ByteSize;
use pico_abi::BufferId;
use pico_image::listing::Listing;
use pico_image::{Hash, Part, Role};
use pico_services::cache::Mac;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Well under the number of buffers that the kernel lets a service hold.
const MAX_PARTS: usize = 1024;

/// The most recently used last.
#[derive(Default)]
pub struct Buffers(Vec<Whole>);

struct Whole {
    key: PartKey,
    id: BufferId,
    length: u64,
    /// Proves the buffer's bytes. It is empty if they are all of the part's.
    proof: Vec<u8>,
    /// Each app's own word that it has checked this buffer.
    macs: HashMap<Hash, Mac>,
}

/// A buffer that holds a part from its start, as one app is to be told of it.
pub struct Found<'a> {
    pub id: BufferId,
    pub proof: &'a [u8],
    pub mac: Option<Mac>,
}

impl Whole {
    fn covers(&self, key: PartKey, length: u64) -> bool {
        self.key == key && self.length >= length
    }
}

impl Buffers {
    /// A buffer with at least the first `length` bytes of a part.
    pub fn get(&mut self, key: PartKey, length: u64, app: &Hash) -> Option<Found<'_>> {
        let index = self.0.iter().rposition(|whole| whole.covers(key, length))?;
        self.0[index..].rotate_left(1);
        self.0.last().map(|whole| Found {
            id: whole.id,
            proof: &whole.proof,
            mac: whole.macs.get(app).copied(),
        })
    }

    pub fn has(&self, key: PartKey, length: u64) -> bool {
        self.0.iter().any(|whole| whole.covers(key, length))
    }

    pub fn remember(&mut self, id: BufferId, app: Hash, mac: Mac) {
        if let Some(whole) = self.0.iter_mut().find(|whole| whole.id == id) {
            whole.macs.insert(app, mac);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|whole| whole.length).sum()
    }
}

impl Cache {
    /// Puts a whole part in memory, unless it is there.
    pub(crate) fn load(&self, release: &Release, part: &Part) -> Result {
        self.load_first(release, part, part.id.length)
    }

    /// The length of what a Linux app should be given of this part in one buffer, so that it can map its libraries.
    /// `None` if that would need the network, or too much memory.
    pub(crate) fn mappable_length(&self, release: &Release, part: &Part) -> Result<Option<u64>> {
        let is_linux = release.manifest.part(Role::Code(release.cpu)).is_none();
        let length = release.required_length(part);
        let is_wanted = is_linux && part.role == Role::Files && length > 0 && self.has_memory_for(length);
        Ok((is_wanted && self.store.lock().has_prefix(part.into(), length)?).then_some(length))
    }

    /// Puts the first `length` bytes of a part in memory, unless they are there. They must be whole leaves.
    pub(crate) fn load_first(&self, release: &Release, part: &Part, length: u64) -> Result {
        let key = PartKey::from(part);
        let all = 0..length;
        if self.buffers.lock().has(key, length) {
            return Ok(());
        }
        if length > self.settings.max_memory {
            let needed = ByteSize(length);
            let limit = ByteSize(self.settings.max_memory);
            return Err(Fault::Wrong(format!(
                "the app needs {needed} at once, past the limit of \
                 {limit}, which is `max_memory` under [cache] in the config"
            )));
        }
        let plan = match self.plan_at_hand(release, part)? {
            Some(plan) if self.store.lock().has_prefix(key, length)? => plan,
            _ => self.download(release, part, all.clone())?,
        };
        let _turn = self.in_flight.claim(vec![Claim::Assembly(key)], &release.meter.begin())?;
        if self.buffers.lock().has(key, length) {
            return Ok(());
        }
        if part.role == Role::Listing {
            let files = release.manifest.part(Role::Files).map_or(0, |files| files.id.length);
            if let Err(why) =
                Listing::parse(&self.read(&plan, all.clone())?).and_then(|listing| listing.check(files))
            {
                // The fault may be the disk's, and then the next attempt fetches it afresh.
                let healed = self.store.lock().scrub(&plan.recipe.chunks)? > 0;
                drop(_turn);
                return if healed {
                    self.load(release, part)
                } else {
                    Err(Fault::Wrong(format!("the app's list of files can't be used: {why}")))
                };
            }
        }
        self.trim_memory(length);
        let proof = if length < part.id.length { plan.prove(part.id.length, &all) } else { Vec::new() };
        let Some(id) = self.assemble(&plan, all, part.role)? else {
            // The index was wrong to call it whole.
            let store = self.store.lock();
            store.set_prefix(key, 0)?;
            return store.set_whole(key, false);
        };
        self.buffers.lock().0.push(Whole { key, id, length, proof, macs: HashMap::new() });
        Ok(())
    }

    /// Whether this much of a part, which could be served in ranges, is worth what it would push out.
    pub(crate) fn has_memory_for(&self, length: u64) -> bool {
        let limit = self.settings.max_memory;
        length <= limit / 2 || self.buffers.lock().bytes() + length <= limit
    }

    /// Lets go of old buffers until `more` bytes fit. Dropping one that a running app has mapped would free nothing.
    pub(crate) fn trim_memory(&self, more: u64) {
        let spared = self.spared();
        let mut buffers = self.buffers.lock();
        while (buffers.bytes() + more > self.settings.max_memory || buffers.0.len() >= MAX_PARTS)
            && let Some(index) = buffers.0.iter().position(|whole| !spared.contains(&whole.key))
        {
            self.port.release(buffers.0.remove(index).id);
        }
    }

    pub(crate) fn unload(&self, unwanted: impl Fn(PartKey) -> bool) {
        self.buffers
            .lock()
            .0
            .extract_if(.., |whole| unwanted(whole.key))
            .for_each(|whole| self.port.release(whole.id));
    }

    /// A new sealed buffer of a range, or `None` if a chunk of it is not on the disk.
    pub(crate) fn assemble(&self, plan: &Plan, range: Range<u64>, role: Role) -> Result<Option<BufferId>> {
        let Some(extents) = self.extents(plan, range.clone())? else { return Ok(None) };
        let (heap, buffer) = (self.store.lock().heap(), self.port.create(range.end - range.start)?);
        if matches!(role, Role::Runtime | Role::Code(_))
            && let Err(error) = pico_huge_pages::allocate(&buffer.file, range.end - range.start)
        {
            log::debug!("a buffer of code has no huge pages: {error}");
        }
        let filled = extents.into_iter().try_for_each(|extent| copy(&heap, extent, &buffer.file));
        drop(buffer.file);
        let sealed = filled.map_err(Fault::from).and_then(|()| Ok(self.port.seal(buffer.id)?));
        sealed.map(|()| Some(buffer.id)).inspect_err(|_| self.port.release(buffer.id))
    }

    pub(crate) fn read(&self, plan: &Plan, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let (heap, mut at) = (self.store.lock().heap(), 0);
        // What is missing stays zero, and fails the caller's check.
        for extent in self.extents(plan, range)?.unwrap_or_default() {
            let length = (extent.end - extent.start) as usize;
            let _ = heap.read_exact_at(&mut bytes[at..at + length], extent.start);
            at += length;
        }
        Ok(bytes)
    }

    /// Where a range lies in the heap, with neighbours joined.
    fn extents(&self, plan: &Plan, range: Range<u64>) -> Result<Option<Vec<Range<u64>>>> {
        let (store, mut extents) = (self.store.lock(), Vec::<Range<u64>>::new());
        for (_, chunk, piece) in plan.pieces(range) {
            let Some(offset) = store.find(chunk)? else { return Ok(None) };
            let (start, end) = (offset.saturating_add(piece.start), offset.saturating_add(piece.end));
            match extents.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => extents.push(start..end),
            }
        }
        Ok(Some(extents))
    }
}

/// A heap that is cut short gives too few bytes, which fail the app's check like any other damage.
fn copy(heap: &File, Range { mut start, end }: Range<u64>, buffer: &File) -> io::Result<()> {
    while let left @ 1.. = end - start
        && rustix::fs::sendfile(buffer, heap, Some(&mut start), left as usize)? > 0
    {}
    Ok(())
}
