//! System V's segments of shared memory.

use crate::errno::*;
use crate::memory::SharedMemory;
use crate::process::Pid;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use pico_os::Local;

pub const PRIVATE_KEY: i32 = 0;
const MAX_SEGMENTS: usize = 4096;

static SEGMENTS: Local<Segments> = Local::new(Segments { by_id: BTreeMap::new(), next_id: 0 });

struct Segments {
    by_id: BTreeMap<i32, Segment>,
    next_id: i32,
}

#[derive(Clone)]
pub struct Segment {
    pub key: i32,
    pub size: u64,
    pub mode: u32,
    pub creator: Pid,
    memory: Weak<SharedMemory>,
    /// Keeps the memory until the segment is removed. After that only its mappings do.
    kept: Option<Rc<SharedMemory>>,
}

impl Segment {
    pub fn is_removed(&self) -> bool {
        self.kept.is_none()
    }

    pub fn attachments(&self) -> usize {
        self.memory.strong_count() - usize::from(self.kept.is_some())
    }
}

pub fn find(key: i32) -> Option<i32> {
    let has_key = |(&id, segment): (&i32, &Segment)| (segment.key == key && key != PRIVATE_KEY).then_some(id);
    SEGMENTS.with(|segments| segments.by_id.iter().find_map(has_key))
}

pub fn create(key: i32, size: u64, mode: u32, creator: Pid) -> Result<i32> {
    SEGMENTS.with(|segments| {
        segments.by_id.retain(|_, segment| segment.memory.strong_count() > 0);
        require(segments.by_id.len() < MAX_SEGMENTS, ENOSPC)?;
        let id = segments.next_id;
        segments.next_id = id.checked_add(1).ok_or(ENOSPC)?;
        let memory = SharedMemory::anonymous(size);
        segments.by_id.insert(
            id,
            Segment { key, size, mode, creator, memory: Rc::downgrade(&memory), kept: Some(memory) },
        );
        Ok(id)
    })
}

pub fn with<R>(id: i32, work: impl FnOnce(&mut Segment) -> R) -> Result<R> {
    let exists = |segment: &&mut Segment| segment.memory.strong_count() > 0;
    SEGMENTS.with(|segments| segments.by_id.get_mut(&id).filter(exists).map(work).ok_or(EINVAL))
}

pub fn segment(id: i32) -> Result<Rc<SharedMemory>> {
    with(id, |segment| segment.memory.upgrade())?.ok_or(EINVAL)
}

/// Returns the size of the segment that has this memory.
pub fn size_of(memory: &Rc<SharedMemory>) -> Option<u64> {
    let is_it = |segment: &&Segment| segment.memory.as_ptr() == Rc::as_ptr(memory);
    SEGMENTS.with(|segments| segments.by_id.values().find(is_it).map(|segment| segment.size))
}

pub fn remove(id: i32) -> Result {
    with(id, |segment| {
        segment.key = PRIVATE_KEY;
        segment.kept = None;
    })
}
