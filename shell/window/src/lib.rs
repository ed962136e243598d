//! The shell's window. Its own controls are drawn with egui; an app's pixels are copied in below them.

mod chrome;
mod events;
mod input;
mod pages;
mod surface;
mod tabs;

pub use events::{Desktop, Remote};

use pico_services::display::{Event, Size};

/// The size of a tab in a new window.
pub const FIRST_SIZE: Size = Size { width: 1100, height: 664, scale: 100 };

/// What the window needs of the rest of the shell.
pub trait Shell {
    /// Starts opening what the user typed. The app calls [`Remote::redraw`] whenever its view or frame changes.
    fn open(&self, link: &str) -> Box<dyn App>;
    /// The title and link of each app for the start page.
    fn known_apps(&self) -> Vec<(String, String)>;
}

/// The app in a tab. Dropping it ends the app.
pub trait App: Send {
    fn view(&self) -> View;
    fn resize(&self, size: Size);
    fn input(&self, event: Event);
    /// Shows `draw` the newest frame, and lets the app go on to the next.
    fn take_frame(&self, draw: &mut dyn FnMut(&[u32], Size));
    /// The frame that was taken has gone to the display.
    fn frame_is_on_screen(&self);
}

/// What to say about an app. Every string is plain text on one line, or on several for a page.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub link: String,
    /// `HOST/APP`; empty if the link isn't one.
    pub name: String,
    pub title: String,
    pub label: Option<Label>,
    pub page: Page,
    /// Shown beside the label while a running app waits.
    pub notice: Option<String>,
}

/// The facts that no app can draw over.
#[derive(Clone, Debug)]
pub struct Label {
    /// Each with whether it is a warning.
    pub facts: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    /// With the bytes fetched so far, and in all.
    Loading(u64, u64),
    Canvas,
    /// What an app with no canvas has printed.
    Text(String),
    /// A heading, and the details.
    Ended(String, String),
}

impl Default for Page {
    fn default() -> Self {
        Self::Loading(0, 0)
    }
}
