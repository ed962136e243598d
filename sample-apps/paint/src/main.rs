//! Paint: brushes, colours, fill and undo, straight on the framebuffer.

mod icons;
mod picture;
mod toolbar;

use pico_sdk::{Canvas, Event, Rect};
use picture::{Area, Picture, Point};
use std::io;
use toolbar::{Button, Tool, Toolbar};

struct Paint {
    canvas: Canvas,
    picture: Picture,
    toolbar: Toolbar,
    /// Where the stroke that is being drawn has got to.
    pen: Option<Point>,
    /// What has changed on the canvas since the last frame.
    damage: Area,
}

fn main() -> io::Result<()> {
    let mut paint = Paint {
        canvas: Canvas::open()?,
        picture: Picture::default(),
        toolbar: Toolbar::default(),
        pen: None,
        damage: Area::EMPTY,
    };
    paint.fit();
    loop {
        paint.show()?;
        for event in pico_sdk::wait_for_events(None)? {
            paint.handle(event)?;
        }
    }
}

impl Paint {
    fn handle(&mut self, event: Event) -> io::Result<()> {
        let top = self.toolbar.height();
        let point = (event.x, event.y - top);
        match (event.kind, event.code) {
            (Event::RESIZE, _) => {
                self.canvas = Canvas::open()?;
                self.fit();
            }
            (Event::POINTER_DOWN, 0) if event.y < top => {
                self.toolbar.hit(event.x, event.y).into_iter().for_each(|button| self.press(button))
            }
            (Event::POINTER_DOWN, 0) => {
                self.picture.checkpoint();
                self.apply(point);
            }
            (Event::POINTER_MOVE, _) if self.pen.is_some() => self.apply(point),
            (Event::POINTER_UP | Event::FOCUS, 0) => self.pen = None,
            (Event::KEY_DOWN, code) => char::from_u32(code)
                .and_then(|key| toolbar::shortcut(key, event.modifiers))
                .into_iter()
                .for_each(|button| self.press(button)),
            _ => {}
        }
        Ok(())
    }

    fn apply(&mut self, point: Point) {
        let (from, radius, colour) = (self.pen.unwrap_or(point), self.toolbar.radius(), self.toolbar.colour);
        let changed = match self.toolbar.tool {
            Tool::Fill => self.picture.fill(point, colour),
            Tool::Brush => self.picture.stroke(from, point, radius, colour),
            Tool::Eraser => self.picture.stroke(from, point, 2.0 * radius, picture::PAPER),
            Tool::Spray => self.picture.spray(point, 3.0 * radius + 6.0, colour),
        };
        self.pen = (self.toolbar.tool != Tool::Fill).then_some(point);
        self.damage = self.damage.union(changed.below(self.toolbar.height()));
    }

    fn press(&mut self, button: Button) {
        match button {
            Button::Tool(tool) => self.toolbar.tool = tool,
            Button::Size(size) => self.toolbar.size = size,
            Button::Colour(colour) => self.toolbar.colour = colour,
            Button::Undo => self.picture.undo(),
            Button::Redo => self.picture.redo(),
        }
        self.pen = None;
        self.fit();
    }

    /// Makes the picture at least as large as the canvas, and has everything drawn again.
    fn fit(&mut self) {
        let size = self.canvas.size();
        self.toolbar.scale = size.scale as f32 / 100.0;
        self.picture.grow(size.width as i32, size.height as i32 - self.toolbar.height());
        self.damage = Area { left: 0, top: 0, right: size.width as i32, bottom: size.height as i32 };
    }

    fn show(&mut self) -> io::Result<()> {
        let (size, top) = (self.canvas.size(), self.toolbar.height());
        let Area { left, top: first, right, bottom } = std::mem::replace(&mut self.damage, Area::EMPTY);
        if left >= right || first >= bottom {
            return Ok(());
        }
        let rect = Rect {
            x: left as u32,
            y: first as u32,
            width: (right - left) as u32,
            height: (bottom - first) as u32,
        }
        .clipped(size);
        if first < top {
            self.toolbar.draw(&mut self.canvas);
        }
        for (y, row) in (first..).zip(rect.rows(size)).filter(|&(y, _)| y >= top) {
            self.canvas.pixels()[row]
                .copy_from_slice(&self.picture.row(y - top)[rect.x as usize..][..rect.width as usize]);
        }
        self.canvas.present(rect)
    }
}
