//! Addresses that are no one app's: a site's name, and a file's path.

use crate::desk::Desk;
use pico_e2e::process::Run;
use pico_e2e::screen::Xvfb;
use pico_services::display::Event;
use std::fs;

/// Its site has an app that opens text, and one that opens nothing.
fn desk() -> Desk {
    with_apps(Desk::new(&[]))
}

fn with_apps(desk: Desk) -> Desk {
    for (name, settings) in [
        ("viewer", "description = 'Shows your text'\nopens = ['text/plain']\nicon = 'icon.png'"),
        ("other", ""),
    ] {
        desk.write(
            &format!("{name}/pico.toml"),
            format!("name = '{name}'\ntitle = 'The {name}'\n{settings}"),
        );
        fs::copy(pico_e2e::app("jotter"), desk.path(&format!("{name}/{name}.wasm"))).unwrap();
        fs::copy(pico_e2e::top().join("sample-apps/notes/icon.png"), desk.path(&format!("{name}/icon.png")))
            .unwrap();
        desk.pack(name, &desk.origin.as_ref().unwrap().url, &[]);
    }
    desk
}

fn go_to(desk: &Desk, address: &str) {
    desk.keys("ctrl+l");
    desk.type_text(&format!("{address}\n"));
}

#[test]
fn a_bare_name_shows_the_sites_apps() {
    let desk = desk();
    go_to(&desk, "demo.test");
    desk.reader.find("The other, demo.test/other");
    desk.reader.find("Shows your text");
    desk.screen.picture().keep("site");
    desk.reader.press("The viewer, demo.test/viewer");
    desk.reader.find("demo.test/viewer · verified");
}

#[test]
fn a_list_that_another_key_has_signed_is_refused() {
    let desk = desk();
    assert_eq!(
        desk.picodesk(["--json", "apps", "on", "demo.test"]).run().json()[1]["description"],
        "Shows your text"
    );
    desk.picodesk(["keygen", "other.key"]).run().succeeded();
    desk.picodesk(["pack", "other", "--key", "other.key", "--host", "demo.test", "--out", "forged"])
        .run()
        .succeeded();
    fs::copy(desk.path("forged/picodesk.apps"), desk.path("site/picodesk.apps")).unwrap();
    desk.picodesk(["apps", "on", "demo.test"])
        .run()
        .refused("is signed by a key that is not the publisher's");
    go_to(&desk, "demo.test");
    desk.reader.find("This link can't be opened");
}

#[test]
fn a_files_path_is_offered_to_the_apps_that_open_it() {
    let desk = desk();
    for app in ["demo.test/viewer", "demo.test/other"] {
        desk.picodesk(["apps", "update", app]).run().succeeded();
    }
    desk.write("user/letter.txt", "Dear app");
    go_to(&desk, "~/missing.txt");
    desk.reader.find("can't open ");
    go_to(&desk, "~/letter.txt");
    desk.reader.find("Open this file with");
    desk.screen.picture().keep("open-with");
    assert!(desk.reader.controls().iter().all(|control| !control.name.starts_with("The other")));
    desk.reader.press("The viewer, demo.test/viewer");
    desk.reader.find("Has your files: letter.txt");
}

#[test]
fn each_offer_is_drawn_in_both_themes_at_two_scales() {
    for (scale, size) in [("1", Xvfb::WINDOW), ("2", "2200x1520")] {
        let mut desk = with_apps(Desk::bare(&["puppet"], size));
        desk.start(&[("WINIT_X11_SCALE_FACTOR", scale)]);
        desk.picodesk(["apps", "update", "demo.test/viewer"]).run().succeeded();
        desk.write("user/letter.txt", "Dear app");
        for (theme, paper) in [("Light", 0xf6_f7f9), ("Dark", 0x20_2126)] {
            desk.pick_from_menu("Settings");
            desk.reader.press(theme);
            for (page, address, sign) in [
                ("site", "demo.test", "Shows your text"),
                ("file", "~/letter.txt", "Open this file with"),
                ("web", "https://demo.test/page", "Open it in your browser"),
            ] {
                go_to(&desk, address);
                desk.reader.find(sign);
                desk.expect_pixel((5, 500), paper).keep(&format!("offer-{page}-{theme}-{scale}"));
            }
            let mut app = desk.puppet("puppet");
            desk.keys("p");
            app.until(Event::KEY_DOWN, 'p');
            app.does("print %PDF-1.4");
            desk.reader.find("demo.test/puppet has made a PDF");
            desk.screen.picture().keep(&format!("offer-print-{theme}-{scale}"));
            desk.reader.press("Cancel");
            desk.picodesk(["close", "demo.test/puppet"]).run().succeeded();
            desk.reader.find("Open it again");
        }
    }
}
