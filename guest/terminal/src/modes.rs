//! The switches that a program turns on and off with escapes.

use alloc::collections::BTreeSet;

/// DEC's private modes, by the numbers that follow `CSI ?`.
pub const APPLICATION_CURSOR_KEYS: u16 = 1;
pub const REVERSE_VIDEO: u16 = 5;
/// Rows are counted from the top of the scroll region.
pub const ORIGIN: u16 = 6;
pub const AUTO_WRAP: u16 = 7;
pub const MOUSE_PRESSES: u16 = 9;
pub const SHOW_CURSOR: u16 = 25;
pub const MOUSE_CLICKS: u16 = 1000;
pub const MOUSE_DRAGS: u16 = 1002;
pub const MOUSE_MOTION: u16 = 1003;
pub const FOCUS_REPORTS: u16 = 1004;
pub const SGR_MOUSE: u16 = 1006;
/// On the other screen, the wheel presses the arrow keys.
pub const WHEEL_KEYS: u16 = 1007;
pub const BRACKETED_PASTE: u16 = 2004;

/// At most one of these is on.
const MOUSE_MODES: [u16; 4] = [MOUSE_PRESSES, MOUSE_CLICKS, MOUSE_DRAGS, MOUSE_MOTION];
const ON_AT_FIRST: [u16; 3] = [AUTO_WRAP, SHOW_CURSOR, WHEEL_KEYS];
const OTHERS: [u16; 6] =
    [APPLICATION_CURSOR_KEYS, REVERSE_VIDEO, ORIGIN, FOCUS_REPORTS, SGR_MOUSE, BRACKETED_PASTE];

/// The private modes that are on.
pub struct Modes(BTreeSet<u16>);

impl Default for Modes {
    fn default() -> Self {
        let mut modes = Self(BTreeSet::new());
        for mode in ON_AT_FIRST {
            modes.set(mode, true);
        }
        modes
    }
}

impl Modes {
    pub fn is_known(mode: u16) -> bool {
        MOUSE_MODES.contains(&mode) || ON_AT_FIRST.contains(&mode) || OTHERS.contains(&mode)
    }

    pub fn has(&self, mode: u16) -> bool {
        self.0.contains(&mode)
    }

    /// A mode that is not known is ignored.
    pub fn set(&mut self, mode: u16, on: bool) {
        if MOUSE_MODES.contains(&mode) {
            for other in MOUSE_MODES {
                self.0.remove(&other);
            }
        }
        if on && Self::is_known(mode) {
            self.0.insert(mode);
        } else {
            self.0.remove(&mode);
        }
    }

    /// The mode that says which of the mouse's events are reported, if any are.
    pub fn mouse(&self) -> Option<u16> {
        MOUSE_MODES.into_iter().find(|&mode| self.has(mode))
    }

    /// Each mode that is not as it was at first, and whether it is on.
    pub fn changes(&self) -> impl Iterator<Item = (u16, bool)> {
        let known = MOUSE_MODES.into_iter().chain(ON_AT_FIRST).chain(OTHERS);
        known.map(|mode| (mode, self.has(mode))).filter(|(mode, on)| *on != ON_AT_FIRST.contains(mode))
    }
}
