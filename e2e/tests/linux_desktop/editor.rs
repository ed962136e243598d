//! A small editor on GTK 3.

use crate::desk::Desk;
use crate::launch::{self, FRAME, expect_file, window_shortcut};
use pico_e2e::process::eventually;
use pico_e2e::screen::Picture;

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

#[test]
fn a_screen_reader_reads_its_text_and_presses_its_buttons() {
    const APP: &str = "demo.test/app · verified";
    let desk = launch::new_desk("desktop", true);
    desk.write("note", "on disk");
    launch::open(&desk, ["--file", "note"]);
    let reader = &desk.reader;
    let text = reader.find_in_app(APP, |control| reader.text_of(control).as_deref() == Some("on disk"));
    reader.move_caret(&text, 3);
    reader.type_text("the ");
    desk.expect_title("*note");
    desk.keys("ctrl+q");
    reader.activate(&reader.find_in_app(APP, |control| control.name == "Yes"));
    expect_file(&desk, "note", "on the disk");
}

/// The still canvas, once more of it differs from `before` than a blinking caret would change.
fn canvas_after_change(desk: &Desk, what: &str, before: &Picture) -> Picture {
    const CARET_PIXELS: usize = 200;
    desk.screen.wait_for(what, |screen| {
        let pairs = screen.pixels.iter().rev().zip(before.pixels.iter().rev());
        pairs.filter(|(now, then)| now != then).count() > CARET_PIXELS
    });
    desk.still_canvas()
}

#[test]
fn a_dropped_file_is_opened_and_saved() {
    let desk = launch::desk_with("desktop");
    desk.write("note", "");
    desk.write("papers/dropped", "dropped");
    launch::open(&desk, ["--file", "note"]);
    desk.expect_title("note");
    // This editor's own window ignores a drop, but its Open dialog selects the file.
    let before = desk.still_canvas();
    desk.keys("ctrl+o");
    let dialog = canvas_after_change(&desk, "the dialog", &before);
    desk.drop_file("papers/dropped");
    desk.reader.find("Has your files: note, dropped");
    canvas_after_change(&desk, "the file to be selected", &dialog);
    eventually("the file to be opened", || {
        desk.still_canvas();
        let is_open = desk.reader.tabs() == ["*dropped"];
        if !is_open {
            desk.keys("alt+o");
        }
        is_open.then_some(())
    });
    desk.type_text("was ");
    desk.keys("ctrl+s");
    expect_file(&desk, "papers/dropped", "was dropped");
}
