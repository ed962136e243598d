//! Moving or resizing a window with the pointer.

use super::area::Area;
use super::hints::SizeHints;
use x11rb_protocol::protocol::xproto::Window;

/// A drag leaves a window at least this large, in pixels.
const MIN_SIDE: i32 = 48;

/// The edges that follow the pointer. With none, the whole window does.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Edges {
    pub left: bool,
    pub right: bool,
    pub top: bool,
    pub bottom: bool,
}

impl Edges {
    /// `_NET_WM_MOVERESIZE` numbers the corners and sides clockwise from the top left. After them comes a move.
    pub fn from_direction(direction: u32) -> Option<Self> {
        let edges = Self {
            left: matches!(direction, 0 | 6 | 7),
            right: matches!(direction, 2..=4),
            top: matches!(direction, 0..=2),
            bottom: matches!(direction, 4..=6),
        };
        (direction <= 8).then_some(edges)
    }
}

#[derive(Clone, Copy)]
pub struct Drag {
    pub window: Window,
    pub edges: Edges,
    /// Where the pointer and the window were when it began.
    pub pointer: (i32, i32),
    pub area: Area,
}

impl Drag {
    /// Returns the window's area, now that the pointer is at that place.
    pub fn area_at(&self, (x, y): (i32, i32), hints: &SizeHints) -> Area {
        let start = self.area;
        let across = x - self.pointer.0;
        let down = y - self.pointer.1;
        if self.edges == Edges::default() {
            return Area { x: start.x + across, y: start.y + down, ..start };
        }
        let width = start.width + growth(self.edges.left, self.edges.right, across);
        let height = start.height + growth(self.edges.top, self.edges.bottom, down);
        let mut area =
            hints.limit(Area { width: width.max(MIN_SIDE), height: height.max(MIN_SIDE), ..start });
        if self.edges.left {
            area.x = start.right() - area.width;
        }
        if self.edges.top {
            area.y = start.bottom() - area.height;
        }
        area
    }
}

fn growth(moves_near_edge: bool, moves_far_edge: bool, travel: i32) -> i32 {
    match (moves_near_edge, moves_far_edge) {
        (true, _) => -travel,
        (false, true) => travel,
        (false, false) => 0,
    }
}
