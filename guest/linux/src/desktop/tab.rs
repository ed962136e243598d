//! The tab and the shell's services, as the bridge wants them.

use super::session;
use crate::startup;
use alloc::vec::Vec;
use pico_os::Errno;
use pico_os::display::Display;
use pico_os::services::{Chunk, Client, clipboard, tab};
use pico_services::clipboard::Format;
use pico_services::display::{Event, GRAPHICAL, Rect, Size};
use pico_services::tab::Cursor;

const TITLE_FONT: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";

pub struct Tab {
    display: Display,
    services: Client,
    /// This launch has begun from a snapshot of the start-up, and the bridge has yet to hear of it.
    is_new_launch: bool,
}

impl Tab {
    pub fn new(display: Display, services: Client) -> Self {
        Self { display, services, is_new_launch: false }
    }

    /// Asks for what a program expects of a window: every key, and a say in its closing.
    pub fn act_as_window(&self) {
        check("ask for every key", tab::set_scancodes(&self.services, true));
        check("take the shortcuts", tab::take_shortcuts(&self.services, true));
        check("ask to hear of closing", tab::ask_before_closing(&self.services));
    }

    pub fn take_new_launch(&mut self) -> bool {
        core::mem::take(&mut self.is_new_launch)
    }

    pub fn grant_path(&self, grant: u32) -> Option<Vec<u8>> {
        check("find a dropped file", tab::grant_path(&self.services, grant))
    }

    pub fn has_events(&mut self) -> bool {
        if startup::take_new_launch() {
            self.display.forget_events();
            self.is_new_launch = true;
        }
        self.display.poll_events() == Ok(true)
    }

    pub fn next_event(&mut self) -> Option<Event> {
        let event = self.has_events().then(|| self.display.next_event())??;
        if matches!(event.kind, Event::FOCUS | Event::POINTER_DOWN | Event::KEY_DOWN) {
            // The user may have changed a granted file just before.
            crate::fs::node::start_epoch();
        }
        Some(event)
    }
}

impl pico_x11::Tab for Tab {
    fn open_canvas(&mut self) -> Option<Size> {
        check("open a canvas", self.display.open_canvas(GRAPHICAL))
    }

    fn is_presenting(&self) -> bool {
        self.display.is_presenting()
    }

    fn pixels(&mut self) -> Option<&mut [u32]> {
        check("draw on the canvas", self.display.pixels()).map(|(pixels, _)| pixels)
    }

    fn present(&mut self, changed: Rect) {
        self.display.present(changed);
    }

    fn preview(&mut self) {
        self.display.preview();
    }

    fn set_title(&mut self, title: &str) {
        check("set the title", tab::set_title(&self.services, title));
    }

    fn set_icon(&mut self, pixels: &[u8]) {
        check("set the icon", tab::set_icon(&self.services, pixels));
    }

    fn set_unsaved(&mut self, is_unsaved: bool) {
        check("tell of unsaved work", tab::set_unsaved(&self.services, is_unsaved));
    }

    fn set_cursor(&mut self, cursor: Cursor) {
        check("set the cursor", tab::set_cursor(&self.services, cursor as u32));
    }

    fn set_caret(&mut self, caret: Rect) {
        check("place the caret", tab::set_caret(&self.services, caret));
    }

    fn read_clipboard(&mut self, format: Format) -> Option<Vec<u8>> {
        match Chunk::join(&|offset| clipboard::read(&self.services, format, offset)) {
            // The clipboard lacks this format, or the user has turned pasting by a middle click off.
            Err(Errno::NOENT | Errno::ACCES) => None,
            outcome => check("paste", outcome),
        }
    }

    fn write_clipboard(&mut self, format: Format, bytes: &[u8]) -> bool {
        match clipboard::write(&self.services, format, bytes) {
            // Programs select text by themselves too, which stays their own.
            Err(Errno::ACCES) if format == Format::Selection => false,
            outcome => check("copy", outcome).is_some(),
        }
    }

    fn title_font(&mut self) -> Option<Vec<u8>> {
        let font = session::read_file(TITLE_FONT.as_bytes());
        font.inspect_err(|errno| log::warn!("dialogs get no titles: {TITLE_FONT} gives error {}", errno.0))
            .ok()
    }
}

/// Logs a failure, unless it is only that there is no window.
pub fn check<T>(task: &str, outcome: pico_os::Result<T>) -> Option<T> {
    if let Err(errno) = &outcome
        && *errno != Errno::NOTSUP
    {
        log::warn!("can't {task}: {errno:?}");
    }
    outcome.ok()
}
