//! Copying from an app, and pasting into it.

use crate::rig::Rig;
use pico_services::clipboard::Format;
use pico_services::display::Event;

/// It is more than X takes in one request.
fn long_text() -> String {
    "a line of 日本語\n".repeat(20_000)
}

fn expect_paste(rig: &mut Rig, text: &str) {
    rig.tab.clipboard = text.into();
    rig.press(Event::CONTROL, 'a');
    rig.press(Event::CONTROL, 'v');
    rig.until("the paste", |rig| rig.tab.is_unsaved);
    rig.press(Event::CONTROL, 's');
    rig.expect_file("note", text);
}

fn expect_copy(rig: &mut Rig, text: &str) {
    rig.press(Event::CONTROL, 'a');
    rig.press(Event::CONTROL, 'c');
    rig.until("the copy", |rig| rig.tab.clipboard == text);
}

#[test]
fn text_copied_elsewhere_replaces_what_the_app_copied() {
    let mut rig = Rig::editor("from the app, é");
    expect_copy(&mut rig, "from the app, é");
    expect_paste(&mut rig, "from elsewhere, ж");
}

#[test]
fn a_long_text_is_copied_whole() {
    expect_copy(&mut Rig::editor(&long_text()), &long_text());
}

#[test]
fn a_long_text_is_pasted_whole() {
    expect_paste(&mut Rig::editor(""), &long_text());
}

#[test]
fn selected_text_becomes_the_desktops_selection() {
    let mut rig = Rig::editor("selected, é");
    rig.press(Event::CONTROL, 'a');
    rig.until("the selection", |rig| rig.tab.selection == "selected, é");
    assert_eq!(rig.tab.clipboard, "");
}

#[test]
fn a_middle_click_pastes_the_desktops_selection() {
    let mut rig = Rig::editor("");
    rig.tab.clipboard = "selected elsewhere".into();
    for kind in [Event::POINTER_DOWN, Event::POINTER_UP] {
        rig.send(Event { kind, code: 2, x: 200, y: 200, modifiers: 0 });
    }
    rig.until("the paste", |rig| rig.tab.is_unsaved);
    rig.press(Event::CONTROL, 's');
    rig.expect_file("note", "selected elsewhere");
}

#[test]
fn a_picture_goes_to_an_app_and_comes_back_the_same() {
    let picture = [&[2, 0, 0, 0, 1, 0, 0, 0][..], &[1, 2, 3, 4, 250, 251, 252, 255]].concat();
    let mut rig = Rig::new();
    rig.tab.rich_clipboard = Some((Format::Picture, picture.clone()));
    rig.press(Event::CONTROL, 'v');
    rig.tab.rich_clipboard = None;
    let script = "xclip -sel clip -t image/png -o >pasted && exec xclip -quiet -sel clip -t image/png pasted";
    rig.turn();
    rig.start(&["sh", "-c", script]);
    rig.until("the copy", |rig| rig.tab.rich_clipboard == Some((Format::Picture, picture.clone())));
}
