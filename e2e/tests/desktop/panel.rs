//! The panel that the label opens.

use crate::desk::Desk;
use crate::puppet::Puppet;
use pico_e2e::process::{Run, eventually};
use std::fs;
use std::process::Command;

#[test]
fn it_says_what_is_known_of_an_app_and_changes_what_it_may_do() {
    let desk = Desk::new(&[]);
    desk.write("app/pico.toml", "name = 'app'\ntitle = \"100% \\\\ $x\\nExec=evil\"\nicon = 'icon.png'");
    fs::copy(pico_e2e::app("puppet"), desk.path("app/app.wasm")).unwrap();
    fs::copy(pico_e2e::top().join("sample-apps/notes/icon.png"), desk.path("app/icon.png")).unwrap();
    let pack = || desk.pack("app", &desk.origin.as_ref().unwrap().url, &[]);
    pack();
    let mut app = desk.puppet("app");
    let listed = || desk.picodesk(["--json", "apps", "list"]).run().json();
    let expect = |field: &str, value: serde_json::Value| {
        eventually(field, || (listed()[0][field] == value).then_some(()))
    };
    desk.click(desk.reader.place("demo.test/app · verified"));
    desk.reader.find("Verified by DNSSEC, from _pico.demo.test");
    desk.reader.find("0 B of data");
    let key = listed()[0]["key"].as_str().unwrap().to_owned();
    assert!(desk.reader.controls().iter().any(|control| control.name.ends_with(&key)));
    assert!(desk.reader.find("The Internet").is_on);
    let picture = desk.screen.picture();
    picture.keep("panel");
    assert_eq!(picture.at(17, 19), 0xf5b50f, "the tab has the app's icon");

    for is_kept in [true, false] {
        desk.reader.press("Keep offline");
        expect("kept", is_kept.into());
        eventually("the box", || (desk.reader.find("Keep offline").is_on == is_kept).then_some(()));
    }
    desk.reader.press("Show in the desktop's menu");
    let entries = || {
        fs::read_dir(desk.path("user/.local/share/applications"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    let entry = eventually("the menu's entry", || {
        entries().find(|path| path.extension().is_some_and(|it| it == "desktop"))
    });
    assert_eq!(Command::new("desktop-file-validate").arg(&entry).run().text(), "");
    let text = fs::read_to_string(entry).unwrap();
    assert!(
        text.contains(" (demo.test/app)\n")
            && text.contains(" -- pico://demo.test/app\n")
            && !text.contains("\nExec=evil"),
        "{text}"
    );

    desk.reader.press("Check for an update");
    desk.reader.find("This is the newest release");
    app.does("store something");
    pack();
    desk.reader.press("Check for an update");
    desk.reader.press("Restart to update to release 2");
    app.ends();
    let app = Puppet::accept(&desk.listener);
    desk.keys("ctrl+shift+i");
    desk.reader.press("Nothing");
    expect("network", "off".into());
    desk.reader.press("Remove…");
    desk.reader.press("Remove it and its data");
    desk.reader.find("Open it again");
    eventually("the app to be forgotten", || (listed() == serde_json::json!([])).then_some(()));
    assert_eq!(entries().count(), 0);
    drop(app);
}
