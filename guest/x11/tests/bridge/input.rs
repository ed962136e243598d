//! Keys, text, the wheel and the cursor.

use crate::rig::Rig;
use pico_services::display::{Event, key};
use pico_services::tab::Cursor;

const ENTER: u32 = 13;

/// Returns a terminal that has been set up by this command, and that then writes all that it reads to `typed`.
fn terminal(set_up: &str) -> Rig {
    let mut rig = Rig::new();
    rig.run(&["xterm", "-e", &format!("{set_up}; echo ready >state; exec cat >typed")]);
    rig.expect_file("state", "ready\n");
    rig
}

#[test]
fn characters_of_any_layout_are_typed() {
    let mut rig = terminal(":");
    let text = "aZ1!<> éÉß€ жЖ 日本語 😀";
    rig.type_text(text);
    rig.press(0, ENTER);
    rig.expect_file("typed", &format!("{text}\n"));
}

#[test]
fn more_characters_than_there_are_spare_keys_are_typed() {
    let mut rig = terminal(":");
    let mut expected = String::new();
    for first in ['一', '丰', '乀', '亀', '什'] {
        let line: String = (first..).take(40).collect();
        rig.type_text(&line);
        rig.press(0, ENTER);
        expected += &format!("{line}\n");
        rig.expect_file("typed", &expected);
    }
}

#[test]
fn shift_that_the_users_layout_needs_does_not_change_the_character() {
    let mut rig = terminal(":");
    // On AZERTY, a digit takes Shift.
    for kind in [Event::KEY_DOWN, Event::TEXT, Event::KEY_UP] {
        rig.send(Event { kind, code: '1'.into(), modifiers: Event::SHIFT, ..Event::default() });
    }
    rig.press(0, ENTER);
    rig.expect_file("typed", "1\n");
}

#[test]
fn a_held_key_repeats_as_often_as_the_shell_says() {
    let mut rig = terminal("stty raw");
    for kind in [Event::KEY_DOWN, Event::KEY_DOWN, Event::KEY_DOWN, Event::KEY_UP] {
        rig.send(Event { kind, code: key::LEFT, ..Event::default() });
    }
    rig.press(Event::CONTROL, 'w');
    rig.expect_file("typed", "\x1b[D\x1b[D\x1b[D\x17");
}

#[test]
fn small_movements_of_a_touchpad_add_up_to_a_notch() {
    // The terminal reports each button, and the cell that the pointer is on.
    let mut rig = terminal(r"stty raw; printf '\033[?1000h\033[?1006h\033[5n'; head -c 4 >/dev/null");
    rig.point(Event::POINTER_MOVE, 4, 4);
    for y in [-15, -15, -15, 40] {
        rig.send(Event { kind: Event::WHEEL, y, ..Event::default() });
    }
    rig.expect_file("typed", "\x1b[<65;1;1M\x1b[<64;1;1M");
}

#[test]
fn the_tab_shows_a_cursor_that_has_a_name() {
    let mut rig = Rig::editor("");
    rig.point(Event::POINTER_MOVE, 400, 300);
    rig.until("a cursor for text", |rig| rig.tab.cursor == Cursor::Text);
    rig.point(Event::POINTER_MOVE, 400, 5);
    rig.until("an arrow", |rig| rig.tab.cursor == Cursor::Arrow);
}

#[test]
fn any_other_cursor_is_drawn_without_a_trail() {
    const RED: u32 = 0xff_0000;
    let mut rig = Rig::new();
    rig.run(&["xterm", "-ms", "red", "-xrm", "*pointerShape: dot", "-e", "cat"]);
    rig.point(Event::POINTER_MOVE, 300, 300);
    rig.until("the cursor", |rig| rig.pixel(300, 300) == RED);
    assert_eq!(rig.tab.cursor, Cursor::Hidden);
    let size = rig.count(RED);
    rig.point(Event::POINTER_MOVE, 500, 400);
    assert_eq!((rig.pixel(500, 400), rig.count(RED)), (RED, size));
}
