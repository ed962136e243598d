//! How other threads reach the window's event loop.

use crate::board::Board;
use crate::wayland::{Boards, Dropped};
use crate::{App, Destination};
use egui_winit::accesskit_winit;
use pico_shell_services::handover::Activation;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use winit::event_loop::EventLoopProxy;

/// The bits of `Remote::changes`.
const VIEW: u8 = 1;
const PIXELS: u8 = 2;
const HELD: u8 = 4;

pub enum Call {
    /// Has the event loop look at what has changed.
    Wake,
    Place(Arc<dyn App>, Destination),
    /// Start afresh each tab that shows the app with this name, or else open the link.
    Restart {
        name: String,
        link: String,
    },
    /// Raises the window that was used last, or if it `wants_tabs` the last that has those.
    Raise {
        tokens: Activation,
        wants_tabs: bool,
    },
    Copy(Board, String),
    /// On X11, a drop is one of the window's own events.
    WaylandDrop(Dropped),
    SystemTheme {
        is_dark: bool,
    },
    Accessibility(accesskit_winit::Event),
}

/// Once the window has closed, calls do nothing.
#[derive(Clone)]
pub struct Remote {
    proxy: EventLoopProxy<Call>,
    /// What has changed since the window last looked. A busy app can set these bits, but never queue calls without end.
    changes: Arc<AtomicU8>,
    pub wayland: Boards,
}

pub struct Changes {
    pub view: bool,
    pub pixels: bool,
}

impl Remote {
    pub fn new(proxy: EventLoopProxy<Call>) -> Self {
        Self { proxy, changes: Arc::default(), wayland: Boards::default() }
    }

    pub fn proxy(&self) -> EventLoopProxy<Call> {
        self.proxy.clone()
    }

    pub fn view_changed(&self) {
        self.mark(VIEW);
    }

    pub fn pixels_changed(&self) {
        self.mark(PIXELS);
    }

    /// An app has drawn, and that has changed its view too. One mark covers both, so the window wakes once.
    pub fn view_and_pixels_changed(&self) {
        self.mark(VIEW | PIXELS);
    }

    /// Keeps changes from waking the window, for a caller that is about to wake it anyway.
    pub fn hold_changes_until_next_call(&self) {
        self.changes.fetch_or(HELD, Ordering::SeqCst);
    }

    pub fn take_changes(&self) -> Changes {
        let bits = self.changes.swap(0, Ordering::SeqCst);
        Changes { view: bits & VIEW != 0, pixels: bits & PIXELS != 0 }
    }

    pub fn place(&self, app: Arc<dyn App>, destination: Destination) {
        self.call(Call::Place(app, destination));
    }

    pub fn restart(&self, name: String, link: String) {
        self.call(Call::Restart { name, link });
    }

    pub fn raise(&self, tokens: Activation, wants_tabs: bool) {
        self.call(Call::Raise { tokens, wants_tabs });
    }

    pub fn copy(&self, board: Board, text: String) {
        self.call(Call::Copy(board, text));
    }

    pub fn take_drop(&self, dropped: Dropped) {
        self.call(Call::WaylandDrop(dropped));
    }

    pub fn set_system_theme(&self, is_dark: bool) {
        self.call(Call::SystemTheme { is_dark });
    }

    fn mark(&self, bits: u8) {
        if self.changes.fetch_or(bits, Ordering::SeqCst) == 0 {
            self.call(Call::Wake);
        }
    }

    fn call(&self, call: Call) {
        // This fails only once the window has closed.
        let _ = self.proxy.send_event(call);
    }
}

impl From<accesskit_winit::Event> for Call {
    fn from(event: accesskit_winit::Event) -> Self {
        Self::Accessibility(event)
    }
}
