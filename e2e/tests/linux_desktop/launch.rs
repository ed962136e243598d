//! Opens a set of Debian's packages in the window.

use crate::desk::Desk;
use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::HOST;
use pico_e2e::screen::Xvfb;
use pico_e2e::{built, debian};
use std::fs::{self, File};

/// The colour of a dialog's frame.
pub const FRAME: u32 = 0x3c_4048;

/// Returns a desktop with an empty window, whose site has the set as `app`.
pub fn desk_with(set: &str) -> Desk {
    new_desk(set, false)
}

pub fn new_desk(set: &str, has_screen_reader: bool) -> Desk {
    let mut desk = Desk::bare(&[], Xvfb::WINDOW);
    publish(&desk, set);
    if !has_screen_reader {
        // Only the test reads the window's controls, and apps run as they do for most users.
        desk.write("home/places.json", r#"{"format":1,"hides_screen_reader":true}"#);
    }
    desk.start(&[]);
    desk
}

/// Packing is slow, so tests share the site until the packer or the set changes.
fn publish(desk: &Desk, set: &str) {
    let shelf = built("release").with_file_name("samples").join("debian").join(set);
    fs::create_dir_all(&shelf).unwrap();
    let lock = File::create(shelf.join("lock")).unwrap();
    lock.lock().unwrap();
    debian::project(desk, "app", set, &[], "");
    let packer = fs::metadata(built("release/picodesk-tools")).unwrap().modified().unwrap();
    let stamp =
        [format!("{packer:?}").into_bytes(), desk.read("app/pico.toml"), desk.read("app/pico.lock")].concat();
    let site = shelf.join("site");
    fs::remove_dir(desk.path("site")).unwrap();
    std::os::unix::fs::symlink(&site, desk.path("site")).unwrap();
    if fs::read(shelf.join("stamp")).ok().as_ref() != Some(&stamp) {
        let _ = fs::remove_dir_all(&site);
        fs::create_dir(&site).unwrap();
        debian::pack(desk, "app", &desk.origin.as_ref().unwrap().url, &[]);
        fs::write(shelf.join("stamp"), stamp).unwrap();
    }
}

/// Returns once the app's first frame is on screen.
pub fn open(desk: &Desk, grant: [&str; 2]) {
    desk.picodesk(["open", "--wait", &format!("pico://{HOST}/app")]).args(grant).run().succeeded();
}

/// Takes the keyboard from the app, and then presses one of the window's own shortcuts.
pub fn window_shortcut(desk: &Desk, keys: &str) {
    desk.keys(&format!("F6 {keys}"));
}

#[track_caller]
pub fn expect_file(desk: &Desk, path: &str, text: &str) {
    eventually(&format!("{text:?} in {path}"), || {
        fs::read_to_string(desk.path(path)).ok().filter(|found| found == text)
    });
}

/// Waits for a title that has all of these parts.
#[track_caller]
pub fn expect_title_with(desk: &Desk, parts: &[&str]) {
    let matches = |title: &String| parts.iter().all(|part| title.contains(part));
    eventually(&format!("a title with {parts:?}"), || desk.reader.tabs().into_iter().find(matches));
}
