//! Selecting, copying, and the mouse's reports.

use crate::{picture, press, raw, read_all, showing, size, wheel};
use pico_services::display::Event;
use pico_terminal::{Action, Terminal};

const LEFT: u32 = 0;
const RIGHT: u32 = 1;

/// An event in the middle of a cell.
fn at(kind: u32, column: i32, row: i32) -> Event {
    Event { kind, code: LEFT, x: 8 + 8 * column, y: 12 + 16 * row, modifiers: 0 }
}

fn drag(terminal: &mut Terminal, from: (i32, i32), to: (i32, i32), modifiers: u32) {
    let steps = [(Event::POINTER_DOWN, from), (Event::POINTER_MOVE, to), (Event::POINTER_UP, to)];
    for (kind, (column, row)) in steps {
        terminal.input(Event { modifiers, ..at(kind, column, row) }, 0);
    }
}

fn copy(terminal: &mut Terminal) -> Option<String> {
    match press(terminal, 'c'.into(), Event::CONTROL | Event::SHIFT)? {
        Action::Copy(text) => Some(text),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_drag_copies_lines_as_they_were_written() {
    let mut terminal = showing(8, 5, "a wrapped line\n日本語  \nend");
    drag(&mut terminal, (1, 3), (2, 0), 0);
    assert_eq!(copy(&mut terminal).unwrap(), "wrapped line\n日本語\nen");
    drag(&mut terminal, (1, 2), (2, 2), 0);
    assert_eq!(copy(&mut terminal).unwrap(), "日本");
}

#[test]
fn quick_clicks_select_a_word_and_then_a_line() {
    let mut terminal = showing(16, 3, "see (/a/b.txt) or the next");
    let copied = [0, 100, 200, 2000].map(|milliseconds| {
        terminal.input(at(Event::POINTER_DOWN, 7, 0), milliseconds);
        terminal.input(at(Event::POINTER_UP, 7, 0), milliseconds);
        copy(&mut terminal).unwrap_or_default()
    });
    assert_eq!(copied, ["", "/a/b.txt", "see (/a/b.txt) or the next", ""]);
}

#[test]
fn a_selection_stays_with_its_text_as_that_scrolls_away() {
    let mut terminal = showing(8, 2, "one\ntwo");
    drag(&mut terminal, (0, 1), (2, 1), 0);
    terminal.write(b"\n3\n4\n5");
    terminal.finish();
    assert_eq!(copy(&mut terminal).unwrap(), "two");
}

#[test]
fn selected_text_is_drawn_inverted() {
    let mut terminal = showing(8, 1, "\x1b[?25labcd");
    drag(&mut terminal, (1, 0), (2, 0), 0);
    let mut expected = showing(8, 1, "\x1b[?25la\x1b[7mbc\x1b[md");
    assert!(picture(&mut terminal, size(8, 1)) == picture(&mut expected, size(8, 1)));
}

#[test]
fn the_mouse_is_reported_in_the_form_and_detail_that_were_asked_for() {
    for (modes, expected) in [
        ("9", "\x1b[M \"!"),
        ("1000", "\x1b[M \"!\x1b[M#$#"),
        ("1000;1006", "\x1b[<0;2;1M\x1b[<0;4;3m"),
        ("1002;1006", "\x1b[<0;2;1M\x1b[<32;4;3M\x1b[<0;4;3m"),
        ("1003;1006", "\x1b[<0;2;1M\x1b[<32;4;3M\x1b[<0;4;3m\x1b[<35;1;1M"),
    ] {
        let mut terminal = raw(&format!("\x1b[?{modes}h"));
        drag(&mut terminal, (1, 0), (3, 2), 0);
        terminal.input(at(Event::POINTER_MOVE, 0, 0), 0);
        assert_eq!(read_all(&mut terminal), expected, "{modes}");
    }
}

#[test]
fn buttons_modifiers_and_the_wheel_have_xterms_numbers() {
    let mut terminal = raw("\x1b[?1000;1006h");
    terminal.input(Event { code: RIGHT, modifiers: Event::CONTROL, ..at(Event::POINTER_DOWN, 4, 1) }, 0);
    wheel(&mut terminal, 40);
    wheel(&mut terminal, -40);
    assert_eq!(read_all(&mut terminal), "\x1b[<18;5;2M\x1b[<64;5;2M\x1b[<65;5;2M");
}

#[test]
fn shift_selects_though_the_program_has_the_mouse() {
    let mut terminal = raw("\x1b[?1003htext");
    drag(&mut terminal, (0, 0), (3, 0), Event::SHIFT);
    assert_eq!((copy(&mut terminal).unwrap().as_str(), terminal.can_read()), ("text", false));
}

#[test]
fn on_the_other_screen_the_wheel_presses_the_arrow_keys() {
    let mut terminal = raw("\x1b[?1049h");
    wheel(&mut terminal, -32);
    assert_eq!(read_all(&mut terminal), "\x1b[B\x1b[B");
}
