//! The pointer's shape.
//!
//! A cursor that an app loads from a theme has a name, and the shell shows the desktop's own cursor for that. So the
//! app is given a theme whose files only carry names. Any other cursor, such as a paint tool's, is drawn on the canvas.

use crate::connection::{Connection, NONE};
use alloc::vec::Vec;
use pico_services::display::Rect;
use pico_services::tab::Cursor;
use x11rb_protocol::protocol::xfixes::{self, CursorNotifyMask, GetCursorImageAndNameReply};
use x11rb_protocol::protocol::xproto::{self, ChangeWindowAttributesAux};
use zerocopy::IntoBytes;

/// The names of CSS, of X's cursor font, and of Qt.
const NAMES: [(Cursor, &str); 14] = [
    (
        Cursor::Arrow,
        "default left_ptr arrow top_left_arrow right_ptr context-menu help question_arrow whats_this",
    ),
    (Cursor::Hand, "pointer hand hand1 hand2 pointing_hand"),
    (Cursor::Text, "text xterm ibeam vertical-text"),
    (Cursor::Crosshair, "crosshair cross tcross zoom-in zoom-out"),
    (Cursor::Move, "move fleur all-scroll size_all"),
    (Cursor::Grab, "grab openhand"),
    (Cursor::Grabbing, "grabbing closedhand dnd-move dnd-copy dnd-link dnd-none dnd-ask copy alias"),
    (
        Cursor::ResizeAcross,
        "ew-resize e-resize w-resize col-resize sb_h_double_arrow left_side right_side size_hor split_h",
    ),
    (
        Cursor::ResizeDown,
        "ns-resize n-resize s-resize row-resize sb_v_double_arrow top_side bottom_side size_ver split_v",
    ),
    (Cursor::ResizeFalling, "nwse-resize nw-resize se-resize top_left_corner bottom_right_corner size_fdiag"),
    (Cursor::ResizeRising, "nesw-resize ne-resize sw-resize top_right_corner bottom_left_corner size_bdiag"),
    (Cursor::Wait, "wait watch progress left_ptr_watch"),
    (Cursor::NotAllowed, "not-allowed no-drop crossed_circle forbidden"),
    (Cursor::Cell, "cell plus"),
];

/// Returns the name of each file of the cursor theme that apps should be given.
pub fn cursor_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().flat_map(|(_, names)| names.split(' '))
}

/// Returns what each of those files holds: a cursor of one pixel, in Xcursor's format.
pub fn cursor_file() -> Vec<u8> {
    const IMAGE: u32 = 0xfffd_0002;
    const NOMINAL_SIZE: u32 = 24;
    // Its magic number, length, version and count of entries.
    let header = [u32::from_le_bytes(*b"Xcur"), 16, 0x1_0000, 1];
    // The last field is the image's offset.
    let entry = [IMAGE, NOMINAL_SIZE, 28];
    // The header's length, the entry again, and the version; the width and height, the hot spot, the delay, the pixel.
    let image = [36, IMAGE, NOMINAL_SIZE, 1, 1, 1, 0, 0, 0, 0xff00_0000];
    [header.as_bytes(), entry.as_bytes(), image.as_bytes()].concat()
}

/// A cursor that the shell has no shape for.
pub struct Sprite(GetCursorImageAndNameReply);

/// Asks to hear of each change of the cursor.
pub fn watch(x: &mut Connection) {
    let arrow = create_named(x, "default");
    x.set_attributes(x.root, &ChangeWindowAttributesAux::new().cursor(arrow));
    x.send(xfixes::SelectCursorInputRequest { window: x.root, event_mask: CursorNotifyMask::DISPLAY_CURSOR });
}

/// Returns the shape for the shell to show, and what to draw if that is hidden.
pub fn current(x: &mut Connection) -> (Cursor, Option<Sprite>) {
    let Some(image) = x.ask(xfixes::GetCursorImageAndNameRequest) else { return (Cursor::Arrow, None) };
    let has_name = |names: &str| names.split(' ').any(|name| name.as_bytes() == image.name);
    if let Some((shape, _)) = NAMES.iter().find(|(_, names)| has_name(names)) {
        return (*shape, None);
    }
    let is_visible = image.cursor_image.iter().any(|pixel| pixel >> 24 != 0);
    (Cursor::Hidden, is_visible.then_some(Sprite(image)))
}

/// Makes an X cursor that has only a name.
pub fn create_named(x: &mut Connection, name: &str) -> xproto::Cursor {
    let pixmap = x.new_id();
    let cursor = x.new_id();
    x.send(xproto::CreatePixmapRequest { depth: 1, pid: pixmap, drawable: x.root, width: 1, height: 1 });
    x.send(xproto::CreateCursorRequest { cid: cursor, source: pixmap, mask: NONE, ..Default::default() });
    x.send(xfixes::SetCursorNameRequest { cursor, name: name.as_bytes().into() });
    x.send(xproto::FreePixmapRequest { pixmap });
    x.release_id(pixmap);
    cursor
}

impl Sprite {
    /// Returns what the sprite covers while the pointer is at that place, less any part above or left of the canvas.
    pub fn bounds(&self, (x, y): (u32, u32)) -> Rect {
        let left = x.saturating_sub(self.0.xhot.into());
        let top = y.saturating_sub(self.0.yhot.into());
        let right = (x + u32::from(self.0.width)).saturating_sub(self.0.xhot.into());
        let bottom = (y + u32::from(self.0.height)).saturating_sub(self.0.yhot.into());
        Rect { x: left, y: top, width: right - left, height: bottom - top }
    }

    /// `part` must lie within both the canvas and the sprite's bounds.
    pub fn draw(&self, pointer: (u32, u32), part: Rect, canvas: &mut [u32], canvas_width: u32) {
        for y in part.y..part.y + part.height {
            let row = y + u32::from(self.0.yhot) - pointer.1;
            for x in part.x..part.x + part.width {
                let column = x + u32::from(self.0.xhot) - pointer.0;
                let above = self.0.cursor_image[(row * u32::from(self.0.width) + column) as usize];
                let pixel = &mut canvas[(y * canvas_width + x) as usize];
                *pixel = blend(above, *pixel);
            }
        }
    }
}

/// Lays a pixel whose colours are premultiplied by its alpha over an opaque one.
pub fn blend(above: u32, below: u32) -> u32 {
    let transparency = 255 - (above >> 24);
    let channel = |shift: u32| {
        let sum = (above >> shift & 0xff) + (below >> shift & 0xff) * transparency / 255;
        sum.min(255) << shift
    };
    channel(16) | channel(8) | channel(0)
}
