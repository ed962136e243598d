//! A small editor on GTK 3.

use crate::desk::Desk;
use crate::launch::{self, expect_file, window_shortcut};

/// The colour of a dialog's frame.
const FRAME: u32 = 0x3c_4048;

/// Returns the editor on the file `note`, with a word typed and not saved.
fn edit() -> Desk {
    let desk = launch::desk_with("desktop");
    desk.write("note", "");
    launch::open(&desk, ["--file", "note"]);
    desk.expect_title("note");
    desk.type_text("typed é");
    desk.expect_title("*note");
    desk
}

#[test]
fn text_travels_between_the_desktop_and_a_granted_file() {
    let desk = edit();
    let _owner = desk.set_clipboard(", pasted ж");
    desk.keys("ctrl+v");
    desk.still_canvas().keep("linux-editor");
    desk.keys("ctrl+s");
    expect_file(&desk, "note", "typed é, pasted ж");
    desk.keys("ctrl+a ctrl+c");
    desk.expect_clipboard("typed é, pasted ж");
}

#[test]
fn closing_its_tab_lets_an_app_ask_about_unsaved_work() {
    let mut desk = edit();
    window_shortcut(&desk, "ctrl+w");
    desk.screen.wait_for("the app's question", |picture| picture.count(FRAME) > 5000).keep("linux-question");
    desk.keys("alt+y");
    // The window goes with its last tab.
    assert_eq!(desk.window.take().unwrap().finish(), Some(0));
    expect_file(&desk, "note", "typed é");
}

#[test]
fn unsaved_work_outlasts_a_restart_of_the_shell() {
    let mut desk = edit();
    desk.keys("F6");
    desk.quit();
    desk.restart(&[], &["**note"]);
    desk.type_text(", resumed");
    desk.keys("ctrl+s");
    expect_file(&desk, "note", "typed é, resumed");
    desk.still_canvas().keep("linux-resumed");
}
