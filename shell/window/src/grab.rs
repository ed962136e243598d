//! Holds the pointer in the window, while an app has it locked.

use winit::dpi::PhysicalPosition;
use winit::error::ExternalError;
use winit::window::{CursorGrabMode, Window};

pub struct Grab {
    /// Where to put the pointer back. X11 can only confine it to the window, in which it then moves unseen.
    returns_to: Option<(i32, i32)>,
}

impl Grab {
    pub fn take(window: &Window, pointer: Option<(i32, i32)>) -> Result<Self, ExternalError> {
        if window.set_cursor_grab(CursorGrabMode::Locked).is_ok() {
            return Ok(Self { returns_to: None });
        }
        window.set_cursor_grab(CursorGrabMode::Confined)?;
        Ok(Self { returns_to: pointer })
    }

    pub fn release(self, window: &Window) {
        if let Some((x, y)) = self.returns_to
            && let Err(error) = window.set_cursor_position(PhysicalPosition::new(x, y))
        {
            log::debug!("can't put the pointer back: {error}");
        }
        if let Err(error) = window.set_cursor_grab(CursorGrabMode::None) {
            log::warn!("can't free the pointer: {error}");
        }
    }
}
