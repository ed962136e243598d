//! What a program that reads each key is sent.

use crate::{BACKSPACE, DELETE, ENTER, control, press, raw, read, read_all, showing, type_in};
use pico_services::display::{Event, key};
use pico_services::terminal::InputMode;
use pico_terminal::{Action, MAX_LINE, MAX_UNREAD};
use std::process::Command;

/// What ncurses expects of a key of `xterm-256color`.
fn terminfo(capability: &str) -> String {
    let output = Command::new("tput").args(["-T", "xterm-256color", capability]).output().unwrap();
    assert!(output.status.success(), "tput doesn't know {capability}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn special_keys_send_what_terminfo_says() {
    let mut terminal = raw(&terminfo("smkx"));
    let named = [
        ("kcuu1", key::UP, 0),
        ("kcud1", key::DOWN, 0),
        ("kcub1", key::LEFT, 0),
        ("kcuf1", key::RIGHT, 0),
        ("khome", key::HOME, 0),
        ("kend", key::END, 0),
        ("kpp", key::PAGE_UP, 0),
        ("knp", key::PAGE_DOWN, 0),
        ("kich1", key::INSERT, 0),
        ("kdch1", DELETE, 0),
        ("kbs", BACKSPACE, 0),
        ("kcbt", 9, Event::SHIFT),
        ("kLFT", key::LEFT, Event::SHIFT),
        ("kRIT5", key::RIGHT, Event::CONTROL),
        ("kUP3", key::UP, Event::ALT),
        ("kDC6", DELETE, Event::CONTROL | Event::SHIFT),
    ];
    let mut cases: Vec<_> = named.map(|(name, code, modifiers)| (name.to_owned(), code, modifiers)).into();
    for (first, modifiers) in [(1, 0), (13, Event::SHIFT), (25, Event::CONTROL)] {
        cases.extend((0..12).map(|index| (format!("kf{}", first + index), key::F1 + index, modifiers)));
    }
    for (name, code, modifiers) in cases {
        press(&mut terminal, code, modifiers);
        assert_eq!(read_all(&mut terminal), terminfo(&name), "{name}");
    }
}

#[test]
fn raw_mode_sends_each_character_with_no_echo() {
    let mut terminal = raw("");
    type_in(&mut terminal, "é日\n");
    for letter in ['c', 'd', 'v', 'z', ' ', '[', '_'] {
        assert_eq!(control(&mut terminal, letter), None);
    }
    press(&mut terminal, 'x'.into(), Event::ALT);
    press(&mut terminal, 'x'.into(), Event::ALT | Event::SHIFT);
    press(&mut terminal, ENTER, Event::ALT);
    press(&mut terminal, key::UP, 0);
    assert_eq!(read_all(&mut terminal), "é日\r\x03\x04\x16\x1a\0\x1b\x1f\x1bx\x1bX\x1b\r\x1b[A");
    assert_eq!(terminal.text(), "");
}

#[test]
fn in_raw_mode_a_line_feed_keeps_the_column() {
    assert_eq!(raw("ab\ncd").text(), "ab\n  cd");
}

#[test]
fn a_program_that_sets_no_mode_gets_keys_while_its_output_shows_that_it_wants_them() {
    for (on, off) in
        [("\x1b[?1049h", "\x1b[?1049l"), ("\x1b[?1000h", "\x1b[?1000l"), ("\x1b[?1h", "\x1b[?1l")]
    {
        let mut terminal = showing(20, 3, "");
        type_in(&mut terminal, "early");
        terminal.write(on.as_bytes());
        type_in(&mut terminal, "x");
        assert_eq!(read_all(&mut terminal), "earlyx");
        assert_eq!(control(&mut terminal, 'c'), Some(Action::Interrupt));
        terminal.write(off.as_bytes());
        type_in(&mut terminal, "y");
        assert!(!terminal.can_read());
    }
}

#[test]
fn a_program_that_measures_the_screen_with_its_cursor_gets_keys() {
    let mut terminal = showing(20, 3, "\x1b[6n");
    assert_eq!(terminal.emulator().mode(), InputMode::Lines);
    terminal.write(b"\x1b[999C\x1b[999B\x1b[6n");
    assert_eq!(terminal.emulator().mode(), InputMode::Keys);
}

#[test]
fn a_chosen_mode_outweighs_the_output() {
    let mut terminal = showing(20, 3, "\x1b[?1049h");
    terminal.choose_mode(InputMode::Lines);
    type_in(&mut terminal, "x");
    assert_eq!((terminal.can_read(), terminal.text().as_str()), (false, "x"));
}

#[test]
fn a_paste_can_not_end_its_own_brackets() {
    let mut terminal = raw("\x1b[?2004h");
    terminal.paste("one\r\ntwo\x1b[201~\x03\u{9b}\tthree\n");
    assert_eq!(read_all(&mut terminal), "\x1b[200~one\rtwo[201~\tthree\r\x1b[201~");
}

#[test]
fn a_long_paste_reaches_a_reader_of_lines_whole() {
    let text = format!("{}{}\n", "line\n".repeat(2 * MAX_UNREAD), "é".repeat(2 * MAX_LINE));
    let mut terminal = showing(20, 3, "");
    assert_eq!(control(&mut terminal, 'v'), Some(Action::Paste));
    terminal.paste(&text);
    assert_eq!(read(&mut terminal).unwrap(), "line\n");
    assert!(read_all(&mut terminal) == text[5..]);
}
