//! What an app says of its tab: title, cursor, input, link, unsaved work, and the frames that it lends to other apps.

use crate::display::Rect;
use serde::{Deserialize, Serialize};

pub const PORT: u16 = 8;
/// In bytes.
pub const MAX_TITLE: usize = 1024;
pub const ICON_SIDE: usize = 48;
/// How many times a tab may change its icon.
pub const MAX_ICONS: usize = 32;
pub const MAX_FRAMES: usize = 3;
/// The shortest side of a frame that is shown, in logical pixels.
pub const MIN_FRAME: u32 = 96;

/// The reply is `()`, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is the title.
    Title,
    /// A [`Cursor`]'s number. One that the shell doesn't know is the arrow.
    Cursor(u32),
    /// Where text is being typed, for input methods. An empty rectangle turns them off.
    Caret(Rect),
    /// From now on, links to this app come to this instance, as events.
    AcceptLinks,
    /// The reply's tail is the tab's link.
    Link,
    /// The tail is a link to this same app, for the address bar, history and bookmarks.
    SetLink,
    /// The tail is a link, to show in this tab in place of this app.
    Follow,
    /// The tail is a link, whose app gets this part of the canvas. The reply is the frame's number, a `u32`.
    Embed(Rect),
    Move(u32, Rect),
    Dismiss(u32),
    /// Whether ending the app would lose some of the user's work. If so, the window asks first.
    Unsaved(bool),
    /// Whether key events carry scancodes, and come for every key, modifiers included.
    Scancodes(bool),
    /// Locks the pointer, which takes a click or a key press; or frees it. An event says when that has happened.
    LockPointer(bool),
    /// Whether the app gets the keys of the window's shortcuts, apart from the few that no app can take.
    TakeShortcuts(bool),
    /// From now on, closing the tab only sends the app an event, unless the user insists. The tab closes when it exits.
    AskBeforeClosing,
    /// The tail is the tab's icon: rows of red, green, blue and alpha, in a square of [`ICON_SIDE`].
    Icon,
    /// The reply's tail is the path at which the app finds the grant with this number.
    GrantPath(u32),
    /// After a right click in a text field: shows the window's menu for text, whose items press the usual keys.
    EditMenu,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cursor {
    #[default]
    Arrow,
    Hidden,
    Hand,
    Text,
    Crosshair,
    Move,
    Grab,
    Grabbing,
    ResizeAcross,
    ResizeDown,
    ResizeFalling,
    ResizeRising,
    Wait,
    NotAllowed,
    Cell,
}
