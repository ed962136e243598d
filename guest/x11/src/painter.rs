//! Copies what has changed from the X server's framebuffer to the canvas. That is the only copy that the bridge makes.

use crate::connection::{Connection, NONE};
use crate::cursor::Sprite;
use crate::host::{Error, Server, Tab};
use alloc::vec::Vec;
use pico_services::display::{Rect, Size};
use x11rb_protocol::protocol::damage::{self, Damage, ReportLevel};
use x11rb_protocol::protocol::xfixes::{self, Region};
use x11rb_protocol::protocol::xproto::Rectangle;
use zerocopy::IntoBytes;

pub struct Painter {
    framebuffer: Layout,
    damage: Damage,
    /// Where the server puts the damage for the bridge to fetch.
    region: Region,
    canvas: Size,
    /// The part of the canvas that the X screen covers: all, unless the tab is larger than the screen can be.
    screen: Size,
    /// The server has said that there is damage. It won't say so again until that has been taken.
    is_damaged: bool,
    is_canvas_stale: bool,
    sprite: Option<Sprite>,
    /// Where the pointer is, unless it has left the tab.
    pointer: Option<(u32, u32)>,
    /// Where the sprite is on the canvas, and whether it must be drawn afresh.
    drawn_sprite: Rect,
    is_sprite_stale: bool,
}

/// Where the pixels are in the framebuffer, in bytes.
struct Layout {
    start: usize,
    stride: usize,
}

impl Layout {
    /// An XWD file has a header of big-endian numbers, then a colour map, and then the pixels.
    fn read(server: &dyn Server) -> Result<Self, Error> {
        const HEADER_LENGTH: usize = 0;
        const BITS_PER_PIXEL: usize = 11;
        const BYTES_PER_LINE: usize = 12;
        const COLOURS: usize = 19;
        const COLOUR_LENGTH: usize = 12;
        let field = |index: usize| {
            let mut bytes = [0; 4];
            server.read_framebuffer(index * 4, &mut bytes);
            u32::from_be_bytes(bytes) as usize
        };
        if field(BITS_PER_PIXEL) != 32 {
            return Err(Error::Unsupported("a framebuffer with 32 bits to a pixel"));
        }
        Ok(Self {
            start: field(HEADER_LENGTH) + field(COLOURS) * COLOUR_LENGTH,
            stride: field(BYTES_PER_LINE),
        })
    }
}

impl Painter {
    pub fn new(x: &mut Connection) -> Result<Self, Error> {
        let damage = x.new_id();
        let region = x.new_id();
        x.send(damage::CreateRequest { damage, drawable: x.root, level: ReportLevel::NON_EMPTY });
        x.send(xfixes::CreateRegionRequest { region, rectangles: Default::default() });
        Ok(Self {
            framebuffer: Layout::read(x.server())?,
            damage,
            region,
            canvas: Size::default(),
            screen: Size::default(),
            is_damaged: false,
            is_canvas_stale: true,
            sprite: None,
            pointer: None,
            drawn_sprite: Rect::default(),
            is_sprite_stale: false,
        })
    }

    /// Call it for each new canvas.
    pub fn resize(&mut self, canvas: Size, screen: Size) {
        let covered = Size {
            width: screen.width.min(canvas.width),
            height: screen.height.min(canvas.height),
            ..screen
        };
        // Taking the damage also waits for the server to have changed its size.
        self.is_damaged |= covered != self.screen;
        self.canvas = canvas;
        self.screen = covered;
        self.is_canvas_stale = true;
    }

    pub fn note_damage(&mut self) {
        self.is_damaged = true;
    }

    pub fn set_sprite(&mut self, sprite: Option<Sprite>) {
        self.is_sprite_stale |= sprite.is_some() || self.sprite.is_some();
        self.sprite = sprite;
    }

    pub fn set_pointer(&mut self, pointer: Option<(u32, u32)>) {
        self.is_sprite_stale |= self.sprite.is_some() && pointer != self.pointer;
        self.pointer = pointer;
    }

    pub fn has_changes(&self) -> bool {
        self.is_damaged || self.is_canvas_stale || self.is_sprite_stale
    }

    /// Returns what has been drawn on since the last call.
    pub fn take_damage(&mut self, x: &mut Connection) -> Vec<Rect> {
        self.is_damaged = false;
        x.send(damage::SubtractRequest { damage: self.damage, repair: NONE, parts: self.region });
        let region = x.ask(xfixes::FetchRegionRequest { region: self.region });
        region.iter().flat_map(|region| &region.rectangles).map(to_rect).collect()
    }

    pub fn paint(&mut self, x: &mut Connection, tab: &mut dyn Tab) {
        let mut parts = if self.is_damaged { self.take_damage(x) } else { Vec::new() };
        if core::mem::take(&mut self.is_canvas_stale) {
            parts = [self.screen.bounds()].into();
        }
        let sprite = self.sprite.as_ref().zip(self.pointer);
        let sprite_bounds = sprite.map(|(sprite, pointer)| sprite.bounds(pointer)).unwrap_or_default();
        let sprite_bounds = sprite_bounds.clipped(self.screen);
        let is_sprite_damaged = parts.iter().any(|part| !part.overlap(sprite_bounds).is_empty());
        let draws_sprite = core::mem::take(&mut self.is_sprite_stale) || is_sprite_damaged;
        if draws_sprite {
            parts.extend([self.drawn_sprite, sprite_bounds]);
            self.drawn_sprite = sprite_bounds;
        }

        let Some(pixels) = tab.pixels() else { return };
        let mut changed = Rect::default();
        for part in parts {
            let part = part.clipped(self.screen);
            self.copy(x.server(), part, pixels);
            changed = changed.union(part);
        }
        if draws_sprite && let Some((sprite, pointer)) = sprite {
            sprite.draw(pointer, sprite_bounds, pixels, self.canvas.width);
        }
        if !changed.is_empty() {
            tab.present(changed);
        }
    }

    /// Shows the screen as it is, before the first frame.
    pub fn preview(&self, x: &Connection, tab: &mut dyn Tab) {
        if tab.is_presenting() {
            return;
        }
        let Some(pixels) = tab.pixels() else { return };
        self.copy(x.server(), self.screen.bounds(), pixels);
        tab.preview();
    }

    fn copy(&self, server: &dyn Server, part: Rect, pixels: &mut [u32]) {
        let mut offset =
            self.framebuffer.start + part.y as usize * self.framebuffer.stride + part.x as usize * 4;
        for row in part.rows(self.canvas) {
            server.read_framebuffer(offset, pixels[row].as_mut_bytes());
            offset += self.framebuffer.stride;
        }
    }
}

fn to_rect(rectangle: &Rectangle) -> Rect {
    Rect {
        x: rectangle.x.max(0) as u32,
        y: rectangle.y.max(0) as u32,
        width: rectangle.width.into(),
        height: rectangle.height.into(),
    }
}
