//! Captures all of the container's state, and brings it back in another. `docs/snapshots.md` explains how.

mod checkpoint;
mod extra;
mod lazy;
mod resume;
mod script;
mod segment;
mod service;

pub(crate) use lazy::{forget, page_in};
pub(crate) use resume::{resume, set_cpu};
pub use script::Script;
pub use segment::{Buffers, Origin, Piece, Trailer, parse};

use crate::files::{data, shared_folders};
use crate::local::Local;
use crate::{display, event_loop, memory, pager, personality, setup};
use alloc::string::String;
use alloc::vec::Vec;
use checkpoint::{Captured, Scope};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use extra::{READ_AHEAD, SegmentWriter};
use pico_abi::{BufferId, Service};
use pico_services::session::Setup;
use pico_services::snapshots::{FIRST, PORT, Request};
use pico_sys::{Line, calls};
use resume::Stored;

/// Why a snapshot could not be taken, as the user is told.
type Failure = &'static str;

const TOO_MANY_REGIONS: Failure = "its memory is in too many pieces";
const NO_SCRATCH: Failure = "it has no room left to make one";

static SNAPSHOTS: Snapshots = Snapshots {
    wanted_line: Local::new(None),
    work_line: Local::new(None),
    pages_line: Local::new(None),
    extra_lines: Local::new(None),
    absent: Local::new(Vec::new()),
    cpu_features: AtomicU32::new(0),
    resumes: AtomicU32::new(0),
    is_held_off: AtomicBool::new(false),
    is_exiting: AtomicBool::new(false),
    has_offered: AtomicBool::new(false),
    is_offer_accepted: AtomicBool::new(false),
};

/// Each field is a cell, since none may be borrowed while the snapshot that holds it is captured.
struct Snapshots {
    /// The request on this line is answered when a snapshot is wanted.
    wanted_line: Local<Option<Line>>,
    /// Taken out while a snapshot is captured or resumed.
    work_line: Local<Option<Line>>,
    /// For fetching the windows in `absent`, during a fault.
    pages_line: Local<Option<Line>>,
    /// For fetching the personality's segments.
    extra_lines: Local<Option<[Line; READ_AHEAD]>>,
    /// The parts of the app's memory that this container has yet to fetch.
    absent: Local<Vec<lazy::Window>>,
    /// What the compiled code and the runtime's libraries have found that they may use.
    cpu_features: AtomicU32,
    resumes: AtomicU32,
    is_held_off: AtomicBool,
    is_exiting: AtomicBool,
    /// Whether the app has offered a start-up snapshot.
    has_offered: AtomicBool,
    /// The shell wants that snapshot, and it is still to be taken.
    is_offer_accepted: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// To go on later from where the app is.
    Suspend,
    /// A short cut through the app's start-up, for later launches.
    Startup,
    /// The same, but it holds no picture, and isn't tied to the state of `/data`.
    DetachedStartup,
}

/// Is asked, in a container that resumes a snapshot, whether that is right for this launch. An error says why not.
type Check<'a> = &'a mut dyn FnMut() -> Result<(), String>;

pub(crate) fn init(wanted: Line, work: Line, pages: Line, extra: [Line; READ_AHEAD]) {
    SNAPSHOTS.wanted_line.set(wanted);
    SNAPSHOTS.work_line.set(work);
    SNAPSHOTS.pages_line.set(pages);
    SNAPSHOTS.extra_lines.set(extra);
}

/// Asks to be told when a snapshot is wanted.
pub(crate) fn listen() {
    if setup::has(Setup::SNAPSHOTS) {
        SNAPSHOTS.wanted_line.try_with(|line| line.request(Service::SNAPSHOTS, PORT, &Request::Await, &[]));
        event_loop::start_alarms();
    }
}

pub fn is_wanted() -> bool {
    SNAPSHOTS.wanted_line.try_with(|line| !line.is_idle() && !line.is_waiting()) == Some(true)
}

/// Returns how many times the app has been resumed.
pub fn resume_count() -> u32 {
    SNAPSHOTS.resumes.load(Relaxed)
}

/// Takes no snapshot during `work`.
pub fn held_off<R>(work: impl FnOnce() -> R) -> R {
    let was_held_off = SNAPSHOTS.is_held_off.swap(true, Relaxed);
    let outcome = work();
    SNAPSHOTS.is_held_off.store(was_held_off, Relaxed);
    outcome
}

/// Declines all later requests for a snapshot, since there would be nothing to resume.
pub(crate) fn on_exit() {
    SNAPSHOTS.is_exiting.store(true, Relaxed);
}

/// Offers the shell a start-up snapshot, once. Returns whether it accepts, and then the next [`poll`] takes it.
pub fn offer_startup() -> bool {
    // The snapshot would hold the names and contents of this launch's grants, and the next may have others.
    if shared_folders::may_have_any() {
        return false;
    }
    let is_accepted = offer();
    SNAPSHOTS.is_offer_accepted.store(is_accepted, Relaxed);
    is_accepted
}

/// Takes a start-up snapshot now, if the shell wants one. Returns true in each later launch that begins from it.
///
/// Such a launch has no file of `/data` open, and must draw its canvas again. It goes on only if `check` finds that its
/// files are as the snapshot needs them, and else starts afresh. No static of the runtime's may be in use.
pub fn take_detached_startup(check: Check<'_>) -> bool {
    if SNAPSHOTS.is_held_off.load(Relaxed) || !offer() {
        return false;
    }
    take_or_abandon(Purpose::DetachedStartup, check);
    resume_count() > 0
}

fn offer() -> bool {
    if !setup::has(Setup::SNAPSHOTS) || resume_count() > 0 || SNAPSHOTS.has_offered.swap(true, Relaxed) {
        return false;
    }
    SNAPSHOTS.work_line.try_with(service::offer) == Some(true)
}

/// Takes a snapshot if one is wanted. No static of the runtime's may be in use.
pub fn poll() {
    if !SNAPSHOTS.is_held_off.load(Relaxed)
        && let Some(purpose) = take_request()
    {
        take_or_abandon(purpose, &mut || Ok(()));
    }
}

fn take_or_abandon(purpose: Purpose, check: Check<'_>) {
    let Some(mut line) = SNAPSHOTS.work_line.with(Option::take) else { return };
    let outcome = held_off(|| take(&mut line, purpose, check));
    if let Some(personality) = personality::get() {
        personality.after_snapshot();
    }
    if let Err(cause) = outcome {
        log::warn!("a snapshot was abandoned: {cause}");
        service::abandon(&mut line, cause);
    }
    SNAPSHOTS.work_line.set(line);
    if SNAPSHOTS.wanted_line.try_with(|line| line.is_idle()) == Some(true) {
        listen();
    }
}

/// Captures a child as one segment, from which others like it start. Returns that in this container, and `None` in
/// each of the others. No static of the runtime's may be in use.
pub fn capture_template() -> Result<Option<BufferId>, Failure> {
    memory::clear_free_memory();
    let code = pager::code().ok_or("it has no code")?;
    match checkpoint::capture(Trailer::default(), &code, Scope::Whole)? {
        Captured::Sealed(segment) => Ok(Some(segment)),
        Captured::Resumed(address) => {
            resume::enter_container(address);
            Ok(None)
        }
    }
}

fn take_request() -> Option<Purpose> {
    if SNAPSHOTS.is_offer_accepted.swap(false, Relaxed) {
        return Some(Purpose::Startup);
    }
    let is_granted = |line: &mut Line| line.answer::<()>(0).is_ok_and(|answer| answer.reply.is_ok());
    (is_wanted() && SNAPSHOTS.wanted_line.try_with(is_granted) == Some(true)).then_some(Purpose::Suspend)
}

/// Takes a snapshot. It returns in this container, if that is to go on, and in each that resumes the snapshot.
// Inlined, its large frame would be set up at every turn of the event loop.
#[inline(never)]
fn take(line: &mut Line, purpose: Purpose, check: Check<'_>) -> Result<(), Failure> {
    if SNAPSHOTS.is_exiting.load(Relaxed) {
        return Err("it has ended");
    }
    let mut writer = SegmentWriter::new(line);
    if let Some(personality) = personality::get() {
        personality.before_snapshot(&mut writer)?;
    }
    let extra_keys = writer.into_keys();
    let is_detached = purpose == Purpose::DetachedStartup;
    let anchor = data::unmount()?.filter(|_| !is_detached);
    let code = pager::code().ok_or("its code can't be fetched")?;
    // Later launches must not hear this one's input.
    if purpose == Purpose::Suspend {
        display::fetch_backlog();
    }
    let picture = if is_detached { None } else { display::picture() };
    let windows = lazy::save(line, &code)?;
    event_loop::tasks::clear_unused_stacks();
    memory::clear_free_memory();
    match checkpoint::capture(resume::conditions(anchor, purpose), &code, Scope::Runtime)? {
        Captured::Sealed(segment) => {
            service::put(line, FIRST, segment)?;
            if !service::finish(line, anchor) {
                calls::exit(0);
            }
        }
        Captured::Resumed(address) => {
            SNAPSHOTS.resumes.fetch_add(1, Relaxed);
            if is_detached {
                data::forget_open_files();
            }
            resume::restore(address, line, Stored { windows, extra_keys, picture }, check);
        }
    }
    Ok(())
}
