//! Pictures and rich text on the clipboard, the primary selection, the menu for text, and printing.

use crate::desk::Desk;
use crate::puppet::{DENIED, Puppet};
use pico_e2e::process::eventually;
use pico_e2e::screen::Picture;
use pico_services::display::Event;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;
use zbus::zvariant::{OwnedFd, OwnedObjectPath, OwnedValue};

const PNG: [&str; 4] = ["-selection", "clipboard", "-t", "image/png"];
const HTML: [&str; 4] = ["-selection", "clipboard", "-t", "text/html"];
const PRIMARY: [&str; 2] = ["-selection", "primary"];

fn puppet() -> (Desk, Puppet) {
    let desk = Desk::new(&["puppet"]);
    let app = desk.puppet("puppet");
    (desk, app)
}

fn press(desk: &Desk, app: &mut Puppet, keys: &str) {
    desk.keys(keys);
    app.until(Event::KEY_DOWN, keys.chars().last().unwrap());
}

fn click(desk: &Desk, app: &mut Puppet, button: u32) {
    desk.input(&format!("mousemove 300 300 click {button}"));
    app.until(Event::POINTER_UP, [0u32, 2, 1][button as usize - 1]);
}

#[test]
fn a_picture_goes_both_ways() {
    let (desk, mut app) = puppet();
    assert_eq!(app.ask("copy-picture 2 1 2 3 255 4 5 6 255"), DENIED);
    press(&desk, &mut app, "c");
    app.does("copy-picture 2 1 2 3 255 4 5 6 255");
    let copied = Picture::load(&desk.write("copied.png", desk.xclip(&PNG)));
    assert_eq!(copied.pixels, [0x01_0203, 0x04_0506]);

    Picture { width: 1, height: 2, pixels: vec![0x07_0809, 0x0a_0b0c] }.save(&desk.path("other.png"));
    let _owner = desk.offer(&PNG, "other.png");
    assert_eq!(app.ask("paste-picture"), DENIED);
    press(&desk, &mut app, "ctrl+v");
    assert_eq!(app.ask("paste-picture"), "1x2 [7, 8, 9, 255, 10, 11, 12, 255]");
}

#[test]
fn rich_text_goes_both_ways() {
    let (desk, mut app) = puppet();
    press(&desk, &mut app, "c");
    app.does("copy-html <b>é</b> plain é");
    assert_eq!(desk.xclip(&HTML), "<b>é</b>".as_bytes());
    desk.expect_clipboard("plain é");

    desk.write("other.html", "<i>ж</i>");
    let _owner = desk.offer(&HTML, "other.html");
    press(&desk, &mut app, "ctrl+v");
    assert_eq!(app.ask("paste-html"), "<i>ж</i>");
}

#[test]
fn a_middle_click_gives_the_selection_and_nothing_of_the_clipboard() {
    let (desk, mut app) = puppet();
    desk.write("selected", "selected");
    desk.write("copied.html", "<i>secret</i>");
    let _owners = [desk.offer(&PRIMARY, "selected"), desk.offer(&HTML, "copied.html")];
    click(&desk, &mut app, 2);
    assert_eq!(app.ask("paste"), DENIED, "it takes no text");
    app.does("caret 10,10,1,16");
    eventually("the selection", || {
        click(&desk, &mut app, 2);
        (app.ask("paste") == "8 selected").then_some(())
    });
    assert_eq!(app.ask("paste-html"), "NotFound");

    app.does("select the app's");
    eventually("the app's selection", || (desk.xclip(&PRIMARY) == b"the app's").then_some(()));
    assert_eq!(app.ask("select again"), DENIED);
}

#[test]
fn a_note_is_edited_by_the_mouse_alone() {
    let desk = Desk::new(&["notes"]);
    desk.show("notes");
    desk.keys("ctrl+n");
    desk.type_text("word");
    desk.expect_title("word");
    desk.input("mousemove 262 165 click --repeat 2 --delay 60 1");
    eventually("the selection", || (desk.xclip(&PRIMARY) == b"word").then_some(()));
    let _owner = desk.set_clipboard("pasted");
    desk.input("click 3");
    desk.reader.find("Select all");
    desk.screen.picture().keep("edit-menu");
    desk.click(desk.reader.place("Paste"));
    desk.expect_title("pasted");
    desk.input("mousemove 500 165 click 2");
    desk.expect_title("pastedword");
}

#[test]
fn the_address_has_a_menu_for_text() {
    let desk = Desk::new(&[]);
    let _owner = desk.set_clipboard("demo.test/pasted");
    for (item, text) in [("Paste", "demo.test/pasted"), ("Select all", "demo.test/pasted"), ("Cut", "")] {
        desk.point_at(desk.reader.place("Address"));
        desk.input("click 3");
        desk.click(desk.reader.place(item));
        desk.reader.expect_text("Address", text);
    }
}

struct Portal(mpsc::Sender<String>);

#[zbus::interface(name = "org.freedesktop.portal.Print")]
impl Portal {
    fn print(
        &self,
        _window: &str,
        title: &str,
        fd: OwnedFd,
        _options: HashMap<String, OwnedValue>,
    ) -> OwnedObjectPath {
        let mut pdf = String::new();
        File::from(std::os::fd::OwnedFd::from(fd)).read_to_string(&mut pdf).unwrap();
        self.0.send(format!("{title}: {pdf}")).unwrap();
        "/request".try_into().unwrap()
    }
}

#[test]
fn a_pdf_reaches_the_print_dialog_only_if_the_user_agrees() {
    let (desk, mut app) = puppet();
    let (sender, printed) = mpsc::channel();
    let _portal = desk.reader.serve(
        "org.freedesktop.portal.Desktop",
        "/org/freedesktop/portal/desktop",
        Portal(sender),
    );
    assert_eq!(app.ask("print %PDF-unasked"), DENIED);
    press(&desk, &mut app, "p");
    assert_eq!(app.ask("print #!/bin/sh"), "InvalidInput");
    app.does("print %PDF-unwanted");
    assert_ne!(app.ask("print %PDF-swapped"), "done");
    desk.reader.find("demo.test/puppet has made a PDF");
    desk.screen.picture().keep("print");
    desk.reader.press("Cancel");
    eventually("the next job to be taken", || (app.ask("print %PDF-wanted") == "done").then_some(()));
    desk.reader.find("demo.test/puppet has made a PDF of 11 B");
    desk.reader.press("Print…");
    assert_eq!(eventually("the job", || printed.try_recv().ok()), "puppet: %PDF-wanted");
}

#[test]
fn with_no_portal_a_pdf_goes_to_the_viewer() {
    let (desk, mut app) = puppet();
    let viewer = desk.write("bin/xdg-open", "#!/bin/sh\ncp \"$1\" viewed\n");
    fs::set_permissions(viewer, fs::Permissions::from_mode(0o755)).unwrap();
    press(&desk, &mut app, "p");
    app.does("print %PDF-1.4");
    desk.reader.press("Print…");
    eventually("the viewer", || fs::read(desk.path("viewed")).ok().filter(|pdf| pdf == b"%PDF-1.4"));
}
