//! Giving a running app the user's files, and taking them back.

use crate::desk::Desk;
use pico_e2e::process::{Run, eventually};
use pico_services::display::Event;
use std::fs;
use std::process::Command;

#[test]
fn a_dropped_file_is_granted_until_it_is_revoked() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    desk.write("papers/a letter.txt", "Dear app");
    desk.write("papers/secret.txt", "Not for it");
    desk.drop_file("papers/a letter.txt");
    app.until(Event::DROP, 0u32);
    assert_eq!(app.ask("dropped 0"), "/data/a letter.txt/a letter.txt has Dear app");
    assert_eq!(app.ask("load /data/a letter.txt/secret.txt"), "NotFound");

    desk.reader.press("Has your files: a letter.txt");
    desk.reader.press("Revoke");
    app.until(Event::GRANTS, 0u32);
    assert_eq!(app.ask("load /data/a letter.txt/a letter.txt"), "NotFound");
}

#[test]
fn the_panel_shares_a_folder_and_copies_the_apps_own_files_out() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    app.does("store its own");
    desk.write("papers/letter", "Dear app");
    desk.choose("papers");
    desk.keys("ctrl+shift+i");
    desk.reader.press("Share a folder…");
    app.until(Event::GRANTS, 0u32);
    assert_eq!(app.ask("load /data/papers/letter"), "Dear app");

    fs::create_dir(desk.path("out")).unwrap();
    desk.choose("out");
    desk.reader.press("Copy its own files out…");
    eventually("the copy", || {
        fs::read(desk.path("out/puppet files/file")).ok().filter(|text| text == b"its own")
    });
}

#[test]
fn an_app_in_the_menu_is_offered_for_its_types_of_file() {
    let desk = Desk::new(&[]);
    desk.write("app/pico.toml", "name = 'app'\nopens = ['text/plain']");
    fs::copy(pico_e2e::app("puppet"), desk.path("app/app.wasm")).unwrap();
    desk.pack("app", &desk.origin.as_ref().unwrap().url, &[]);
    let _app = desk.puppet("app");
    desk.keys("ctrl+shift+i");
    desk.reader.press("Show in the desktop's menu");
    let folder = desk.path("user/.local/share/applications");
    let index = eventually("the index of types", || fs::read_to_string(folder.join("mimeinfo.cache")).ok());
    let entry = index.lines().find_map(|line| line.strip_prefix("text/plain=")?.strip_suffix(';')).unwrap();
    assert_eq!(Command::new("desktop-file-validate").arg(folder.join(entry)).run().text(), "");
    assert!(
        fs::read_to_string(folder.join(entry))
            .unwrap()
            .contains(" --own-window -- pico://demo.test/app %f\n")
    );
}
