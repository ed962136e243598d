//! What people expect of a browser's window: zoom, its size, a tab's menu, dates in the history, and web addresses.

use crate::desk::Desk;
use crate::puppet::Puppet;
use pico_e2e::process::eventually;
use pico_services::display::Event;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

#[track_caller]
fn expect_size(app: &mut Puppet, size: &str) {
    let wanted = format!("Size {{ {size} }}");
    let what = format!("{wanted}, which was {}", app.ask("size"));
    eventually(&what, || (app.ask("size") == wanted).then_some(()));
}

#[test]
fn an_apps_zoom_and_the_windows_size_outlast_the_window() {
    let mut desk = Desk::new(&["puppet", "notes"]);
    let mut app = desk.puppet("puppet");
    desk.input("search --name Picodesk windowsize --sync 900 700");
    desk.keys("ctrl+alt+plus ctrl+alt+equal ctrl+alt+plus ctrl+alt+minus");
    expect_size(&mut app, "width: 900, height: 604, scale: 125");
    desk.pack_puppet("other");
    assert_eq!(desk.puppet("other").ask("size"), "Size { width: 900, height: 604, scale: 100 }");
    desk.show("notes");
    desk.reader.press("Menu");
    desk.reader.press("Zoom in");
    desk.reader.find("110%");
    desk.keys("ctrl+alt+plus ctrl+alt+plus");
    desk.reader.find("150%");
    desk.still_canvas();
    desk.screen.picture().keep("zoom");
    desk.quit();

    desk.start(&[]);
    let mut app = desk.puppet("puppet");
    assert_eq!(app.ask("size"), "Size { width: 900, height: 604, scale: 125 }");
    desk.reader.press("125%");
    expect_size(&mut app, "width: 900, height: 604, scale: 100");
    desk.quit();

    // The screen is smaller than the last window was.
    desk.write("home/places.json", r#"{"format":1,"window":{"width":4000000000,"height":1}}"#);
    desk.start(&[]);
    expect_size(&mut desk.puppet("puppet"), "width: 1100, height: 224, scale: 100");
}

#[test]
fn an_app_that_ignores_its_scale_is_stretched() {
    let mut desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    desk.keys(&["ctrl+alt+plus"; 5].join(" "));
    desk.reader.press("Stretch");
    expect_size(&mut app, "width: 550, height: 332, scale: 100");
    app.does("fill 0000ff");
    app.does("fill ff0000 100,50,30,20");
    let picture = desk.expect_pixel((230, 96 + 120), 0xff0000);
    picture.keep("stretched");
    // One pixel on each side of an edge is a mix of both colours.
    assert_eq!(picture.count(0xff0000), 58 * 38);
    assert_eq!(picture.count(0x0000ff), 1100 * 664 - 62 * 42);
    desk.click((259, 96 + 100));
    assert!(matches!(app.until(Event::POINTER_DOWN, 0u32)[..], [.., Event { x: 129, y: 50, .. }]));
    desk.quit();

    desk.start(&[]);
    let mut app = desk.puppet("puppet");
    assert_eq!(app.ask("size"), "Size { width: 550, height: 332, scale: 100 }");
    desk.keys("ctrl+alt+0 ctrl+alt+minus ctrl+alt+minus");
    expect_size(&mut app, "width: 1375, height: 830, scale: 100");
}

#[test]
fn a_tabs_menu_acts_on_that_tab_and_not_the_one_in_front() {
    let desk = Desk::new(&["puppet", "paint"]);
    let first = desk.puppet("puppet");
    desk.show("paint");
    let pick = |item: &str| {
        desk.point_at(desk.reader.place("puppet"));
        desk.input("click 3");
        desk.reader.find(item);
        desk.screen.picture().keep("tab-menu");
        desk.reader.press(item);
    };
    pick("Copy link");
    desk.expect_clipboard(&desk.puppet_link("puppet"));
    pick("Reload tab");
    first.ends();
    desk.reader.expect_tabs(&["puppet", "*Paint"]);
    // The puppet calls only once its first frame is on screen.
    desk.keys("ctrl+1");
    let second = Puppet::accept(&desk.listener);
    desk.keys("ctrl+2");
    desk.reader.expect_tabs(&["puppet", "*Paint"]);
    pick("Close this tab");
    second.ends();
    desk.reader.expect_tabs(&["*Paint"]);
}

#[test]
fn the_history_has_days_in_the_users_zone_and_each_title_that_lasted() {
    let mut desk = Desk::bare(&["puppet"], "1100x760");
    // That second is late on the 9th in UTC. The other entry is as release 0.3.0 wrote them.
    let earlier = r#"{"format":1,"history":[
        {"link":"pico://demo.test/paint","title":"Sunset","visits":1,"shown_at":1000076400},
        {"link":"pico://demo.test/notes","title":"Shopping","visits":2}]}"#;
    desk.write("home/places.json", earlier);
    desk.start(&[("TZ", "JST-9")]);
    let mut app = desk.puppet("puppet");
    app.does("title Draft");
    std::thread::sleep(Duration::from_millis(3500));
    app.does("title Final");
    desk.keys("ctrl+h");
    desk.reader.find("Earlier");
    let names = desk.reader.controls().into_iter().map(|control| control.name);
    let beginnings: Vec<String> =
        names.map(|name| name.split(", demo.test").next().unwrap().into()).collect();
    let wanted = ["Today", "Final", "Draft", "Monday, 10 September 2001", "Sunset", "Earlier", "Shopping"];
    assert!(beginnings.windows(wanted.len()).any(|found| found == wanted), "{beginnings:?}");
    desk.still_canvas();
    desk.screen.picture().keep("history");
}

#[test]
fn the_first_page_explains_itself_and_a_web_address_reaches_the_browser_only_on_a_click() {
    let desk = Desk::new(&[]);
    let browser = desk.write("bin/xdg-open", "#!/bin/sh\nprintf '%s\\n' \"$1\" >>opened\n");
    fs::set_permissions(browser, fs::Permissions::from_mode(0o755)).unwrap();
    desk.reader.find("You have opened no apps yet");
    desk.screen.picture().keep("first-page");

    desk.type_text("https://bank.test@evil.test/\n");
    desk.reader.find("This link can't be opened");
    desk.keys("ctrl+l");
    desk.type_text("https://demo.test/help?$(a)\n");
    desk.reader.find("It is on demo.test");
    desk.still_canvas();
    desk.screen.picture().keep("web-page");
    assert!(!desk.path("opened").exists());
    desk.reader.press("Open it in your browser");
    let opened = eventually("the browser", || {
        fs::read_to_string(desk.path("opened")).ok().filter(|text| text.ends_with('\n'))
    });
    assert_eq!(opened, "https://demo.test/help?%24(a)\n");
}
