//! termios, on the user's own terminal.

use pico_e2e::compilers::Builds;
use pico_e2e::process::eventually;
use pico_e2e::sandbox::Sandbox;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

const FLAGS: OpenptFlags = OpenptFlags::RDWR.union(OpenptFlags::NOCTTY).union(OpenptFlags::CLOEXEC);

struct Terminal {
    master: File,
    shown: String,
}

impl Terminal {
    fn resize(&self, columns: u16, rows: u16) {
        tcsetwinsize(&self.master, Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
    }

    #[track_caller]
    fn await_text(&mut self, text: &str) {
        eventually(&format!("{text:?} after {:?}", self.shown), || {
            let mut bytes = [0; 4096];
            let length = self.master.read(&mut bytes).unwrap_or(0);
            self.shown += &String::from_utf8_lossy(&bytes[..length]);
            self.shown.contains(text).then_some(())
        });
    }
}

/// Answers the program's prompts, and returns all that the terminal showed from its first answer on.
fn converse(program: &Command) -> String {
    let master = openpt(FLAGS).unwrap();
    unlockpt(&master).unwrap();
    rustix::io::ioctl_fionbio(&master, true).unwrap();
    let slave = || ioctl_tiocgptpeer(&master, FLAGS).unwrap();
    let mut session = Command::new("setsid");
    session.args(["--ctty", "--wait"]).arg(program.get_program()).args(program.get_args());
    session.env_clear().envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    session.env("TERM", "xterm").current_dir(program.get_current_dir().unwrap());
    session.stdin(slave()).stdout(slave()).stderr(slave());
    let mut terminal = Terminal { master: master.into(), shown: String::new() };
    terminal.resize(80, 24);
    let mut child = session.spawn().unwrap();

    terminal.await_text("edit> ");
    // Ctrl+A goes to the line's start, and the arrow one to the right.
    terminal.master.write_all(b"wrld\x01\x1b[Co\r").unwrap();
    terminal.await_text("password?");
    terminal.master.write_all(b"secrez\x7ft\r").unwrap();
    terminal.await_text("resize?");
    terminal.resize(100, 31);
    terminal.await_text(" by 31\r\n");
    assert!(child.wait().unwrap().success());
    terminal.shown.split_off(terminal.shown.find("line: ").unwrap())
}

#[test]
fn linenoise_edits_a_line_as_it_does_natively() {
    let builds = Builds::by(
        r#"jim=$THEIRS/jimtcl/source
        touch jim-config.h
        $CC -I . -I "$jim" "$OURS/prompt.c" "$jim/linenoise.c" -o program"#,
    );
    let sandbox = Sandbox::default();
    let native = converse(Command::new(&builds.native).current_dir(sandbox.path("")));
    assert!(native.starts_with("line: [world]\r\npassword?\r\npassword: [secret]"), "{native:?}");
    assert_eq!(converse(sandbox.picodesk(["run"]).arg(&builds.module)), native);
}
