//! The terminal, as a program and its user meet it.
#![allow(clippy::unwrap_used)]

mod drawing;
mod keys;
mod limits;
mod output;
mod pointer;
mod programs;
mod scrolling;
mod typing;

use pico_services::display::{Event, Size};
use pico_services::terminal::InputMode;
use pico_terminal::{Action, Terminal};

const BACKSPACE: u32 = 8;
const ENTER: u32 = 13;
const DELETE: u32 = 127;

/// The smallest canvas with this many cells, at 100%.
fn size(columns: u32, rows: u32) -> Size {
    Size { width: 8 * columns + 8, height: 16 * rows + 8, scale: 100 }
}

fn showing(columns: u32, rows: u32, output: &str) -> Terminal {
    let mut terminal = Terminal::new(size(columns, rows));
    terminal.write(output.as_bytes());
    terminal
}

fn raw(output: &str) -> Terminal {
    let mut terminal = Terminal::new(size(20, 3));
    terminal.choose_mode(InputMode::Raw);
    terminal.write(output.as_bytes());
    terminal
}

fn press(terminal: &mut Terminal, code: u32, modifiers: u32) -> Option<Action> {
    let down = Event { kind: Event::KEY_DOWN, code, modifiers, ..Event::default() };
    terminal.input(down, 0).or(terminal.input(Event { kind: Event::KEY_UP, ..down }, 0))
}

fn control(terminal: &mut Terminal, letter: char) -> Option<Action> {
    press(terminal, letter.into(), Event::CONTROL)
}

/// Gives the events that the window gives: a key for each character, and text for those that print.
fn type_in(terminal: &mut Terminal, text: &str) {
    for letter in text.chars() {
        press(terminal, if letter == '\n' { ENTER } else { letter.into() }, 0);
        if !letter.is_control() {
            terminal.input(Event { kind: Event::TEXT, code: letter.into(), ..Event::default() }, 0);
        }
    }
}

fn read(terminal: &mut Terminal) -> Option<String> {
    let mut line = [0; 8192];
    terminal.read(&mut line).map(|count| String::from_utf8(line[..count].into()).unwrap())
}

fn read_all(terminal: &mut Terminal) -> String {
    std::iter::from_fn(|| read(terminal)).collect()
}

fn wheel(terminal: &mut Terminal, y: i32) {
    terminal.input(Event { kind: Event::WHEEL, y, ..Event::default() }, 0);
}

/// Draws everything on a new canvas.
fn picture(terminal: &mut Terminal, size: Size) -> Vec<u32> {
    let mut pixels = vec![u32::MAX; (size.width * size.height) as usize];
    terminal.resize(size);
    terminal.draw(&mut pixels);
    pixels
}
