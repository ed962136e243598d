//! The bytes that xterm sends for each key.

use alloc::format;
use alloc::string::String;
use pico_services::display::{Event, key};

pub const BACKSPACE: u32 = 8;
pub const TAB: u32 = 9;
pub const ENTER: u32 = 13;
pub const ESCAPE: u32 = 27;
pub const DELETE: u32 = 127;

/// The numbers in the escapes of F5 to F12.
const LATER_FUNCTION_KEYS: [u8; 8] = [15, 17, 18, 19, 20, 21, 23, 24];

/// Returns `None` for a key that types a character, since that comes as an event of its own.
pub fn encode(code: u32, modifiers: u32, is_application_mode: bool) -> Option<String> {
    let held = |modifier: u32| modifiers & modifier != 0;
    let parameter = 1
        + u8::from(held(Event::SHIFT))
        + 2 * u8::from(held(Event::ALT))
        + 4 * u8::from(held(Event::CONTROL));
    let lettered = |letter: char, is_short: bool| match parameter {
        1 if is_short => format!("\x1bO{letter}"),
        1 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{parameter}{letter}"),
    };
    let numbered = |number: u8| match parameter {
        1 => format!("\x1b[{number}~"),
        _ => format!("\x1b[{number};{parameter}~"),
    };
    Some(match code {
        key::UP => lettered('A', is_application_mode),
        key::DOWN => lettered('B', is_application_mode),
        key::RIGHT => lettered('C', is_application_mode),
        key::LEFT => lettered('D', is_application_mode),
        key::HOME => lettered('H', is_application_mode),
        key::END => lettered('F', is_application_mode),
        key::INSERT => numbered(2),
        DELETE => numbered(3),
        key::PAGE_UP => numbered(5),
        key::PAGE_DOWN => numbered(6),
        key::F1.. => match (code - key::F1) as usize {
            index @ ..4 => lettered(['P', 'Q', 'R', 'S'][index], true),
            index => numbered(*LATER_FUNCTION_KEYS.get(index - 4)?),
        },
        TAB if held(Event::SHIFT) => "\x1b[Z".into(),
        _ if held(Event::ALT) => format!("\x1b{}", character(code, modifiers)?),
        _ => character(code, modifiers).filter(|letter| letter.is_control())?.into(),
    })
}

/// The character that a key stands for, with Shift and Ctrl.
fn character(code: u32, modifiers: u32) -> Option<char> {
    let has_control = modifiers & Event::CONTROL != 0;
    let letter = char::from_u32(code)?;
    match letter {
        '\x08' if !has_control => Some('\x7f'),
        _ if matches!(code, BACKSPACE | TAB | ENTER | ESCAPE) => Some(letter),
        'a'..='z' | '@' | '['..='_' if has_control => Some((letter as u8 & 0x1f).into()),
        ' ' | '2' if has_control => Some('\0'),
        '6' if has_control => Some('\x1e'),
        '/' | '-' if has_control => Some('\x1f'),
        '?' if has_control => Some('\x7f'),
        _ if letter.is_control() => None,
        _ if modifiers & Event::SHIFT != 0 => letter.to_uppercase().next(),
        _ => Some(letter),
    }
}
