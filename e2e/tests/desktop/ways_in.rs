//! Addresses that are no one app's: a site's name, and a file's path.

use crate::desk::Desk;
use pico_e2e::process::Run;
use std::fs;

/// Its site has an app that opens text, and one that opens nothing.
fn desk() -> Desk {
    let desk = Desk::new(&[]);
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
