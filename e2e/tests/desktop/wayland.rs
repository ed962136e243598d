//! What the window does by other means on Wayland: several windows, the clipboards, and drops.

use crate::desk::Desk;
use crate::puppet::Puppet;
use crate::sway::Sway;
use pico_e2e::process::{Run, Running, eventually};
use pico_e2e::screen::Picture;
use pico_services::display::Event;
use std::process::Command;

fn desk() -> Desk {
    let desk = Desk::bare(&[], "1400x760");
    desk.pack_puppet("one");
    desk.pack_puppet("two");
    desk
}

fn start_sway(desk: &Desk) -> Sway<'_> {
    let sway = Sway::start(desk, "x11");
    // With no window manager, the keyboard follows the pointer.
    desk.point_at((700, 400));
    sway
}

/// Returns the window's process, with the puppets `one` and `two` in tabs.
fn open_both(desk: &Desk, sway: &Sway<'_>) -> (Running, [Puppet; 2]) {
    let window = sway.picodesk(&[]).start();
    sway.expect_windows(&["picodesk: Picodesk"]);
    let apps = ["one", "two"].map(|name| desk.puppet(name));
    desk.reader.expect_tabs(&["one", "*two"]);
    (window, apps)
}

#[test]
fn a_tab_that_is_dragged_out_runs_on_in_its_own_window() {
    let desk = desk();
    let sway = start_sway(&desk);
    let (_window, mut apps) = open_both(&desk, &sway);
    desk.input("mousemove 330 20 sleep 0.1 mousedown 1 mousemove 335 60 sleep 0.1 mousemove 340 300 sleep 0.1 mouseup 1");
    sway.expect_windows(&["picodesk: one - Picodesk", "picodesk: two - Picodesk"]);
    for (x, app) in [300, 1000].into_iter().zip(&mut apps) {
        eventually("half of the screen", || app.ask("size").contains("width: 700,").then_some(()));
        // The app has its new size before its window shows it, and until then a click is not the app's.
        let _before = app.events();
        eventually("the pointer to reach the app", || {
            desk.point_at((x + 1, 400));
            desk.point_at((x, 400));
            app.events().iter().any(|event| event.kind == Event::POINTER_MOVE).then_some(())
        });
        desk.click((x, 400));
        app.until(Event::POINTER_UP, 0u32);
        desk.type_text(&format!("{x}."));
        assert_eq!(app.sentence(), format!("{x}."));
    }
    desk.screen.picture().keep("wayland-windows");
}

#[test]
fn an_app_from_the_menu_has_the_name_of_its_entry_so_that_the_desktop_finds_its_icon() {
    let desk = desk();
    let sway = start_sway(&desk);
    sway.picodesk(&["--own-window", "--", &desk.puppet_link("one")]).run().succeeded();
    let _app = Puppet::accept(&desk.listener);
    let entry = format!("picodesk-one-{:.16}", blake3::hash(b"demo.test/one").to_hex().as_str());
    sway.expect_windows(&[&format!("{entry}: one - Picodesk")]);
    desk.reader.find("demo.test/one · verified");
}

/// What another program finds on a board, with these options of `wl-paste`.
fn pasted(sway: &Sway<'_>, options: &[&str]) -> Vec<u8> {
    sway.join(Command::new("wl-paste")).arg("--no-newline").args(options).run().stdout
}

/// Has another program offer a file, for as long as the result is kept.
fn offer(desk: &Desk, sway: &Sway<'_>, options: &[&str], file: &str) -> Running {
    let mut command = sway.join(Command::new("sh"));
    command.args(["-c", "exec wl-copy --foreground \"$@\" <\"$0\""]).arg(desk.path(file)).args(options);
    let owner = command.start();
    eventually("the offer", || (pasted(sway, options) == desk.read(file)).then_some(()));
    owner
}

fn press(desk: &Desk, app: &mut Puppet, keys: &str) {
    desk.keys(keys);
    app.until(Event::KEY_DOWN, keys.chars().last().unwrap());
}

#[test]
fn the_primary_selection_goes_both_ways_apart_from_the_clipboard() {
    let desk = desk();
    let sway = start_sway(&desk);
    let (_window, [_, mut app]) = open_both(&desk, &sway);
    desk.click((300, 400));
    app.until(Event::POINTER_UP, 0u32);
    app.does("select the app's");
    eventually("the app's selection", || (pasted(&sway, &["--primary"]) == b"the app's").then_some(()));
    assert_eq!(pasted(&sway, &[]), b"");

    desk.write("selected", "selected");
    let _owner = offer(&desk, &sway, &["--primary"], "selected");
    app.does("caret 10,10,1,16");
    eventually("the selection", || {
        desk.input("mousemove 310 400 click 2");
        app.until(Event::POINTER_UP, 2u32);
        (app.ask("paste") == "8 selected").then_some(())
    });
}

#[test]
fn rich_text_and_pictures_go_both_ways() {
    const HTML: [&str; 2] = ["--type", "text/html"];
    const PNG: [&str; 2] = ["--type", "image/png"];
    let desk = desk();
    let sway = start_sway(&desk);
    let (mut window, [_, mut app]) = open_both(&desk, &sway);
    press(&desk, &mut app, "c");
    app.does("copy-html <b>é</b> plain é");
    eventually("the copy", || (pasted(&sway, &HTML) == "<b>é</b>".as_bytes()).then_some(()));
    assert_eq!(pasted(&sway, &["--type", "text/plain"]), "plain é".as_bytes());
    press(&desk, &mut app, "c");
    app.does("copy-picture 2 1 2 3 255 4 5 6 255");
    let png = eventually("the picture", || Some(pasted(&sway, &PNG)).filter(|png| !png.is_empty()));
    assert_eq!(Picture::load(&desk.write("copied.png", png)).pixels, [0x01_0203, 0x04_0506]);

    desk.write("other.html", "<i>ж</i>");
    let _owner = offer(&desk, &sway, &HTML, "other.html");
    press(&desk, &mut app, "ctrl+v");
    assert_eq!(app.ask("paste-html"), "<i>ж</i>");
    Picture { width: 1, height: 2, pixels: vec![0x07_0809, 0x0a_0b0c] }.save(&desk.path("other.png"));
    let _owner = offer(&desk, &sway, &PNG, "other.png");
    press(&desk, &mut app, "ctrl+v");
    assert_eq!(app.ask("paste-picture"), "1x2 [7, 8, 9, 255, 10, 11, 12, 255]");

    desk.keys("ctrl+q");
    assert_eq!(window.finish(), Some(0));
}

#[test]
fn a_file_that_is_dragged_from_another_program_is_granted() {
    let desk = desk();
    let sway = start_sway(&desk);
    let (_window, [_, mut app]) = open_both(&desk, &sway);
    let source = pico_e2e::top().join("e2e/tests/desktop/drag_source.c");
    Command::new("cc").arg(source).arg("-o").arg(desk.path("source")).run().succeeded();
    let uri = url::Url::from_file_path(desk.write("papers/a letter.txt", "Dear app")).unwrap();
    let _source = sway.join(Command::new(desk.path("source"))).arg(uri.as_str()).start();
    sway.expect_windows(&["picodesk: two - Picodesk", "source: source"]);
    eventually("half of the screen", || app.ask("size").contains("width: 700,").then_some(()));
    eventually("the drop", || {
        desk.input("mousemove 1000 400 sleep 0.1 mousedown 1");
        for x in [950, 900, 400, 300] {
            desk.input(&format!("mousemove {x} 400 sleep 0.1"));
        }
        desk.input("mouseup 1 sleep 0.2");
        app.events().iter().any(|event| event.kind == Event::DROP).then_some(())
    });
    assert_eq!(app.ask("dropped 0"), "/data/a letter.txt/a letter.txt has Dear app");
}
