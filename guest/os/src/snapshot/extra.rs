//! The segments that a personality adds to a snapshot.

use super::{Failure, service};
use crate::personality::{SegmentSink, SegmentSource};
use alloc::collections::VecDeque;
use core::ops::Range;
use pico_abi::Envelope;
use pico_sys::{Line, calls};

/// How many segments are unpacked ahead of their use.
pub const READ_AHEAD: usize = 4;
/// The key of the first. Those of the OS's windows are all lower.
const FIRST_KEY: u64 = 1 << 62;

pub struct SegmentWriter<'a> {
    line: &'a mut Line,
    keys: Range<u64>,
}

/// Keeps the shell's helper unpacking while the container does other work.
pub struct SegmentReader<'a> {
    /// Each has a request under way, the oldest first.
    waiting: VecDeque<&'a mut Line>,
    unasked: Range<u64>,
}

impl<'a> SegmentWriter<'a> {
    pub fn new(line: &'a mut Line) -> Self {
        Self { line, keys: FIRST_KEY..FIRST_KEY }
    }

    pub fn into_keys(self) -> Range<u64> {
        self.keys
    }
}

impl SegmentSink for SegmentWriter<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let segment = calls::seal(bytes).map_err(|_| "it has no memory left to make one")?;
        service::put(self.line, self.keys.end, segment)?;
        self.keys.end += 1;
        Ok(())
    }
}

impl<'a> SegmentReader<'a> {
    pub fn start(lines: &'a mut [Line; READ_AHEAD], keys: Range<u64>) -> Self {
        let mut reader = Self { waiting: VecDeque::new(), unasked: keys };
        for line in lines {
            reader.ask(line);
        }
        reader
    }

    fn ask(&mut self, line: &'a mut Line) {
        if let Some(key) = self.unasked.next() {
            service::ask_for_segment(line, key);
            self.waiting.push_back(line);
        }
    }
}

impl SegmentSource for SegmentReader<'_> {
    fn take(&mut self) -> Option<Envelope> {
        let line = self.waiting.pop_front()?;
        let envelope = service::take_segment(line)?;
        self.ask(line);
        envelope.sealed().and(Some(envelope))
    }
}
