//! The Linux personality. So far it refuses every program.
#![no_std]

use pico_abi::Envelope;
use pico_image::listing::Listing;
use pico_os::{Delivery, Fault, Lines, Personality, report, time};
use pico_services::session::Report;
use pico_sys::Line;

pub struct Linux;

fn refuse() -> ! {
    report::fatal(Report::Refused, format_args!("this runtime can't run Linux programs"))
}

impl Personality for Linux {
    fn stack_size(&self) -> u64 {
        1 << 20
    }

    fn run_app(&self, _: &'static [u8], _: Listing<'static>, _: Lines) -> ! {
        refuse()
    }

    fn run_child(&self, _: Line, _: Lines) -> ! {
        refuse()
    }

    fn on_fault(&self, _: &Fault) {}

    fn on_packet(&self, _: &[u8], _: &Envelope) -> Delivery {
        Delivery::Declined
    }

    fn poll(&self) -> u64 {
        time::NEVER
    }

    fn on_resume(&self) {}

    fn on_fatal(&self, _: &[u8]) {}
}
