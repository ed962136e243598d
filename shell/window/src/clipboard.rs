//! The desktop's clipboard and primary selection, as text.

use crate::board::Board;
use crate::wayland::{Boards, Dropped, Form, Listener, TEXT};
use anyhow::Result;
use arboard::{GetExtLinux, LinuxClipboardKind, SetExtLinux};
use pico_services::clipboard::MAX_TEXT;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};

/// It must be dropped before the event loop ends.
pub enum Clipboard {
    Wayland {
        boards: Boards,
        _listener: Listener,
    },
    /// While this lives, so does whatever any thread has put on X's clipboard.
    X11(arboard::Clipboard),
    None,
}

impl Clipboard {
    /// On Wayland, it opens `boards`, and drops come by the same device.
    pub fn open(
        event_loop: &ActiveEventLoop,
        boards: Boards,
        on_drop: impl Fn(Dropped) + Send + Sync + 'static,
    ) -> Self {
        let opened = match event_loop.display_handle().map(|handle| handle.as_raw()) {
            Ok(RawDisplayHandle::Wayland(display)) => {
                // SAFETY: the event loop's display is open until that ends, and this is dropped before.
                let listener = unsafe { Listener::start(display, boards.clone(), on_drop) };
                listener.map(|_listener| Self::Wayland { boards, _listener })
            }
            _ => arboard::Clipboard::new().map(Self::X11).map_err(anyhow::Error::from),
        };
        opened.inspect_err(|error| log::warn!("the clipboard can't be used: {error:#}")).unwrap_or(Self::None)
    }

    /// It is empty if there is no text.
    pub fn read(&mut self, board: Board) -> String {
        let text: Result<String> = match self {
            Self::Wayland { boards, .. } => {
                boards.read(board, TEXT, MAX_TEXT).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            }
            Self::X11(x11) => x11.get().clipboard(x11_kind(board)).text().map_err(Into::into),
            Self::None => return String::new(),
        };
        text.inspect_err(|error| log::debug!("there is no text to paste: {error}")).unwrap_or_default()
    }

    pub fn write(&mut self, board: Board, text: String) {
        let written = match self {
            Self::Wayland { boards, .. } => {
                boards.write(board, vec![Form { types: TEXT, bytes: text.into_bytes().into() }])
            }
            Self::X11(x11) => x11.set().clipboard(x11_kind(board)).text(text).map_err(Into::into),
            Self::None => return,
        };
        if let Err(error) = written {
            log::warn!("can't copy: {error}");
        }
    }
}

fn x11_kind(board: Board) -> LinuxClipboardKind {
    match board {
        Board::Clipboard => LinuxClipboardKind::Clipboard,
        Board::Primary => LinuxClipboardKind::Primary,
    }
}
