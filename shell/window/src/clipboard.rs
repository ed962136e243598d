//! The desktop's clipboard and primary selection, as text.

use arboard::{GetExtLinux, LinuxClipboardKind, SetExtLinux};
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Board {
    Clipboard,
    Primary,
}

/// It must be dropped before the event loop ends.
pub struct Clipboard {
    wayland: Option<smithay_clipboard::Clipboard>,
    /// While this lives, so does whatever any thread has put on X's clipboard. On Wayland, that is XWayland's.
    x11: Option<arboard::Clipboard>,
}

impl Clipboard {
    pub fn open(event_loop: &ActiveEventLoop) -> Self {
        let wayland = match event_loop.display_handle().map(|handle| handle.as_raw()) {
            Ok(RawDisplayHandle::Wayland(handle)) => {
                // SAFETY: the event loop's display is open until that ends, and this is dropped before.
                Some(unsafe { smithay_clipboard::Clipboard::new(handle.display.as_ptr()) })
            }
            _ => None,
        };
        let x11 =
            arboard::Clipboard::new().inspect_err(|error| log::info!("X's clipboard can't be used: {error}"));
        Self { wayland, x11: x11.ok() }
    }

    /// It is empty if there is no text.
    pub fn read(&mut self, board: Board) -> String {
        let text = match (&self.wayland, &mut self.x11) {
            (Some(wayland), _) if board == Board::Primary => {
                wayland.load_primary().map_err(anyhow::Error::from)
            }
            (Some(wayland), _) => wayland.load().map_err(anyhow::Error::from),
            (None, Some(x11)) => x11.get().clipboard(board.kind()).text().map_err(anyhow::Error::from),
            (None, None) => return String::new(),
        };
        text.inspect_err(|error| log::debug!("there is no text to paste: {error}")).unwrap_or_default()
    }

    pub fn write(&mut self, board: Board, text: String) {
        match (&self.wayland, &mut self.x11) {
            (Some(wayland), _) if board == Board::Primary => wayland.store_primary(text),
            (Some(wayland), _) => wayland.store(text),
            (None, Some(x11)) => {
                if let Err(error) = x11.set().clipboard(board.kind()).text(text) {
                    log::warn!("can't copy: {error}");
                }
            }
            (None, None) => {}
        }
    }
}

impl Board {
    fn kind(self) -> LinuxClipboardKind {
        match self {
            Self::Clipboard => LinuxClipboardKind::Clipboard,
            Self::Primary => LinuxClipboardKind::Primary,
        }
    }
}
