//! SDL's back end, in a real window. `reporter` tells the test of each of its events.

use crate::desk::Desk;
use crate::puppet::{COLOUR, Puppet};
use crate::speakers::Speakers;
use pico_e2e::compilers::{equip, script};
use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;

// SDL's numbers for events.
const KEY_DOWN: u32 = 0x300;
const KEY_UP: u32 = 0x301;
const TEXT: u32 = 0x303;
const MOTION: u32 = 0x400;
const BUTTON_DOWN: u32 = 0x401;
const BUTTON_UP: u32 = 0x402;
const WHEEL: u32 = 0x403;
const TIMER: u32 = 0x8001;

// SDL's scancodes.
const PLACE_OF_Q: u32 = 20;
const PLACE_OF_W: u32 = 26;
const ESCAPE: u32 = 41;
const SPACE: u32 = 44;
const LEFT_CONTROL: u32 = 224;
const LEFT_SHIFT: u32 = 225;
const RIGHT_SHIFT: u32 = 229;

const LOCK_NOTICE: &str = "Press Esc to free the pointer";

/// A desk with `reporter` published, and no window yet.
fn desk() -> Desk {
    let desk = Desk::bare(&[], Xvfb::WINDOW);
    script(&desk.path(""), r#"picodesk cc -O1 "$OURS/reporter.c" -lSDL2 -o reporter.wasm"#);
    desk.pack("reporter.wasm", &desk.origin.as_ref().unwrap().url, &[]);
    desk
}

fn started() -> (Desk, Puppet) {
    let mut desk = desk();
    desk.start(&[]);
    let app = desk.puppet("reporter");
    (desk, app)
}

fn is_locked(desk: &Desk) -> bool {
    desk.reader.controls().iter().any(|control| control.name == LOCK_NOTICE)
}

/// Moves the mouse, and returns how far the app heard that it went.
fn heard_motion(desk: &Desk, app: &mut Puppet) -> (i32, i32) {
    app.events();
    desk.input("mousemove_relative 900 0 mousemove_relative -- 900 -7 key space");
    let events = app.until(KEY_UP, SPACE);
    let motions = events.iter().filter(|event| event.kind == MOTION);
    motions.fold((0, 0), |(x, y), event| (x + event.x, y + event.y))
}

#[test]
fn keys_come_with_their_place_in_any_layout() {
    let (desk, mut app) = started();
    desk.set_layout("fr");
    app.events();
    // By their codes on X11: the left Ctrl, the right Shift, and the key that is Q in America and A in France.
    desk.keys("37 62+24");
    let events = app.until(KEY_UP, PLACE_OF_Q);
    let pressed = events.iter().filter(|event| event.kind == KEY_DOWN).map(|event| event.code);
    assert!(pressed.collect::<Vec<_>>().ends_with(&[LEFT_CONTROL, RIGHT_SHIFT, PLACE_OF_Q]), "{events:?}");
    let letter = events.iter().find(|event| (event.kind, event.code) == (KEY_DOWN, PLACE_OF_Q)).unwrap();
    assert_eq!((letter.x, letter.modifiers), (b'a'.into(), 2), "the key's symbol, and KMOD_RSHIFT");
    assert!(events.iter().any(|event| (event.kind, event.code) == (TEXT, 'A'.into())), "{events:?}");
}

#[test]
fn a_window_of_a_fixed_size_is_centred() {
    let (desk, mut app) = started();
    desk.expect_title("Reporter");
    let picture = desk.screen.wait_for("the window", |picture| picture.count(COLOUR) > 640 * 470);
    assert_eq!(
        [(229, 300), (230, 188), (869, 667), (870, 300)].map(|(x, y)| picture.at(x, y)),
        [0, COLOUR, COLOUR, 0]
    );
    desk.input("mousemove 240 208 click 3 click 4");
    let events = app.until(WHEEL, 0u32);
    let click = events.iter().find(|event| event.kind == BUTTON_DOWN).unwrap();
    assert_eq!((click.code, click.x, click.y), (3, 10, 20));
    assert!(events.last().unwrap().y > 0, "{events:?}");
}

#[test]
fn the_pointer_is_locked_only_from_a_click_until_escape() {
    let (desk, mut app) = started();
    app.does("relative 1");
    desk.input("mousemove 500 400 key Shift_L");
    app.until(KEY_UP, LEFT_SHIFT);
    assert!(!is_locked(&desk), "the app has had no gesture");

    desk.input("click 1");
    app.until(BUTTON_UP, 1u32);
    desk.reader.find(LOCK_NOTICE);
    assert_eq!(heard_motion(&desk, &mut app), (1800, -7), "that is farther than the screen is wide");

    desk.keys("Escape space");
    assert!(app.until(KEY_UP, SPACE).iter().all(|event| event.code != ESCAPE));
    app.does("relative 0");
    app.does("relative 1");
    assert_eq!(heard_motion(&desk, &mut app), (0, 0), "the app has asked again, after a key press");
    assert!(!is_locked(&desk));

    desk.input("mousemove 500 400 click 1");
    desk.reader.find(LOCK_NOTICE);
    desk.keys("ctrl+w");
    app.until(KEY_UP, PLACE_OF_W);
    desk.keys("F6");
    eventually("the lock to go with the focus", || (!is_locked(&desk)).then_some(()));
}

#[test]
fn the_clipboard_is_reached_on_a_gesture() {
    let (desk, mut app) = started();
    let _owner = desk.set_clipboard("from outside é");
    assert_eq!(app.ask("paste"), "");
    desk.keys("ctrl+v");
    app.until(KEY_UP, LEFT_CONTROL);
    assert_eq!(app.ask("paste"), "from outside é");
    desk.keys("space");
    app.until(KEY_UP, SPACE);
    app.does("copy from SDL é");
    desk.expect_clipboard("from SDL é");
}

#[test]
fn sound_from_a_callback_reaches_the_speakers() {
    let mut desk = desk();
    let speakers = Speakers::start(&mut desk);
    let mut app = desk.puppet("reporter");
    app.does("hum");
    // The timer's thread must wake the main one, while the sound's runs too.
    app.does("timer");
    app.until(TIMER, 0u32);
    desk.keys("space");
    eventually("a second of it", || (speakers.count(|sample| sample == 2000) > 96_000).then_some(()));
}

#[test]
fn fast_scaling_gives_sdls_own_pixels() {
    let sandbox = Sandbox::default();
    script(&sandbox.path(""), r#"picodesk cc -O1 "$OURS/stretch.c" -lSDL2 -o stretch.wasm"#);
    assert_eq!(sandbox.picodesk(["run", "stretch.wasm"]).run().text(), "0 0");
}

#[test]
fn a_new_sdl_project_runs() {
    const SQUARE: u32 = 0x62_a0ea;
    let desk = Desk::bare(&[], Xvfb::WINDOW);
    desk.picodesk(["new", "game", "--template", "sdl"]).run().succeeded();
    let _running = equip(&mut desk.picodesk(["dev", "game"])).env("DISPLAY", &desk.screen.display).start();
    desk.expect_pixel((160, 256), SQUARE);
    desk.screen.focus_window();
    // The click is beyond the 800 by 600 that the program asked for, since its window fills the tab.
    desk.click((1000, 700));
    desk.expect_pixel((970, 670), SQUARE).keep("sdl-starter");
    desk.input("keydown Left");
    desk.screen.wait_for("it to move", |picture| picture.at(1030, 670) != SQUARE);
}
