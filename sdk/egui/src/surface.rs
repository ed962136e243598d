//! The canvas as egui's platform: it gives each pass its input, and shows its output.

use crate::accessibility::Accessibility;
use crate::fields::Fields;
use crate::fonts::AppFonts;
use crate::input::Input;
use crate::output::Output;
use egui::{Color32, Context, FullOutput, RawInput, ViewportId};
use pico_raster::Raster;
use pico_sdk::{Canvas, Event};
use std::io;
use std::time::{Duration, Instant};

/// An animation is drawn no more often than this.
const FRAME: Duration = Duration::from_micros(16_667);

/// For an app that runs its own loop: take the input, run a pass, show it, and wait.
pub struct Surface {
    context: Context,
    canvas: Canvas,
    raster: Raster,
    input: Input,
    output: Output,
    fields: Fields,
    accessibility: Accessibility,
    background: Color32,
    /// When the last pass took its input.
    began: Instant,
    /// When egui wants another pass, even with no input.
    repaint_at: Option<Instant>,
}

impl Surface {
    pub fn open(context: &Context) -> io::Result<Self> {
        // Or an idle app would use the CPU.
        context.all_styles_mut(|style| style.visuals.text_cursor.blink = false);
        pico_text::install(context, AppFonts::default());
        Ok(Self {
            context: context.clone(),
            canvas: Canvas::open()?,
            raster: Raster::default(),
            input: Input::new(),
            output: Output::default(),
            fields: Fields::default(),
            accessibility: Accessibility::default(),
            background: Color32::BLACK,
            began: Instant::now(),
            repaint_at: None,
        })
    }

    pub fn take_input(&mut self) -> RawInput {
        self.began = Instant::now();
        let mut input = self.input.take(self.canvas.size(), self.context.zoom_factor());
        self.fields.before_pass(&self.context, &mut input);
        input
    }

    /// Draws what has changed, and passes on what egui wants of the shell.
    pub fn show(&mut self, mut pass: FullOutput, background: Color32) -> io::Result<()> {
        let viewport = pass.viewport_output.remove(&ViewportId::ROOT);
        let (delay, commands) =
            viewport.map_or((Duration::MAX, Vec::new()), |it| (it.repaint_delay, it.commands));
        self.repaint_at = self.began.checked_add(delay.max(FRAME)).filter(|_| delay < Duration::MAX);
        if self.fields.after_pass(&self.context, &mut pass.platform_output) {
            self.repaint_at = Some(self.began);
        }
        let controls = pass.platform_output.accesskit_update.take();
        self.output.apply(&self.context, pass.platform_output, commands);

        if std::mem::replace(&mut self.background, background) != background {
            self.raster.forget();
        }
        let damage =
            self.raster.update(pass.shapes, pass.textures_delta, pass.pixels_per_point, self.canvas.size());
        let [red, green, blue, _] = background.to_array();
        for &area in damage.areas() {
            self.canvas.fill(area, u32::from_be_bytes([0, red, green, blue]));
            self.raster.draw(&self.context, self.canvas.pixels(), area);
        }
        if !damage.areas().is_empty() {
            self.canvas.present(damage.bounds())?;
        }
        self.accessibility.update(&self.context, controls);
        Ok(())
    }

    /// Waits until there is input or egui wants a pass, and returns true; or until the deadline, and returns false.
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<bool> {
        let end = deadline.into_iter().chain(self.repaint_at).min();
        let events = self.input.wait(end.map(|end| end.saturating_duration_since(Instant::now())))?;
        for &event in &events {
            match event.kind {
                Event::RESIZE => {
                    self.canvas = Canvas::open()?;
                    self.raster.forget();
                }
                Event::LINK => self.context.data_mut(|data| _ = data.insert_temp(crate::link_id(), true)),
                Event::RESUME | Event::SCREEN_READER..=Event::NODE_SELECT => {
                    self.input.add_own(self.accessibility.handle(&self.context, event));
                }
                _ => self.input.add(event, self.canvas.size(), self.context.zoom_factor()),
            }
        }
        Ok(!events.is_empty() || end == self.repaint_at)
    }
}
