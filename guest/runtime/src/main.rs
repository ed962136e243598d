//! The runtime: Wasmtime without a compiler or an operating system, running one app inside its container.
#![no_std]
#![no_main]

extern crate alloc;

mod app;
mod backlog;
mod canvas;
mod children;
mod chores;
mod data;
mod desktop;
mod display;
mod faults;
mod heap;
mod keys;
mod layout;
mod local;
mod net;
mod pager;
mod picture;
mod platform;
mod regions;
mod services;
mod session;
mod setup;
mod shared_folders;
mod snapshot;
mod space;
mod spare_copy;
mod storage_link;
mod tab;
mod terminal;
mod wasi;
mod wasm_memory;

use core::fmt::Write;
use local::Local;
use pico_abi::{ARENA_START, Access, BOOT_AREA, Envelope};
use pico_image::Manifest;
use pico_services::session::{REFUSED, Report, TRAPPED};
use pico_sys::{Hooks, Line, Start, calls, post_size};
use regions::Kind;

/// Wasm's share, and as much again for the runtime.
const STACK: u64 = 2 * pico_engine::WASM_STACK as u64;

/// Kept apart, so that last words can be said whatever else is in use.
static LAST_WORDS: Local<Option<Line>> = Local::new(None);

/// Leaves the boot area's stack for one with a guard page, at an address that no app can guess.
#[unsafe(no_mangle)]
extern "C" fn guest_main(start: &Start) -> ! {
    let data = layout::data();
    space::start_at(data.end);
    regions::note(data.start, data.end - data.start, Some(Kind::Eager));
    let Ok(stack) = space::map_stack(STACK, Kind::Stack) else { calls::exit(REFUSED) };
    // SAFETY: the new stack is ours alone, and `run` never returns to the old one.
    unsafe {
        core::arch::asm!("mov rsp, {}", "call {}", in(reg) stack + STACK, sym run, in("rdi") start, options(noreturn))
    }
}

extern "C" fn run(start: &Start) -> ! {
    let Ok(post) = space::map(post_size(15)) else { calls::exit(REFUSED) };
    // SAFETY: the memory is fresh, and this is the runtime's only call.
    let [
        last_words,
        pager,
        general,
        input,
        output,
        display,
        events,
        canvas,
        wanted,
        work,
        lazy,
        backlog,
        storage @ ..,
    ] = unsafe {
        let lines = pico_sys::open_lines(post, start.address());
        pico_sys::set_hooks(&Hooks { stray, leave });
        lines
    };
    LAST_WORDS.with(|line| *line = Some(last_words));
    net::start(start.address());
    canvas::set_line(canvas);
    backlog::set_line(backlog);
    snapshot::set_lines(wanted, work, lazy);
    children::set_address(start.address());
    let (is_child, lines) =
        (start.boot_length == 0, app::Lines { general, input, output, display, events, storage });
    // SAFETY: the manifest is copied out before the boot area goes, and nothing uses `start` after that.
    let manifest = unsafe {
        let manifest = start.boot_block().map(|block| Manifest::parse(block.manifest));
        let _ = calls::map_zeroes(ARENA_START, BOOT_AREA, Access::None);
        manifest
    };
    match manifest {
        _ if is_child => children::serve(pager, lines),
        Some(Ok(manifest)) => app::run(&manifest, pager, lines),
        _ => finish(Report::Refused, format_args!("the app's manifest is damaged")),
    }
}

/// Returns whether the packet's buffer was kept.
fn stray(packet: &[u8], envelope: &Envelope) -> bool {
    children::on_packet(packet, envelope).unwrap_or_else(|| net::on_packet(packet, envelope))
}

/// Ends the app in good order.
fn leave(status: u8) -> ! {
    snapshot::decline();
    data::close();
    net::close();
    terminal::close(status);
    calls::exit(status)
}

/// Tells the user something, and goes on.
fn report(report: Report) {
    LAST_WORDS.with(|line| line.as_mut().map(|line| line.report(report, &[])));
}

/// Tells the user why the app ends, and ends it. It allocates nothing, since that may be what failed.
fn finish(report: Report, cause: core::fmt::Arguments<'_>) -> ! {
    struct Text([u8; 8192], usize);
    impl Write for Text {
        fn write_str(&mut self, piece: &str) -> core::fmt::Result {
            self.0
                .get_mut(self.1..self.1 + piece.len())
                .ok_or(core::fmt::Error)?
                .copy_from_slice(piece.as_bytes());
            self.1 += piece.len();
            Ok(())
        }
    }
    let mut text = Text([0; 8192], 0);
    // What doesn't fit is left out.
    let _ = text.write_fmt(cause);
    children::last_words(&text.0[..text.1]);
    if let Some(mut line) = LAST_WORDS.with(Option::take) {
        line.report(report, &text.0[..text.1]);
    }
    calls::exit(if report == Report::Trapped { TRAPPED } else { REFUSED })
}

#[panic_handler]
fn on_panic(panic: &core::panic::PanicInfo<'_>) -> ! {
    finish(Report::Trapped, format_args!("its runtime failed: {}", panic.message()))
}
