//! The window's hold on an app.

use super::details;
use super::tab::Tab;
use crate::{App, CanvasFile, Command, Page, UnsavedWork, View};
use pico_services::clipboard::MAX_TEXT;
use pico_services::display::{Event, Rect, Size};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An app that leaves input waiting this long, and draws nothing, is hung.
const PATIENCE: Duration = Duration::from_secs(5);
/// How often a hung app is looked at again.
const RECHECK_INTERVAL: Duration = Duration::from_millis(250);

/// Dropping the handle ends the app.
pub struct Handle {
    pub tab: Arc<Tab>,
}

impl Handle {
    fn paste(&self, text: String, is_selection: bool) {
        if text.len() <= MAX_TEXT {
            self.tab.screen.gestures().paste(text, is_selection, Instant::now());
        }
    }

    fn hangs_at(&self) -> Option<Instant> {
        let state = self.tab.state.lock();
        self.tab
            .screen
            .stalled_since()
            .filter(|_| !state.has_dialog && state.view.page == Page::Canvas)
            .map(|since| since + PATIENCE)
    }
}

impl App for Handle {
    fn id(&self) -> u64 {
        self.tab.id
    }

    fn tend(&self, is_in_front: bool, now: Instant) -> Option<Instant> {
        self.tab.tend(is_in_front, now)
    }

    fn view(&self) -> View {
        let mut view = self.tab.state.lock().view.clone();
        if self.hangs_at().is_some_and(|then| then <= Instant::now()) {
            view.page = Page::Hung;
        }
        view.may_lock_pointer = self.tab.screen.pointer_lock().is_granted();
        let has_played = self.tab.speaker.has_played()
            || self.tab.frames.lock().apps().any(|frame| frame.tab.speaker.has_played());
        View { muted: has_played.then(|| self.tab.speaker.is_muted()), ..view }
    }

    fn view_expires(&self) -> Option<Instant> {
        self.hangs_at().map(|then| then.max(Instant::now() + RECHECK_INTERVAL))
    }

    fn frames(&self) -> Vec<(Rect, Arc<dyn App>)> {
        self.tab.frames.lock().lay_out(self.tab.screen.size())
    }

    fn unsaved_work(&self) -> Vec<UnsavedWork> {
        self.tab.unsaved_work()
    }

    fn catch_up(&self) {
        self.tab.catch_up();
    }

    fn resize(&self, size: Size) {
        self.tab.screen.resize(size);
    }

    fn input(&self, event: Event) {
        let is_steady = self.tab.state.lock().steady_from.is_none_or(|from| from <= Instant::now());
        if is_steady || event.kind != Event::POINTER_DOWN {
            self.tab.screen.input(event);
        }
    }

    fn command(&self, command: Command) {
        let tab = &self.tab;
        match command {
            Command::End => return tab.end(),
            Command::EndForRestart => return tab.end_for_restart(),
            Command::SuspendUnsavedWork => return tab.suspend_unsaved_work(),
            Command::Paste(text) => return self.paste(text, false),
            Command::PasteSelection(text) => return self.paste(text, true),
            Command::ClearEditMenu => return tab.state.lock().view.wants_edit_menu = false,
            Command::Print(is_wanted) => return tab.answer_print_job(is_wanted),
            Command::Drop(path) => return tab.take_drop(path),
            Command::SkipRelease => return tab.skip_release(),
            Command::RevokePointerLock => return tab.screen.pointer_lock().revoke(),
            Command::Wait => tab.screen.forgive_stall(),
            Command::Park(is_parked) => {
                tab.state.lock().is_parked = is_parked;
                tab.speaker.set_parked(is_parked);
            }
            Command::Mute(is_muted) => tab.speaker.set_muted(is_muted),
            _ => return details::run_command(tab.clone(), command),
        }
        for frame in tab.frames.lock().apps() {
            frame.command(command.clone());
        }
        tab.window.remote.view_changed();
    }

    fn take_damage(&self) -> Option<Rect> {
        self.tab.screen.take_damage()
    }

    fn copy_pixels(&self, part: Rect, target: &mut [u32], stride: usize) {
        if let Some(canvas) = self.tab.screen.shown() {
            canvas.copy(part, target, stride);
        }
    }

    fn canvas(&self) -> Option<CanvasFile> {
        self.tab.screen.shown().map(|canvas| CanvasFile { file: canvas.file.clone(), size: canvas.size })
    }

    fn frame_is_on_screen(&self) {
        self.tab.screen.release();
        if !self.tab.screen.has_taken_preview() {
            self.tab.note_frame_on_screen();
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.tab.end();
    }
}
