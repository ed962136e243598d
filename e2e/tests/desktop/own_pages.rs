//! The pages for settings, apps and tasks, and what the label says of an app's permissions.

use crate::desk::Desk;
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::Xvfb;

#[test]
fn a_setting_is_written_to_the_config_and_the_rest_is_kept() {
    let desk = Desk::new(&[]);
    let before = String::from_utf8(desk.read("config.toml")).unwrap();
    desk.pick_from_menu("Settings");
    desk.reader.press("After 4 hours");
    eventually("the choice to show", || desk.reader.find("After 4 hours").is_on.then_some(()));
    let after = String::from_utf8(desk.read("config.toml")).unwrap();
    assert!(after.contains("suspend_after = 14400"), "{after}");
    assert!(before.lines().all(|line| after.contains(line)), "{after}");
}

#[test]
fn an_app_is_backed_up_removed_and_restored() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    app.does("store precious");
    desk.picodesk(["close", "demo.test/puppet"]).run().succeeded();
    desk.pick_from_menu("Apps");
    let type_in = |field: &str| {
        desk.click(desk.reader.place(field));
        desk.type_text("a secret");
    };
    desk.choose("puppet.capsule");
    desk.reader.press("puppet, demo.test/puppet, App ");
    desk.reader.press("Back up…");
    type_in("Passphrase");
    type_in("The same again");
    desk.click(desk.reader.place("Choose the file…"));
    desk.reader.find("Saved ");

    desk.reader.press("Remove…");
    desk.reader.press("Remove it and its data");
    desk.reader.find("You have opened no apps yet");
    desk.reader.press("Restore from a backup…");
    type_in("Passphrase");
    desk.click(desk.reader.place("Choose the file…"));
    desk.reader.find("puppet, demo.test/puppet, App ");
    assert_eq!(desk.puppet("puppet").ask("load /data/file"), "precious");
}

#[test]
fn a_task_shows_its_traffic_and_can_be_ended() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    desk.keys("shift+Escape");
    let usage = || desk.reader.find("puppet, demo.test/puppet").name;
    eventually("an idle app", || {
        usage().contains("CPU 0%").then_some(()).filter(|()| usage().ends_with(" 0 KiB/s"))
    });
    eventually("its traffic to show", || {
        app.does(&format!("store {}", "x".repeat(100_000)));
        (!usage().ends_with(" 0 KiB/s")).then_some(())
    });
    desk.reader.press("End demo.test/puppet");
    app.ends();
    desk.reader.find("No app is open");
}

#[test]
fn the_label_follows_the_network_and_tells_of_an_update() {
    let desk = Desk::new(&[]);
    desk.pack_puppet("app");
    let _app = desk.puppet("app");
    desk.reader.find("Has the Internet");
    desk.picodesk(["apps", "network", "demo.test/app", "local"]).run().succeeded();
    desk.reader.find("Has local networks");
    assert!(desk.reader.controls().iter().all(|control| control.name != "An update is ready"));
    desk.pack_puppet("app");
    desk.picodesk(["apps", "update", "demo.test/app"]).run().succeeded();
    desk.reader.find("An update is ready");
}

#[test]
fn each_page_is_drawn_in_both_themes_at_two_scales() {
    for (scale, size) in [("1", Xvfb::WINDOW), ("2", "2200x1592")] {
        let mut desk = Desk::bare(&["notes"], size);
        desk.start(&[("WINIT_X11_SCALE_FACTOR", scale)]);
        desk.show("notes");
        for (theme, paper) in [("Light", 0xf6_f7f9), ("Dark", 0x20_2126)] {
            desk.pick_from_menu("Settings");
            desk.reader.press(theme);
            for (page, sign) in [
                ("Settings", "Isolation"),
                ("Tasks", "End demo.test/notes"),
                ("Apps", "Notes, demo.test/notes"),
            ] {
                desk.pick_from_menu(page);
                desk.reader.find(sign);
                if page == "Apps" {
                    desk.reader.press(sign);
                    desk.reader.find("Back up…");
                }
                desk.expect_pixel((5, 500), paper).keep(&format!("page-{page}-{theme}-{scale}"));
            }
        }
    }
}
