//! Stands in for eframe 0.34, so that its apps run on Picodesk with no change to their source:
//!
//! ```toml
//! eframe = { package = "pico-eframe", path = "pico/eframe" }
//! ```

mod app;
pub mod icon_data;
mod options;
mod runner;
mod storage;
pub mod web;

pub use app::{App, AppCreator, CreationContext, Frame, IntegrationInfo, glow};
pub use egui::{self, emath, epaint};
pub use options::{HardwareAcceleration, NativeOptions, Renderer, WebOptions};
pub use storage::{APP_KEY, Storage, storage_dir};
#[cfg(feature = "ron")]
pub use storage::{get_value, set_value};
pub use web::{WebLogger, WebRunner, wasm_bindgen, web_sys};

use runner::Runner;
use std::{fmt, io};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    AppCreation(Box<dyn std::error::Error + Send + Sync>),
    /// The app has no canvas, as under `picodesk run`, or has lost it.
    Canvas(io::Error),
}

/// Returns when the app has asked to close.
pub fn run_native(app_name: &str, options: NativeOptions, creator: AppCreator<'_>) -> Result {
    pico_sdk::tab::set_title(options.viewport.title.as_deref().unwrap_or(app_name));
    Runner::new(creator)?.run()
}

/// Runs an app that is only a function.
pub fn run_ui_native(
    app_name: &str,
    options: NativeOptions,
    show: impl FnMut(&mut egui::Ui, &mut Frame) + 'static,
) -> Result {
    struct Function<F>(F);

    impl<F: FnMut(&mut egui::Ui, &mut Frame)> App for Function<F> {
        fn ui(&mut self, ui: &mut egui::Ui, frame: &mut Frame) {
            (self.0)(ui, frame);
        }
    }

    run_native(app_name, options, Box::new(|_| Ok(Box::new(Function(show)))))
}

#[deprecated = "use `run_ui_native`"]
pub fn run_simple_native(
    app_name: &str,
    options: NativeOptions,
    mut update: impl FnMut(&egui::Context, &mut Frame) + 'static,
) -> Result {
    run_ui_native(app_name, options, move |ui, frame| update(ui.ctx(), frame))
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AppCreation(error) => write!(out, "the app could not be created: {error}"),
            Self::Canvas(error) => write!(out, "the app can't use its canvas: {error}"),
        }
    }
}

impl std::error::Error for Error {}
