//! Hands a fault to the guest's own handler, in the same way under both isolations.

use super::arena::{self, Arena};
use pico_abi::{Cause, Error, Frame};

/// Code may use this much below its stack pointer (System V ABI), so a nested frame goes under it.
const RED_ZONE: u64 = 128;
/// Interrupts on, and the bit that is always set: no single-stepping, direction or alignment flag.
pub const CLEAN_FLAGS: u64 = 0x202;

/// The vectors of the exceptions for an undefined instruction and for a forbidden one.
pub const UNDEFINED: u64 = 6;
pub const FORBIDDEN: u64 = 13;

/// What `on_interrupt` registered.
#[derive(Clone, Copy)]
pub struct Handler {
    pub entry: u64,
    bottom: u64,
    pub top: u64,
}

impl Handler {
    pub fn new(entry: u64, stack: u64, length: u64) -> Result<Self, Error> {
        arena::check(entry, 1)?;
        Ok(Self { entry, bottom: stack, top: arena::check(stack, length)? })
    }

    /// Puts `frame` on the interrupt stack, and returns the handler's stack pointer, if there is room.
    pub fn push(&self, arena: &Arena, frame: &Frame) -> Option<u64> {
        let nested = (self.bottom..=self.top).contains(&frame.rsp);
        let top = if nested { frame.rsp - RED_ZONE } else { self.top };
        let rsp = (top & !15) - size_of::<Frame>() as u64;
        (rsp >= self.bottom && arena.write(rsp, frame).is_ok()).then_some(rsp)
    }
}

/// Turns an x86 exception vector into a frame's cause and address.
pub fn classify(vector: u64, cr2: u64) -> (u64, u64) {
    match vector {
        14 => (Cause::Memory as u64, cr2),
        0 | 16 | 19 => (Cause::Arithmetic as u64, 0),
        _ => (Cause::Instruction as u64, vector),
    }
}
