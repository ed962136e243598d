//! The main window, dialogs and frames.

use crate::rig::{Rig, SIZE};
use pico_services::display::{Event, Rect, Size};
use std::collections::BTreeSet;
use std::time::Duration;

const WHITE: u32 = 0xff_ffff;
const FRAME: u32 = 0x3c_4048;

/// Returns how many rows the editor's menu bar has, above its white page.
fn menu_height(rig: &Rig) -> Option<u32> {
    (0..rig.tab.size.height).find(|&y| rig.pixel(rig.tab.size.width - 50, y) == WHITE)
}

fn open_dialog() -> (Rig, Rect) {
    let mut rig = Rig::editor("");
    rig.press(Event::CONTROL, 'f');
    let dialog = rig.await_window("^Find$");
    (rig, dialog)
}

#[test]
fn the_first_frame_is_the_main_window_painted() {
    let rig = Rig::editor("");
    assert_eq!((rig.tab.frames, &*rig.tab.title), (1, "note"));
    assert!(menu_height(&rig).is_some_and(|height| height > 10));
    assert_eq!(rig.window("^note$"), Some(SIZE.bounds()));
}

#[test]
fn the_main_window_is_previewed_before_the_first_frame() {
    let mut rig = Rig::lagging(Duration::ZERO);
    rig.start(&["xterm", "-bg", "white", "-e", "cat"]);
    rig.until("a preview", |rig| rig.tab.previews > 0);
    assert_eq!(rig.tab.frames, 0);
    assert_eq!(rig.pixel(100, 100), WHITE);
}

#[test]
fn a_window_that_is_painted_before_the_bridge_looks_is_not_taken_for_blank() {
    const ROUNDS_FOR_A_BLANK_WINDOW: usize = 80;
    let mut rig = Rig::lagging(Duration::from_millis(50));
    rig.start(&["xterm", "-e", "cat"]);
    let mut ends_of_rounds = BTreeSet::new();
    rig.until("the first frame", |rig| {
        ends_of_rounds.extend(rig.turn());
        rig.tab.frames > 0
    });
    // Only every other turn is counted.
    assert!(2 * ends_of_rounds.len() < ROUNDS_FOR_A_BLANK_WINDOW / 2, "{}", ends_of_rounds.len());
}

#[test]
fn the_main_window_follows_the_tabs_size() {
    let mut rig = Rig::editor("");
    rig.resize(Size { width: 1201, height: 903, scale: 100 });
    rig.until("the page to grow", |rig| rig.pixel(1170, 880) == WHITE);
}

#[test]
fn a_tab_larger_than_the_screen_can_be_is_filled_as_far_as_it_can() {
    let mut rig = Rig::editor("");
    rig.resize(Size { width: 2000, height: 1300, scale: 100 });
    rig.until("the page to grow", |rig| rig.pixel(1570, 1170) == WHITE);
    assert_eq!(rig.pixel(1700, 1170), 0);
}

#[test]
fn an_app_follows_the_tabs_scale() {
    let mut rig = Rig::editor("");
    let height = menu_height(&rig).unwrap();
    rig.resize(Size { scale: 200, ..SIZE });
    rig.until("the menu bar to double", |rig| menu_height(rig) == Some(2 * height));
}

#[test]
fn an_idle_bridge_wants_no_turn() {
    let mut rig = Rig::new();
    rig.run(&["xterm", "-e", "cat"]);
    rig.until("the bridge to rest", |rig| rig.turn().is_none() && !rig.bridge.wants_to_paint());
}

#[test]
fn a_dialog_is_moved_by_its_title_bar() {
    let (mut rig, dialog) = open_dialog();
    rig.drag((dialog.x + 100, dialog.y - 10), (dialog.x + 40, dialog.y + 90));
    let moved = Rect { x: dialog.x - 60, y: dialog.y + 100, ..dialog };
    rig.until("the frame to move", |rig| rig.pixel(moved.x - 1, moved.y + moved.height) == FRAME);
    assert_eq!(rig.window("^Find$"), Some(moved));
}

#[test]
fn a_dialog_is_closed_by_its_cross() {
    let (mut rig, dialog) = open_dialog();
    let cross = (dialog.x + dialog.width - 12, dialog.y - 12);
    rig.drag(cross, cross);
    rig.until("the dialog to close", |rig| rig.window("^Find$").is_none());
    rig.turn();
    // The keyboard is the main window's again.
    rig.type_text("back");
    rig.press(Event::CONTROL, 's');
    rig.expect_file("note", "back");
}

#[test]
fn an_app_with_nothing_to_save_quits_when_asked() {
    let mut rig = Rig::editor("");
    rig.notify(Event::CLOSE);
    rig.until("the app to quit", Rig::has_exited);
}

#[test]
fn an_app_that_is_asked_to_quit_can_ask_about_its_work() {
    let mut rig = Rig::editor("");
    rig.type_text("work");
    rig.until("the work to count as unsaved", |rig| rig.tab.is_unsaved);
    rig.notify(Event::CLOSE);
    rig.until("the question", |rig| rig.count(FRAME) > 0);
    rig.press(Event::ALT, 'y');
    rig.until("the app to quit", Rig::has_exited);
    rig.expect_file("note", "work");
}
