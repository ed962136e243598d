//! Runs an app's frames, and saves its state between them.

use crate::storage::Files;
use crate::{App, AppCreator, CreationContext, Error, Frame, IntegrationInfo, Result};
use egui::{Color32, Context, ViewportCommand, ViewportEvent, ViewportId};
use pico_egui::Surface;
use std::io;
use std::time::{Duration, Instant};

/// The longest that the user's input goes unsaved.
const SAVE_DELAY: Duration = Duration::from_secs(1);
#[cfg(feature = "persistence")]
const MEMORY_KEY: &str = "egui";

pub struct Runner<'app> {
    app: Box<dyn 'app + App>,
    context: Context,
    surface: Surface,
    frame: Frame,
    /// `None` while no frame has run since the last save, so that an idle app never wakes.
    save_at: Option<Instant>,
    /// The app has asked to close. It may change its mind in the next frame.
    is_closing: bool,
}

impl<'app> Runner<'app> {
    pub fn new(creator: AppCreator<'app>) -> Result<Self> {
        let context = Context::default();
        let storage = Files::default();
        #[cfg(feature = "persistence")]
        if let Some(saved) = crate::get_value(&storage, MEMORY_KEY) {
            context.memory_mut(|memory| *memory = saved);
        }
        let surface = Surface::open(&context).map_err(Error::Canvas)?;
        let creation = CreationContext {
            egui_ctx: context.clone(),
            integration_info: IntegrationInfo::default(),
            storage: Some(&storage),
            gl: None,
        };
        let app = creator(&creation).map_err(Error::AppCreation)?;
        let frame = Frame { info: IntegrationInfo::default(), storage: Some(Box::new(storage)) };
        Ok(Self { app, context, surface, frame, save_at: None, is_closing: false })
    }

    pub fn run(mut self) -> Result {
        while self.run_frame().map_err(Error::Canvas)? {
            self.wait().map_err(Error::Canvas)?;
        }
        self.save();
        #[cfg(feature = "glow")]
        self.app.on_exit(None);
        #[cfg(not(feature = "glow"))]
        self.app.on_exit();
        Ok(())
    }

    /// Returns whether the app goes on.
    fn run_frame(&mut self) -> io::Result<bool> {
        let began = Instant::now();
        let mut input = self.surface.take_input();
        let has_input = !input.events.is_empty();
        if self.is_closing {
            input.viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
        }
        self.app.raw_input_hook(&self.context, &mut input);
        let pass = self.context.run_ui(input, |ui| {
            self.app.logic(ui.ctx(), &mut self.frame);
            #[expect(deprecated, reason = "older apps draw there")]
            self.app.update(ui.ctx(), &mut self.frame);
            self.app.ui(ui, &mut self.frame);
        });
        let commands = pass.viewport_output.get(&ViewportId::ROOT).map_or(&[][..], |root| &root.commands);
        if self.is_closing && !commands.contains(&ViewportCommand::CancelClose) {
            return Ok(false);
        }
        self.is_closing = commands.contains(&ViewportCommand::Close);
        self.surface.show(pass, self.background())?;
        self.frame.info.cpu_usage = Some(began.elapsed().as_secs_f32());

        let interval = self.app.auto_save_interval();
        let due = began.checked_add(if has_input { interval.min(SAVE_DELAY) } else { interval });
        self.save_at = self.save_at.into_iter().chain(due).min();
        Ok(true)
    }

    /// Returns when another frame is needed. State is saved meanwhile, once that is due.
    fn wait(&mut self) -> io::Result<()> {
        if self.is_closing {
            return Ok(());
        }
        loop {
            if self.save_at.take_if(|due| *due <= Instant::now()).is_some() {
                self.save();
                if self.context.has_requested_repaint() {
                    return Ok(());
                }
            }
            if self.surface.wait(self.save_at)? {
                return Ok(());
            }
        }
    }

    fn background(&self) -> Color32 {
        let colour = self.app.clear_color(&self.context.global_style().visuals);
        let [red, green, blue, _] = colour.map(|channel| (channel * 255.0).round() as u8);
        Color32::from_rgb(red, green, blue)
    }

    fn save(&mut self) {
        let Some(storage) = self.frame.storage_mut() else { return };
        #[cfg(feature = "persistence")]
        if self.app.persist_egui_memory() {
            self.context.memory(|memory| crate::set_value(storage, MEMORY_KEY, memory));
        }
        self.app.save(storage);
        storage.flush();
    }
}
