//! Chocolate Doom with Freedoom, from unedited sources.

use crate::desk::Desk;
use crate::speakers::Speakers;
use pico_e2e::doom;
use pico_e2e::process::eventually;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::{Picture, Xvfb};

/// The game's picture in a new window: it is 4 by 3, and as high as the canvas.
const LEFT: usize = 107;
const WIDTH: usize = 885;
/// Rows of the window that lie in the game's view, and in its status bar.
const VIEW_ROW: usize = 400;
const STATUS_ROW: usize = 740;

fn row(picture: &Picture, y: usize) -> Vec<u32> {
    (LEFT..LEFT + WIDTH).map(|x| picture.at(x, y)).collect()
}

/// Waits for a row of the screen to stand still, as one that has a picture.
fn still_row(desk: &Desk, y: usize) -> Vec<u32> {
    eventually("the picture to stand still", || {
        let before = row(&desk.screen.picture(), y);
        std::thread::sleep(std::time::Duration::from_millis(300));
        let has_picture = before.iter().any(|&pixel| pixel != before[0]);
        Some(before).filter(|before| has_picture && *before == row(&desk.screen.picture(), y))
    })
}

/// Whether most of a row is as it was. Some of a level's lights flicker.
fn is_like(picture: &Picture, y: usize, earlier: &[u32]) -> bool {
    row(picture, y).iter().zip(earlier).filter(|(now, then)| now == then).count() > WIDTH / 2
}

#[test]
fn dooms_timed_demo_ends_on_the_native_tic() {
    let sandbox = Sandbox::default();
    doom::project(&sandbox, &doom::TIMED_DEMO);
    let ours = doom::time_in_window(&sandbox, &Xvfb::start(&sandbox));
    assert_eq!(ours.game_tics, doom::time_natively().game_tics);
}

#[test]
fn doom_plays_from_a_link() {
    let mut desk = Desk::bare(&[], Xvfb::WINDOW);
    doom::project(&desk, &["-warp", "1", "1", "-nomonsters"]);
    desk.pack("doom", &desk.origin.as_ref().unwrap().url, &[]);
    let speakers = Speakers::start(&mut desk);
    desk.show("doom");
    still_row(&desk, STATUS_ROW);
    let at_start = still_row(&desk, VIEW_ROW);

    desk.click((550, 300));
    desk.reader.find("Press Esc to free the pointer");
    eventually("its music", || (speakers.count(|sample| sample.unsigned_abs() > 500) > 10_000).then_some(()));
    desk.input("mousemove_relative 300 0");
    desk.screen.wait_for("the mouse to turn the player", |picture| !is_like(picture, VIEW_ROW, &at_start));
    let turned = still_row(&desk, VIEW_ROW);
    desk.screen.picture().keep("doom");

    desk.keys("--delay 150 F2 Return x Return");
    desk.screen.wait_for("the game to go on", |picture| is_like(picture, VIEW_ROW, &turned));
    let title = desk.reader.tabs().remove(0);
    desk.keys("Escape");
    desk.quit();
    desk.restart(&[], &[&title]);
    desk.screen.wait_for("it to resume", |picture| is_like(picture, VIEW_ROW, &turned));
    desk.input("keydown Left");
    desk.screen.wait_for("a key to turn the player", |picture| !is_like(picture, VIEW_ROW, &turned));
    desk.input("keyup Left key Escape ctrl+r");
    desk.screen.wait_for("a new game", |picture| is_like(picture, VIEW_ROW, &at_start));
    desk.keys("--delay 150 F3 Return");
    desk.screen.wait_for("the saved game", |picture| is_like(picture, VIEW_ROW, &turned));
}
