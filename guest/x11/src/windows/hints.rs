//! What a window's properties say about how to manage it, by the ICCCM and the EWMH.

use super::area::Area;
use crate::connection::{Connection, NONE};
use alloc::string::String;
use alloc::vec::Vec;
use pico_services::tab::MAX_TITLE;
use x11rb_protocol::protocol::xproto::{Atom, AtomEnum, Gravity, Window};

/// The longest side that X allows.
const MAX_SIDE: u32 = i16::MAX as u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A window that stands alone, such as a document's.
    Normal,
    /// A dialog, a palette or a torn-off menu.
    Dialog,
    Splash,
    /// A notification or the like, which gets neither a frame nor the keyboard.
    Popup,
}

pub struct Hints {
    pub kind: Kind,
    /// The window that this one is a dialog of.
    pub parent: Window,
    /// False if the app draws its own title bar.
    pub wants_frame: bool,
    pub accepts_focus: bool,
    pub protocols: Vec<Atom>,
    pub size: SizeHints,
}

pub struct SizeHints {
    /// Whether the app has chosen the window's place.
    pub has_position: bool,
    /// Whether a position is that of the window itself, and not of its frame.
    pub has_static_gravity: bool,
    min: (i32, i32),
    max: (i32, i32),
}

impl Hints {
    pub fn read(x: &mut Connection, window: Window) -> Self {
        const HAS_INPUT: u32 = 1;
        const HAS_DECORATIONS: u32 = 2;
        let parent = x.numbers(window, AtomEnum::WM_TRANSIENT_FOR).first().copied();
        let refuses_focus =
            matches!(x.numbers(window, AtomEnum::WM_HINTS)[..], [flags, 0, ..] if flags & HAS_INPUT != 0);
        let motif = x.numbers(window, x.atoms.motif_hints);
        let refuses_frame = matches!(motif[..], [flags, _, 0, ..] if flags & HAS_DECORATIONS != 0);
        Self {
            kind: read_kind(x, window, parent.is_some()),
            parent: parent.unwrap_or(NONE),
            wants_frame: !refuses_frame,
            accepts_focus: !refuses_focus,
            protocols: x.numbers(window, x.atoms.protocols),
            size: SizeHints::read(x, window),
        }
    }
}

fn read_kind(x: &mut Connection, window: Window, has_parent: bool) -> Kind {
    let types = x.numbers(window, x.atoms.window_type);
    let atoms = x.atoms;
    let dialogs = [atoms.type_dialog, atoms.type_utility, atoms.type_toolbar, atoms.type_menu];
    if types.contains(&atoms.type_splash) {
        Kind::Splash
    } else if types.iter().any(|atom| dialogs.contains(atom)) {
        Kind::Dialog
    } else if !types.is_empty() && !types.contains(&atoms.type_normal) {
        Kind::Popup
    } else if has_parent {
        Kind::Dialog
    } else {
        Kind::Normal
    }
}

impl SizeHints {
    pub fn read(x: &mut Connection, window: Window) -> Self {
        const HAS_POSITION: u32 = 1 | 4;
        const HAS_MIN: u32 = 16;
        const HAS_MAX: u32 = 32;
        const HAS_GRAVITY: u32 = 512;
        let mut fields = x.numbers(window, AtomEnum::WM_NORMAL_HINTS);
        fields.resize(18, 0);
        let has = |flag: u32| fields[0] & flag != 0;
        let side = |index: usize| fields[index].clamp(1, MAX_SIDE) as i32;
        let has_max = has(HAS_MAX) && fields[7] != 0 && fields[8] != 0;
        Self {
            has_position: has(HAS_POSITION),
            has_static_gravity: has(HAS_GRAVITY) && fields[17] == u32::from(Gravity::STATIC),
            min: if has(HAS_MIN) { (side(5), side(6)) } else { (1, 1) },
            max: if has_max { (side(7), side(8)) } else { (MAX_SIDE as i32, MAX_SIDE as i32) },
        }
    }

    pub fn is_fixed(&self) -> bool {
        self.min == self.max
    }

    /// Gives the area the nearest size that the window allows.
    pub fn limit(&self, area: Area) -> Area {
        let width = area.width.min(self.max.0).max(self.min.0);
        let height = area.height.min(self.max.1).max(self.min.1);
        Area { width, height, ..area }
    }
}

pub fn read_title(x: &mut Connection, window: Window) -> String {
    let name = x.property(window, x.atoms.net_name, MAX_TITLE);
    match name.or_else(|| x.property(window, AtomEnum::WM_NAME.into(), MAX_TITLE)) {
        Some(name) if name.type_ == x.atoms.utf8_string => String::from_utf8_lossy(&name.value).into_owned(),
        // The older types are Latin-1.
        Some(name) => name.value.into_iter().map(char::from).collect(),
        None => String::new(),
    }
}
