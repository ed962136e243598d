//! Apps that were written for eframe.

use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{Run, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::{Picture, Xvfb};

#[test]
fn an_example_of_egui_tiles_runs_unchanged() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("tiles"), &origin.url, &[]);
    sandbox
        .picodesk(["open", &link, "--headless", "--size", "900x600", "--screenshot", "shot.png"])
        .run()
        .succeeded();
    let picture = Picture::load(&sandbox.path("shot.png"));
    picture.keep("eframe-tiles");
    // Its first pane has hue 0, with half of the full saturation and value. In sRGB, that is this colour.
    assert!(picture.count(0xbc_89_89) > 10_000);
}

#[test]
fn state_is_saved_unasked_and_a_close_can_be_cancelled() {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let link = sandbox.pack(app("counter"), &origin.url, &[]);
    let screen = Xvfb::start(&sandbox);
    let _window = sandbox.picodesk([""; 0]).env("DISPLAY", &screen.display).start();
    screen.focus_window();
    let expect =
        |colour: u32| eventually("the app's state", || (screen.pixel((300, 300)) == colour).then_some(()));
    sandbox.picodesk(["open", &link, "--wait"]).run().succeeded();
    screen.input(&["mousemove", "400", "400", "click", "1", "click", "1"]);
    expect(0xc8_00_02);
    // With this title, the app says that it has been told to save.
    screen.input(&["search", "--sync", "--name", "saved 2"]);

    screen.input(&["key", "Escape"]);
    expect(0xc8_01_02);
    screen.input(&["key", "ctrl+r"]);
    expect(0xc8_00_02);
    screen.input(&["key", "Escape"]);
    expect(0xc8_01_02);
    screen.input(&["key", "Escape"]);
    eventually("the app to end", || sandbox.containers().is_empty().then_some(()));
}
