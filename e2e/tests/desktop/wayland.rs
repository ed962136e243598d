//! What the window does by other means on Wayland: several windows, and the clipboards.

use crate::desk::Desk;
use crate::puppet::Puppet;
use crate::sway::Sway;
use pico_e2e::process::{Run, Running, eventually};
use pico_services::display::Event;

fn desk() -> Desk {
    let desk = Desk::bare(&[], "1400x760");
    desk.pack_puppet("one");
    desk.pack_puppet("two");
    desk
}

fn start_sway(desk: &Desk) -> Sway<'_> {
    let sway = Sway::start(desk, "x11");
    // With no window manager, the keyboard follows the pointer.
    desk.point_at((700, 400));
    sway
}

/// Returns the window's process, with the puppets `one` and `two` in tabs.
fn open_both(desk: &Desk, sway: &Sway<'_>) -> (Running, [Puppet; 2]) {
    let window = sway.picodesk(&[]).start();
    sway.expect_windows(&["picodesk: Picodesk"]);
    let apps = ["one", "two"].map(|name| desk.puppet(name));
    desk.reader.expect_tabs(&["one", "*two"]);
    (window, apps)
}

#[test]
fn a_tab_that_is_dragged_out_runs_on_in_its_own_window() {
    let desk = desk();
    let sway = start_sway(&desk);
    let (_window, mut apps) = open_both(&desk, &sway);
    desk.input("mousemove 330 20 sleep 0.1 mousedown 1 mousemove 335 60 sleep 0.1 mousemove 340 300 sleep 0.1 mouseup 1");
    sway.expect_windows(&["picodesk: one - Picodesk", "picodesk: two - Picodesk"]);
    for (x, app) in [300, 1000].into_iter().zip(&mut apps) {
        eventually("half of the screen", || app.ask("size").contains("width: 700,").then_some(()));
        desk.click((x, 400));
        app.until(Event::POINTER_UP, 0u32);
        desk.type_text(&format!("{x}."));
        assert_eq!(app.sentence(), format!("{x}."));
    }
    desk.screen.picture().keep("wayland-windows");
}

#[test]
fn an_app_from_the_menu_has_the_name_of_its_entry_so_that_the_desktop_finds_its_icon() {
    let desk = desk();
    let sway = start_sway(&desk);
    sway.picodesk(&["--own-window", "--", &desk.puppet_link("one")]).run().succeeded();
    let _app = Puppet::accept(&desk.listener);
    let entry = format!("picodesk-one-{:.16}", blake3::hash(b"demo.test/one").to_hex().as_str());
    sway.expect_windows(&[&format!("{entry}: one - Picodesk")]);
    desk.reader.find("demo.test/one · verified");
}

#[test]
fn the_primary_selection_is_apart_from_the_clipboard_which_gets_rich_text_as_plain() {
    let desk = desk();
    let sway = start_sway(&desk);
    let (_window, [mut one, mut two]) = open_both(&desk, &sway);
    desk.click((300, 400));
    two.until(Event::POINTER_UP, 0u32);
    two.does("select selected");
    desk.keys("c");
    two.until(Event::KEY_DOWN, 'c');
    two.does("copy-html <b>rich</b> plain");

    desk.keys("ctrl+1");
    desk.reader.expect_tabs(&["*one", "two"]);
    one.does("caret 10,10,1,16");
    eventually("the selection", || {
        desk.input("mousemove 310 400 click 2");
        one.until(Event::POINTER_UP, 2u32);
        (one.ask("paste") == "8 selected").then_some(())
    });
    desk.keys("ctrl+v");
    one.until(Event::KEY_DOWN, 'v');
    assert_eq!(one.ask("paste"), "5 plain");
}
