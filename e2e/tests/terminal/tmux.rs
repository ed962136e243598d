//! The user's terminal: a shell with job control, under a tmux server of the test's own.

use pico_e2e::process::{self, PATIENCE, Run, eventually};
use pico_e2e::sandbox::Sandbox;
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// What a full-screen program changes, as tmux reports it.
const SETTINGS: &str =
    "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{mouse_sgr_flag} #{keypad_cursor_flag}";

pub struct Tmux<'a> {
    sandbox: &'a Sandbox,
    /// Holds the server's socket. A server still listens for a moment after `kill-server`, and drops a client that comes
    /// then, so no two servers share a path.
    folder: TempDir,
    /// The terminal's settings before anything ran.
    pub at_first: String,
}

impl<'a> Tmux<'a> {
    /// The shell is dash, which neither sets a mode of its own nor restores one after a program.
    pub fn start(sandbox: &'a Sandbox) -> Self {
        // The emulated machine's `$TMPDIR` can't hold a socket.
        let folder = TempDir::new_in("/dev/shm").unwrap();
        let mut tmux = Self { sandbox, folder, at_first: String::new() };
        tmux.command(&["new-session", "-d", "-x", "100", "-y", "30", "exec env PS1='ready$ ' dash -i"]);
        tmux.expect("ready$");
        tmux.at_first = tmux.settings();
        tmux
    }

    fn client(&self) -> Command {
        let mut command = Command::new("tmux");
        command.env_clear().envs([("LANG", "C.UTF-8"), ("PATH", "/usr/bin:/bin"), ("SHELL", "/bin/sh")]);
        command.current_dir(self.sandbox.path(""));
        command.args(["-f", "/dev/null", "-S"]).arg(self.folder.path().join("socket"));
        command
    }

    #[track_caller]
    pub fn command(&self, arguments: &[&str]) -> String {
        self.client().args(arguments).run().text()
    }

    /// Types a line that runs the command.
    pub fn run(&self, command: &Command) {
        let variables = command
            .get_envs()
            .map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|word| word.display().to_string());
        let quoted: String = variables.chain(words).map(|word| format!(" '{word}'")).collect();
        self.sandbox.write("command", format!("exec env -i{quoted}"));
        self.press(&["sh command", "Enter"]);
    }

    pub fn press(&self, keys: &[&str]) {
        self.command(&[&["send-keys"], keys].concat());
    }

    #[track_caller]
    pub fn expect(&self, text: &str) {
        let began = Instant::now();
        loop {
            let screen = self.command(&["capture-pane", "-p"]);
            if screen.contains(text) {
                return;
            }
            assert!(began.elapsed() < PATIENCE, "expected {text:?} on this screen:\n{screen}");
            std::thread::sleep(Duration::from_millis(20).max(began.elapsed() / 10));
        }
    }

    /// Those of the emulator, and those of the line.
    pub fn settings(&self) -> String {
        let line = Command::new("stty").args(["--save", "--file", &self.show("#{pane_tty}")]).run().text();
        format!("{} {line}", self.show(SETTINGS))
    }

    /// Waits until the shell has the terminal back, and says what status the command had.
    #[track_caller]
    pub fn expect_shell(&self, status: u8) {
        eventually("the shell", || (self.show("#{pane_current_command}") == "dash").then_some(()));
        self.press(&["echo \"status $?.\"", "Enter"]);
        self.expect(&format!("status {status}."));
    }

    /// The process of the command that the shell runs.
    pub fn job(&self) -> i32 {
        process::children(self.show("#{pane_pid}").parse().unwrap())[0]
    }

    fn show(&self, format: &str) -> String {
        self.command(&["display-message", "-p", format])
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.client().arg("kill-server").run();
    }
}
