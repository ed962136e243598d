//! Tabs, history, bookmarks, themes and the shell's own pages.

use crate::desk::Desk;
use crate::puppet::{COLOUR, DENIED, Puppet};
use pico_e2e::process::{self, Run, eventually};
use pico_services::display::Event;
use std::time::Duration;

const LIGHT_PAGE: u32 = 0xf6f7f9;
const DARK_PAGE: u32 = 0x202126;

#[test]
fn back_and_forward_cross_apps_and_find_each_as_it_was() {
    let desk = Desk::new(&["puppet", "paint"]);
    desk.type_text(&format!("{}\n", desk.puppet_link("puppet")));
    let mut app = Puppet::accept(&desk.listener);
    app.does("fill abcdef");
    assert_eq!(app.ask("follow pico://demo.test/paint"), DENIED, "there was no click");
    desk.keys("a");
    app.until(Event::KEY_UP, 'a');
    app.does("follow pico://demo.test/paint");
    desk.reader.expect_tabs(&["*Paint"]);
    desk.keys("alt+Left");
    desk.expect_pixel((500, 500), 0xabcdef);
    desk.reader.press("Back");
    desk.reader.expect_tabs(&["*New tab"]);
    desk.input("mousemove 500 700 click 9");
    desk.expect_pixel((500, 500), 0xabcdef);
    desk.reader.press("Forward");
    desk.reader.expect_text("Address", "pico://demo.test/paint");

    // A link to an app that has a tab goes there, and Back leads to where it was followed from.
    desk.pack_puppet("other");
    let mut other = desk.puppet("other");
    desk.keys("a");
    other.until(Event::KEY_UP, 'a');
    other.does("follow pico://demo.test/paint/elsewhere");
    desk.reader.expect_tabs(&["*Paint", "other"]);
    desk.keys("alt+Left");
    desk.reader.expect_tabs(&["Paint", "*other"]);
    desk.keys("ctrl+1 ctrl+w");
    app.ends();
    desk.keys("ctrl+shift+t");
    desk.reader.expect_tabs(&["*Paint", "other"]);
    desk.drag(desk.reader.place("Paint"), desk.reader.place("other"), || {
        desk.reader.tabs() == ["other", "*Paint"]
    });
    desk.point_at(desk.reader.place("other"));
    desk.input("click 2");
    other.ends();
}

#[test]
fn a_second_link_goes_to_the_app_that_accepts_links_and_starts_another_of_one_that_does_not() {
    let desk = Desk::new(&["puppet"]);
    let (mut first, mut second) = (desk.puppet("puppet/1"), desk.puppet("puppet/2"));
    second.does("title Second\\n\u{202e}");
    second.does("accept");
    desk.keys("ctrl+1");
    desk.reader.expect_tabs(&["*puppet", "Second\u{fffd}\u{fffd}"]);
    desk.show("puppet/3");
    second.until(Event::LINK, 0u32);
    assert_eq!(
        (second.ask("link"), first.ask("link")),
        ("pico://demo.test/puppet/3".into(), desk.puppet_link("puppet/1"))
    );

    second.does("set pico://demo.test/puppet/4?é");
    desk.reader.expect_text("Address", "pico://demo.test/puppet/4?%C3%A9");
    ["bank.test/puppet", "demo.test/other"]
        .iter()
        .for_each(|link| assert_eq!(second.ask(&format!("set {link}")), DENIED));
    // The link was the user's act, so the app may ask for another tab to show it in.
    desk.show("puppet/5");
    second.until(Event::LINK, 0u32);
    second.does(&format!("open {}", desk.puppet_link("puppet/6")));
    assert_eq!(Puppet::accept(&desk.listener).ask("link"), desk.puppet_link("puppet/6"));
}

#[test]
fn history_bookmarks_and_the_theme_outlast_the_window() {
    let mut desk = Desk::new(&["puppet", "paint", "bricks"]);
    desk.show("bricks");
    desk.show("paint/sunset");
    desk.keys("ctrl+d");
    desk.reader.find("Remove bookmark");
    let mut app = desk.puppet("puppet");
    assert_eq!(app.ask("surroundings"), "false None");
    desk.pick_from_menu("Settings");
    desk.click(desk.reader.place("Dark"));
    app.until(Event::THEME, 1u32);
    desk.quit();

    desk.start(&[]);
    desk.reader.find("Bookmarks");
    desk.input("mousemove 5 700");
    desk.expect_pixel((5, 400), DARK_PAGE).keep("start-dark");
    desk.type_text("SUNS");
    desk.screen.wait_for("a suggestion", |picture| picture.at(600, 100) != DARK_PAGE).keep("suggestions");
    desk.keys("Return");
    desk.reader.expect_text("Address", "pico://demo.test/paint/sunset");
    desk.keys("ctrl+t");
    desk.type_text("demo.test/b");
    desk.keys("Down Return");
    desk.reader.expect_tabs(&["Paint", "*Bricks"]);
    assert_eq!(desk.puppet("puppet").ask("surroundings"), "true None");
    desk.keys("ctrl+h");
    desk.reader.find("Bricks, demo.test/bricks");
    desk.reader.press("Clear history");
    desk.quit();
    let places: serde_json::Value = serde_json::from_slice(&desk.read("home/places.json")).unwrap();
    assert_eq!(
        (&places["history"], &places["bookmarks"][0]["title"]),
        (&serde_json::json!([]), &"Paint".into())
    );

    let newer = r#"{"format":2,"bookmarks":"other"}"#;
    desk.write("home/places.json", newer);
    desk.start(&[]);
    desk.window.as_ref().unwrap().expect_error("needs a newer Picodesk");
    desk.expect_pixel((5, 400), LIGHT_PAGE).keep("start");
    desk.reader.press("Paint, demo.test/paint");
    desk.show("paint");
    desk.quit();
    assert_eq!(desk.read("home/places.json"), newer.as_bytes());
}

#[test]
fn the_theme_follows_the_desktops_portal() {
    struct Settings;
    #[zbus::interface(name = "org.freedesktop.portal.Settings")]
    impl Settings {
        fn read(&self, _namespace: &str, _key: &str) -> zbus::zvariant::Value<'static> {
            zbus::zvariant::Value::Value(Box::new(1u32.into()))
        }
    }
    let (mut desk, path) = (Desk::bare(&[], "1100x760"), "/org/freedesktop/portal/desktop");
    let portal = zbus::blocking::connection::Builder::address(&*desk.reader.session).unwrap();
    let portal = portal
        .name("org.freedesktop.portal.Desktop")
        .unwrap()
        .serve_at(path, Settings)
        .unwrap()
        .build()
        .unwrap();
    desk.start(&[]);
    desk.expect_pixel((5, 400), DARK_PAGE);
    let light = ("org.freedesktop.appearance", "color-scheme", zbus::zvariant::Value::U32(2));
    portal
        .emit_signal(None::<()>, path, "org.freedesktop.portal.Settings", "SettingChanged", &light)
        .unwrap();
    desk.expect_pixel((5, 400), LIGHT_PAGE);
}

#[test]
fn a_refusal_a_hang_and_a_crash_each_have_a_cause_and_a_next_step() {
    let desk = Desk::new(&["puppet"]);
    desk.picodesk(["--", "https://demo.test/"]).run().succeeded();
    desk.reader.find("A link looks like");
    desk.keys("ctrl+l");
    desk.type_text("demo.test/absent\n");
    desk.reader.find("can't open demo.test/absent: there is no such app");
    desk.reader.find("Check the link");
    desk.screen.picture().keep("refusal");

    let mut app = desk.puppet("puppet");
    app.tell("sleep 9");
    desk.keys("--delay 100 a b c");
    desk.reader.find("The app is not responding");
    desk.screen.picture().keep("hung");
    desk.expect_pixel((500, 500), COLOUR);
    assert_eq!(app.answer(), "done");
    app.tell("sleep 1000");
    desk.keys("--delay 100 a b c");
    desk.reader.press("Restart it");
    app.ends();

    Puppet::accept(&desk.listener).tell("explode");
    desk.reader.find("The app has crashed");
    let trace =
        desk.reader.controls().into_iter().find(|control| control.name.contains("it was told to explode"));
    assert!(trace.unwrap().name.contains("puppet::main"));
    desk.screen.picture().keep("crash");
    desk.reader.press("Open it again");
    Puppet::accept(&desk.listener).does("fill 1");
}

#[test]
fn only_damage_is_drawn_a_hidden_tab_gets_and_shows_nothing_and_an_idle_shell_sleeps() {
    let desk = Desk::new(&["puppet", "notes"]);
    let mut app = desk.puppet("puppet");
    // All its pixels change, but it says that only these have.
    app.does("fill ff0000 100,100,50,50");
    let picture = desk.expect_pixel((100, 196), 0xff0000);
    assert_eq!(picture.count(0xff0000), 50 * 50);

    desk.show("notes");
    app.until(Event::FOCUS, 0u32);
    app.events();
    desk.click((500, 600));
    desk.type_text("secret");
    assert_eq!(app.events(), []);
    app.tell("fill 00ff00");
    let window = desk.window.as_ref().unwrap().child.id().cast_signed();
    eventually("a second in which no thread of the shell or its apps runs", || {
        let wakings = || desk.processes().into_iter().chain([window]).map(process::wakings).sum::<u64>();
        let before = wakings();
        std::thread::sleep(Duration::from_secs(1));
        (wakings() == before).then_some(())
    });
    assert_eq!(desk.screen.picture().count(0x00ff00), 0);
    desk.keys("ctrl+Tab");
    assert_eq!(app.answer(), "done");
    desk.expect_pixel((500, 500), 0x00ff00);
}
