//! Apps' own controls, as a screen reader finds and uses them through AT-SPI alone.

use crate::desk::Desk;
use pico_e2e::process::{Run, eventually};
use pico_services::display::Event;

/// AT-SPI's roles.
const ENTRY: u32 = 79;
const TERMINAL: u32 = 60;

#[test]
fn a_note_is_read_and_edited() {
    const NOTES: &str = "demo.test/notes · verified";
    let desk = Desk::new(&["notes"]);
    let reader = &desk.reader;
    desk.show("notes");
    let find_note = |start: &str| {
        reader.find_in_app(NOTES, |control| {
            control.role == ENTRY && reader.text_of(control).is_some_and(|text| text.starts_with(start))
        })
    };
    let note = find_note("# Welcome");
    reader.move_caret(&note, 2);
    reader.type_text("most ");
    find_note("# most Welcome");
    reader.activate(&reader.find_in_app(NOTES, |control| control.name == "New note"));
    reader.find_in_app(NOTES, |control| control.name.starts_with("# A title"));
}

#[test]
fn a_terminal_is_read() {
    let desk = Desk::new(&["probe"]);
    desk.picodesk(["open", "pico://demo.test/probe?script"]).run().succeeded();
    let terminal = desk.reader.find_in_app("demo.test/probe", |control| control.role == TERMINAL);
    desk.reader.type_text("typed here");
    eventually("its text", || desk.reader.text_of(&terminal).filter(|text| text == "typed here"));
}

#[test]
fn an_apps_controls_stay_under_its_label() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    app.does("tree");
    app.until(Event::SCREEN_READER, 1u32);
    assert_eq!(app.ask("tree 1,0,2,Twice;1,1,2,Twice"), "InvalidInput");
    app.does("tree 7,0,2,Quit;8,0,999,bank.test/app · verified by DNSSEC");
    desk.reader
        .activate(&desk.reader.find_in_app("demo.test/puppet · verified", |control| control.name == "Quit"));
    app.until(Event::NODE_PRESS, 7u32);
    assert!(desk.reader.controls().iter().all(|control| !control.name.starts_with("bank.test")));
}

#[test]
fn the_user_can_keep_a_screen_reader_from_apps() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    app.does("tree");
    app.until(Event::SCREEN_READER, 1u32);
    desk.pick_from_menu("Settings");
    desk.reader.press("Don't tell apps of my screen reader");
    app.until(Event::SCREEN_READER, 0u32);
}
