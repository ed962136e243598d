//! Captures all of the container's state, and brings it back in another. `docs/snapshots.md` explains how.

mod checkpoint;
mod lazy;
mod resume;
mod script;
mod segment;

pub use checkpoint::{Gathered, Scope, gather};
pub use lazy::{forget, page_in};
pub use resume::{resume, set_cpu, settle};
pub use script::Script;
pub use segment::{Buffers, From, Heading, Piece, parse};

use crate::app::App;
use crate::local::Local;
use crate::wasm_memory::define;
use crate::{backlog, canvas, chores, data, heap, pager, setup};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use pico_abi::{BufferId, Envelope, Ready, Service};
use pico_services::session::Setup;
use pico_services::snapshots::{FIRST, PORT, Request};
use pico_sys::{Line, calls};
use serde::de::DeserializeOwned;
use wasmtime::Linker;

/// Answered when a snapshot is wanted.
static WANTED: Local<Option<Line>> = Local::new(None);
/// Out of its place while a snapshot is taken or resumed.
static WORK: Local<Option<Line>> = Local::new(None);
static IS_HELD_OFF: AtomicBool = AtomicBool::new(false);
static IS_LEAVING: AtomicBool = AtomicBool::new(false);
static HAS_OFFERED: AtomicBool = AtomicBool::new(false);
static IS_OFFERING: AtomicBool = AtomicBool::new(false);
static RESUMES: AtomicU32 = AtomicU32::new(0);

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        // The snapshot is taken once this has made way for it, and then this is called again.
        startup_done() => {
            app.made_way = offer();
            Ok(())
        };
        resume_count(out: u32) => memory.set(out, &RESUMES.load(Ordering::Relaxed));
    });
    Ok(())
}

pub fn set_lines(wanted: Line, work: Line, lazy: Line) {
    WANTED.with(|line| *line = Some(wanted));
    WORK.with(|line| *line = Some(work));
    lazy::set_line(lazy);
}

/// Asks to be told when a snapshot is wanted.
pub fn listen() {
    if setup::has(Setup::SNAPSHOTS) {
        WANTED.if_free(|line| line.request(Service::SNAPSHOTS, PORT, &Request::Await, &[]));
        chores::start_alarms();
    }
}

pub fn is_wanted() -> bool {
    WANTED.if_free(|line| !line.is_idle() && !line.is_waiting()) == Some(true)
}

/// Takes no snapshot during `work`.
pub fn held_off<R>(work: impl FnOnce() -> R) -> R {
    let before = IS_HELD_OFF.swap(true, Ordering::Relaxed);
    let outcome = work();
    IS_HELD_OFF.store(before, Ordering::Relaxed);
    outcome
}

/// The app has ended, so there is nothing to resume.
pub fn decline() {
    IS_LEAVING.store(true, Ordering::Relaxed);
}

/// Takes a snapshot if one is wanted. No static of the runtime's may be in use.
pub fn attend() {
    if IS_HELD_OFF.load(Ordering::Relaxed) {
        return;
    }
    let is_start = IS_OFFERING.swap(false, Ordering::Relaxed);
    let is_answered = |line: &mut Line| line.answer::<()>(0).is_ok_and(|answer| answer.reply.is_ok());
    if (is_start || is_wanted() && WANTED.if_free(is_answered) == Some(true))
        && let Some(mut line) = WORK.with(Option::take)
    {
        if let Err(cause) = held_off(|| take(&mut line, is_start)) {
            ask::<()>(&mut line, Request::Abandon, cause.as_bytes(), BufferId::NONE);
        }
        WORK.with(|place| *place = Some(line));
        if WANTED.if_free(|line| line.is_idle()) == Some(true) {
            listen();
        }
    }
}

/// Returns whether the shell takes a snapshot for later launches now.
fn offer() -> bool {
    let is_first = setup::has(Setup::SNAPSHOTS)
        && RESUMES.load(Ordering::Relaxed) == 0
        && !HAS_OFFERED.swap(true, Ordering::Relaxed);
    let is_taken = is_first
        && WORK.if_free(|line| ask::<()>(line, Request::Offer, &[], BufferId::NONE)).flatten().is_some();
    IS_OFFERING.store(is_taken, Ordering::Relaxed);
    is_taken
}

/// It returns in this container, if that is to go on, and in each that resumes the snapshot.
fn take(line: &mut Line, is_start: bool) -> Result<(), &'static str> {
    if IS_LEAVING.load(Ordering::Relaxed) {
        return Err("it has ended");
    }
    let (anchor, code) = (data::put_away()?, pager::code().ok_or("its code can't be fetched")?);
    // Later launches must not hear this one's input.
    if !is_start {
        backlog::fetch();
    }
    let picture = canvas::picture();
    let windows = lazy::pack(&code, &mut |key, buffer| put(line, key, buffer))?;
    heap::clear_free_memory();
    match gather(resume::heading(anchor, is_start), &code, Scope::Runtime)? {
        Gathered::Here(buffer) => put(line, FIRST, buffer)?,
        Gathered::Elsewhere(address) => {
            RESUMES.fetch_add(1, Ordering::Relaxed);
            resume::revive(address, line, windows, picture);
            return Ok(());
        }
    }
    match ask::<bool>(line, Request::Done(anchor), &[], BufferId::NONE) {
        Some((false, _)) => calls::exit(0),
        _ => Ok(()),
    }
}

fn put(line: &mut Line, key: u64, buffer: BufferId) -> Result<(), &'static str> {
    let answer = ask::<()>(line, Request::Put(key), &[], buffer);
    calls::release(buffer);
    answer.map(drop).ok_or("the shell would not take it")
}

fn ask<T: DeserializeOwned>(
    line: &mut Line,
    request: Request,
    tail: &[u8],
    buffer: BufferId,
) -> Option<(T, Envelope)> {
    line.request_with(Service::SNAPSHOTS, PORT, &request, tail, buffer);
    let answer = line.answer(Ready::FOREVER).ok()?;
    Some((answer.reply.ok()?, answer.envelope))
}
