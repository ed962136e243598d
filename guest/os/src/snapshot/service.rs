//! Requests to the snapshot service. Each waits for its reply with no turn of the event loop.

use super::Failure;
use crate::time::NEVER;
use pico_abi::{Anchor, BufferId, Envelope, Service};
use pico_services::snapshots::{PORT, Request};
use pico_sys::{Line, calls};
use serde::de::DeserializeOwned;

/// Returns whether the shell wants a start-up snapshot.
pub fn offer(line: &mut Line) -> bool {
    ask::<()>(line, Request::Offer, &[], BufferId::NONE).is_some()
}

/// Stores a segment, and releases its buffer.
pub fn put(line: &mut Line, key: u64, segment: BufferId) -> Result<(), Failure> {
    let answer = ask::<()>(line, Request::Put(key), &[], segment);
    calls::release(segment);
    answer.ok_or("the shell would not take it")
}

/// Says that all segments have been stored. Returns whether the app is to go on running.
pub fn finish(line: &mut Line, anchor: Option<Anchor>) -> bool {
    ask::<bool>(line, Request::Done(anchor), &[], BufferId::NONE).unwrap_or(true)
}

pub fn abandon(line: &mut Line, cause: Failure) {
    ask::<()>(line, Request::Abandon, cause.as_bytes(), BufferId::NONE);
}

/// Returns the envelope whose buffer is the segment.
pub fn get(line: &mut Line, key: u64) -> Option<Envelope> {
    ask_for_segment(line, key);
    take_segment(line)
}

pub fn ask_for_segment(line: &mut Line, key: u64) {
    line.request(Service::SNAPSHOTS, PORT, &Request::Get(key), &[]);
}

pub fn take_segment(line: &mut Line) -> Option<Envelope> {
    let answer = line.answer::<()>(NEVER).ok()?;
    answer.reply.ok().and(Some(answer.envelope))
}

fn ask<T: DeserializeOwned>(line: &mut Line, request: Request, tail: &[u8], buffer: BufferId) -> Option<T> {
    line.request_with(Service::SNAPSHOTS, PORT, &request, tail, buffer);
    line.answer(NEVER).ok()?.reply.ok()
}
