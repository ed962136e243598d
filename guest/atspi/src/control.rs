//! What AT-SPI says of one control, and the node that the shell is given for it.

use alloc::string::String;
use alloc::vec::Vec;
use pico_services::accessibility::{Head, Node, role, state};
use pico_services::display::Rect;

/// The bits of AT-SPI's `AtspiStateType`.
mod bit {
    pub const CHECKED: u32 = 1 << 4;
    pub const FOCUSABLE: u32 = 1 << 11;
    pub const FOCUSED: u32 = 1 << 12;
    pub const MULTI_LINE: u32 = 1 << 17;
    pub const PRESSED: u32 = 1 << 20;
    pub const SELECTED: u32 = 1 << 23;
    pub const SENSITIVE: u32 = 1 << 24;
    pub const SHOWING: u32 = 1 << 25;
    pub const VISIBLE: u32 = 1 << 30;
}

#[derive(Default)]
pub struct Control {
    pub path: String,
    pub depth: u32,
    /// The first 32 of AT-SPI's states.
    pub states: u32,
    /// One of `AtspiRole`.
    pub role: u32,
    pub name: String,
    pub text: String,
    pub caret: u32,
    pub bounds: Rect,
    /// Their indices in the walk.
    pub children: Vec<usize>,
}

impl Control {
    /// GTK 4 says only of its windows that they are showing, so what is inside those need only be visible.
    pub fn is_showing(&self, only_windows_show: bool) -> bool {
        self.states & bit::SHOWING != 0
            || only_windows_show && self.depth > 1 && self.states & bit::VISIBLE != 0
    }

    pub fn has_text(&self) -> bool {
        matches!(self.shells_role(), role::TEXT_FIELD | role::TEXT_AREA | role::TERMINAL | role::DOCUMENT)
    }

    /// Its id is left to the caller.
    pub fn node(&self) -> Node<'_> {
        let role = self.shells_role();
        let has = |bits: u32| self.states & bits != 0;
        let is_pressable = matches!(
            role,
            role::BUTTON
                | role::LINK
                | role::CHECK_BOX
                | role::RADIO_BUTTON
                | role::COMBO_BOX
                | role::LIST_ITEM
                | role::MENU
                | role::MENU_ITEM
        );
        let states = [
            (has(bit::FOCUSED), state::FOCUSED),
            (has(bit::FOCUSABLE), state::FOCUSABLE),
            (is_pressable, state::PRESSABLE),
            (is_pressable && !has(bit::SENSITIVE), state::DISABLED),
            (has(bit::CHECKED | bit::PRESSED | bit::SELECTED), state::ON),
        ];
        let head = Head {
            depth: self.depth - 1,
            role,
            states: states.iter().filter(|(holds, _)| *holds).map(|(_, bit)| bit).sum(),
            bounds: self.bounds,
            anchor: self.caret,
            caret: self.caret,
            ..Head::default()
        };
        Node { head, name: &self.name, value: &self.text }
    }

    fn shells_role(&self) -> u32 {
        match self.role {
            // An alert, a dialog, and the choosers of colours, files and fonts.
            2 | 16 | 9 | 19 | 22 => role::DIALOG,
            // A check box, a menu's, and a toggle button.
            7 | 8 | 62 => role::CHECK_BOX,
            11 => role::COMBO_BOX,
            // An icon and an image.
            26 | 27 => role::IMAGE,
            // A label, and static text.
            29 | 116 => role::LABEL,
            // A list, a table, a tree, a tree of rows and a list box.
            31 | 55 | 65 | 66 | 98 => role::LIST,
            // Their items and cells.
            32 | 56 | 91 => role::LIST_ITEM,
            // A menu and a popup menu.
            33 | 41 => role::MENU,
            35 => role::MENU_ITEM,
            // A page's tab, a radio button and a menu's.
            37 | 44 | 45 => role::RADIO_BUTTON,
            40 => role::PASSWORD,
            42 => role::PROGRESS_BAR,
            43 => role::BUTTON,
            51 => role::SLIDER,
            60 => role::TERMINAL,
            61 if self.states & bit::MULTI_LINE != 0 => role::TEXT_AREA,
            // A spin button, text and an entry.
            52 | 61 | 79 => role::TEXT_FIELD,
            // A paragraph, and documents of text.
            73 | 82 | 94 => role::DOCUMENT,
            83 => role::HEADING,
            88 => role::LINK,
            _ => role::GROUP,
        }
    }
}
