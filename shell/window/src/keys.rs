//! Names keys, and picks out the shell's own shortcuts.

use crate::ZoomStep;
use crate::tabs::{Action, OwnPage};
use pico_services::display::key;
use winit::event::KeyEvent;
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey};
use winit::platform::scancode::PhysicalKeyExtScancode;

/// These reach only an app that has taken them. A terminal needs Ctrl+D and Ctrl+H, so there those two take Shift as well.
pub fn shortcut(event: &KeyEvent, modifiers: ModifiersState, in_terminal: bool) -> Option<Action> {
    use KeyCode::*;
    const DIGITS: [KeyCode; 9] = [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9];
    let (shift, others) = (modifiers.shift_key(), modifiers - ModifiersState::SHIFT);
    let (control, alt, plain) =
        (others == ModifiersState::CONTROL, others == ModifiersState::ALT, others.is_empty());
    // On AZERTY the digits take Shift, and the key of 6 has the minus sign, with which apps zoom out.
    let character = code(event).and_then(char::from_u32);
    let means_digit = match character {
        Some('-' | '+' | '=') => false,
        Some('1'..='9') => true,
        _ => !shift,
    };
    // Ctrl alone with these keys is for an app's own zoom, of a picture or a page.
    if others == ModifiersState::CONTROL | ModifiersState::ALT {
        return match character {
            Some('+' | '=') => Some(Action::Zoom(ZoomStep::In)),
            Some('-') => Some(Action::Zoom(ZoomStep::Out)),
            _ => (event.physical_key == Digit0).then_some(Action::Zoom(ZoomStep::Reset)),
        };
    }
    if control
        && means_digit
        && let Some(index) = DIGITS.iter().position(|&digit| event.physical_key == digit)
    {
        return Some(Action::Select(if index == 8 { usize::MAX } else { index }));
    }
    Some(match (character, &event.logical_key) {
        (Some('l'), _) if control => Action::EditAddress,
        (Some('t'), _) if control && shift => Action::Reopen,
        (Some('t'), _) if control => Action::NewTab,
        (Some('w'), _) if control => Action::Close(None),
        (Some('r'), _) if control => Action::Reload(None),
        (Some('q'), _) if control => Action::Quit,
        (Some('d'), _) if control && (shift || !in_terminal) => Action::Bookmark,
        (Some('h'), _) if control && (shift || !in_terminal) => Action::Show(OwnPage::History),
        (Some('n'), _) if control && shift => Action::NewWindow,
        (Some('i'), _) if control && shift => Action::Panel(0),
        (_, Key::Named(named)) => match named {
            NamedKey::Tab if control => Action::Cycle(if shift { -1 } else { 1 }),
            NamedKey::PageUp if control => Action::Cycle(-1),
            NamedKey::PageDown if control => Action::Cycle(1),
            NamedKey::ArrowLeft if alt => Action::Back,
            NamedKey::ArrowRight if alt => Action::Forward,
            NamedKey::BrowserBack => Action::Back,
            NamedKey::BrowserForward => Action::Forward,
            NamedKey::Escape if plain && shift => Action::Show(OwnPage::Tasks),
            NamedKey::F5 if plain => Action::Reload(None),
            NamedKey::F6 if plain => Action::EditAddress,
            NamedKey::F11 if plain => Action::FullScreen,
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether no app can take this shortcut. F6 takes the keyboard from the app, after which all of the others work.
pub fn is_reserved(event: &KeyEvent) -> bool {
    use NamedKey::{BrowserBack, BrowserForward, F6, F11, Tab};
    matches!(event.logical_key, Key::Named(F6 | F11 | Tab | BrowserBack | BrowserForward))
}

/// Whether the user is pasting, by the keys that every desktop has for that.
pub fn is_paste(event: &KeyEvent, modifiers: ModifiersState) -> bool {
    let code = code(event);
    let has_keys = modifiers.control_key() && code == Some('v'.into())
        || modifiers.shift_key() && code == Some(key::INSERT);
    event.state.is_pressed() && has_keys
}

/// Programs that type for the user end a line with X11's Linefeed key.
pub fn is_linefeed(event: &KeyEvent) -> bool {
    event.text.as_deref() == Some("\n") && event.physical_key != KeyCode::KeyJ
}

/// The key in Escape's place counts too, so that every layout can free a locked pointer.
pub fn is_escape(event: &KeyEvent) -> bool {
    event.logical_key == NamedKey::Escape || event.physical_key == KeyCode::Escape
}

/// Linux's number for the key's place, or 0.
pub fn scancode(event: &KeyEvent) -> u16 {
    event.physical_key.to_scancode().and_then(|scancode| scancode.try_into().ok()).unwrap_or(0)
}

/// Whether a key that is pressed with these is a command, and so types nothing. AltGr is none of them.
pub fn is_command(modifiers: ModifiersState) -> bool {
    modifiers.control_key() || modifiers.alt_key() || modifiers.super_key()
}

/// Names a key for an app. Where the key of 0 has a letter, as on AZERTY, Ctrl with it is still Ctrl+0.
pub fn code_for_app(event: &KeyEvent, modifiers: ModifiersState) -> u32 {
    let Some(code) = code(event) else { return modifier_or_other(event) };
    let is_letter = char::from_u32(code).is_some_and(|character| character.is_alphabetic());
    let means_zero = modifiers.control_key() && event.physical_key == KeyCode::Digit0 && is_letter;
    if means_zero { '0'.into() } else { code }
}

fn modifier_or_other(event: &KeyEvent) -> u32 {
    match event.logical_key {
        Key::Named(NamedKey::Shift) => key::SHIFT,
        Key::Named(NamedKey::Control) => key::CONTROL,
        Key::Named(NamedKey::Alt | NamedKey::Meta) => key::ALT,
        Key::Named(NamedKey::Super) => key::SUPER,
        Key::Named(NamedKey::AltGraph) => key::ALT_GRAPH,
        Key::Named(NamedKey::CapsLock) => key::CAPS_LOCK,
        _ => key::OTHER,
    }
}

/// On a layout with no Latin letters, a letter key is named by its place, so that shortcuts still work.
fn code(event: &KeyEvent) -> Option<u32> {
    use KeyCode::*;
    const LETTERS: [KeyCode; 26] = [
        KeyA, KeyB, KeyC, KeyD, KeyE, KeyF, KeyG, KeyH, KeyI, KeyJ, KeyK, KeyL, KeyM, KeyN, KeyO, KeyP, KeyQ,
        KeyR, KeyS, KeyT, KeyU, KeyV, KeyW, KeyX, KeyY, KeyZ,
    ];
    const FUNCTIONS: [KeyCode; 12] = [F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12];
    Some(match &event.logical_key {
        _ if is_linefeed(event) => 13,
        Key::Character(text) => {
            let letter = text.chars().next()?.to_lowercase().next()?;
            let by_place = ('a'..).zip(LETTERS).find(|&(_, code)| event.physical_key == code);
            by_place.filter(|_| letter >= '\u{370}').map_or(letter, |(latin, _)| latin).into()
        }
        Key::Named(named) => match named {
            NamedKey::Backspace => 8,
            NamedKey::Tab => 9,
            NamedKey::Enter => 13,
            NamedKey::Escape => 27,
            NamedKey::Space => 32,
            NamedKey::Delete => 127,
            NamedKey::ArrowLeft => key::LEFT,
            NamedKey::ArrowRight => key::RIGHT,
            NamedKey::ArrowUp => key::UP,
            NamedKey::ArrowDown => key::DOWN,
            NamedKey::Home => key::HOME,
            NamedKey::End => key::END,
            NamedKey::PageUp => key::PAGE_UP,
            NamedKey::PageDown => key::PAGE_DOWN,
            NamedKey::Insert => key::INSERT,
            _ => (key::F1..).zip(FUNCTIONS).find(|&(_, code)| event.physical_key == code)?.0,
        },
        _ => return None,
    })
}
