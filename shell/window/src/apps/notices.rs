//! Turns what the services and the core say of an app into what its tab shows.

use super::label;
use super::standing::Standing;
use super::tab::{State, Tab};
use crate::{Download, Page, Suspension};
use pico_client::ending::Ending;
use pico_client::label::{Beginning, Label};
use pico_control::cache::Progress;
use pico_profile::text::{self, TerminalFilter};
use pico_services::display::Event;
use pico_services::session::Stream;
use pico_shell_services::observer::{Notice, Observer};

/// How much of what an app prints is kept to show, in bytes.
const MAX_PRINTED: usize = 16 << 10;

/// The end of what an app has printed, as plain text.
#[derive(Default)]
pub struct Printed {
    filter: TerminalFilter,
    text: String,
}

impl Printed {
    pub fn text(&self) -> &str {
        &self.text
    }

    fn append(&mut self, bytes: &[u8]) {
        let plain = self.filter.pass(bytes, false);
        let is_shown = |letter: &char| letter.is_whitespace() || text::is_plain(*letter);
        self.text.extend(String::from_utf8_lossy(&plain).chars().filter(is_shown));
        let excess = self.text.ceil_char_boundary(self.text.len().saturating_sub(MAX_PRINTED));
        self.text.drain(..excess);
    }
}

impl Observer for Tab {
    fn write(&self, stream: Stream, bytes: &[u8]) -> std::io::Result<()> {
        if let Some(console) = &self.window.shared.console {
            console.write(stream, bytes)?;
        }
        let mut state = self.state.lock();
        state.printed.append(bytes);
        // Toolkits print warnings as they start, which should not stand in for the app.
        if state.view.page != Page::Canvas && !state.view.is_graphical {
            state.view.page = Page::Text(state.printed.text().into());
            self.window.remote.view_changed();
        }
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        let mut state = self.state.lock();
        match notice {
            Notice::Frame => {
                let has_view_changed = state.note_frame();
                // The window's thread wakes at once, and would have to wait for this lock.
                drop(state);
                if has_view_changed {
                    self.window.remote.view_and_pixels_changed();
                } else {
                    self.window.remote.pixels_changed();
                }
                return;
            }
            Notice::Label(label) => self.note_label(&mut state, *label),
            Notice::Started => {
                state.sleep.has_snapshot = false;
                state.sleep.has_started = true;
                if std::mem::take(&mut state.sleep.wakes_for_input) {
                    self.visit.suspend(true);
                }
            }
            Notice::NotSuspended(cause) => {
                state.sleep.suspension = Suspension::Failed(text::one_line(&cause, 300))
            }
            Notice::Afresh(reason) => state.view.notice = Some(format!("Started afresh: {reason}")),
            Notice::Progress(progress) => {
                state.note_progress(progress);
                // An app that waits for a download is not hung.
                self.screen.forgive_stall();
            }
            Notice::Listening => {
                state.sleep.is_listening = true;
                if state.is_loading() {
                    state.view.page = Page::Blank;
                }
            }
            Notice::CanvasReleased if state.view.page == Page::Canvas => state.view.page = Page::Asleep,
            Notice::Graphical => state.view.is_graphical = true,
            Notice::Waiting(cause) => {
                state.sleep.is_waiting_for_image = cause.is_some();
                // The cause is in the app's own words, which never go beside the label.
                state.view.notice =
                    cause.map(|_| "Waiting for the network, to fetch more of this app".into());
            }
            Notice::DataBusy => {
                state.view.notice = Some("Another tab has its data: settings won't last".into())
            }
            Notice::Finished(status) => {
                state.view.notice = Some(format!("Finished, with status {status}"));
                let ending = Ending::Exited(status);
                state.view.fallback = self.fallback_after(&ending, &state);
                if state.view.fallback.is_some() {
                    state.view.page = label::last_page(&ending, &state.view.name, state.printed.text(), true);
                }
                state.ending = Some(ending);
                self.changed.notify_all();
            }
            _ => return,
        }
        drop(state);
        self.window.remote.view_changed();
    }
}

impl Tab {
    /// Call it when the label, or what the app has been given, has changed.
    pub fn update_facts(&self, state: &mut State) {
        let Some(label) = &state.label else { return };
        state.view.facts = label::facts(label);
        state.view.facts.extend(label::permissions(state.standing.as_ref(), &self.granted.list()));
    }

    /// Call it when the profile has changed.
    pub fn update_standing(&self) {
        let Some(label) = self.state.lock().label.clone() else { return };
        let standing = self.read_standing(&label, true);
        let mut state = self.state.lock();
        if state.standing != standing {
            state.standing = standing;
            self.update_facts(&mut state);
            self.window.remote.view_changed();
        }
    }

    fn read_standing(&self, label: &Label, looks_for_update: bool) -> Option<Standing> {
        let standing = Standing::read(&self.window.setup.profile.known_apps(), label, looks_for_update);
        standing.inspect_err(|error| log::warn!("the label lacks what {} may do: {error:#}", label.name)).ok()
    }

    /// Tells an app that has offered its controls whether a screen reader wants them.
    pub fn tell_of_screen_reader(&self, state: &mut State) {
        let is_wanted = state.offers_tree && self.window.has_screen_reader();
        if std::mem::replace(&mut state.is_tree_wanted, is_wanted) != is_wanted {
            state.view.tree = None;
            self.screen.input(Event {
                kind: Event::SCREEN_READER,
                code: is_wanted.into(),
                ..Event::default()
            });
        }
    }

    fn note_label(&self, state: &mut State, label: Label) {
        if state.view.page == Page::Resolving {
            state.view.page = Page::Starting;
        }
        state.view.title = label.title.clone();
        state.view.icon = label.icon.clone().map(Into::into);
        self.window.remember_icon(&state.view.name, state.view.icon.clone());
        if label.beginning == Beginning::Resumed {
            let is_dark = self.window.surroundings().is_dark;
            self.screen.input(Event { kind: Event::THEME, code: is_dark.into(), ..Event::default() });
        } else {
            state.has_unsaved_work = false;
            self.screen.forget_suspension();
            if state.sleep.has_snapshot && state.view.notice.is_none() {
                state.view.notice = Some("Started afresh: no snapshot of it was kept".into());
            }
            state.sleep.has_snapshot = false;
        }
        // Any other launch has just been given the newest release that is here.
        state.standing = self.read_standing(&label, label.beginning == Beginning::Resumed);
        state.label = Some(label);
        state.offers_tree = false;
        state.is_tree_wanted = false;
        state.view.tree = None;
        state.icon_count = 0;
        self.update_facts(state);
    }
}

impl State {
    fn is_loading(&self) -> bool {
        matches!(self.view.page, Page::Resolving | Page::Loading(..) | Page::Starting | Page::Asleep)
    }

    /// A download fills the page until the app shows something, and after that goes beside the label.
    fn note_progress(&mut self, progress: Progress) {
        self.sleep.is_waiting_for_image = !progress.finished;
        self.view.download = None;
        if progress.finished {
            return;
        }
        let download = Download { done: progress.done, total: progress.total };
        if self.is_loading() {
            self.view.page = Page::Loading(download);
        } else {
            self.view.download = Some(download);
        }
    }

    /// Returns whether the view has changed.
    fn note_frame(&mut self) -> bool {
        // The terminal of a program that has failed must not cover the way back.
        if self.view.fallback.is_some() {
            return false;
        }
        self.has_drawn |= self.view.is_graphical;
        let has_changed = self.view.page != Page::Canvas || self.view.download.is_some();
        self.view.page = Page::Canvas;
        // The report that ends a download may have been dropped.
        self.view.download = None;
        self.sleep.is_waiting_for_image = false;
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_long_output_is_kept() {
        let mut printed = Printed::default();
        printed.append("é".repeat(MAX_PRINTED).as_bytes());
        printed.append(b"\x1b[31mend");
        assert!(printed.text().len() <= MAX_PRINTED && printed.text().ends_with("éend"));
    }

    #[test]
    fn a_download_never_covers_an_app_that_has_drawn() {
        let mut state = State::default();
        state.note_frame();
        state.note_progress(Progress { done: 1, total: 2, finished: false });
        assert_eq!(state.view.page, Page::Canvas);
        assert_eq!(state.view.download, Some(Download { done: 1, total: 2 }));
    }

    #[test]
    fn a_second_frame_leaves_the_controls_alone() {
        let mut state = State::default();
        assert!(state.note_frame());
        assert!(!state.note_frame());
    }
}
