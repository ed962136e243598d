//! Hands what happens to the container to the subsystems: interrupts, packets, turns of the event loop, and the end.

use crate::event_loop::{self, Sources, tasks};
use crate::files::data;
use crate::personality::{self, Delivery, Fault};
use crate::time::NEVER;
use crate::{app_memory, display, net, report, snapshot, terminal};
use pico_abi::{Cause, Envelope, Frame};
use pico_services::session::{REFUSED, Report};
use pico_sys::calls;

/// As a shell reports SIGINT.
const INTERRUPTED: u8 = 130;

pub struct Subsystems;

impl Sources for Subsystems {
    fn poll(&self) -> u64 {
        snapshot::poll();
        display::poll();
        let data_due = data::poll();
        let terminal_due = terminal::poll().unwrap_or_else(|terminal::Interrupted| exit(INTERRUPTED));
        net::poll();
        let personality_due = personality::get().map_or(NEVER, |personality| personality.poll());
        if pico_sys::shell_has_gone() {
            exit(REFUSED);
        }
        data_due.min(terminal_due).min(personality_due)
    }

    fn needs_room(&self) -> bool {
        net::is_blocked()
    }
}

/// An alarm is time for the event loop. A fault is a page to fetch, the program's own trap, or the end.
pub extern "C" fn on_interrupt(frame: &Frame, frame_pointer: u64) {
    if frame.cause == Cause::Alarm as u64 {
        if let Some(personality) = personality::get() {
            personality.on_alarm();
        }
        event_loop::on_alarm(frame.rip);
        return;
    }
    let address = (frame.cause == Cause::Memory as u64).then_some(frame.address);
    if address.is_some_and(app_memory::page_in) {
        return;
    }
    if let Some(personality) = personality::get() {
        personality.on_fault(&Fault { instruction: frame.rip, frame_pointer, address });
    }
    report::fatal(
        Report::Trapped,
        format_args!("its runtime crashed at {:#x}, touching {:#x}", frame.rip, frame.address),
    )
}

/// Delivers a packet that no line expects. Returns whether its buffer was kept.
pub fn on_packet(packet: &[u8], envelope: &Envelope) -> bool {
    let delivery = personality::get().map(|personality| personality.on_packet(packet, envelope));
    match delivery {
        None | Some(Delivery::Declined) => net::on_packet(packet, envelope),
        Some(Delivery::Taken) => false,
        Some(Delivery::TakenWithBuffer) => true,
    }
}

/// Ends the app in good order.
pub fn exit(status: u8) -> ! {
    tasks::stop_others();
    snapshot::on_exit();
    if let Some(personality) = personality::get() {
        personality.on_exit();
    }
    data::close();
    net::close();
    terminal::close(status);
    calls::exit(status)
}
