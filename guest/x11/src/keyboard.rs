//! Turns the shell's keys and text into presses of the X server's keys.
//!
//! The user's layout, dead keys and input method have done their work before the shell sends text. So the server
//! keeps its American layout, and each character is typed on the key that has it there. A character that no key has
//! is first given to a spare one.

use crate::connection::Connection;
use crate::host::Error;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use pico_services::display::{Event, key};
use x11rb_protocol::protocol::xproto::{
    self, AutoRepeatMode, ChangeKeyboardControlAux, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, Keycode, Keysym,
};

/// The keys of an ordinary keyboard.
const ORDINARY_KEYS: RangeInclusive<Keycode> = 9..=135;
/// The keys for media and the like, less five that stand for modifiers.
const SPARE_KEYS: [RangeInclusive<Keycode>; 2] = [136..=202, 208..=255];
const NO_SYMBOL: Keysym = 0;
const F1: Keysym = 0xffbe;
const MODIFIERS: [Modifier; 3] = [
    Modifier { bit: Event::SHIFT, code: key::SHIFT, keysym: 0xffe1 },
    Modifier { bit: Event::CONTROL, code: key::CONTROL, keysym: 0xffe3 },
    Modifier { bit: Event::ALT, code: key::ALT, keysym: 0xffe9 },
];
/// The scancodes and keysyms of Pause and Menu, which the shell has no codes for.
const OTHER_KEYS: [(u16, Keysym); 2] = [(119, 0xff13), (127, 0xff67)];
/// The shell's code for each key that types no text, and X's.
const NAMED_KEYS: [(u32, Keysym); 14] = [
    (8, 0xff08),
    (9, 0xff09),
    (13, 0xff0d),
    (27, 0xff1b),
    (127, 0xffff),
    (key::HOME, 0xff50),
    (key::LEFT, 0xff51),
    (key::UP, 0xff52),
    (key::RIGHT, 0xff53),
    (key::DOWN, 0xff54),
    (key::PAGE_UP, 0xff55),
    (key::PAGE_DOWN, 0xff56),
    (key::END, 0xff57),
    (key::INSERT, 0xff63),
];

pub struct Keyboard {
    ordinary: Vec<Key>,
    /// The one that was used longest ago comes first. Apps read a new map late, so a key is reused as late as can be.
    spare: VecDeque<Key>,
    /// The modifiers that are down in the server, as the shell's bits.
    modifiers: u32,
    held: Vec<HeldKey>,
    /// The shell's code for a key that has gone down, and whose text comes next.
    awaiting_text: Option<u32>,
}

#[derive(Clone, Copy)]
struct Key {
    keycode: Keycode,
    plain: Keysym,
    shifted: Keysym,
}

struct Modifier {
    /// Its bit in the shell's events, and the shell's name for its key.
    bit: u32,
    code: u32,
    keysym: Keysym,
}

struct HeldKey {
    /// The shell's name for it.
    code: u32,
    keycode: Keycode,
}

impl Keyboard {
    pub fn new(x: &mut Connection) -> Result<Self, Error> {
        // The shell repeats keys. The server would also repeat one whose release was only slow to come.
        let control = ChangeKeyboardControlAux::new().auto_repeat_mode(AutoRepeatMode::OFF);
        x.send(xproto::ChangeKeyboardControlRequest { value_list: alloc::borrow::Cow::Owned(control) });
        let request = xproto::GetKeyboardMappingRequest {
            first_keycode: *ORDINARY_KEYS.start(),
            count: ORDINARY_KEYS.len() as u8,
        };
        let map = x
            .ask(request)
            .filter(|map| map.keysyms_per_keycode >= 2)
            .ok_or(Error::Unsupported("a keyboard"))?;
        let rows = ORDINARY_KEYS.zip(map.keysyms.chunks_exact(map.keysyms_per_keycode.into()));
        let ordinary = rows.map(|(keycode, row)| {
            let shifted = if row[1] == NO_SYMBOL { row[0] } else { row[1] };
            Key { keycode, plain: row[0], shifted }
        });
        let spare = SPARE_KEYS.into_iter().flatten();
        Ok(Self {
            ordinary: ordinary.collect(),
            spare: spare.map(|keycode| Key { keycode, plain: NO_SYMBOL, shifted: NO_SYMBOL }).collect(),
            modifiers: 0,
            held: Vec::new(),
            awaiting_text: None,
        })
    }

    /// Presses and releases modifiers, so that they are as this event has them.
    pub fn follow_modifiers(&mut self, x: &mut Connection, event: Event) {
        let mut modifiers = event.modifiers & (Event::SHIFT | Event::CONTROL | Event::ALT);
        // A modifier's own event may still have the state from before it.
        let own_bit =
            MODIFIERS.iter().find(|modifier| modifier.code == event.code).map_or(0, |modifier| modifier.bit);
        match event.kind {
            Event::KEY_DOWN => modifiers |= own_bit,
            Event::KEY_UP => modifiers &= !own_bit,
            _ => {}
        }
        self.set_modifiers(x, modifiers);
    }

    fn set_modifiers(&mut self, x: &mut Connection, modifiers: u32) {
        for Modifier { bit, keysym, .. } in MODIFIERS {
            if (self.modifiers ^ modifiers) & bit != 0 {
                let event = if modifiers & bit != 0 { KEY_PRESS_EVENT } else { KEY_RELEASE_EVENT };
                let keycode = self.find_key(x, keysym).keycode;
                x.fake_input(event, keycode);
            }
        }
        self.modifiers = modifiers;
    }

    pub fn key_down(&mut self, x: &mut Connection, event: Event) {
        let code = event.code;
        self.awaiting_text = None;
        let is_shortcut = self.modifiers & (Event::CONTROL | Event::ALT) != 0;
        if let Some(keysym) = named_keysym(event) {
            self.press(x, code, keysym, Shift::AsHeld);
        } else if let Some(character) = char::from_u32(code) {
            if !is_shortcut {
                self.awaiting_text = Some(code);
                return;
            }
            // The shell names a letter's key in lower case, and any other by what it would type.
            let shift = if character.is_alphabetic() { Shift::AsHeld } else { Shift::AsNeeded };
            self.press(x, code, keysym_of(character), shift);
        }
    }

    pub fn key_up(&mut self, x: &mut Connection, code: u32) {
        self.awaiting_text.take_if(|awaited| *awaited == code);
        self.release_where(x, |key| key.code == code);
    }

    /// The character's key stays down for as long as the key that typed it, if any did.
    pub fn type_character(&mut self, x: &mut Connection, character: char) {
        const NO_KEY: u32 = u32::MAX;
        let code = self.awaiting_text.take().unwrap_or(NO_KEY);
        self.press(x, code, keysym_of(character), Shift::AsNeeded);
        self.release_where(x, |key| key.code == NO_KEY);
    }

    pub fn release_all(&mut self, x: &mut Connection) {
        self.awaiting_text = None;
        self.release_where(x, |_| true);
        self.set_modifiers(x, 0);
    }

    fn press(&mut self, x: &mut Connection, code: u32, keysym: Keysym, shift: Shift) {
        let key = self.find_key(x, keysym);
        // The server ignores the press of a key that is down, so a repeat is a release and a press.
        self.release_where(x, |held| held.code == code || held.keycode == key.keycode);
        let modifiers = self.modifiers;
        if shift == Shift::AsNeeded && key.plain != key.shifted {
            let needed = if keysym == key.plain { 0 } else { Event::SHIFT };
            self.set_modifiers(x, modifiers & !Event::SHIFT | needed);
        }
        x.fake_input(KEY_PRESS_EVENT, key.keycode);
        self.set_modifiers(x, modifiers);
        self.held.push(HeldKey { code, keycode: key.keycode });
    }

    fn release_where(&mut self, x: &mut Connection, condition: impl Fn(&HeldKey) -> bool) {
        for key in self.held.extract_if(.., |key| condition(key)) {
            x.fake_input(KEY_RELEASE_EVENT, key.keycode);
        }
    }

    fn find_key(&mut self, x: &mut Connection, keysym: Keysym) -> Key {
        if let Some(key) = self.ordinary.iter().find(|key| key.plain == keysym || key.shifted == keysym) {
            return *key;
        }
        let index = self.spare.iter().position(|key| key.plain == keysym).unwrap_or(0);
        let old = self.spare[index];
        if old.plain != keysym {
            x.send(xproto::ChangeKeyboardMappingRequest {
                keycode_count: 1,
                first_keycode: old.keycode,
                keysyms_per_keycode: 2,
                keysyms: [keysym; 2].as_slice().into(),
            });
        }
        let key = Key { keycode: old.keycode, plain: keysym, shifted: keysym };
        self.spare.remove(index);
        self.spare.push_back(key);
        key
    }
}

/// Whether Shift is down for a press.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    /// As the user holds it.
    AsHeld,
    /// As the server's layout needs it, to give the keysym.
    AsNeeded,
}

fn named_keysym(event: Event) -> Option<Keysym> {
    let code = event.code;
    if code == key::OTHER {
        return OTHER_KEYS
            .iter()
            .find(|(scancode, _)| *scancode == event.scancode())
            .map(|(_, keysym)| *keysym);
    }
    if (key::F1..key::F1 + 12).contains(&code) {
        return Some(F1 + code - key::F1);
    }
    NAMED_KEYS.iter().find(|(named, _)| *named == code).map(|(_, keysym)| *keysym)
}

/// A character of Latin-1 is its own keysym, and the rest of Unicode has a range.
fn keysym_of(character: char) -> Keysym {
    let code = u32::from(character);
    if code < 0x100 { code } else { 0x0100_0000 | code }
}
