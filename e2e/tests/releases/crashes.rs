//! A new release that fails at once, in a real window.

use crate::{World, module};
use pico_e2e::accessibility::Reader;
use pico_e2e::process::{Run, Running, eventually};
use pico_e2e::screen::Xvfb;
use std::fs;
use tempfile::TempDir;

const OFFER: &str = "Go back to release 1";

struct Window {
    _process: Running,
    reader: Reader,
    screen: Xvfb,
    _runtime: TempDir,
}

impl Window {
    fn start(world: &World) -> Self {
        let runtime = tempfile::tempdir().unwrap();
        let screen = Xvfb::with_size(world, Xvfb::WINDOW);
        let reader = Reader::start(runtime.path(), &screen.display);
        let mut command = world.picodesk([""; 0]);
        command.envs([("DISPLAY", &*screen.display), ("DBUS_SESSION_BUS_ADDRESS", &reader.session)]);
        let process = command.env("XDG_RUNTIME_DIR", runtime.path()).start();
        screen.focus_window();
        reader.expect_tabs(&["*New tab"]);
        Self { _process: process, reader, screen, _runtime: runtime }
    }

    /// Fetches the newest release, and starts it in the present tab.
    fn update(&self, world: &World) {
        world.run("apps update LINK").succeeded();
        self.screen.input(&["key", "ctrl+r"]);
    }
}

/// A window in which release 1, which draws, has been opened.
fn with_working_release() -> (World, Window) {
    let mut world = World::with(&[]);
    world.write("app/pico.toml", "name = 'app'\ntitle = 'Good'");
    fs::copy(pico_e2e::app("c-starter"), world.path("app/app.wasm")).unwrap();
    world.pack_as_it_is(&[]);
    let window = Window::start(&world);
    world.run("open --wait LINK").succeeded();
    let has_record = || {
        fs::read_dir(world.path("home/releases"))
            .ok()?
            .next()?
            .ok()?
            .path()
            .join("last.working")
            .metadata()
            .ok()
    };
    eventually("the release to be known to work", has_record);
    (world, window)
}

fn release_broken(world: &mut World, last: &str) {
    world.write("app/pico.toml", "name = 'app'\ntitle = 'Bad'");
    world.write("app/app.wasm", module("panicked", last));
    world.pack_as_it_is(&[]);
}

#[test]
fn user_can_go_back_until_there_is_a_newer_release() {
    let (mut world, window) = with_working_release();
    release_broken(&mut world, "unreachable");
    window.update(&world);
    window.reader.find(OFFER);
    window.screen.picture().keep("go-back");
    window.reader.press(OFFER);
    window.reader.expect_tabs(&["*Good"]);
    // Only the first release draws.
    world.run("open --headless --screenshot frame.png LINK").succeeded();

    world.release("mended", &[]);
    eventually("the newer release", || {
        let ran = world.run("open --headless --screenshot frame.png LINK");
        let release = world.run("--json apps list").json()[0]["release"].clone();
        (ran.status == 0 && release == 3).then_some(())
    });
    assert_eq!(world.opened(), "mended");
}

#[test]
fn offer_passes_over_a_release_that_failed_too() {
    let (mut world, window) = with_working_release();
    release_broken(&mut world, "(call $exit (i32.const 2))");
    window.update(&world);
    window.reader.find(OFFER);
    release_broken(&mut world, "unreachable");
    window.update(&world);
    window.reader.find("The app has crashed");
    window.reader.find(OFFER);
}
