//! The border and title bar of a floating window.
//!
//! A frame is a slightly larger window just beneath the app's. The app's window stays a child of the root.

use super::area::Area;
use super::drag::Edges;
use super::title_bar;
use crate::connection::{Connection, MAX_DATA};
use crate::cursor;
use alloc::string::String;
use alloc::vec::Vec;
use x11rb_protocol::protocol::xproto::{
    self, ChangeWindowAttributesAux, CreateWindowAux, Cursor, EventMask, Gcontext, ImageFormat, Window,
};
use zerocopy::IntoBytes;

/// In logical pixels.
const BORDER: i32 = 4;
const BAR_HEIGHT: i32 = 24;
const DEPTH: u8 = 24;

/// What all frames share.
pub struct Style {
    /// In hundredths.
    pub scale: i32,
    /// The file of the titles' font. `None` until it has been asked for.
    pub font: Option<Vec<u8>>,
    context: Gcontext,
    arrow: Cursor,
    across: Cursor,
    down: Cursor,
    falling: Cursor,
    rising: Cursor,
}

/// What the pointer is over.
#[derive(Clone, Copy)]
pub enum Part {
    Title,
    CloseButton,
    Border(Edges),
}

pub struct Frame {
    pub window: Window,
    /// Its picture is its background, so the server repaints it unaided.
    bar: Window,
    /// What that picture shows.
    drawn_title: String,
    drawn_area: Area,
}

impl Style {
    pub fn new(x: &mut Connection) -> Self {
        let context = x.new_id();
        x.send(xproto::CreateGCRequest { cid: context, drawable: x.root, value_list: Default::default() });
        Self {
            scale: 100,
            font: None,
            context,
            arrow: cursor::create_named(x, "default"),
            across: cursor::create_named(x, "ew-resize"),
            down: cursor::create_named(x, "ns-resize"),
            falling: cursor::create_named(x, "nwse-resize"),
            rising: cursor::create_named(x, "nesw-resize"),
        }
    }

    pub fn border(&self) -> i32 {
        BORDER * self.scale / 100
    }

    pub fn bar_height(&self) -> i32 {
        BAR_HEIGHT * self.scale / 100
    }

    /// The height of all that is above the app's window.
    pub fn top(&self) -> i32 {
        self.border() + self.bar_height()
    }

    /// Returns the area of the frame around a window.
    pub fn around(&self, inner: Area) -> Area {
        Area {
            x: inner.x - self.border(),
            y: inner.y - self.top(),
            width: inner.width + 2 * self.border(),
            height: inner.height + self.top() + self.border(),
        }
    }

    /// Returns the area of the window within a frame.
    pub fn within(&self, outer: Area) -> Area {
        Area {
            x: outer.x + self.border(),
            y: outer.y + self.top(),
            width: outer.width - 2 * self.border(),
            height: outer.height - self.top() - self.border(),
        }
    }

    /// Says which part of the frame around `inner` is at a point of the screen.
    pub fn part_at(&self, inner: Area, x: i32, y: i32) -> Part {
        let bar_top = inner.y - self.bar_height();
        if (inner.x..inner.right()).contains(&x) && (bar_top..inner.y).contains(&y) {
            return if x < inner.right() - self.bar_height() { Part::Title } else { Part::CloseButton };
        }
        // A corner reaches some way along both of its sides.
        let corner = self.bar_height();
        Part::Border(Edges {
            left: x < inner.x + corner,
            right: x >= inner.right() - corner,
            top: y < inner.y,
            bottom: y >= inner.bottom() - corner,
        })
    }
}

impl Frame {
    /// The frame is not mapped yet.
    pub fn new(x: &mut Connection, style: &Style) -> Self {
        let events = EventMask::BUTTON_PRESS | EventMask::BUTTON_RELEASE | EventMask::POINTER_MOTION;
        let attributes = CreateWindowAux::new().background_pixel(title_bar::COLOUR).event_mask(events);
        let window = x.create_window(x.root, &attributes);
        let bar = x.create_window(window, &CreateWindowAux::new().cursor(style.arrow));
        x.send(xproto::MapWindowRequest { window: bar });
        Self { window, bar, drawn_title: String::new(), drawn_area: Area::default() }
    }

    pub fn destroy(self, x: &mut Connection) {
        x.send(xproto::DestroyWindowRequest { window: self.window });
        x.release_id(self.window);
        x.release_id(self.bar);
    }

    pub fn update(&mut self, x: &mut Connection, style: &Style, inner: Area, title: &str) {
        x.configure(self.window, &style.around(inner).to_changes());
        let area = Area {
            x: style.border(),
            y: style.border(),
            width: inner.width.max(1),
            height: style.bar_height(),
        };
        if area != self.drawn_area || title != self.drawn_title {
            self.drawn_area = area;
            self.drawn_title = title.into();
            x.configure(self.bar, &area.to_changes());
            self.draw_bar(x, style);
        }
    }

    /// Shows which way these edges would be dragged.
    pub fn set_cursor(&self, x: &mut Connection, style: &Style, edges: Edges) {
        let cursor = match (edges.left || edges.right, edges.top || edges.bottom) {
            (true, true) if edges.left == edges.top => style.falling,
            (true, true) => style.rising,
            (true, false) => style.across,
            (false, _) => style.down,
        };
        x.set_attributes(self.window, &ChangeWindowAttributesAux::new().cursor(cursor));
    }

    fn draw_bar(&self, x: &mut Connection, style: &Style) {
        let width = self.drawn_area.width as usize;
        let height = self.drawn_area.height as usize;
        let pixels =
            title_bar::draw(style.font.as_deref().unwrap_or_default(), &self.drawn_title, width, height);
        let pixmap = x.new_id();
        x.send(xproto::CreatePixmapRequest {
            depth: DEPTH,
            pid: pixmap,
            drawable: x.root,
            width: width as u16,
            height: height as u16,
        });
        let rows_per_request = (MAX_DATA / (4 * width)).max(1);
        for (index, rows) in pixels.chunks(rows_per_request * width).enumerate() {
            x.send(xproto::PutImageRequest {
                format: ImageFormat::Z_PIXMAP,
                drawable: pixmap,
                gc: style.context,
                width: width as u16,
                height: (rows.len() / width) as u16,
                dst_x: 0,
                dst_y: (index * rows_per_request) as i16,
                left_pad: 0,
                depth: DEPTH,
                data: rows.as_bytes().into(),
            });
        }
        x.set_attributes(self.bar, &ChangeWindowAttributesAux::new().background_pixmap(pixmap));
        x.send(xproto::FreePixmapRequest { pixmap });
        x.release_id(pixmap);
        x.send(xproto::ClearAreaRequest { window: self.bar, ..Default::default() });
    }
}
