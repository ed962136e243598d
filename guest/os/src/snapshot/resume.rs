//! Resuming: a fresh runtime checks a snapshot and is replaced by it, and then the runtime in the snapshot takes over
//! the new container.

use super::extra::SegmentReader;
use super::lazy::{self, Window};
use super::script::Script;
use super::segment::{self, Buffers, Origin, Piece, Trailer};
use super::service;
use super::{Check, Purpose, SNAPSHOTS};
use crate::display::{self, Picture};
use crate::files::{buffers, data, shared_folders};
use crate::interrupts::{self, OSXSAVE};
use crate::services::tab;
use crate::{event_loop, memory, net, pager, personality, report, setup};
use alloc::vec::Vec;
use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use pico_abi::{ARENA_SIZE, ARENA_START, Access, Address, Anchor, BOOT_AREA, BufferId, Error};
use pico_image::{Cpu, Head};
use pico_services::session::Report;
use pico_services::snapshots::{self, FIRST};
use pico_services::{Datagram, display as display_service};
use pico_sys::{Fetcher, Line, calls};

/// Why a snapshot can't be resumed in this launch.
struct Mismatch {
    report: Report,
    cause: &'static str,
}

/// What a snapshot holds beside the runtime's own memory.
pub(super) struct Stored {
    pub windows: Vec<Window>,
    /// Those of the personality's segments.
    pub extra_keys: Range<u64>,
    pub picture: Option<Picture>,
}

/// Records what of the CPU is in use, given the level of the code that was chosen.
pub fn set_cpu(code: Cpu) {
    const AES: u32 = 1 << 25;
    const AVX2: u32 = 1 << 5;
    const SSE_AND_AVX_STATE: u64 = 0b110;
    let basic = __cpuid(1).ecx;
    // SAFETY: OSXSAVE says that the instruction is available.
    let saves_avx = basic & OSXSAVE != 0 && unsafe { _xgetbv(0) } & SSE_AND_AVX_STATE == SSE_AND_AVX_STATE;
    let has_avx2 = saves_avx && __cpuid_count(7, 0).ebx & AVX2 != 0;
    let features = (basic & (AES | OSXSAVE)) | (u32::from(has_avx2) << 1) | u32::from(code == Cpu::V3);
    SNAPSHOTS.cpu_features.store(features, Relaxed);
}

/// Returns what a launch must match to resume a snapshot that is taken now.
pub(super) fn conditions(anchor: Option<Anchor>, purpose: Purpose) -> Trailer {
    Trailer {
        cpu_features: SNAPSHOTS.cpu_features.load(Relaxed),
        has_anchor: anchor.is_some().into(),
        anchor: anchor.unwrap_or_default(),
        is_startup: (purpose != Purpose::Suspend).into(),
        has_read_strings: setup::was_read().into(),
        setup: setup::fingerprint(setup::was_read()),
        ..Trailer::default()
    }
}

/// Replaces this runtime with the snapshot. It returns, with the line, only if that was a start-up snapshot which this
/// launch can't use.
pub fn resume(mut line: Line, head: &Head) -> Line {
    let Some(first) = service::get(&mut line, FIRST) else { unreadable() };
    let everything = ARENA_START + BOOT_AREA..ARENA_START + ARENA_SIZE;
    let mut pieces = Vec::from([Piece::new(everything, Access::None, Origin::Zeroes, 0)]);
    let trailer = segment::parse(first.buffer, first.buffer_length, |piece| {
        pieces.push(piece);
        true
    });
    let Some(trailer) = trailer else { unreadable() };
    if let Err(Mismatch { report, cause }) = check(&trailer) {
        if trailer.is_startup == 0 {
            report::fatal(report, format_args!("{cause}"));
        }
        calls::let_go_of_anchor();
        calls::release(first.buffer);
        return line;
    }
    let Some(runtime) = fetch_runtime(line, head) else { unreadable() };
    let buffers = Buffers { segment: first.buffer, code: BufferId::NONE, runtime };
    let mut script = Script::default();
    for piece in &pieces {
        script.map(piece, &buffers);
    }
    script.release(buffers.segment);
    script.release(buffers.runtime);
    if let Some(script) = script.finish(trailer.entry, trailer.stack) {
        // SAFETY: the boot area has been given up, and this same runtime made the snapshot.
        unsafe { Script::run(&script) };
    }
    unreadable()
}

fn fetch_runtime(line: Line, head: &Head) -> Option<BufferId> {
    let window = memory::reserve(head.runtime.length).ok()?;
    // SAFETY: the window was just reserved, for the whole part.
    let extent =
        unsafe { Fetcher::for_buffers(line, head).fetch(&head.runtime, 0..head.runtime.length, window) }?;
    Some(extent.buffer)
}

fn check(trailer: &Trailer) -> Result<(), Mismatch> {
    let mismatch = |report, cause| Err(Mismatch { report, cause });
    if trailer.cpu_features & !SNAPSHOTS.cpu_features.load(Relaxed) != 0 {
        return mismatch(Report::WrongCpu, "its snapshot needs a CPU with more features");
    }
    if trailer.is_startup != 0 && trailer.setup != setup::fingerprint(trailer.has_read_strings != 0) {
        return mismatch(Report::Refused, "it was started in another way");
    }
    if trailer.has_anchor == 0 {
        return Ok(());
    }
    match data::take_anchor() {
        Ok(anchor) if anchor == trailer.anchor => Ok(()),
        Ok(_) => mismatch(Report::WrongData, "its data has changed since its snapshot"),
        Err(Error::Busy) => {
            mismatch(Report::Refused, "another instance of the app has its data; close that one first")
        }
        Err(_) => mismatch(Report::Refused, "its anchor can't be read"),
    }
}

/// Does the least that a runtime must in a new container, which is all that a child needs.
pub(super) fn enter_container(address: Address) {
    // SAFETY: the lines are open, and no answer is in use across a snapshot.
    unsafe { pico_sys::move_lines(address) };
    // SAFETY: the script has ended, and nothing else was in the boot area.
    unsafe { memory::unmap_boot_area() };
    if interrupts::register().is_err() {
        unresumable();
    }
    if let Some(personality) = personality::get() {
        personality.on_resume();
    }
    event_loop::on_resume();
    buffers::on_resume();
    net::on_resume(address);
}

/// Brings an app back to life in a new container.
pub(super) fn restore(address: Address, line: &mut Line, stored: Stored, check: Check<'_>) {
    let Stored { windows, extra_keys, picture } = stored;
    enter_container(address);
    let Some(mut extra_lines) = SNAPSHOTS.extra_lines.with(Option::take) else { unresumable() };
    let mut segments = SegmentReader::start(&mut extra_lines, extra_keys);
    let is_mapped = setup::fetch(line).is_ok() && pager::on_resume() && lazy::restore(windows);
    if !is_mapped {
        unresumable();
    }
    shared_folders::note_change();
    if let Err(cause) = check() {
        report::fatal(Report::WrongData, format_args!("{cause}"));
    }
    if personality::get().is_some_and(|personality| !personality.restore_memory(&mut segments)) {
        report::fatal(Report::Trapped, format_args!("a part of its snapshot can't be read"));
    }
    drop(segments);
    SNAPSHOTS.extra_lines.set(extra_lines);
    report::notify(Report::Started);
    display::on_resume(picture);
    tab::on_resume(line);
    // SAFETY: the lines are open, and no answer is in use across a snapshot.
    unsafe { pico_sys::ask_again(is_obsolete) };
}

/// Whether a request that was under way in the earlier container is not to be made again.
fn is_obsolete(request: &Datagram<'_>) -> bool {
    match request.exchange.port {
        // Asking for events says that the app is idle, which it isn't until it has heard of the resume.
        display_service::PORT => matches!(request.decode(), Ok((display_service::Request::Events, _))),
        port => port == snapshots::PORT,
    }
}

fn unreadable() -> ! {
    report::fatal(Report::Trapped, format_args!("its snapshot can't be read"))
}

fn unresumable() -> ! {
    report::fatal(Report::Refused, format_args!("its snapshot can't be resumed"))
}
