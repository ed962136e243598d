//! Canvas and input, between an app and the window.

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const PORT: u16 = 3;
/// The longest side of a canvas, in pixels.
pub const MAX_SIDE: u32 = 8192;
/// The tail of a request for a canvas that the app draws itself, and not its runtime's terminal.
pub const GRAPHICAL: &[u8] = &[1];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks for a canvas of the tab's present size, which replaces the last. The reply is a [`Size`], with it.
    Canvas,
    /// Says that a rectangle changed. The reply is `()`, once the window has taken the pixels.
    Present(Rect),
    /// Waits for input. The reply is `()`, with [`Event`]s as its tail.
    Events,
    /// The reply is `()`, once the tab has been hidden for a while.
    AwaitHiding,
    /// Gives up the canvas, to save memory. The reply is `()`, once the tab is shown: ask for another then.
    AwaitShowing,
    /// Takes the input that has yet to be asked for, so that a snapshot can hold it. The reply is `()`, at once, with
    /// any events as its tail. An `Events` that waits is answered first, with none.
    Drain,
    /// Asks for a canvas of this many bytes that is never shown, to draw in. The reply is `()`, with it. Unlike the
    /// buffers that a container makes, it has huge pages. A container gets [`OFF_SCREEN_QUOTA`] in all.
    OffScreen(u64),
    /// Like `Present` of the whole canvas, for an app that is still drawing its first frame. Those who wait for that go
    /// on waiting.
    Preview,
}

/// In bytes. It is room for a screen of 7680 by 4320.
pub const OFF_SCREEN_QUOTA: u64 = 128 << 20;

/// A canvas has rows from the top, without gaps, of little-endian `0x00RRGGBB` pixels.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes, Immutable,
)]
#[repr(C)]
pub struct Size {
    pub width: u32,
    pub height: u32,
    /// Pixels per logical pixel, in hundredths.
    pub scale: u32,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes, Immutable,
)]
#[repr(C)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn bounds(self) -> Rect {
        Rect { x: 0, y: 0, width: self.width, height: self.height }
    }
}

impl Rect {
    /// The part that lies on a canvas of this size.
    pub fn clipped(self, size: Size) -> Self {
        let (x, y) = (self.x.min(size.width), self.y.min(size.height));
        Self { x, y, width: self.width.min(size.width - x), height: self.height.min(size.height - y) }
    }

    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// The smallest that holds both. Like `overlap`, it is for rectangles that have been clipped.
    pub fn union(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let right = (self.x + self.width).max(other.x + other.width);
        Self { x, y, width: right - x, height: (self.y + self.height).max(other.y + other.height) - y }
    }

    pub fn overlap(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = (self.x + self.width).min(other.x + other.width).saturating_sub(x);
        Self { x, y, width, height: (self.y + self.height).min(other.y + other.height).saturating_sub(y) }
    }

    pub fn contains(self, x: i32, y: i32) -> bool {
        x.cast_unsigned().wrapping_sub(self.x) < self.width
            && y.cast_unsigned().wrapping_sub(self.y) < self.height
    }

    /// For each row, the indices of its pixels on a canvas that the rectangle was clipped to.
    pub fn rows(self, size: Size) -> impl Iterator<Item = core::ops::Range<usize>> {
        let start = move |y: u32| y as usize * size.width as usize + self.x as usize;
        (self.y..self.y + self.height).map(move |y| start(y)..start(y) + self.width as usize)
    }
}

/// One piece of input, exactly as the app gets it. Apps skip kinds that they don't know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Event {
    pub kind: u32,
    /// A button (0 left, 1 right, 2 middle), a key, or a character.
    pub code: u32,
    /// The pointer's place on the canvas, or the wheel's travel, in pixels.
    pub x: i32,
    pub y: i32,
    pub modifiers: u32,
}

impl Event {
    /// The tab has a new size or scale: ask for a new canvas.
    pub const RESIZE: u32 = 1;
    pub const POINTER_MOVE: u32 = 2;
    pub const POINTER_DOWN: u32 = 3;
    pub const POINTER_UP: u32 = 4;
    pub const WHEEL: u32 = 5;
    /// `code` is the key's character in lower case, or one of [`key`].
    pub const KEY_DOWN: u32 = 6;
    pub const KEY_UP: u32 = 7;
    /// `code` is one typed character.
    pub const TEXT: u32 = 8;
    /// `code` is 1 when the app gains the keyboard, and 0 when it loses it: no key or button is down then.
    pub const FOCUS: u32 = 9;
    /// The pointer is no longer over the canvas.
    pub const POINTER_LEAVE: u32 = 10;
    /// `code` is 1 if the user now prefers dark, and 0 if light.
    pub const THEME: u32 = 11;
    /// The user has opened another link to this app, which is now the tab's.
    pub const LINK: u32 = 12;
    /// The app was suspended, and has resumed: perhaps on another machine. Its connections are reset.
    pub const RESUME: u32 = 13;
    /// `code` is 1 when the pointer has been locked to the app, and 0 when it is free again.
    pub const POINTER_LOCK: u32 = 14;
    /// The mouse has moved by `x`, `y`. It comes in place of `POINTER_MOVE` while the pointer is locked.
    pub const POINTER_MOTION: u32 = 15;
    /// The user wants to close the tab. Only an app that has asked for this gets it.
    pub const CLOSE: u32 = 16;
    /// The user has granted or revoked a file or a folder, so the app's home has changed.
    pub const GRANTS: u32 = 17;
    /// The user has dropped a file or a folder on the tab, for the app to open. `code` is the number of its grant.
    pub const DROP: u32 = 18;
    /// `code` is 1 when a screen reader wants the app's accessibility tree, now and after each change, and else 0.
    /// Only an app that has sent a tree since it started or resumed gets this. An empty tree will do.
    pub const SCREEN_READER: u32 = 19;
    /// A screen reader presses the node whose id is `code`.
    pub const NODE_PRESS: u32 = 20;
    /// It gives that node the keyboard.
    pub const NODE_FOCUS: u32 = 21;
    /// It selects that node's text, from the character `x` to the caret at the character `y`.
    pub const NODE_SELECT: u32 = 22;

    pub const SHIFT: u32 = 1;
    pub const CONTROL: u32 = 2;
    pub const ALT: u32 = 4;
    /// The key is being held down. Only an app that has asked for scancodes gets this.
    pub const REPEAT: u32 = 8;
    /// In a key event for such an app, the bits of `modifiers` from this one up hold the scancode.
    pub const SCANCODE_SHIFT: u32 = 16;

    /// The key's place on the keyboard, as numbered in Linux's `input-event-codes.h`. It is 0 if that is not known.
    pub fn scancode(self) -> u16 {
        (self.modifiers >> Self::SCANCODE_SHIFT) as u16
    }

    /// The event for an app that has not asked for scancodes, if such an app gets it at all.
    pub fn without_scancode(self) -> Option<Self> {
        let is_key = matches!(self.kind, Self::KEY_DOWN | Self::KEY_UP);
        if is_key && key::needs_scancodes(self.code) {
            return None;
        }
        Some(Self { modifiers: self.modifiers & (Self::SHIFT | Self::CONTROL | Self::ALT), ..self })
    }
}

/// Keys with no character of their own. Backspace, Tab, Enter, Escape and Delete have their ASCII codes.
pub mod key {
    const FIRST: u32 = char::MAX as u32 + 1;
    pub const LEFT: u32 = FIRST;
    pub const RIGHT: u32 = FIRST + 1;
    pub const UP: u32 = FIRST + 2;
    pub const DOWN: u32 = FIRST + 3;
    pub const HOME: u32 = FIRST + 4;
    pub const END: u32 = FIRST + 5;
    pub const PAGE_UP: u32 = FIRST + 6;
    pub const PAGE_DOWN: u32 = FIRST + 7;
    pub const INSERT: u32 = FIRST + 8;
    /// F2 to F12 follow it.
    pub const F1: u32 = FIRST + 9;

    /// Any key that has no other code, such as a dead key or Pause. Its scancode tells which.
    pub const OTHER: u32 = FIRST + 0x100;
    pub const SHIFT: u32 = OTHER + 1;
    pub const CONTROL: u32 = OTHER + 2;
    pub const ALT: u32 = OTHER + 3;
    pub const SUPER: u32 = OTHER + 4;
    pub const ALT_GRAPH: u32 = OTHER + 5;
    pub const CAPS_LOCK: u32 = OTHER + 6;

    /// Whether only an app that has asked for scancodes hears of this key.
    pub fn needs_scancodes(code: u32) -> bool {
        code >= OTHER
    }
}
