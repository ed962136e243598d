//! The snapshot helper: a jailed process that packs or unpacks one snapshot for the core.
//!
//! An app chooses the bytes that zstd sees here. So the process has one file, that file's key, and nothing else.

use crate::chain::Chain;
use crate::contents::{About, Part};
use crate::writer::Writer;
use crate::{Error, Result, jail};
use pico_abi::boot;
use pico_control::snapshots::{Failure, Job, Outcome};
use pico_services::snapshots::{FIRST, MAX_BYTES, MAX_SEGMENTS};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::SystemTime;

enum Work {
    Reading(Chain),
    Writing(Box<Packer>),
}

/// Checks what a container gives, and adds it to the file.
struct Packer {
    writer: Writer<'static, File>,
    /// The bytes and the number of segments that may still come.
    room: u64,
    segments_left: usize,
}

/// Serves the core until it goes.
pub fn snapshots_main() -> io::Result<()> {
    let core = pico_jail::adopt_channel()?;
    jail::enter()?;
    let mut work = None;
    while let Some((job, file)) = jail::next_job(&core)? {
        let outcome: Outcome = carry_out(&mut work, job, file).map_err(|error| match error {
            Error::Damaged | Error::Foreign | Error::WrongKey => Failure::Damaged,
            other => Failure::Other(other.to_string()),
        });
        core.send_message(&pico_control::encode(&outcome), &[])?;
    }
    Ok(())
}

fn carry_out(work: &mut Option<Work>, job: Job, file: Option<File>) -> Result<Vec<u8>> {
    let file = file.ok_or_else(|| io::Error::other("the snapshot helper has too many files open"));
    match (job, work.take()) {
        (Job::Read { key, max_memory, authenticate }, None) => {
            jail::limit_file_size(max_memory)?;
            let chain = open(file?, &key, max_memory, authenticate)?;
            let boot = chain.read(Part::Boot, boot::MAX_SIZE)?;
            *work = Some(Work::Reading(chain));
            return Ok(boot);
        }
        (Job::Get(number), Some(Work::Reading(chain))) => {
            let copied = unpack(&chain, Part::Segment(number), file?);
            *work = Some(Work::Reading(chain));
            copied?;
        }
        (Job::Write { key, max_memory, max_size, boot }, None) => {
            // The writer keeps to the limit too, and says so. The last four bytes of a file are not counted in it.
            jail::limit_file_size(max_size.saturating_add(4))?;
            let mut writer = Writer::after_preamble(file?, &key)?;
            writer.limit = max_size;
            writer.add(Part::Boot, &boot[..])?;
            let packer = Packer { writer, room: max_memory.min(MAX_BYTES), segments_left: MAX_SEGMENTS };
            *work = Some(Work::Writing(Box::new(packer)));
        }
        (Job::Put(number), Some(Work::Writing(mut packer))) => {
            packer.put(number, file?)?;
            *work = Some(Work::Writing(packer));
        }
        (Job::Finish { link, anchor }, Some(Work::Writing(packer))) => packer.finish(link, anchor)?,
        _ => return Err(refusal("the snapshot helper was given a job out of turn")),
    }
    Ok(Vec::new())
}

fn open(file: File, key: &[u8; 32], max_memory: u64, authenticate: bool) -> Result<Chain> {
    let chain = Chain::with_file_key(file, key)?;
    if chain.parts().map(|(_, length)| length).sum::<u64>() > max_memory {
        return Err(Error::TooLarge(max_memory));
    }
    if authenticate {
        chain.authenticate()?;
    }
    Ok(chain)
}

fn unpack(chain: &Chain, part: Part, mut buffer: File) -> Result {
    let (_, length) = chain.parts().find(|&(found, _)| found == part).ok_or(Error::Damaged)?;
    if let Err(error) = pico_huge_pages::allocate(&buffer, length) {
        log::debug!("a segment of a snapshot has no huge pages: {error}");
    }
    chain.copy(part, &mut buffer)
}

impl Packer {
    fn put(&mut self, number: u64, mut segment: File) -> Result {
        let length = segment.metadata()?.len();
        if length > self.room || self.segments_left == 0 {
            return Err(refusal("it is too large"));
        } else if self.writer.has(Part::Segment(number)) {
            return Err(refusal("it gave a part twice"));
        }
        self.room -= length;
        self.segments_left -= 1;
        segment.rewind()?;
        self.writer.add(Part::Segment(number), segment.take(length))
    }

    fn finish(self, link: String, anchor: Option<[u8; 32]>) -> Result {
        if !self.writer.has(Part::Segment(FIRST)) {
            return Err(refusal("it gave something other than a snapshot"));
        }
        let saved_at = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs().cast_signed());
        self.writer.finish(About { link, saved_at, anchor, keys: None }).map(drop)
    }
}

fn refusal(cause: &str) -> Error {
    io::Error::other(cause).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    fn packer(room: u64) -> Packer {
        let writer = Writer::after_preamble(tempfile::tempfile().unwrap(), &[1; 32]).unwrap();
        Packer { writer, room, segments_left: 2 }
    }

    fn put(packer: &mut Packer, number: u64, length: usize) -> Result<()> {
        let mut segment = tempfile::tempfile().unwrap();
        segment.write_all(&vec![7; length]).unwrap();
        packer.put(number, segment)
    }

    #[test]
    fn segments_past_the_memory_limit_are_refused() {
        let mut packer = packer(100);
        put(&mut packer, 1, 60).unwrap();
        assert_eq!(put(&mut packer, 2, 60).unwrap_err().to_string(), "it is too large");
    }

    #[test]
    fn too_many_segments_are_refused() {
        let mut packer = packer(100);
        put(&mut packer, 1, 1).unwrap();
        put(&mut packer, 2, 1).unwrap();
        assert_eq!(put(&mut packer, 3, 1).unwrap_err().to_string(), "it is too large");
    }

    #[test]
    fn a_segment_that_is_given_twice_is_refused() {
        let mut packer = packer(100);
        put(&mut packer, 1, 1).unwrap();
        assert_eq!(put(&mut packer, 1, 1).unwrap_err().to_string(), "it gave a part twice");
    }

    #[test]
    fn a_snapshot_needs_its_first_segment() {
        let mut packer = packer(100);
        put(&mut packer, 1, 1).unwrap();
        assert!(packer.finish(String::new(), None).is_err());
    }
}
