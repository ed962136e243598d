//! The terminal that a command-line program gets on its canvas.

use crate::Site;
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::{Picture, Xvfb};

/// Only the banner has this background.
const BANNER: u32 = 0xc8_0064;
const TEXT: &str =
    "\x1b[48;2;200;0;100m   Picodesk   \x1b[0m \x1b[1;32mbold green\x1b[0m \x1b[4mÜber αβγ Жук ┌─┐\x1b[0m\n";

fn has_banner(picture: &Picture) -> bool {
    picture.pixels.iter().filter(|&&pixel| pixel == BANNER).count() > 500
}

fn site() -> Site {
    let site = Site::new();
    let lines: String = (1..=60).map(|number| format!("line {number}\n")).collect();
    site.source("app", &[("banner", TEXT.as_bytes()), ("lines", lines.as_bytes())]);
    site.pack("app", &site.origin.url, &[]);
    site
}

#[test]
fn a_screenshot_shows_what_a_program_printed_before_it_ended_waited_or_spun() {
    let site = site();
    let shoot = || {
        site.picodesk([
            "open",
            &site.link,
            "--headless",
            "--size",
            "640x200",
            "--screenshot",
            "shot.png",
            "--",
            "script",
        ])
    };
    assert_eq!(shoot().feed(b"cat /app/banner\n").text(), TEXT.trim_end());
    assert!(has_banner(&Picture::load(&site.path("shot.png"))));
    for last in ["", "\nspin"] {
        let mut app = shoot().start();
        app.say(&format!("list /\ncat /app/banner{last}"));
        assert_eq!(eventually("the screenshot", || app.child.try_wait().unwrap()).code(), Some(0));
        assert!(has_banner(&Picture::load(&site.path("shot.png"))));
    }
}

#[test]
fn in_the_window_it_edits_lines_scrolls_back_resizes_and_outlasts_its_program() {
    let site = site();
    let (screen, link) = (Xvfb::start(&site), site.link.replace('#', "?script#"));
    let _window = site.picodesk([""; 0]).env("DISPLAY", &screen.display).start();
    screen.focus_window();
    site.picodesk(["open", &link, "--wait"]).run().succeeded();
    screen.input(&["mousemove", "300", "300", "type", "save /data/note helo?"]);
    screen.input(&["key", "BackSpace", "Left", "l", "Return"]);
    screen.input(&["type", "cat /app/banner\n"]);
    screen.wait_for("the banner", has_banner).keep("terminal");
    screen.input(&["type", "cat /app/lines\n"]);
    let scrolled = screen.wait_for("it to scroll away", |picture| !has_banner(picture));

    screen.input(&["key", "ctrl+c"]);
    let headless = || Some(site.probe("read /data/note")).filter(|ran| ran.status == 0);
    assert_eq!(eventually("the program to let go of its data", headless).text(), "hello");
    screen.input(&["click", "--repeat", "30", "--delay", "1", "4"]);
    screen.wait_for("the banner again", has_banner).keep("terminal-finished");
    screen.input(&["search", "--onlyvisible", "--name", "Picodesk", "windowsize", "500", "700"]);
    screen.wait_for("a narrower window", |picture| picture.at(900, 10) != scrolled.at(900, 10));
    screen.input(&["click", "--repeat", "30", "--delay", "1", "4"]);
    screen.wait_for("the banner once more", has_banner);
}
