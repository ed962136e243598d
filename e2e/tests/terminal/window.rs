//! The terminal on the canvas, with a real keyboard, mouse and clipboard. The program tells what it has read by its title.

use pico_e2e::app;
use pico_e2e::origin::Origin;
use pico_e2e::process::{Run, Running, eventually};
use pico_e2e::sandbox::Sandbox;
use pico_e2e::screen::Xvfb;
use std::process::Command;

const BACKGROUND: u32 = 0x16181d;

struct Window {
    _process: Running,
    screen: Xvfb,
    _origin: Origin,
    sandbox: Sandbox,
}

impl Window {
    fn open() -> Self {
        let sandbox = Sandbox::default();
        let origin = Origin::serve(&sandbox);
        let link = sandbox.pack(app("raw"), &origin.url, &[]);
        let screen = Xvfb::start(&sandbox);
        let process = sandbox.picodesk([""; 0]).env("DISPLAY", &screen.display).start();
        screen.focus_window();
        sandbox.picodesk(["open", &link, "--wait"]).run().succeeded();
        let window = Self { _process: process, screen, _origin: origin, sandbox };
        window.expect("");
        window
    }

    fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("DISPLAY", &self.screen.display).env("LC_ALL", "C.UTF-8");
        command
    }

    fn title(&self) -> String {
        String::from_utf8(self.tool("xdotool").args(["getwindowfocus", "getwindowname"]).run().stdout)
            .unwrap()
    }

    /// Waits for the program to have read these bytes, as Rust escapes them, and then has it forget them.
    #[track_caller]
    fn expect(&self, typed: &str) {
        let wait = |typed: &str| {
            let ending = format!(" {typed}. - Picodesk\n");
            eventually(&format!("{typed:?} in the title"), || self.title().ends_with(&ending).then_some(()));
        };
        wait(typed);
        if !typed.is_empty() {
            self.screen.input(&["key", "period"]);
            wait("");
        }
    }

    /// Moves the pointer to the middle of a cell.
    fn point(&self, column: usize, row: usize) {
        let picture = self.screen.wait_for("the terminal", |picture| picture.at(1, 400) == BACKGROUND);
        let top = (0..400).rfind(|&y| picture.at(1, y) != BACKGROUND).unwrap() + 1;
        self.screen.input(&["mousemove", &(8 + 8 * column).to_string(), &(top + 12 + 16 * row).to_string()]);
    }
}

#[test]
fn a_raw_program_gets_the_keys_the_mouse_and_each_resize() {
    let window = Window::open();
    window.point(4, 2);
    window.screen.input(&["key", "a", "ctrl+c", "Up", "F1", "alt+x", "Return"]);
    window.expect("a\\x03\\x1bOA\\x1bOP\\x1bx\\r");
    window.screen.input(&["key", "ctrl+w", "ctrl+r", "ctrl+l", "F5"]);
    window.expect("\\x17\\x12\\x0c\\x1b[15~");
    window.screen.input(&["click", "1", "mousedown", "4"]);
    window.expect("\\x1b[<0;5;3M\\x1b[<0;5;3m\\x1b[<64;5;3M");
    window.screen.input(&["getwindowfocus", "windowsize", "808", "700"]);
    eventually("the new size", || window.title().starts_with("100x").then_some(()));
}

#[test]
fn text_is_copied_and_pasted_by_the_users_keys() {
    let window = Window::open();
    window.point(0, 1);
    window.screen.input(&["keydown", "shift", "mousedown", "1"]);
    window.point(12, 2);
    window.screen.input(&["mouseup", "1", "keyup", "shift", "key", "ctrl+shift+c"]);
    let clipboard = || window.tool("xclip").args(["-o", "-selection", "clipboard"]).run().stdout;
    eventually("the selection on the clipboard", || {
        (clipboard() == "stair\n     step 日本".as_bytes()).then_some(())
    });
    window.screen.picture().keep("terminal-selection");

    let text = window.sandbox.write("clip", "one\ntwo\x1b");
    let _owner = window.tool("xclip").args(["-quiet", "-selection", "clipboard"]).arg(text).start();
    eventually("the new text on the clipboard", || clipboard().starts_with(b"one").then_some(()));
    window.screen.input(&["key", "ctrl+v", "ctrl+shift+v"]);
    window.expect("\\x16\\x1b[200~one\\rtwo\\x1b[201~");
}
