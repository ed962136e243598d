//! `open` with `--dir`, `--dir-ro` and `--file`, for Wasm apps. The suite `linux` has the same for Linux apps.
#![allow(clippy::unwrap_used)]

use pico_e2e::accessibility::Reader;
use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{Ran, Run, Running, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;
use std::fs;
use std::process::Command;

/// A sandbox in which `probe` is published, and whose user has `work/note` and `work/diary`.
struct Site {
    sandbox: Sandbox,
    link: String,
}

impl Site {
    fn new() -> Self {
        let sandbox = Sandbox::default();
        sandbox.write("work/note", "first");
        sandbox.write("work/diary", "secret");
        let link = sandbox.pack(app("probe"), &Origin::serve(&sandbox).url, &[]);
        Self { sandbox, link }
    }

    fn open(&self, options: &str) -> Command {
        let mut command = self.sandbox.picodesk(["open", &self.link]);
        command.args(options.split_whitespace());
        command
    }

    /// Gives `probe` a command on each line.
    fn script(&self, options: &str, lines: &str) -> Ran {
        self.open(&format!("--headless {options} -- script")).feed(lines.as_bytes())
    }
}

#[test]
fn granted_folders_appear_beside_the_apps_own_files() {
    let site = Site::new();
    site.sandbox.write("other/work/note", "second");
    let options = "--dir work --dir-ro other/work --dir other::/mnt/named";
    let lines = "write /data/own mine\nread /data/work/note\nread /data/work-2/note\nread /mnt/named/work/note\n\
                 write /data/work/new made\nwrite /data/work-2/new refused";
    let said = site.script(options, lines).text();
    assert_eq!(said, "done\nfirst\nsecond\nsecond\ndone\nerror: Operation not permitted (os error 63)");
    assert_eq!(site.sandbox.read("work/new"), b"made");
    // A grant is for one launch.
    assert_eq!(site.script("", "list /data").text(), "own");
}

#[test]
fn a_granted_file_is_the_last_argument_and_can_be_saved_by_rename() {
    let site = Site::new();
    let open = |words: &str| site.open(&format!("--headless --file work/note -- {words}")).run().text();
    assert_eq!(open("args -x"), r#"["probe", "args", "-x", "/data/note/note"]"#);
    site.sandbox.write("draft", "second");
    assert_eq!(open("read"), "first");
    let with_draft = "--headless --dir-ro .::/here --file work/note -- copy /here/draft";
    site.open(with_draft).run().succeeded();
    assert_eq!(site.sandbox.read("work/note"), b"second");
    site.sandbox.write("work/note.picodesk-note.tmp", "third");
    open("rename /data/note/note.tmp");
    assert_eq!(site.sandbox.read("work/note"), b"third");
    assert_eq!(fs::read_dir(site.sandbox.path("work")).unwrap().count(), 2);
}

#[test]
fn no_grant_exposes_the_profile_or_the_config() {
    let site = Site::new();
    let said = site.script("--dir .::all", "list /data/all\nread /data/all/home/host.key").text();
    assert!(said.contains("work") && !said.contains("home") && !said.contains("config.toml"), "{said}");
    assert!(said.ends_with("Permission denied (os error 2)"), "{said}");
    for options in ["--dir home", "--dir-ro home/cache", "--file home/host.key", "--file config.toml"] {
        site.script(options, "").refused("Picodesk's own profile");
    }
}

#[test]
fn a_grant_that_can_not_be_given_is_refused_before_the_app_starts() {
    let sandbox = Sandbox::default();
    sandbox.write("work/note", "");
    for (options, cause) in [
        ("--dir absent", "can't share absent"),
        ("--dir work/note", "Not a directory"),
        ("--file work", "not a plain file"),
        ("--dir work::/", "can't take the place"),
        ("--dir work::a --dir-ro work::/data/a", "can't both be /data/a"),
    ] {
        sandbox.picodesk(["open", "demo.test/app"]).args(options.split(' ')).run().refused(cause);
    }
}

#[test]
fn a_tab_shows_its_grant_and_keeps_it_into_the_next_window() {
    let mut site = Site::new();
    // In a window, this makes `probe` take commands from its terminal.
    site.link = site.link.replace("#k=", "?script#k=");
    let sockets = tempfile::tempdir().unwrap();
    let screen = Xvfb::start(&site.sandbox);
    let reader = Reader::start(sockets.path(), &screen.display);
    let start = |mut command: Command| -> Running {
        let window =
            command.env("DISPLAY", &screen.display).env("DBUS_SESSION_BUS_ADDRESS", &reader.session).start();
        screen.focus_window();
        reader.find("Has your files");
        window
    };
    let expect = |file: &str, text: &str| {
        eventually(text, || (fs::read(site.sandbox.path(file)).ok()? == text.as_bytes()).then_some(()));
    };
    let mut window = start(site.open("--dir work"));
    screen.input(&["type", "write /tmp/draft unsaved\nwrite /data/work/note second\n"]);
    expect("work/note", "second");
    screen.input(&["key", "ctrl+q"]);
    assert_eq!(window.finish(), Some(0));

    let _window = start(site.sandbox.picodesk([""; 0]));
    screen.input(&["type", "copy /tmp/draft /data/work/note\n"]);
    expect("work/note", "unsaved");

    // A running window takes grants too.
    site.open("--wait --dir work::/again").run().succeeded();
    screen.input(&["type", "write /again/new made\n"]);
    expect("work/new", "made");
    reader.press("Has your files");
    reader.find("Shared with this tab");
    screen.picture().keep("grants");
}
