//! Holds the pointer in the window, while an app has it locked.

use winit::dpi::PhysicalPosition;
use winit::error::ExternalError;
use winit::window::{CursorGrabMode, Window};

pub enum Grab {
    /// Wayland keeps the pointer where it is.
    Locked,
    /// X11 can only keep it in the window, where it moves unseen.
    Confined {
        returns_to: Option<(i32, i32)>,
        /// The last movement, until its echo has come.
        unechoed: Option<(f64, f64)>,
    },
}

impl Grab {
    pub fn take(window: &Window, pointer: Option<(i32, i32)>) -> Result<Self, ExternalError> {
        if window.set_cursor_grab(CursorGrabMode::Locked).is_ok() {
            return Ok(Self::Locked);
        }
        window.set_cursor_grab(CursorGrabMode::Confined)?;
        Ok(Self::Confined { returns_to: pointer, unechoed: None })
    }

    /// An X server reports each of the mouse's movements twice in a row: once for the grab, and once for the screen.
    pub fn is_echo(&mut self, movement: (f64, f64)) -> bool {
        let Self::Confined { unechoed, .. } = self else { return false };
        let is_echo = *unechoed == Some(movement);
        *unechoed = (!is_echo).then_some(movement);
        is_echo
    }

    pub fn release(self, window: &Window) {
        if let Self::Confined { returns_to: Some((x, y)), .. } = self
            && let Err(error) = window.set_cursor_position(PhysicalPosition::new(x, y))
        {
            log::debug!("can't put the pointer back: {error}");
        }
        if let Err(error) = window.set_cursor_grab(CursorGrabMode::None) {
            log::warn!("can't free the pointer: {error}");
        }
    }
}
