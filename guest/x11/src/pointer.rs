//! Moves the X server's pointer, and presses its buttons.

use crate::connection::Connection;
use pico_services::display::{Event, Size};
use x11rb_protocol::protocol::xproto::{BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, MOTION_NOTIFY_EVENT};
use x11rb_protocol::protocol::xtest;

/// X's numbers for the shell's left, right and middle buttons.
const BUTTONS: [u8; 3] = [1, 3, 2];
/// To X, a notch of the wheel is a click of a button: the first of these for up or left, and else the second.
const VERTICAL_WHEEL: [u8; 2] = [4, 5];
const HORIZONTAL_WHEEL: [u8; 2] = [6, 7];
/// How far the shell says that one notch scrolls, in logical pixels.
const NOTCH: u32 = 40;
const MAX_NOTCHES: u32 = 100;

#[derive(Default)]
pub struct Pointer {
    screen: Size,
    /// Where it is, unless it has left the tab.
    pub place: Option<(u32, u32)>,
    is_down: [bool; 3],
    /// Scrolling that has yet to add up to a notch.
    horizontal_travel: i32,
    vertical_travel: i32,
}

impl Pointer {
    pub fn resize(&mut self, x: &mut Connection, screen: Size) {
        self.screen = screen;
        if self.place.is_none() {
            self.leave(x);
        }
    }

    pub fn is_dragging(&self) -> bool {
        self.is_down.contains(&true)
    }

    pub fn move_to(&mut self, x: &mut Connection, event: Event) {
        let column = (event.x.max(0) as u32).min(self.screen.width - 1);
        let row = (event.y.max(0) as u32).min(self.screen.height - 1);
        if self.place.replace((column, row)) != Some((column, row)) {
            warp(x, column, row);
        }
    }

    /// X's pointer can't leave the screen. It waits in the last corner, where it is least likely to raise a tooltip.
    pub fn leave(&mut self, x: &mut Connection) {
        self.release_all(x);
        self.place = None;
        warp(x, self.screen.width - 1, self.screen.height - 1);
    }

    pub fn set_button(&mut self, x: &mut Connection, button: usize, is_down: bool) {
        if let Some(state) = self.is_down.get_mut(button)
            && *state != is_down
        {
            *state = is_down;
            x.fake_input(if is_down { BUTTON_PRESS_EVENT } else { BUTTON_RELEASE_EVENT }, BUTTONS[button]);
        }
    }

    pub fn release_all(&mut self, x: &mut Connection) {
        for button in 0..BUTTONS.len() {
            self.set_button(x, button, false);
        }
    }

    pub fn scroll(&mut self, x: &mut Connection, event: Event) {
        let notch = (NOTCH * self.screen.scale / 100) as i32;
        turn_wheel(x, &mut self.horizontal_travel, event.x, notch, HORIZONTAL_WHEEL);
        turn_wheel(x, &mut self.vertical_travel, event.y, notch, VERTICAL_WHEEL);
    }
}

fn warp(x: &mut Connection, column: u32, row: u32) {
    x.send(xtest::FakeInputRequest {
        type_: MOTION_NOTIFY_EVENT,
        root: x.root,
        root_x: column as i16,
        root_y: row as i16,
        ..Default::default()
    });
}

fn turn_wheel(x: &mut Connection, travel: &mut i32, distance: i32, notch: i32, buttons: [u8; 2]) {
    let has_reversed = travel.signum() * distance.signum() < 0;
    let total = if has_reversed { distance } else { travel.saturating_add(distance) };
    *travel = total % notch;
    let button = buttons[usize::from(total < 0)];
    for _ in 0..(total / notch).unsigned_abs().min(MAX_NOTCHES) {
        x.fake_input(BUTTON_PRESS_EVENT, button);
        x.fake_input(BUTTON_RELEASE_EVENT, button);
    }
}
