//! A window's place on the screen.

use x11rb_protocol::protocol::xproto::ConfigureWindowAux;

/// Unlike a rectangle of the canvas, an area may begin off the screen.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Area {
    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn centred_in(self, outer: Self) -> Self {
        let x = outer.x + (outer.width - self.width) / 2;
        let y = outer.y + (outer.height - self.height) / 2;
        Self { x, y, ..self }
    }

    /// Moves it no further than is needed. If it is too large, its top left corner is the part that stays inside.
    pub fn moved_into(self, outer: Self) -> Self {
        let x = self.x.min(outer.right() - self.width).max(outer.x);
        let y = self.y.min(outer.bottom() - self.height).max(outer.y);
        Self { x, y, ..self }
    }

    pub fn to_changes(self) -> ConfigureWindowAux {
        let changes = ConfigureWindowAux::new().x(self.x).y(self.y).border_width(0);
        changes.width(self.width.max(1) as u32).height(self.height.max(1) as u32)
    }
}
