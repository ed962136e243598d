//! The reports that xterm sends for the mouse.

use crate::modes::{self, Modes};
use alloc::format;
use alloc::vec::Vec;
use pico_services::display::Event;

/// xterm's numbers for the canvas's buttons: left, right and middle.
const BUTTONS: [u32; 3] = [0, 2, 1];
const NO_BUTTON: u32 = 3;
const MOVED: u32 = 32;
const WHEEL_UP: u32 = 64;
const WHEEL_DOWN: u32 = 65;

/// A cell of the view, counted from 0.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub column: usize,
    pub row: usize,
}

#[derive(Default)]
pub struct Mouse {
    pub position: Position,
    /// The button whose press was the last to be reported, until it is released.
    held: Option<u32>,
}

impl Mouse {
    /// Follows the pointer. Returns the report of its event, if the program has asked for that kind.
    pub fn report(&mut self, event: Event, position: Position, modes: &Modes) -> Option<Vec<u8>> {
        let has_moved = core::mem::replace(&mut self.position, position) != position;
        let mode = modes.mouse()?;
        let button = match event.kind {
            Event::POINTER_DOWN => *self.held.insert(*BUTTONS.get(event.code as usize)?),
            Event::POINTER_UP if mode != modes::MOUSE_PRESSES => {
                self.held = None;
                *BUTTONS.get(event.code as usize)?
            }
            Event::POINTER_MOVE if has_moved && mode == modes::MOUSE_DRAGS => MOVED + self.held?,
            Event::POINTER_MOVE if has_moved && mode == modes::MOUSE_MOTION => {
                MOVED + self.held.unwrap_or(NO_BUTTON)
            }
            _ => return None,
        };
        self.encode(button, event, modes)
    }

    pub fn report_wheel(&self, event: Event, is_upwards: bool, modes: &Modes) -> Option<Vec<u8>> {
        self.encode(if is_upwards { WHEEL_UP } else { WHEEL_DOWN }, event, modes)
    }

    /// Returns `None` for a cell that the older form has no byte for.
    fn encode(&self, button: u32, event: Event, modes: &Modes) -> Option<Vec<u8>> {
        let bit = |modifier: u32, value: u32| if event.modifiers & modifier != 0 { value } else { 0 };
        let modifiers = bit(Event::ALT, 8) + bit(Event::CONTROL, 16);
        let is_release = event.kind == Event::POINTER_UP;
        let column = self.position.column + 1;
        let row = self.position.row + 1;
        if modes.has(modes::SGR_MOUSE) {
            let end = if is_release { 'm' } else { 'M' };
            return Some(format!("\x1b[<{};{column};{row}{end}", button + modifiers).into_bytes());
        }
        let button = if is_release { NO_BUTTON } else { button } + modifiers;
        let byte = |number: usize| u8::try_from(number + 32).ok();
        Some([0x1b, b'[', b'M', byte(button as usize)?, byte(column)?, byte(row)?].into())
    }
}
