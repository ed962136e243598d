//! Resuming: a fresh runtime checks a snapshot and gives way to it, and the runtime in that finds its feet.

use super::lazy::{self, Window};
use super::script::Script;
use super::segment::{self, From, Heading, Piece};
use crate::picture::Picture;
use crate::{canvas, children, chores, data, display, faults, finish, net, pager, report, setup, space, tab};
use alloc::vec::Vec;
use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use core::sync::atomic::{AtomicU32, Ordering};
use pico_abi::{ARENA_SIZE, ARENA_START, Access, Address, Anchor, BOOT_AREA, BufferId, Error};
use pico_image::{Cpu, Head};
use pico_services::display::Event;
use pico_services::session::Report;
use pico_services::snapshots::{self, FIRST, Request};
use pico_sys::{Fetcher, Line, calls};

/// What the compiled code and the runtime's libraries have found that they may use.
static FEATURES: AtomicU32 = AtomicU32::new(0);

pub fn set_cpu(code: Cpu) {
    const AES: u32 = 1 << 25;
    const OSXSAVE: u32 = 1 << 27;
    let basic = __cpuid(1).ecx;
    // SAFETY: OSXSAVE says that the instruction is available.
    let has_avx2 = basic & OSXSAVE != 0
        && unsafe { _xgetbv(0) } & 0b110 == 0b110
        && __cpuid_count(7, 0).ebx & 1 << 5 != 0;
    FEATURES.store(
        basic & (AES | OSXSAVE) | u32::from(has_avx2) << 1 | u32::from(code == Cpu::V3),
        Ordering::Relaxed,
    );
}

pub fn heading(anchor: Option<Anchor>, is_start: bool) -> Heading {
    Heading {
        needs: FEATURES.load(Ordering::Relaxed),
        has_anchor: anchor.is_some().into(),
        anchor: anchor.unwrap_or_default(),
        is_start: is_start.into(),
        has_read_strings: setup::was_read().into(),
        setup: setup::fingerprint(setup::was_read()),
        ..Heading::default()
    }
}

/// It returns, with the line, only if the snapshot was a short cut that this launch can't take.
pub fn resume(mut line: Line, head: &Head) -> Line {
    let unreadable = || -> ! { finish(Report::Trapped, format_args!("its snapshot can't be read")) };
    let Some(((), first)) = super::ask(&mut line, Request::Get(FIRST), &[], BufferId::NONE) else {
        unreadable()
    };
    let mut pieces = Vec::from([Piece::new(
        ARENA_START + BOOT_AREA..ARENA_START + ARENA_SIZE,
        Access::None,
        From::Zeroes,
        0,
    )]);
    let heading = segment::parse(first.buffer, first.buffer_length, |piece| {
        pieces.push(piece);
        Some(())
    });
    let Some(heading) = heading else { unreadable() };
    match check(&heading) {
        Ok(()) => {}
        Err((report, cause)) if heading.is_start == 0 => finish(report, format_args!("{cause}")),
        Err(_) => {
            calls::let_go_of_anchor();
            calls::release(first.buffer);
            return line;
        }
    }
    let window = space::reserve(head.runtime.length).unwrap_or_else(|_| unreadable());
    // SAFETY: the window was just reserved.
    let runtime = unsafe { Fetcher::new(line, head).fetch(&head.runtime, 0..head.runtime.length, window) };
    let (runtime, mut script) = (runtime.unwrap_or_else(|| unreadable()).buffer, Script::new());
    pieces.iter().for_each(|piece| script.map(piece, [first.buffer, BufferId::NONE, runtime]));
    [first.buffer, runtime].into_iter().for_each(|buffer| script.release(buffer));
    if let Some(script) = script.finish(heading.entry, heading.stack) {
        // SAFETY: the boot area has been given up, and this same runtime made the snapshot.
        unsafe { Script::run(&script, children::address()) };
    }
    unreadable()
}

fn check(heading: &Heading) -> Result<(), (Report, &'static str)> {
    if heading.needs & !FEATURES.load(Ordering::Relaxed) != 0 {
        return Err((Report::WrongCpu, "its snapshot needs a CPU with more features"));
    } else if heading.is_start != 0 && heading.setup != setup::fingerprint(heading.has_read_strings != 0) {
        return Err((Report::Refused, "it was started in another way"));
    }
    match (heading.has_anchor != 0).then(|| data::take_anchor(data::HANDOVER)) {
        Some(Err(Error::Busy)) => {
            Err((Report::Refused, "another instance of the app has its data; close that one first"))
        }
        Some(Err(_)) => Err((Report::Refused, "its anchor can't be read")),
        Some(Ok(anchor)) if anchor != heading.anchor => {
            Err((Report::WrongData, "its data has changed since its snapshot"))
        }
        _ => Ok(()),
    }
}

/// The least that a runtime must do in a new container.
pub fn settle(address: Address) {
    // SAFETY: the lines are open, no answer is in use across a snapshot, and the script has done with the boot area.
    unsafe {
        pico_sys::move_lines(address);
        let _ = calls::map_zeroes(ARENA_START, BOOT_AREA, Access::None);
    }
    if faults::install().is_err() {
        finish(Report::Refused, format_args!("its snapshot can't be resumed"));
    }
    children::set_address(address);
    chores::rejoin();
    net::rejoin(address);
}

pub fn revive(address: Address, line: &mut Line, windows: Vec<Window>, picture: Option<Picture>) {
    settle(address);
    if setup::fetch(line).ok().and_then(|()| pager::rejoin()).and_then(|()| lazy::rejoin(windows)).is_none() {
        finish(Report::Refused, format_args!("its snapshot can't be resumed"));
    }
    report(Report::Started);
    canvas::rejoin(picture);
    display::announce(Event::RESUME);
    tab::rejoin(line);
    // Asking for events says that the app is idle, which it isn't until it has heard the news.
    let is_dropped = |request: &pico_services::Datagram<'_>| match request.exchange.port {
        pico_services::display::PORT => {
            matches!(request.decode(), Ok((pico_services::display::Request::Events, _)))
        }
        port => port == snapshots::PORT,
    };
    // SAFETY: as in `settle`.
    unsafe { pico_sys::ask_again(is_dropped) };
}
