//! One window on the screen, and drawing into it.

use crate::tabs::{Action, Tabs};
use crate::{FIRST_SIZE, Page, chrome, pages};
use anyhow::{Result, anyhow};
use egui_software_backend::{BufferMutRef, ColorFieldOrder, EguiSoftwareRender};
use pico_services::display::{MAX_SIDE, Size};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::Duration;
use winit::dpi::LogicalSize;
use winit::event_loop::ActiveEventLoop;
use winit::platform::x11::WindowAttributesExtX11;
use winit::window::Window;

/// Shows where a canvas has yet to catch up with a larger window.
const BACKDROP: u32 = 0x80_80_80;

pub struct Surface {
    pub window: Rc<Window>,
    pub egui: egui_winit::State,
    pixels: softbuffer::Surface<Rc<Window>, Rc<Window>>,
    renderer: EguiSoftwareRender,
}

impl Surface {
    pub fn open(event_loop: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Picodesk")
            .with_name("picodesk", "picodesk")
            .with_inner_size(LogicalSize::new(
                FIRST_SIZE.width as f32,
                FIRST_SIZE.height as f32 + chrome::HEIGHT,
            ))
            .with_min_inner_size(LogicalSize::new(640, 320));
        let window = Rc::new(event_loop.create_window(attributes)?);
        let pixels = softbuffer::Context::new(window.clone())
            .and_then(|context| softbuffer::Surface::new(&context, window.clone()));
        let context = egui::Context::default();
        context.options_mut(|options| {
            (options.zoom_with_keyboard, options.fallback_theme) = (false, egui::Theme::Light)
        });
        context.all_styles_mut(|style| {
            // Nothing moves by itself, so that an idle window uses no CPU.
            (style.animation_time, style.visuals.text_cursor.blink) = (0.0, false);
            style.text_styles.values_mut().for_each(|font| font.size += 1.5);
        });
        let scale = Some(window.scale_factor() as f32);
        let egui =
            egui_winit::State::new(context, egui::ViewportId::ROOT, &*window, scale, window.theme(), None);
        let renderer = EguiSoftwareRender::new(ColorFieldOrder::Bgra).with_caching(false);
        Ok(Self { pixels: pixels.map_err(|error| anyhow!("{error}"))?, window, egui, renderer })
    }

    /// The canvas's first row.
    pub fn top(&self) -> u32 {
        self.physical(chrome::HEIGHT)
    }

    pub fn canvas_size(&self) -> Size {
        let size = self.window.inner_size();
        let [width, height] =
            [size.width, size.height.saturating_sub(self.top())].map(|side| side.clamp(1, MAX_SIDE));
        Size { width, height, scale: self.physical(100.0) }
    }

    fn physical(&self, logical: f32) -> u32 {
        winit::dpi::LogicalUnit::new(logical).to_physical(self.window.scale_factor()).0
    }

    /// Returns what the user did, and how soon the controls want drawing again.
    pub fn draw(&mut self, tabs: &mut Tabs) -> Result<(Option<Action>, Option<Duration>)> {
        let view = tabs.all.get(tabs.current).and_then(|tab| tab.view());
        let has_canvas = view.as_ref().is_some_and(|view| view.page == Page::Canvas);
        let (context, mut action) = (self.egui.egui_ctx().clone(), None);
        let output = context.run_ui(self.egui.take_egui_input(&self.window), |ui| {
            action = chrome::show(ui, tabs, view.as_ref()).or(action.take());
            if !has_canvas {
                action = pages::show(ui, view.as_ref(), &tabs.known_apps).or(action.take());
            }
        });
        self.egui.handle_platform_output(&self.window, output.platform_output);
        let again =
            output.viewport_output.get(&egui::ViewportId::ROOT).map(|viewport| viewport.repaint_delay);

        let (size, top) = (self.window.inner_size(), self.top() as usize);
        let Some((width, height)) = NonZeroU32::new(size.width).zip(NonZeroU32::new(size.height)) else {
            return Ok((action, None));
        };
        let failed = |error: softbuffer::SoftBufferError| anyhow!("can't draw in the window: {error}");
        self.pixels.resize(width, height).map_err(failed)?;
        let mut buffer = self.pixels.buffer_mut().map_err(failed)?;
        let (width, height) = (size.width as usize, size.height as usize);
        if let Some(app) = tabs.app().filter(|_| has_canvas) {
            // The app's pixels go first, and only below the controls.
            let below = buffer.get_mut(top * width..).unwrap_or_default();
            app.take_frame(&mut |frame, size| blit(frame, size, below, width));
        }
        let shapes = context.tessellate(output.shapes, output.pixels_per_point);
        let mut target = BufferMutRef::new(zerocopy::transmute_mut!(&mut *buffer), width, height);
        self.renderer.render(&mut target, &shapes, &output.textures_delta, output.pixels_per_point);
        buffer.present().map_err(failed)?;
        tabs.app().filter(|_| has_canvas).inspect(|app| app.frame_is_on_screen());
        Ok((action, again))
    }
}

fn blit(frame: &[u32], size: Size, target: &mut [u32], width: usize) {
    let mut rows = frame.chunks_exact(size.width.max(1) as usize);
    for row in target.chunks_exact_mut(width) {
        let source = rows.next().unwrap_or_default();
        let (covered, rest) = row.split_at_mut(source.len().min(width));
        // The top byte must be zero: some displays would take it for transparency.
        covered.iter_mut().zip(source).for_each(|(to, from)| *to = from & 0x00ff_ffff);
        rest.fill(BACKDROP);
    }
}
