//! The clipboard, files and sound: each only when the user has asked.

use crate::desk::Desk;
use crate::puppet::{DENIED, Puppet};
use crate::speakers::Speakers;
use pico_e2e::process::{Run, eventually};
use pico_services::display::Event;
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// The user presses a key, and the app then asks.
fn press<'a>(desk: &Desk, app: &'a mut Puppet) -> &'a mut Puppet {
    desk.keys("a");
    app.until(Event::KEY_UP, 'a');
    app
}

#[test]
fn an_app_reads_only_what_is_pasted_into_it_and_copies_only_after_a_press() {
    let desk = Desk::new(&["puppet"]);
    let (mut app, _owner) = (desk.puppet("puppet"), desk.set_clipboard(&"pässword ".repeat(20_000)));
    assert_eq!(app.ask("copy 1 unasked"), DENIED);
    assert_eq!(press(&desk, &mut app).ask("paste"), DENIED);
    desk.keys("ctrl+v");
    app.until(Event::KEY_UP, 'v');
    assert_eq!(app.ask("paste"), format!("200000 {}", "pässword ".repeat(4)).trim_end());
    desk.keys("ctrl+t ctrl+w");
    app.until(Event::FOCUS, 0u32);
    assert_eq!(app.ask("paste"), DENIED);

    press(&desk, &mut app).does("copy 50000 Жук");
    assert_eq!(app.ask("copy 1 twice"), DENIED);
    desk.expect_clipboard(&"Жук".repeat(50_000));
    assert_eq!(press(&desk, &mut app).ask("copy 16777217 x"), "FileTooLarge");
}

#[test]
fn a_file_is_an_apps_from_the_dialog_until_it_is_revoked() {
    let mut desk = Desk::new(&["puppet"]);
    desk.pack_puppet("other");
    let mut app = desk.puppet("puppet");
    desk.write("files/bé b.txt", [2; 100_000]);
    assert_eq!(app.ask("choose txt"), DENIED);
    assert_eq!(press(&desk, &mut app).ask("choose txt ../* a|b"), "cancelled");
    assert_eq!(app.ask("choose txt"), DENIED, "it may not ask again at once");
    assert!(String::from_utf8(desk.read("asked")).unwrap().contains("\nTXT files | *.txt *.TXT\n"));
    desk.choose("files/bé b.txt");
    assert_eq!(press(&desk, &mut app).ask("choose txt"), "1 bé b.txt false");
    assert_eq!(
        [app.ask("read 1"), app.ask("write 1 5"), app.ask("read 2")],
        ["100000 200000", DENIED, DENIED]
    );

    let saved = desk.write("files/out", "old");
    fs::set_permissions(&saved, fs::Permissions::from_mode(0o640)).unwrap();
    desk.choose("files/out");
    assert_eq!(press(&desk, &mut app).ask("save-as ../.config/-x"), "2 out true");
    assert!(String::from_utf8(desk.read("asked")).unwrap().contains("--filename\n_.config_-x\n"));
    desk.choose("home/host.key");
    assert_ne!(press(&desk, &mut app).ask("choose"), "3 host.key false");
    desk.reader.find("No app may have a file of Picodesk's own profile");
    desk.quit();

    desk.start(&[]);
    assert_eq!(desk.puppet("other").ask("read 1"), DENIED);
    let mut app = desk.puppet("puppet");
    assert_eq!(app.ask("recent"), "2 out true, 1 bé b.txt false");
    app.does("write 2 200000");
    assert_eq!(
        (desk.read("files/out").len(), fs::metadata(&saved).unwrap().permissions().mode() & 0o777),
        (200_000, 0o640)
    );
    assert_eq!(fs::read_dir(desk.path("files")).unwrap().count(), 2);
    fs::remove_file(&saved).unwrap();
    std::os::unix::fs::symlink(desk.path("key"), &saved).unwrap();
    assert!(
        [app.ask("read 2"), app.ask("write 2 1")].iter().all(|answer| answer == "Uncategorized"),
        "a link in its place is not it"
    );

    desk.keys("ctrl+shift+i");
    desk.reader.press("Revoke");
    eventually("the grant to go", || (app.ask("recent") == "1 bé b.txt false").then_some(()));
    assert_eq!(
        desk.picodesk(["--json", "apps", "files", "demo.test/puppet", "--revoke", "1"]).run().json(),
        serde_json::json!([])
    );
    assert_eq!(app.ask("read 1"), DENIED);
}

#[test]
fn the_dialog_is_the_desktops_own() {
    let mut desk = Desk::bare(&["puppet"], "1100x760");
    desk.start(&[("PATH", "/usr/bin:/bin"), ("NO_AT_BRIDGE", "1")]);
    let (mut app, file) = (desk.puppet("puppet"), desk.runtime.path().join("real.txt"));
    fs::write(&file, [1; 7]).unwrap();
    press(&desk, &mut app).tell("choose txt");
    desk.input("search --sync --onlyvisible --class zenity windowfocus --sync");
    desk.keys("ctrl+l");
    desk.type_text(file.to_str().unwrap());
    desk.screen.picture().keep("dialog");
    // The dialog takes no Return until it has looked the path up.
    eventually("the dialog to close", || {
        desk.keys("Return");
        desk.screen.ask(&["search", "--onlyvisible", "--class", "zenity"]).is_empty().then_some(())
    });
    assert_eq!([app.answer(), app.ask("read 1")], ["1 real.txt false", "7 7"]);
}

#[test]
fn sound_needs_a_press_and_a_tab_can_be_muted() {
    let mut desk = Desk::bare(&["puppet"], "1100x760");
    let speakers = Speakers::start(&mut desk);
    let mut app = desk.puppet("puppet");
    assert_eq!(app.ask("tone 1000 4800"), DENIED);
    press(&desk, &mut app).does("tone 2000 24000");
    eventually("the tone", || (speakers.count(|sample| sample == 2000) > 40_000).then_some(()));

    desk.reader.press("Mute tab");
    desk.reader.find("Unmute tab");
    app.does("tone 3000 24000");
    let before = speakers.count(|_| true);
    eventually("a second to pass", || (speakers.count(|_| true) > before + 96_000).then_some(()));
    desk.reader.press("Unmute tab");
    desk.reader.find("Mute tab");
    assert_ne!(app.ask("tone 4000 200000"), "done", "only two seconds may wait");
    eventually("the last tone", || (speakers.count(|sample| sample == 4000) > 0).then_some(()));
    assert_eq!(speakers.count(|sample| sample == 1000 || sample == 3000), 0);
}
