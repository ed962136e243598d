//! What an app implements, and what it is given.

use crate::storage::Storage;
use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

pub type AppCreator<'app> =
    Box<dyn 'app + FnOnce(&CreationContext<'_>) -> Result<Box<dyn 'app + App>, Box<dyn Error + Send + Sync>>>;

/// Only so that apps can name OpenGL's context. They are never given one.
pub mod glow {
    pub enum Context {}
}

pub trait App {
    /// Is called before each [`Self::ui`].
    fn logic(&mut self, _context: &egui::Context, _frame: &mut Frame) {}

    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut Frame);

    #[deprecated = "use `ui`"]
    fn update(&mut self, _context: &egui::Context, _frame: &mut Frame) {}

    fn as_any_mut(&mut self) -> Option<&mut dyn Any> {
        None
    }

    /// A tab may be closed with no warning, so this is called within a second of the user's input too.
    fn save(&mut self, _storage: &mut dyn Storage) {}

    /// Is called only when the app has itself asked to close.
    #[cfg(feature = "glow")]
    fn on_exit(&mut self, _gl: Option<&glow::Context>) {}

    /// Is called only when the app has itself asked to close.
    #[cfg(not(feature = "glow"))]
    fn on_exit(&mut self) {}

    fn auto_save_interval(&self) -> Duration {
        Duration::from_secs(30)
    }

    /// Red, green, blue and alpha. A canvas is opaque, so the alpha is ignored.
    fn clear_color(&self, _visuals: &egui::Visuals) -> [f32; 4] {
        egui::Color32::from_gray(8).to_normalized_gamma_f32()
    }

    fn persist_egui_memory(&self) -> bool {
        true
    }

    fn raw_input_hook(&mut self, _context: &egui::Context, _input: &mut egui::RawInput) {}
}

pub struct CreationContext<'s> {
    pub egui_ctx: egui::Context,
    pub integration_info: IntegrationInfo,
    pub storage: Option<&'s dyn Storage>,
    pub gl: Option<Arc<glow::Context>>,
}

#[derive(Clone, Debug, Default)]
pub struct IntegrationInfo {
    /// How long the last frame took, in seconds.
    pub cpu_usage: Option<f32>,
}

pub struct Frame {
    pub(crate) info: IntegrationInfo,
    pub(crate) storage: Option<Box<dyn Storage>>,
}

impl Frame {
    pub fn is_web(&self) -> bool {
        false
    }

    pub fn info(&self) -> &IntegrationInfo {
        &self.info
    }

    pub fn storage(&self) -> Option<&dyn Storage> {
        self.storage.as_deref()
    }

    pub fn storage_mut(&mut self) -> Option<&mut (dyn Storage + 'static)> {
        self.storage.as_deref_mut()
    }

    pub fn gl(&self) -> Option<&Arc<glow::Context>> {
        None
    }
}
