//! One window on the screen, and putting pixels in it: only those that have changed.

use crate::App;
use crate::direct::{Direct, Puts};
use crate::extent::{self, Extent};
use crate::panes::Pane;
use crate::stretch::Stretch;
use anyhow::{Result, anyhow};
use pico_raster::{Damage, Raster};
use pico_services::display::{MAX_SIDE, Rect, Size};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use winit::event_loop::ActiveEventLoop;
use winit::platform::startup_notify::{EventLoopExtStartupNotify, WindowAttributesExtStartupNotify};
use winit::platform::wayland::ActiveEventLoopExtWayland;
use winit::platform::x11::WindowAttributesExtX11;
use winit::window::{Icon, Theme, Window};

const ICON: &[u8] = include_bytes!("../../../packaging/desktop/picodesk.png");
/// A Wayland compositor that has not shown a frame after this long isn't showing the window.
const FRAME_CALLBACK_PATIENCE: Duration = Duration::from_millis(200);

pub struct Surface {
    pub window: Rc<Window>,
    /// As of the last call of `measure`: on X11, asking takes a round trip.
    pub size: Size,
    pixels: softbuffer::Surface<Rc<Window>, Rc<Window>>,
    /// Where there is one, the buffer lacks some of what is on screen, and so only what is drawn anew may be sent.
    direct: Option<Direct>,
    raster: Raster,
    damage: Damage,
    /// That of the last frame. With two buffers, the next lacks it.
    last_damage: Damage,
    /// The canvases in the last frame.
    layout: Vec<(Weak<dyn App>, Rect, Stretch)>,
    is_wayland: bool,
    /// When the oldest frame was drawn that the compositor has not called back for.
    unanswered_since: Option<Instant>,
}

impl Surface {
    /// The window is hidden, until it is made visible. The desktop finds its entry in the menu by `name`.
    pub fn open(event_loop: &ActiveEventLoop, extent: Extent, name: &str) -> Result<Self> {
        let mut attributes = Window::default_attributes()
            .with_title("Picodesk")
            .with_name(name, name)
            .with_window_icon(icon())
            // With none, winit would run a program to ask the desktop.
            .with_theme(Some(Theme::Light))
            .with_visible(false)
            .with_inner_size(extent.within(event_loop.available_monitors()))
            .with_maximized(extent.is_maximized)
            .with_min_inner_size(extent::SMALLEST);
        if let Some(token) = event_loop.read_token_from_env() {
            attributes = attributes.with_activation_token(token);
        }
        let window = Rc::new(event_loop.create_window(attributes)?);
        let pixels = softbuffer::Context::new(window.clone())
            .and_then(|context| softbuffer::Surface::new(&context, window.clone()));
        let (pixels, direct) = (pixels.map_err(failed)?, Direct::open(&window).ok());
        let (raster, damage, last_damage, layout, size) = Default::default();
        let mut surface = Self {
            pixels,
            direct,
            window,
            size,
            raster,
            damage,
            last_damage,
            layout,
            is_wayland: event_loop.is_wayland(),
            unanswered_since: None,
        };
        surface.measure();
        Ok(surface)
    }

    /// With none, the window has Picodesk's own.
    pub fn set_icon(&self, pixels: Option<&[u8]>) {
        let side = pico_image::ICON_SIDE as u32;
        let apps = pixels.and_then(|pixels| Icon::from_rgba(pixels.into(), side, side).ok());
        self.window.set_window_icon(apps.or_else(icon));
    }

    /// Has all of it drawn again.
    pub fn measure(&mut self) {
        let size = self.window.inner_size();
        self.size =
            Size { width: size.width.max(1), height: size.height.max(1), scale: self.physical(100.0) };
        self.damage.add(self.size.bounds());
    }

    /// All that is below the controls.
    pub fn canvas(&self, controls_height: f32) -> Rect {
        let y = self.physical(controls_height);
        Rect {
            x: 0,
            y,
            width: self.size.width.min(MAX_SIDE),
            height: self.size.height.saturating_sub(y).clamp(1, MAX_SIDE),
        }
    }

    pub fn set_shapes(
        &mut self,
        shapes: Vec<egui::epaint::ClippedShape>,
        textures: egui::TexturesDelta,
        scale: f32,
    ) {
        self.raster
            .update(shapes, textures, scale, self.size)
            .areas()
            .iter()
            .for_each(|&area| self.damage.add(area));
    }

    /// If so, the next `RedrawRequested` is that callback, and nothing needs drawing for it.
    pub fn awaits_frame_callback(&self) -> bool {
        self.unanswered_since.is_some()
    }

    pub fn note_frame_callback(&mut self) {
        self.unanswered_since = None;
    }

    /// Wayland never tells a window that it is minimised or covered. The compositor only stops calling back for frames.
    pub fn is_ignored(&self, now: Instant) -> bool {
        self.unanswered_since.is_some_and(|since| since + FRAME_CALLBACK_PATIENCE < now)
    }

    pub fn is_damaged(&self) -> bool {
        !self.damage.areas().is_empty()
    }

    /// Notes which canvases have come, gone or moved.
    pub fn arrange(&mut self, panes: &[Pane]) {
        let layout =
            canvases(panes).map(|pane| (Arc::downgrade(&pane.app), pane.rect, pane.stretch)).collect();
        let old = std::mem::replace(&mut self.layout, layout);
        for (one, other) in [(&old, &self.layout), (&self.layout, &old)] {
            let moved = one.iter().filter(|(app, rect, stretch)| {
                !other.iter().any(|same| same.0.ptr_eq(app) && same.1 == *rect && same.2 == *stretch)
            });
            moved.for_each(|(_, rect, _)| self.damage.add(rect.clipped(self.size)));
        }
    }

    /// Takes the apps' new frames too. Returns whether there were any.
    pub fn paint(&mut self, context: &egui::Context, panes: &[Pane]) -> Result<bool> {
        let mut presented = Vec::new();
        for pane in canvases(panes) {
            if let Some(area) = pane.take_damage() {
                self.damage.add(area.clipped(self.size));
                presented.push(&pane.app);
            }
        }
        if self.is_damaged() {
            self.draw(context, panes)?;
        }
        presented.iter().for_each(|app| app.frame_is_on_screen());
        Ok(!presented.is_empty())
    }

    fn draw(&mut self, context: &egui::Context, panes: &[Pane]) -> Result<()> {
        let side = |pixels: u32| NonZeroU32::new(pixels).unwrap_or(NonZeroU32::MIN);
        self.pixels.resize(side(self.size.width), side(self.size.height)).map_err(failed)?;
        let place = self.attach(panes);
        if self.put_if_all_bare(panes, place) {
            return Ok(());
        }
        let (mut buffer, width) = (self.pixels.buffer_mut().map_err(failed)?, self.size.width as usize);
        let last = std::mem::replace(&mut self.last_damage, self.damage.clone());
        let mut stale = std::mem::take(&mut self.damage);
        match buffer.age() {
            1 => {}
            2 => last.areas().iter().for_each(|&area| stale.add(area)),
            _ => stale.add(self.size.bounds()),
        }
        let Areas { drawn: areas, bare } = divide(&stale, &self.raster, panes, place, self.size);
        // The display copies the canvas while the controls are drawn.
        let puts = self.direct.as_ref().filter(|_| !bare.is_empty()).map(|direct| direct.put(&bare, place));
        for &area in &areas {
            // Apps' pixels go first, and only in their own panes.
            for (pane, part) in canvases(panes)
                .map(|pane| (pane, pane.rect.overlap(area)))
                .filter(|(_, part)| !part.is_empty())
            {
                pane.draw(part, &mut buffer, width);
            }
            self.raster.draw(context, &mut buffer, area);
        }
        let convert = |area: &Rect| softbuffer::Rect {
            x: area.x,
            y: area.y,
            width: side(area.width),
            height: side(area.height),
        };
        if self.is_wayland {
            // The first call asks for a frame callback, and winit holds the redraw back until that has come.
            self.window.pre_present_notify();
            self.window.request_redraw();
            self.unanswered_since.get_or_insert_with(Instant::now);
        }
        buffer.present_with_damage(&areas.iter().map(convert).collect::<Vec<_>>()).map_err(failed)?;
        if puts.is_some_and(|puts| puts.and_then(Puts::finish).is_err()) {
            self.do_without_direct();
            return self.draw(context, panes);
        }
        Ok(())
    }

    /// If only the app's own canvas has changed, and the display reads that itself, the window's buffer is left alone.
    /// That spares each frame a wait for the display. Returns whether all the damage is on screen.
    fn put_if_all_bare(&mut self, panes: &[Pane], place: Rect) -> bool {
        let Some(direct) = &self.direct else { return false };
        let Areas { drawn, bare } = divide(&self.damage, &self.raster, panes, place, self.size);
        let is_done = drawn.is_empty() && direct.put(&bare, place).and_then(Puts::finish).is_ok();
        if is_done {
            self.last_damage = std::mem::take(&mut self.damage);
        }
        is_done
    }

    /// Returns where the canvas of the tab's own app lies, or nowhere unless the display can read it.
    fn attach(&mut self, panes: &[Pane]) -> Rect {
        let pane = canvases(panes).next().filter(|pane| pane.stretch == Stretch::NONE);
        // While the window is resized, each canvas is shown too briefly to be worth mapping.
        let canvas = pane.and_then(|pane| {
            pane.app
                .canvas()
                .filter(|it| (it.size.width, it.size.height) == (pane.rect.width, pane.rect.height))
        });
        match self.direct.as_mut().map(|direct| direct.attach(canvas.as_ref())) {
            Some(Ok(())) => return canvas.and(pane).map(|pane| pane.rect).unwrap_or_default(),
            Some(Err(_)) => self.do_without_direct(),
            None => {}
        }
        Rect::default()
    }

    fn do_without_direct(&mut self) {
        self.direct.take().map(|mut direct| direct.attach(None));
        self.damage.add(self.size.bounds());
    }

    fn physical(&self, logical: f32) -> u32 {
        winit::dpi::LogicalUnit::new(logical).to_physical(self.window.scale_factor()).0
    }
}

fn canvases(panes: &[Pane]) -> impl Iterator<Item = &Pane> {
    panes.iter().filter(|pane| pane.has_canvas() && !pane.rect.is_empty())
}

/// The two ways in which damage reaches the screen.
struct Areas {
    /// These are put together in the window's buffer.
    drawn: Vec<Rect>,
    /// These hold nothing but the canvas that the display reads itself.
    bare: Vec<Rect>,
}

/// `place` is where that canvas lies.
fn divide(damage: &Damage, raster: &Raster, panes: &[Pane], place: Rect, size: Size) -> Areas {
    let mut areas = Areas { drawn: Vec::new(), bare: Vec::new() };
    for area in damage.areas().iter().map(|area| area.clipped(size)) {
        let frames = canvases(panes).skip(1).map(|pane| pane.rect.overlap(area));
        let (drawn, bare) = split(area, place, frames.fold(raster.cover(area), Rect::union));
        areas.drawn.extend(Some(drawn).filter(|area| !area.is_empty()));
        areas.bare.extend(Some(bare).filter(|area| !area.is_empty()));
    }
    areas
}

/// Cuts an area in two. The lower part is as much as lies on the canvas at `place`, below all that is over that.
fn split(area: Rect, place: Rect, covered: Rect) -> (Rect, Rect) {
    let (inside, bottom) = (area.overlap(place), area.y + area.height);
    let cut = if inside.width == area.width && inside.y + inside.height == bottom {
        inside.y.max(if covered.is_empty() { 0 } else { covered.y + covered.height })
    } else {
        bottom
    };
    (Rect { height: cut - area.y, ..area }, Rect { y: cut, height: bottom - cut, ..area })
}

fn failed(error: softbuffer::SoftBufferError) -> anyhow::Error {
    anyhow!("can't draw in the window: {error}")
}

fn icon() -> Option<Icon> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(ICON)).read_info().ok()?;
    let mut pixels = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut pixels).ok()?;
    Icon::from_rgba(pixels, frame.width, frame.height).ok()
}
