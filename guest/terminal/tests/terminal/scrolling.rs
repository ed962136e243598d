//! Text that leaves the screen, by scrolling or by a resize.

use crate::{press, showing, size, type_in, wheel};
use pico_services::display::{Event, key};

#[test]
fn the_view_scrolls_back_stays_put_under_output_and_returns_on_typing() {
    let mut terminal = showing(9, 3, "1\n2\n3\n4\n5\n6\n7");
    wheel(&mut terminal, 10);
    assert_eq!(terminal.text(), "5\n6\n7");
    wheel(&mut terminal, 10);
    assert_eq!(terminal.text(), "4\n5\n6");
    press(&mut terminal, key::PAGE_UP, Event::SHIFT);
    terminal.write(b"\n8");
    assert_eq!(terminal.text(), "2\n3\n4");
    press(&mut terminal, key::PAGE_DOWN, Event::SHIFT);
    assert_eq!(terminal.text(), "4\n5\n6");
    type_in(&mut terminal, "x");
    assert_eq!(terminal.text(), "6\n7\n8x");
}

#[test]
fn resized_text_is_as_if_it_had_been_written_at_that_size() {
    let output = "a long first line\n\n日本語のテキスト\nexactly 10\nprompt> ";
    let mut terminal = showing(10, 4, output);
    for (columns, rows) in [(5, 3), (2, 1), (40, 3), (7, 20), (8, 2), (10, 4)] {
        terminal.resize(size(columns, rows));
        assert_eq!(terminal.text(), showing(columns, rows, output).text(), "{columns}x{rows}");
    }
    terminal.write(b"x");
    assert!(terminal.text().ends_with("\nprompt> x"));
}

#[test]
fn a_cleared_screen_stays_clear_when_resized() {
    let mut terminal = showing(9, 3, "1\n2\n3\n4\n5\x1b[2J\x1b[Hnew");
    terminal.resize(size(20, 6));
    assert_eq!(terminal.text(), "new");
}

#[test]
fn the_main_screen_is_rewrapped_behind_the_other_which_is_cut() {
    let mut terminal = showing(8, 3, "abcdef\x1b[?1049h\x1b[H123456");
    terminal.resize(size(4, 3));
    assert_eq!(terminal.text(), "1234");
    terminal.write(b"\x1b[?1049lg");
    assert_eq!(terminal.text(), "abcd\nefg");
}
