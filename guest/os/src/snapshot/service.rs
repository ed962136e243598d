//! Requests to the snapshot service. Each waits for its reply with no turn of the event loop.

use super::Failure;
use crate::personality::Segments;
use crate::time::NEVER;
use pico_abi::{Anchor, BufferId, Envelope, Service};
use pico_services::snapshots::{PORT, Request};
use pico_sys::{Line, calls};
use serde::de::DeserializeOwned;

/// The keys of the personality's segments have these bits set. Those of the OS's windows never have.
const PERSONALITY_KEYS: u64 = 1 << 62;

pub struct PersonalitySegments<'a>(pub &'a mut Line);

impl Segments for PersonalitySegments<'_> {
    fn put(&mut self, number: u32, bytes: &[u8]) -> Result<(), Failure> {
        let segment = calls::seal(bytes).map_err(|_| "it has no memory left to make one")?;
        put(self.0, PERSONALITY_KEYS | u64::from(number), segment)
    }

    fn ask_for(&mut self, number: u32) {
        self.0.request(Service::SNAPSHOTS, PORT, &Request::Get(PERSONALITY_KEYS | u64::from(number)), &[]);
    }

    fn take(&mut self) -> Option<Envelope> {
        let answer = self.0.answer::<()>(NEVER).ok()?;
        answer.reply.ok()?;
        answer.envelope.sealed().and(Some(answer.envelope))
    }
}

/// Returns whether the shell wants a start-up snapshot.
pub fn offer(line: &mut Line) -> bool {
    ask::<()>(line, Request::Offer, &[], BufferId::NONE).is_some()
}

/// Stores a segment, and releases its buffer.
pub fn put(line: &mut Line, key: u64, segment: BufferId) -> Result<(), Failure> {
    let answer = ask::<()>(line, Request::Put(key), &[], segment);
    calls::release(segment);
    answer.map(drop).ok_or("the shell would not take it")
}

/// Says that all segments have been stored. Returns whether the app is to go on running.
pub fn finish(line: &mut Line, anchor: Option<Anchor>) -> bool {
    ask::<bool>(line, Request::Done(anchor), &[], BufferId::NONE).is_none_or(|(goes_on, _)| goes_on)
}

pub fn abandon(line: &mut Line, cause: Failure) {
    ask::<()>(line, Request::Abandon, cause.as_bytes(), BufferId::NONE);
}

/// Returns the envelope whose buffer is the segment.
pub fn get(line: &mut Line, key: u64) -> Option<Envelope> {
    let ((), envelope) = ask(line, Request::Get(key), &[], BufferId::NONE)?;
    Some(envelope)
}

fn ask<T: DeserializeOwned>(
    line: &mut Line,
    request: Request,
    tail: &[u8],
    buffer: BufferId,
) -> Option<(T, Envelope)> {
    line.request_with(Service::SNAPSHOTS, PORT, &request, tail, buffer);
    let answer = line.answer(NEVER).ok()?;
    Some((answer.reply.ok()?, answer.envelope))
}
