//! A user's desktop, with sample apps published under a signed name.

use crate::puppet::Puppet;
use pico_e2e::accessibility::Reader;
use pico_e2e::bind::{Bind, Signing};
use pico_e2e::origin::Origin;
use pico_e2e::process::{self, Run, Running, eventually};
use pico_e2e::sandbox::{HOST, Sandbox};
use pico_e2e::screen::{Picture, Xvfb};
use rustix::process::Signal;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use tempfile::TempDir;

/// Stands in for the file dialog. It notes its arguments, and picks the file named in `choice`, or cancels.
const ZENITY: &str = "#!/bin/sh\nprintf '%s\\n' \"$@\" >asked\nsleep 0.2\ncat choice 2>/dev/null\n";

pub struct Desk {
    pub window: Option<Running>,
    pub reader: Reader,
    pub screen: Xvfb,
    pub origin: Option<Origin>,
    pub listener: TcpListener,
    /// For sockets, whose paths must be short and plain.
    pub runtime: TempDir,
    _bind: Bind,
    sandbox: Sandbox,
}

impl std::ops::Deref for Desk {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Desk {
    /// With no window yet.
    pub fn bare(apps: &[&str], size: &str) -> Self {
        let (sandbox, runtime) = (Sandbox::default(), tempfile::tempdir().unwrap());
        pico_e2e::samples::publish(&sandbox, apps);
        let origin = Origin::serve(&sandbox);
        let record = sandbox
            .picodesk(["dns-record", "--key", "key", "--host", HOST, "--origin", &origin.url])
            .run()
            .text();
        std::fs::set_permissions(sandbox.write("bin/zenity", ZENITY), std::fs::Permissions::from_mode(0o755))
            .unwrap();
        let screen = Xvfb::with_size(&sandbox, size);
        Self {
            window: None,
            reader: Reader::start(runtime.path(), &screen.display),
            screen,
            origin: Some(origin),
            listener: TcpListener::bind("127.0.0.1:0").unwrap(),
            runtime,
            _bind: Bind::serve(&sandbox, &[(HOST, Signing::Sound, record)]),
            sandbox,
        }
    }

    pub fn new(apps: &[&str]) -> Self {
        let mut desk = Self::bare(apps, Xvfb::WINDOW);
        desk.start(&[]);
        desk
    }

    /// Puts a command in this desktop's session.
    pub fn join<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .envs([
                ("DISPLAY", &*self.screen.display),
                ("DBUS_SESSION_BUS_ADDRESS", &self.reader.session),
                ("LANG", "C.UTF-8"),
            ])
            .envs([("XDG_RUNTIME_DIR", self.runtime.path()), ("HOME", &self.path("user"))])
            .env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()))
    }

    /// With none of the last window's tabs.
    pub fn start(&mut self, environment: &[(&str, &str)]) {
        let _ = std::fs::remove_file(self.path("home/tabs.json"));
        self.restart(environment, &["*New tab"]);
    }

    #[track_caller]
    pub fn restart(&mut self, environment: &[(&str, &str)], tabs: &[&str]) {
        self.window = Some(self.join(&mut self.picodesk([""; 0])).envs(environment.iter().copied()).start());
        self.screen.focus_window();
        self.reader.expect_tabs(tabs);
    }

    /// The app's part of the window, once that has stood still for a moment.
    pub fn still_canvas(&self) -> Picture {
        // The pointer is in the picture too.
        self.input("mousemove 900 15");
        let canvas = || {
            let Picture { width, height, pixels } = self.screen.picture();
            Picture { width, height: height - 96, pixels: pixels[96 * width..].into() }
        };
        eventually("it to stand still", || {
            let before = canvas();
            std::thread::sleep(std::time::Duration::from_millis(600));
            Some(before).filter(|before| *before == canvas())
        })
    }

    pub fn quit(&mut self) {
        self.keys("ctrl+q");
        assert_eq!(self.window.take().unwrap().finish(), Some(0));
        self.settle();
    }

    /// How many tabs have a snapshot in the profile.
    pub fn snapshots(&self) -> usize {
        Command::new("find").arg(self.path("home")).args(["-name", "tab-*"]).run().text().lines().count()
    }

    /// As if a link were clicked elsewhere.
    pub fn show(&self, path: &str) {
        self.picodesk(["open", "--wait", &format!("pico://{HOST}/{path}")]).run().succeeded();
    }

    /// The link of a puppet that calls this desk.
    pub fn puppet_link(&self, path: &str) -> String {
        format!("pico://{HOST}/{path}?{}", self.listener.local_addr().unwrap())
    }

    pub fn puppet(&self, path: &str) -> Puppet {
        self.picodesk(["open", "--wait", &self.puppet_link(path)]).run().succeeded();
        Puppet::accept(&self.listener)
    }

    /// Publishes the puppet under another name, or its next release.
    pub fn pack_puppet(&self, name: &str) {
        self.pack(pico_e2e::app("puppet"), &self.origin.as_ref().unwrap().url, &["--name", name]);
    }

    /// Commands for `xdotool`.
    pub fn input(&self, words: &str) {
        self.screen.input(&words.split(' ').collect::<Vec<_>>());
    }

    pub fn keys(&self, keys: &str) {
        self.input(&format!("key {keys}"));
    }

    pub fn set_layout(&self, name: &str) {
        // A layout is set for the last keyboard that was used.
        self.keys("Shift_L");
        self.join(Command::new("setxkbmap").arg(name)).run().succeeded();
    }

    pub fn type_text(&self, text: &str) {
        // For a letter that the layout lacks, `xdotool` maps a key so briefly that a busy window misses it.
        if !text.is_ascii() {
            self.set_layout("us(altgr-intl)");
        }
        self.screen.input(&["type", "--", text]);
    }

    pub fn click<T: std::fmt::Display>(&self, (x, y): (T, T)) {
        self.input(&format!("mousemove {x} {y} click 1"));
    }

    pub fn point_at(&self, (x, y): (i32, i32)) {
        self.input(&format!("mousemove {x} {y}"));
    }

    /// Holds the button down, and keeps the pointer moving at its goal, until the drag has had its effect.
    #[track_caller]
    pub fn drag(&self, from: (i32, i32), (x, y): (i32, i32), has_worked: impl Fn() -> bool) {
        self.point_at(from);
        self.input("mousedown 1");
        eventually("the drag to have its effect", || {
            self.point_at((x + 1, y));
            self.point_at((x, y));
            has_worked().then_some(())
        });
        self.input("mouseup 1");
    }

    /// Ends the desktop's session as systemd does, and waits for all of Picodesk to go.
    pub fn log_out(&mut self) {
        let mut window = self.window.take().unwrap();
        for pid in process::family(window.child.id().cast_signed()) {
            // The process may have ended with another.
            let _ = process::signal(pid, Signal::TERM).and_then(|()| process::signal(pid, Signal::HUP));
        }
        window.finish();
        self.settle();
    }

    /// What the user picks in the next file dialog.
    pub fn choose(&self, file: &str) {
        self.write("choice", format!("{}\n", self.path(file).display()));
    }

    #[track_caller]
    pub fn expect_clipboard(&self, text: &str) {
        let read = || {
            String::from_utf8(
                self.join(Command::new("xclip").args(["-o", "-selection", "clipboard"])).run().stdout,
            )
            .unwrap()
        };
        eventually(&format!("{:.80?} on the clipboard, which had {:.80?}", text, read()), || {
            (read() == text).then_some(())
        });
    }

    /// What `xclip` reads with these options.
    pub fn xclip(&self, options: &[&str]) -> Vec<u8> {
        self.join(Command::new("xclip").arg("-o").args(options)).run().stdout
    }

    /// Has `xclip` offer a file, for as long as the result is kept.
    pub fn offer(&self, options: &[&str], file: &str) -> Running {
        let owner = self.join(Command::new("xclip").arg("-quiet").args(options).arg(self.path(file))).start();
        eventually("the offer", || (self.xclip(options) == self.read(file)).then_some(()));
        owner
    }

    /// Drags a file from another program, by the XDND protocol, and drops it on the window.
    pub fn drop_file(&self, file: &str) {
        pico_e2e::dragging::drop_file(&self.screen.display, self.windows()[0].0, &self.path(file));
    }

    /// Each window's id and title.
    pub fn windows(&self) -> Vec<(u32, String)> {
        let ids = self.screen.ask(&["search", "--onlyvisible", "--name", "Picodesk$"]);
        ids.lines()
            .map(|id| {
                let title = self.screen.ask(&["getwindowname", id]);
                (id.parse().unwrap(), title.trim_end().replace(" - Picodesk", ""))
            })
            .collect()
    }

    /// Picks an item of the window's menu.
    pub fn pick_from_menu(&self, item: &str) {
        self.reader.press("Menu");
        // A tab may have the same name, so the search begins at the menu's top.
        let control = eventually(&format!("the menu's item {item:?}"), || {
            let controls = self.reader.controls().into_iter();
            let mut items = controls.skip_while(|control| !control.name.starts_with("New window"));
            items.find(|control| control.name.starts_with(item))
        });
        self.reader.activate(&control);
    }

    /// It is there for as long as the result is kept.
    pub fn set_clipboard(&self, text: &str) -> Running {
        let owner = self
            .join(
                Command::new("xclip")
                    .args(["-quiet", "-selection", "clipboard"])
                    .arg(self.write("clip", text)),
            )
            .start();
        self.expect_clipboard(text);
        owner
    }

    /// Waits for there to be one window, with this tab in front.
    #[track_caller]
    pub fn expect_title(&self, title: &str) {
        self.expect_window_title(&format!("{title} - Picodesk"));
    }

    #[track_caller]
    pub fn expect_window_title(&self, title: &str) {
        let read =
            || self.screen.ask(&["search", "--onlyvisible", "--name", "Picodesk$", "getwindowname", "%@"]);
        eventually(&format!("the title {title:?}, which was {:?}", read()), || {
            (read() == format!("{title}\n")).then_some(())
        });
    }

    /// The window's process may still be there.
    #[track_caller]
    pub fn expect_no_window(&self) {
        eventually("the window to close", || {
            self.screen.ask(&["search", "--onlyvisible", "--name", "Picodesk$"]).is_empty().then_some(())
        });
    }

    #[track_caller]
    pub fn expect_pixel(&self, (x, y): (usize, usize), colour: u32) -> Picture {
        self.screen.wait_for(&format!("{colour:06x} at {x}, {y}"), |picture| picture.at(x, y) == colour)
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.screen
                .picture()
                .keep(&format!("failed-{}", std::thread::current().name().unwrap_or_default()));
        }
    }
}
