//! From the runtime's first instruction to the personality's.

use crate::files::data;
use crate::memory::{self, Kind, cleared};
use crate::personality::{self, Lines, Personality};
use crate::{
    dispatch, display, event_loop, interrupts, logger, net, pager, report, setup, snapshot, terminal,
};
use core::fmt::Display;
use pico_abi::Address;
use pico_image::{Cpu, Manifest, Role, listing::Listing};
use pico_services::session::{REFUSED, Report, Setup};
use pico_sys::{Hooks, LINES, Line, Start, calls, post_size};

/// Starts the library OS, and then `personality`.
///
/// # Safety
/// Call it once, first thing in `guest_main`, with what that was given.
pub unsafe fn start(start: &Start, personality: &'static dyn Personality) -> ! {
    personality::set(personality);
    memory::init();
    // The boot area's stack has no guard page, and is at an address that any app could guess.
    let size = personality.stack_size();
    let Ok(stack) = memory::map_stack(size, Kind::Stack) else { calls::exit(REFUSED) };
    // SAFETY: the new stack is ours alone, and `run` never returns to the old one.
    unsafe {
        core::arch::asm!(
            "mov rsp, {top}",
            "call {run}",
            top = in(reg) stack + size,
            run = sym run,
            in("rdi") start,
            options(noreturn),
        )
    }
}

extern "C" fn run(start: &Start) -> ! {
    let Some(personality) = personality::get() else { calls::exit(REFUSED) };
    let is_child = start.boot_length == 0;
    let (pager_line, mut lines) = open_lines(start.address(), is_child);
    event_loop::init(&dispatch::Subsystems);
    // SAFETY: the manifest is copied out while the boot area is still mapped.
    let manifest = unsafe { start.boot_block() }.map(|block| Manifest::parse(block.manifest));
    // SAFETY: this runs on the new stack, and doesn't use `start` again.
    unsafe { memory::unmap_boot_area() };
    if is_child {
        cleared::give_back();
        install_interrupts();
        personality.run_child(pager_line, lines);
    }
    // A child has no shell to log to.
    logger::init();
    let Some(Ok(manifest)) = &manifest else { refuse(&"the app's manifest is damaged") };
    let image = load_image(manifest, pager_line, &mut lines);
    personality.run_app(image.code, Listing::parse(image.listing).unwrap_or_default(), lines)
}

/// Gives each subsystem its lines. Returns the pager's, and the program's.
fn open_lines(address: Address, is_child: bool) -> (Line, Lines) {
    let Ok(post) = memory::map(post_size(LINES)) else { calls::exit(REFUSED) };
    // SAFETY: the memory is fresh, and this is the runtime's only call.
    let all: [Line; LINES] = unsafe { pico_sys::open_lines(post, address) };
    // SAFETY: the lines have just been opened.
    unsafe { pico_sys::set_hooks(&Hooks { stray: dispatch::on_packet, leave: dispatch::exit }) };
    let [
        reports,
        pager,
        services,
        input,
        output,
        frames,
        events,
        canvas,
        snapshot_wanted,
        snapshot_work,
        snapshot_pages,
        backlog,
        first_wait,
        second_wait,
        third_wait,
        terminal_requests,
        terminal_watch,
        terminal_font,
        off_screen,
        first_segment,
        second_segment,
        third_segment,
        fourth_segment,
        storage @ ..,
    ] = all;
    report::init(reports);
    net::init(address);
    display::init(canvas, backlog, off_screen);
    let segments = [first_segment, second_segment, third_segment, fourth_segment];
    snapshot::init(snapshot_wanted, snapshot_work, snapshot_pages, segments);
    data::init(storage);
    // A child has no shell to ask about a terminal.
    if !is_child {
        terminal::init([terminal_requests, terminal_watch, terminal_font]);
    }
    let waits = [first_wait, second_wait, third_wait];
    (pager, Lines { services, waits, input, output, frames, events })
}

/// Maps the app's image. If there is a snapshot to resume instead, this doesn't return.
fn load_image(manifest: &Manifest, mut pager_line: Line, lines: &mut Lines) -> pager::Image {
    if let Err(cause) = setup::fetch(&mut lines.services) {
        refuse(&cause);
    }
    // With no window, there may never be a first frame.
    if !setup::has(Setup::WINDOW) {
        cleared::give_back();
    }
    setup::add_launch(&manifest.launch);
    terminal::set_font(manifest.part(Role::Font).map(|part| part.id));
    let Some(best_cpu) = Cpu::detect() else { refuse(&"this CPU is too old: apps need x86-64-v2") };
    let cpu = if setup::has(Setup::OLDER_CPU) { Cpu::V2 } else { best_cpu };
    snapshot::set_cpu(cpu);
    if setup::has(Setup::RESUME) {
        pager_line = snapshot::resume(pager_line, &manifest.head);
    }
    install_interrupts();
    match pager::start(pager_line, manifest, cpu, setup::has(Setup::RECORD)) {
        Ok(image) => image,
        Err(error) => refuse(&format_args!("the app's image can't be mapped: {error}")),
    }
}

fn install_interrupts() {
    match interrupts::install(dispatch::on_interrupt) {
        Ok(()) => {}
        Err(pico_abi::Error::Unsupported) => {
            refuse(&"without KVM, Linux programs need Linux 5.11 or later, and a CPU with FSGSBASE")
        }
        Err(error) => refuse(&error),
    }
}

fn refuse(cause: &dyn Display) -> ! {
    report::fatal(Report::Refused, format_args!("{cause}"))
}
