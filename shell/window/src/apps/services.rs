//! The services that only an app in the window has. The tab service is here, and the others are joined to the tab.

use super::shared_clipboard::SharedClipboard;
use super::tab::Tab;
use super::window::Asker;
use super::{devices, frames};
use crate::Destination;
use pico_abi::AppId;
use pico_client::Outlet;
use pico_client::label::Beginning;
use pico_names::Link;
use pico_profile::config::Setup;
use pico_profile::text;
use pico_services::{Datagram, Exchange, Refusal, accessibility, audio, clipboard, documents, printing, tab};
use pico_shell_services::accessibility::Tree;
use pico_shell_services::clipboard::Clipboard;
use pico_shell_services::display::Screen;
use pico_shell_services::documents::{Dialog, DocumentHost, Documents, Instance};
use pico_shell_services::host::WindowServices;
use pico_shell_services::links;
use pico_shell_services::upload::{Piece, Upload};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

const CONFLICT_NOTICE: &str = "Not saved: another program has changed the file";

/// For one container.
pub struct Services {
    tab: Arc<Tab>,
    documents: Documents,
    clipboard: Clipboard,
    tree: Upload,
    pdf: Upload,
}

impl WindowServices for Services {
    fn serve(&mut self, outlet: &Outlet, datagram: &Datagram<'_>) -> Result<(), Refusal> {
        let exchange = datagram.exchange;
        match exchange.port {
            tab::PORT => {
                let (request, tail) = datagram.decode()?;
                self.serve_tab(outlet, exchange, request, tail)?;
                self.tab.window.remote.view_changed();
                Ok(())
            }
            clipboard::PORT => {
                let (request, tail) = datagram.decode()?;
                self.clipboard.serve(&self.tab.screen, outlet, exchange, request, tail)
            }
            accessibility::PORT => {
                let (accessibility::Request::Write { offset, last }, bytes) = datagram.decode()?;
                if let Some(tree) =
                    self.tree.add(&Piece { offset, bytes, is_last: last }, accessibility::MAX_TREE)?
                {
                    self.set_tree(Tree::parse(&tree)?);
                }
                outlet.reply(exchange, &(), &[]);
                Ok(())
            }
            printing::PORT => {
                let (printing::Request::Write { offset, last }, bytes) = datagram.decode()?;
                if !self.tab.screen.gestures().has_been_used {
                    return Err(Refusal::Denied);
                }
                if let Some(pdf) =
                    self.pdf.add(&Piece { offset, bytes, is_last: last }, printing::MAX_SIZE)?
                {
                    self.tab.offer_to_print(pdf)?;
                }
                outlet.reply(exchange, &(), &[]);
                Ok(())
            }
            documents::PORT => {
                let (request, tail) = datagram.decode()?;
                self.documents.serve(outlet, exchange, request, tail)
            }
            audio::PORT => {
                let (audio::Request::Play, frames) = datagram.decode()?;
                outlet.reply(exchange, &self.play(frames)?, &[]);
                Ok(())
            }
            _ => Err(Refusal::Unsupported),
        }
    }
}

impl Services {
    pub fn new(tab: Arc<Tab>) -> Self {
        let clipboard = Clipboard::new(Box::new(SharedClipboard(tab.window.remote.clone())));
        Self {
            documents: Documents::new(tab.clone()),
            clipboard,
            tree: Upload::default(),
            pdf: Upload::default(),
            tab,
        }
    }

    fn set_tree(&self, tree: Tree) {
        let mut state = self.tab.state.lock();
        state.offers_tree = true;
        self.tab.tell_of_screen_reader(&mut state);
        if state.is_tree_wanted {
            state.view.tree = Some(Arc::new(tree));
            self.tab.window.remote.view_changed();
        }
    }

    /// Only an app that the user has clicked or typed in may make a sound. Returns how many frames wait.
    fn play(&self, frames: &[u8]) -> Result<u32, Refusal> {
        if !self.tab.screen.gestures().has_been_used {
            return Err(Refusal::Denied);
        }
        let had_played = self.tab.speaker.has_played();
        let queued = self.tab.speaker.play(frames)?;
        if had_played != self.tab.speaker.has_played() {
            // The tab gains a button to mute it.
            self.tab.window.remote.view_changed();
        }
        Ok(queued)
    }

    fn serve_tab(
        &self,
        outlet: &Outlet,
        exchange: Exchange,
        request: tab::Request,
        tail: &[u8],
    ) -> Result<(), Refusal> {
        let tab = &self.tab;
        let text = if request == tab::Request::Icon { "" } else { links::text_of(tail)? };
        let link = || text.parse::<Link>().map_err(|_| Refusal::Malformed);
        match request {
            tab::Request::Title => self.set_title(text.trim()),
            tab::Request::Cursor(cursor) => tab.state.lock().view.cursor = cursor,
            tab::Request::Caret(rect) => {
                tab.state.lock().view.caret = Some(rect).filter(|rect| !rect.is_empty())
            }
            tab::Request::AcceptLinks => tab.state.lock().accepts_links = true,
            tab::Request::Unsaved(is_unsaved) => tab.state.lock().has_unsaved_work = is_unsaved,
            tab::Request::Scancodes(is_on) => tab.screen.set_wants_scancodes(is_on),
            tab::Request::LockPointer(true) => {
                if !tab.screen.pointer_lock().request(Instant::now()) {
                    return Err(Refusal::Denied);
                }
            }
            tab::Request::LockPointer(false) => tab.screen.pointer_lock().release(),
            tab::Request::TakeShortcuts(takes) => tab.state.lock().view.takes_shortcuts = takes,
            tab::Request::AskBeforeClosing => tab.state.lock().view.asks_before_closing = true,
            tab::Request::Icon => self.set_icon(tail)?,
            tab::Request::EditMenu if !tab.screen.take_gesture() => return Err(Refusal::Denied),
            tab::Request::EditMenu => tab.state.lock().view.wants_edit_menu = true,
            tab::Request::GrantPath(wanted) => {
                let mut grants = tab.granted.list().into_iter();
                let (_, grant) = grants.find(|(number, _)| *number == wanted).ok_or(Refusal::Unknown)?;
                outlet.reply(exchange, &(), grant.guest.as_bytes());
                return Ok(());
            }
            tab::Request::Link => {
                let mut state = tab.state.lock();
                state.sleep.has_new_link = false;
                outlet.reply(exchange, &(), state.view.link.as_bytes());
                return Ok(());
            }
            // An app that resumes says again where it was, which must not undo a link that came while it slept.
            tab::Request::SetLink if tab.state.lock().sleep.has_new_link => {}
            tab::Request::SetLink => self.set_link(link()?)?,
            tab::Request::Follow => links::open_link(text, Some(&tab.screen), |link| self.follow(link))?,
            tab::Request::Embed(rect) => {
                let number = frames::open(tab, &link()?, rect)?;
                outlet.reply(exchange, &number, &[]);
                return Ok(());
            }
            tab::Request::Move(frame, rect) => tab.frames.lock().place(frame, rect)?,
            tab::Request::Dismiss(frame) => tab.frames.lock().dismiss(frame)?,
        }
        outlet.reply(exchange, &(), &[]);
        Ok(())
    }

    /// An empty title brings back the publisher's.
    fn set_title(&self, title: &str) {
        let mut state = self.tab.state.lock();
        state.view.title = match &state.label {
            Some(label) if title.is_empty() => label.title.clone(),
            _ => text::one_line(title, 100),
        };
        self.tab.update_history(&mut state);
    }

    /// The controls keep a texture for each icon that they have drawn, so an app may give only a few.
    fn set_icon(&self, pixels: &[u8]) -> Result<(), Refusal> {
        if pixels.len() != 4 * tab::ICON_SIDE * tab::ICON_SIDE {
            return Err(Refusal::Malformed);
        }
        let mut state = self.tab.state.lock();
        if state.icon_count == tab::MAX_ICONS {
            return Err(Refusal::Full);
        }
        state.icon_count += 1;
        state.view.icon = Some(pixels.into());
        Ok(())
    }

    /// Only the path is the app's to choose: the name and the key stay as they were verified.
    fn set_link(&self, mut link: Link) -> Result<(), Refusal> {
        let mut state = self.tab.state.lock();
        let present: Link = state.view.link.parse().map_err(|_| Refusal::Failed)?;
        link.record = present.record;
        let text = link.to_string();
        // With the key put back, it must still be a link that means the same.
        let means_the_same = text.parse::<Link>().is_ok_and(|again| again == link);
        if !means_the_same || link.name() != state.view.name {
            return Err(Refusal::Denied);
        }
        state.view.link = text;
        self.tab.update_history(&mut state);
        Ok(())
    }

    /// A frame's link never replaces the app that the frame is in.
    fn follow(&self, link: &Link) {
        let tab = &self.tab;
        let mut state = tab.state.lock();
        // If this starts the same app again, this instance must make way.
        state.is_parked |= !tab.is_embedded() && link.name() == state.view.name;
        drop(state);
        let destination = if tab.is_embedded() { Destination::Beside } else { Destination::Here };
        let app = tab.window.find_or_start(&link.to_string(), Asker::App);
        tab.window.remote.place(app, destination);
    }
}

impl DocumentHost for Tab {
    fn setup(&self) -> &Setup {
        &self.window.setup
    }

    fn screen(&self) -> &Screen {
        &self.screen
    }

    fn instance(&self) -> Option<Instance> {
        let state = self.state.lock();
        let label = state.label.as_ref()?;
        Some(Instance {
            app: AppId(label.app),
            name: state.view.name.clone(),
            tab: self.id,
            is_resumed: label.beginning == Beginning::Resumed,
        })
    }

    fn begin_dialog(&self) -> bool {
        let had_dialog = std::mem::replace(&mut self.state.lock().has_dialog, true);
        !had_dialog
    }

    fn pick_file(&self, dialog: &Dialog) -> Option<PathBuf> {
        devices::pick_file(dialog)
    }

    fn end_dialog(&self, problem: Option<&str>) {
        let mut state = self.state.lock();
        state.has_dialog = false;
        state.view.notice = problem.map(Into::into);
        self.window.remote.view_changed();
    }

    fn show_conflict(&self, has_conflict: bool) {
        let notice = &mut self.state.lock().view.notice;
        if has_conflict != (notice.as_deref() == Some(CONFLICT_NOTICE)) {
            *notice = has_conflict.then(|| CONFLICT_NOTICE.into());
            self.window.remote.view_changed();
        }
    }
}
