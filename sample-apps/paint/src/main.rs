//! Paint: brushes, colours, fill and undo, straight on the framebuffer.

mod files;
mod icons;
mod picture;
mod toolbar;

use pico_sdk::documents::{self, Document};
use pico_sdk::tab::{self, Cursor};
use pico_sdk::{Canvas, Event, Rect};
use picture::{Area, Picture, Point, Sheet};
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
    /// The point of the picture that is at the top left.
    scroll: Point,
    document: Option<Document>,
    /// Whether `/data` lags the picture. `None` if what is there could not be read, and so must not be replaced.
    is_unkept: Option<bool>,
    cursor: Cursor,
}

fn main() -> io::Result<()> {
    // With no window there are no links to accept.
    let _ = pico_sdk::links::accept();
    let kept = files::recall().inspect_err(|error| tab::set_title(&format!("Not kept: {error}")));
    let mut paint = Paint {
        canvas: Canvas::open()?,
        picture: Picture::default(),
        toolbar: Toolbar::default(),
        pen: None,
        damage: Area::EMPTY,
        scroll: (0, 0),
        document: None,
        is_unkept: kept.is_ok().then_some(false),
        cursor: Cursor::Arrow,
    };
    paint.picture.sheet = kept.ok().flatten().unwrap_or_default();
    paint.fit();
    loop {
        paint.show()?;
        for event in pico_sdk::wait_for_events(None)? {
            paint.handle(event)?;
        }
        // Before the frame, which waits while the tab is hidden.
        if paint.pen.is_none() && paint.is_unkept == Some(true) {
            paint.is_unkept = Some(false);
            files::keep(&paint.picture.sheet)
                .unwrap_or_else(|error| tab::set_title(&format!("Not kept: {error}")));
        }
    }
}

impl Paint {
    fn handle(&mut self, event: Event) -> io::Result<()> {
        let top = self.toolbar.height();
        let point = (event.x + self.scroll.0, event.y - top + self.scroll.1);
        let cursor = if event.y < top { Cursor::Arrow } else { Cursor::Crosshair };
        if event.kind == Event::POINTER_MOVE && std::mem::replace(&mut self.cursor, cursor) != cursor {
            tab::set_cursor(cursor);
        }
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
            (Event::WHEEL, _) => {
                self.scroll = (self.scroll.0 - event.x, self.scroll.1 - event.y);
                self.fit();
            }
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
        self.damage =
            self.damage.union(changed.moved((-self.scroll.0, self.toolbar.height() - self.scroll.1)));
        self.is_unkept = self.is_unkept.map(|_| true);
    }

    fn press(&mut self, button: Button) {
        match button {
            Button::Tool(tool) => self.toolbar.tool = tool,
            Button::Size(size) => self.toolbar.size = size,
            Button::Colour(colour) => self.toolbar.colour = colour,
            Button::Undo => self.picture.undo(),
            Button::Redo => self.picture.redo(),
            Button::New => self.replace(Sheet::default(), None),
            Button::Open => {
                self.open().unwrap_or_else(|error| tab::set_title(&format!("Not opened: {error}")))
            }
            Button::Save | Button::SaveAs => self
                .save(button == Button::SaveAs)
                .unwrap_or_else(|error| tab::set_title(&format!("Not saved: {error}"))),
        }
        if matches!(button, Button::Undo | Button::Redo | Button::New | Button::Open) {
            self.is_unkept = self.is_unkept.map(|_| true);
        }
        self.pen = None;
        self.fit();
    }

    fn open(&mut self) -> io::Result<()> {
        let Some(document) = documents::edit(&["png"])? else { return Ok(()) };
        files::decode(&document.read()?).map(|sheet| self.replace(sheet, Some(document)))
    }

    fn save(&mut self, elsewhere: bool) -> io::Result<()> {
        let name = self.document.as_ref().map_or("picture.png", |document| &document.name);
        let known =
            self.document.as_ref().and_then(|document| documents::find(document.id)).filter(|_| !elsewhere);
        let Some(document) =
            known.map_or_else(|| documents::save_as(name, &["png"]), |known| Ok(Some(known)))?
        else {
            return Ok(());
        };
        document.write(&files::encode(&self.picture.sheet)?)?;
        tab::set_title(&self.document.insert(document).name);
        Ok(())
    }

    /// Undo brings the last picture back.
    fn replace(&mut self, sheet: Sheet, document: Option<Document>) {
        self.picture.checkpoint();
        tab::set_title(document.as_ref().map_or("", |document| &document.name));
        (self.picture.sheet, self.document, self.scroll) = (sheet, document, (0, 0));
    }

    /// Makes the picture at least as large as the canvas, and has everything drawn again.
    fn fit(&mut self) {
        let size = self.canvas.size();
        self.toolbar.scale = size.scale as f32 / 100.0;
        let view = (size.width as i32, (size.height as i32 - self.toolbar.height()).max(1));
        self.picture.grow(view.0, view.1);
        let Sheet { width, height, .. } = self.picture.sheet;
        self.scroll = (self.scroll.0.clamp(0, width - view.0), self.scroll.1.clamp(0, height - view.1));
        self.damage = Area { left: 0, top: 0, right: size.width as i32, bottom: size.height as i32 };
    }

    fn show(&mut self) -> io::Result<()> {
        let (size, top) = (self.canvas.size(), self.toolbar.height());
        let Area { left, top: first, right, bottom } = std::mem::replace(&mut self.damage, Area::EMPTY);
        let (left, first) = (left.max(0), first.max(0));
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
            self.canvas.pixels()[row].copy_from_slice(
                &self.picture.sheet.row(y - top + self.scroll.1)[(rect.x as i32 + self.scroll.0) as usize..]
                    [..rect.width as usize],
            );
        }
        self.canvas.present(rect)
    }
}
