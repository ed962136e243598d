//! One X server, on which an app is started from its link and as it is installed, in turn.

use super::apps::App;
use pico_e2e::process::{self, PATIENCE, Run, Running, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::{Picture, Xvfb};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// The rows of the screen that the shell's own controls take.
const CONTROLS: usize = 96;
const PROBES: usize = 100;
/// A window is painted once this many of its probes have their colour. The rest may be a caret, or a message that goes.
const ENOUGH: usize = 90;
/// An app that draws nothing for this long has finished starting.
const STILL: Duration = Duration::from_millis(1200);
/// An app that never stands still has finished after this long.
const RESTLESS: Duration = Duration::from_secs(8);
/// The shell takes a second request to close within 5 seconds to mean that the app is not to be asked.
const BETWEEN_REQUESTS_TO_CLOSE: Duration = Duration::from_secs(6);
/// What the Linux runtime tells toolkits too, so that neither side waits for a session bus or for OpenGL.
const SESSION: [(&str, &str); 9] = [
    ("DBUS_SESSION_BUS_ADDRESS", "disabled:"),
    ("GIO_USE_VFS", "local"),
    ("GSETTINGS_BACKEND", "keyfile"),
    ("NO_AT_BRIDGE", "1"),
    ("GTK_A11Y", "none"),
    ("GDK_DEBUG", "gl-disable"),
    ("GSK_RENDERER", "cairo"),
    ("QT_XCB_GL_INTEGRATION", "none"),
    ("LANG", "C.UTF-8"),
];

pub struct Session {
    _window: Running,
    pub screen: Xvfb,
    pub sandbox: Sandbox,
}

/// Pixels by which an app's painted window is known: edges of its text and icons.
pub struct Probes(Vec<((usize, usize), u32)>);

impl Session {
    pub fn start() -> Self {
        let sandbox = Sandbox::default();
        let screen = Xvfb::start(&sandbox);
        let window = sandbox.picodesk([""; 0]).env("DISPLAY", &screen.display).start();
        screen.focus_window();
        screen.input(&["mousemove", "1099", "5"]);
        Self { _window: window, screen, sandbox }
    }

    /// Its home is in the sandbox.
    pub fn installed(&self, app: App) -> Command {
        let mut words = app.command.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.env_clear().envs(SESSION).env("PATH", "/usr/bin:/bin").env("DISPLAY", &self.screen.display);
        let home = self.sandbox.write(&format!("homes/{}/.keep", app.name()), "");
        command.env("HOME", home.parent().unwrap());
        command
    }

    /// The app takes the place of a new tab, so that the window outlasts it.
    pub fn linked(&self, link: &str, file: Option<&Path>) -> Command {
        self.screen.focus_window();
        self.screen.input(&["key", "ctrl+t"]);
        let mut command = self.sandbox.picodesk(["open", link]);
        command.args(file.iter().flat_map(|file| [Path::new("--file"), file]));
        command
    }

    /// Closes the tab as a user would, and waits for the app to have exited by itself.
    pub fn quit(&self) {
        let containers = self.sandbox.containers();
        assert!(!containers.is_empty(), "the app is not running");
        let mut asked_at: Option<Instant> = None;
        eventually("the app to quit", || {
            if asked_at.is_none_or(|time| time.elapsed() > BETWEEN_REQUESTS_TO_CLOSE) {
                self.screen.input(&["key", "F6", "ctrl+w"]);
                asked_at = Some(Instant::now());
            }
            (!containers.iter().any(|&pid| process::is_alive(pid))).then_some(())
        });
    }

    /// Returns the screen once something has been drawn over `before`, and has stood still.
    pub fn still_picture(&self, before: &Picture) -> Picture {
        self.screen.wait_for("the app's window", |picture| difference(picture, before) > 40_000);
        let start = Instant::now();
        let mut last = self.screen.picture();
        loop {
            std::thread::sleep(STILL);
            let picture = self.screen.picture();
            if difference(&picture, &last) < 200 || start.elapsed() > RESTLESS {
                return picture;
            }
            last = picture;
        }
    }

    pub fn has_painted(&self, probes: &Probes) -> impl Fn() -> bool + use<> {
        let readers: Vec<_> = probes.0.iter().map(|&(at, colour)| (self.screen.probe(at), colour)).collect();
        move || readers.iter().filter(|(read, colour)| read() != *colour).nth(PROBES - ENOUGH).is_none()
    }

    /// Returns the time from starting a command until the probes have their colours.
    pub fn time(&self, command: &mut Command, probes: &Probes) -> (Duration, Running) {
        let has_painted = self.has_painted(probes);
        assert!(!has_painted(), "the last window is still there");
        let start = Instant::now();
        let running = command.start();
        while !has_painted() {
            assert!(start.elapsed() < PATIENCE / 6, "{command:?} has not painted its window as before");
            std::thread::sleep(Duration::from_millis(1));
        }
        (start.elapsed(), running)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.screen.picture().keep("bench-desktop");
        }
    }
}

impl Probes {
    /// Picks from the edges that are the same in both pictures of an app, and that the screen lacks without it.
    pub fn of([first, second]: &[Picture; 2], blank: &Picture) -> Self {
        let is_edge = |index: usize| first.pixels[index] != first.pixels[index - 1];
        let is_the_apps = |index: usize| {
            first.pixels[index] == second.pixels[index] && first.pixels[index] != blank.pixels[index]
        };
        let edges: Vec<usize> = (CONTROLS * first.width..first.pixels.len())
            .filter(|&index| is_edge(index) && is_the_apps(index))
            .collect();
        assert!(edges.len() >= PROBES, "the app has drawn next to nothing");
        let probe = |number: usize| {
            let index = edges[number * edges.len() / PROBES];
            ((index % first.width, index / first.width), first.pixels[index])
        };
        Self((0..PROBES).map(probe).collect())
    }
}

fn difference(one: &Picture, other: &Picture) -> usize {
    one.pixels
        .iter()
        .zip(&other.pixels)
        .skip(CONTROLS * one.width)
        .filter(|(one, other)| one != other)
        .count()
}
