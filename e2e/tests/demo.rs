//! `cargo xtask demo`, in a folder of the test's own. A script stands in for Cargo, so nothing is compiled again.
#![allow(clippy::unwrap_used)]

use pico_e2e::accessibility::Reader;
use pico_e2e::process::{Run, Running, eventually, is_alive};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;
use pico_e2e::{PROGRAMS, app, built};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use tempfile::TempDir;

/// It notes the packages that it is asked for. The build of Notes waits for the file `status`, and exits with that. So
/// does the first whole build of Picodesk. The build of Sheets never ends. None outlives the test's folder.
const CARGO: &str = r#"#!/bin/sh
packages=$(echo "$*" | sed 's/--package/\n/; s/.*\n //; s/--package //g')
case $* in *--no-default-features*) packages=stopgap ;; esac
cd "$CARGO_TARGET_DIR/.."
echo "$packages" >>builds
await_status() { while [ -e builds ] && [ ! -s status ]; do sleep 0.05; done; return "$(cat status)"; }
case $packages in
stopgap) ln -P programs/* target/release ;;
picodesk) [ -e target/release/picodesk ] || { await_status && ln -P programs/* target/release; } ;;
notes*) await_status ;;
sheets*) echo $$ >sheets.pid; while [ -e builds ]; do sleep 0.05; done ;;
esac
"#;

/// A contributor's machine, with a desktop.
struct Machine {
    reader: Reader,
    screen: Xvfb,
    runtime: TempDir,
    sandbox: Sandbox,
}

impl Machine {
    /// `notes` names the module that the demo will take for Notes. A small one is packed sooner.
    fn new(notes: &str) -> Self {
        let sandbox = Sandbox::default();
        fs::set_permissions(sandbox.write("bin/cargo", CARGO), fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir_all(sandbox.path("target/release")).unwrap();
        for program in PROGRAMS.iter() {
            symlink(built(program), sandbox.path("target").join(program)).unwrap();
        }
        for (name, module) in [("notes", notes), ("paint", "c-starter"), ("chat", "c-starter")] {
            sandbox
                .write(&format!("target/wasm32-wasip1/release/{name}.wasm"), fs::read(app(module)).unwrap());
        }
        let runtime = tempfile::tempdir().unwrap();
        let screen = Xvfb::start(&sandbox);
        Self { reader: Reader::start(runtime.path(), &screen.display), screen, runtime, sandbox }
    }

    /// One that has never built Picodesk.
    fn fresh() -> Self {
        let machine = Self::new("c-starter");
        let release = machine.sandbox.path("target/release");
        fs::rename(&release, machine.sandbox.path("programs")).unwrap();
        fs::create_dir(release).unwrap();
        machine
    }

    /// Returns once the window is open.
    fn start_demo(&self) -> Running {
        self.sandbox.write("builds", "");
        let mut xtask = Command::new(built("release/xtask"));
        xtask.arg("demo").arg(self.sandbox.path("demo")).env_clear();
        xtask.env("PATH", format!("{}:/usr/bin:/bin", self.sandbox.path("bin").display()));
        xtask.env("CARGO_TARGET_DIR", self.sandbox.path("target"));
        // With no sources, Debian's app is not packed, and no mirror is asked.
        let apt = format!("Dir::Etc \"{}\";\n", self.sandbox.path("apt").display());
        xtask.env("APT_CONFIG", self.sandbox.write("apt.conf", apt));
        xtask.env("HOME", self.sandbox.path("user"));
        xtask.env("XDG_RUNTIME_DIR", self.runtime.path());
        xtask.env("DISPLAY", &self.screen.display);
        xtask.env("DBUS_SESSION_BUS_ADDRESS", &self.reader.session);
        let demo = xtask.start();
        demo.expect_error("the other apps are built");
        self.screen.focus_window();
        demo
    }

    fn open_notes_when_ready(&self, demo: &Running) {
        demo.expect_error("pico://demo.test/notes is ready");
        let mut open = Command::new(built("release/picodesk"));
        open.args(["--config", "config.toml", "open", "--wait", "pico://demo.test/notes"]);
        open.current_dir(self.sandbox.path("demo")).env_clear();
        open.env("PICODESK_HOME", self.sandbox.path("demo/profile")).run().succeeded();
    }

    fn close_window(&self, mut demo: Running) {
        self.screen.input(&["key", "ctrl+q"]);
        assert_eq!(demo.finish(), Some(0));
    }

    #[track_caller]
    fn expect_builds(&self, packages: &[&str]) {
        let builds = || String::from_utf8(self.sandbox.read("builds")).unwrap();
        eventually("a build to start", || (builds().lines().count() >= packages.len()).then_some(()));
        assert_eq!(builds().lines().collect::<Vec<_>>(), packages);
    }
}

#[test]
fn a_note_typed_in_one_demo_is_there_in_the_next() {
    let machine = Machine::new("notes");
    machine.sandbox.write("status", "0");
    let demo = machine.start_demo();
    machine.open_notes_when_ready(&demo);
    machine.reader.expect_tabs(&["Paint", "*Welcome to Notes"]);
    machine.screen.input(&["key", "ctrl+n"]);
    machine.screen.input(&["type", "Buy milk"]);
    machine.reader.expect_tabs(&["Paint", "*Buy milk"]);
    machine.close_window(demo);

    // With no tab to resume, the note can come only from the app's data.
    fs::remove_file(machine.sandbox.path("demo/profile/tabs.json")).unwrap();
    let demo = machine.start_demo();
    machine.open_notes_when_ready(&demo);
    machine.reader.expect_tabs(&["Paint", "*Buy milk"]);
    machine.close_window(demo);
}

#[test]
fn the_other_apps_are_built_only_while_the_window_is_open() {
    let machine = Machine::new("c-starter");
    let demo = machine.start_demo();
    machine.expect_builds(&["picodesk", "paint", "notes chat"]);
    assert!(!machine.sandbox.path("demo/site/notes.boot").exists());

    machine.sandbox.write("status", "0");
    machine.open_notes_when_ready(&demo);

    let endless_build: i32 = eventually("the build of Sheets", || {
        fs::read_to_string(machine.sandbox.path("sheets.pid")).ok()?.trim().parse().ok()
    });
    machine.close_window(demo);
    assert!(!is_alive(endless_build));
    machine.expect_builds(&["picodesk", "paint", "notes chat", "sheets reader notes"]);
}

#[test]
fn the_window_outlasts_a_later_build_that_fails() {
    let machine = Machine::new("c-starter");
    machine.sandbox.write("status", "1");
    let demo = machine.start_demo();
    demo.expect_error("the demo goes on without building notes and chat");
    machine.expect_builds(&["picodesk", "paint", "notes chat", "sheets reader notes"]);
    machine.reader.expect_tabs(&["*Paint"]);
    machine.close_window(demo);
}

#[test]
fn the_first_window_opens_on_a_stopgap_that_is_never_taken_for_a_whole_build() {
    let machine = Machine::fresh();
    let release = machine.sandbox.path("target/release");
    let demo = machine.start_demo();
    machine.reader.expect_tabs(&["*Paint"]);
    machine.expect_builds(&["stopgap", "paint", "picodesk"]);
    machine.close_window(demo);
    assert_eq!(fs::read_dir(&release).unwrap().count(), 0);

    let demo = machine.start_demo();
    machine.expect_builds(&["stopgap", "paint", "picodesk"]);
    assert_eq!(fs::read_dir(&release).unwrap().count(), 0);
    machine.sandbox.write("status", "0");
    machine.open_notes_when_ready(&demo);
    machine.close_window(demo);
}

#[test]
fn the_window_outlasts_a_whole_build_that_fails() {
    let machine = Machine::fresh();
    machine.sandbox.write("status", "1");
    let demo = machine.start_demo();
    demo.expect_error("the demo goes on without building the other apps");
    machine.reader.expect_tabs(&["*Paint"]);
    machine.close_window(demo);
    machine.expect_builds(&["stopgap", "paint", "picodesk"]);
}
