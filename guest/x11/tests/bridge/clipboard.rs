//! Copying from an app, and pasting into it.

use crate::rig::Rig;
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
