//! What an app tells a screen reader of its controls.
//!
//! A tree is its nodes, end to end, each before its children. A node is a [`Head`], a name and a value.

use crate::display::Rect;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const PORT: u16 = 14;
/// In bytes.
pub const MAX_TREE: usize = 4 << 20;
pub const MAX_NODES: usize = 20_000;
pub const MAX_DEPTH: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The tail is the next piece of a tree, which replaces the last one with its last piece. The reply is `()`.
    Write { offset: u32, last: bool },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Head {
    /// No other node has it, and a control keeps it from one tree to the next.
    pub id: u32,
    /// It is 0 at the top, and at most one more than that of the node before.
    pub depth: u32,
    /// One of [`role`]. Any other number is a group.
    pub role: u32,
    /// Bits of [`state`].
    pub states: u32,
    /// On the canvas, in pixels.
    pub bounds: Rect,
    /// The two ends of the selection in the value, in characters.
    pub anchor: u32,
    pub caret: u32,
    /// In bytes of UTF-8.
    pub name_length: u32,
    pub value_length: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Node<'a> {
    pub head: Head,
    pub name: &'a str,
    /// The text in a field, a document or a terminal, or the setting of a slider.
    pub value: &'a str,
}

pub mod role {
    pub const GROUP: u32 = 0;
    pub const LABEL: u32 = 1;
    pub const BUTTON: u32 = 2;
    pub const LINK: u32 = 3;
    pub const CHECK_BOX: u32 = 4;
    pub const RADIO_BUTTON: u32 = 5;
    pub const TEXT_FIELD: u32 = 6;
    pub const TEXT_AREA: u32 = 7;
    pub const PASSWORD: u32 = 8;
    pub const TERMINAL: u32 = 9;
    pub const DOCUMENT: u32 = 10;
    pub const IMAGE: u32 = 11;
    pub const SLIDER: u32 = 12;
    pub const COMBO_BOX: u32 = 13;
    pub const PROGRESS_BAR: u32 = 14;
    pub const LIST: u32 = 15;
    pub const LIST_ITEM: u32 = 16;
    pub const MENU: u32 = 17;
    pub const MENU_ITEM: u32 = 18;
    pub const DIALOG: u32 = 19;
    pub const HEADING: u32 = 20;
}

pub mod state {
    pub const FOCUSED: u32 = 1;
    pub const FOCUSABLE: u32 = 2;
    pub const PRESSABLE: u32 = 4;
    pub const DISABLED: u32 = 8;
    /// It is checked, pressed or selected.
    pub const ON: u32 = 16;
}

impl<'a> Node<'a> {
    /// Gives `write` the node's bytes. The lengths in its head are ignored.
    pub fn encode(&self, mut write: impl FnMut(&[u8])) {
        let head =
            Head { name_length: self.name.len() as u32, value_length: self.value.len() as u32, ..self.head };
        write(head.as_bytes());
        write(self.name.as_bytes());
        write(self.value.as_bytes());
    }

    /// Takes a node off the front of a tree. `None` if it is cut short, or its text is not UTF-8.
    pub fn take(tree: &mut &'a [u8]) -> Option<Self> {
        let head = Head::read_from_bytes(tree.split_off(..size_of::<Head>())?).ok()?;
        let name = str::from_utf8(tree.split_off(..head.name_length as usize)?).ok()?;
        let value = str::from_utf8(tree.split_off(..head.value_length as usize)?).ok()?;
        Some(Self { head, name, value })
    }
}
