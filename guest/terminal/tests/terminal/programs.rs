//! Real programs, run natively under tmux. What they print must give the screen, colours and cursor that tmux has.

use crate::{picture, size};
use pico_services::terminal::InputMode;
use pico_terminal::Terminal;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

const COLUMNS: u32 = 80;
const ROWS: u32 = 24;
/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A shell under a tmux server of its own, in a folder with a file `text.c`.
struct Session {
    folder: PathBuf,
}

impl Session {
    fn start(name: &str) -> Self {
        let folder = std::env::temp_dir().join(format!("picodesk-terminal-{}-{name}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let line = |number: usize| {
            let comment = "wide 日本語 and e\u{301} ".repeat(number % 7);
            format!("int\tline{number} = {number}; /* {comment}*/\n")
        };
        fs::write(folder.join("text.c"), (1..=200).map(line).collect::<String>()).unwrap();
        let session = Self { folder };
        // The shell starts once its output is being recorded.
        let shell = "read go; exec env TERM=xterm-256color HOME=. PS1='ready$ ' bash --norc";
        let create = ["new-session", "-d", "-x", &COLUMNS.to_string(), "-y", &ROWS.to_string(), shell];
        session.tmux(&create);
        session.tmux(&["pipe-pane", "exec cat > output"]);
        session.step(&["Enter"], "ready$");
        session
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("tmux");
        command.env_clear().envs([("LANG", "C.UTF-8"), ("PATH", "/usr/bin:/bin"), ("SHELL", "/bin/sh")]);
        command.current_dir(&self.folder).args(["-f", "/dev/null", "-S", "socket"]).args(arguments);
        let output = command.output().expect("these tests need tmux");
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Presses keys, and waits for both screens to show `text` and to be alike.
    #[track_caller]
    fn step(&self, keys: &[&str], text: &str) {
        self.tmux(&[&["send-keys"], keys].concat());
        let began = Instant::now();
        loop {
            let mut ours = self.ours();
            let mut theirs = self.theirs();
            let is_same_text = ours.text().contains(text) && ours.text() == theirs.text();
            if is_same_text && pixels(&mut ours) == pixels(&mut theirs) && ours.caret() == theirs.caret() {
                return;
            }
            assert!(
                began.elapsed() < PATIENCE,
                "after {keys:?}, ours:\n{}\n\ntmux's:\n{}",
                ours.text(),
                theirs.text()
            );
            thread::sleep(Duration::from_millis(50).max(began.elapsed() / 4));
        }
    }

    fn ours(&self) -> Terminal {
        let mut terminal = Terminal::new(size(COLUMNS, ROWS));
        terminal.choose_mode(InputMode::Raw);
        terminal.write(&fs::read(self.folder.join("output")).unwrap_or_default());
        terminal
    }

    /// A terminal that has been given tmux's cells one by one, with no escapes but those for their styles.
    fn theirs(&self) -> Terminal {
        let mut terminal = Terminal::new(size(COLUMNS, ROWS));
        terminal.write(b"\x1b)0");
        terminal.write(self.tmux(&["capture-pane", "-p", "-e", "-N"]).strip_suffix('\n').unwrap().as_bytes());
        let cursor = self.tmux(&["display-message", "-p", "#{e|+:#{cursor_y},1};#{e|+:#{cursor_x},1}"]);
        terminal.write(format!("\x1b[{}H", cursor.trim()).as_bytes());
        terminal
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The pixels of each row up to its last character, with no cursor. tmux doesn't tell the colours of erased cells that
/// come later.
fn pixels(terminal: &mut Terminal) -> Vec<u32> {
    terminal.write(b"\x1b[?25l");
    let size = size(COLUMNS, ROWS);
    let picture = picture(terminal, size);
    let text = terminal.text();
    let lengths =
        text.lines().flat_map(|row| [8 * row.chars().filter(|&letter| letter != '\u{301}').count(); 16]);
    let lines = picture.chunks(size.width as usize).skip(4);
    lines.zip(lengths).flat_map(|(line, length)| line[..4 + length].to_vec()).collect()
}

#[test]
fn vim_looks_as_under_tmux() {
    let session = Session::start("vim");
    session.step(&["vim -N -u NONE -i NONE -n -c 'syntax on|set number ruler' text.c", "Enter"], "line9 ");
    session.step(&["C-e", "C-e", "C-e", "C-y", "C-d", "60G"], "60,1");
    session.step(&["3dd", "Oinserted 語", "Enter", "more", "Escape"], "more");
    session.step(&[":vsplit", "Enter", ":split", "Enter", "/line150", "Enter", "Vjj"], "VISUAL LINE");
    session.step(&["V", ":qa!", "Enter"], "ready$ vim");
}

#[test]
fn less_looks_as_under_tmux() {
    let session = Session::start("less");
    session.step(&["less text.c", "Enter"], "line9 ");
    session.step(&["Space", "jjj", "/line120", "Enter"], "line125");
    session.step(&["kkkkk"], "line117");
    session.step(&["G"], "(END)");
    session.step(&["q"], "less text.c");
}

#[test]
fn nano_looks_as_under_tmux() {
    let session = Session::start("nano");
    session.step(&["nano --linenumbers --indicator text.c", "Enter"], "Read 200 lines");
    session.step(&["-N", "30", "Down"], "line31 ");
    session.step(&["C-k", "C-k", "typed 語", "Enter", "Up", "Home", "so ", "C-w"], "Search");
    session.step(&["line150", "Enter"], "line152");
    session.step(&["C-g"], "Main nano help text");
}

#[test]
fn htop_looks_as_under_tmux() {
    let session = Session::start("htop");
    session.step(&["htop --readonly --delay 100 --pid $$", "Enter"], "Load average");
    session.step(&["S"], "Display options");
    session.step(&["Down", "Down"], "Available meters");
    session.step(&["q", "h"], "CPU usage bar");
}

#[test]
fn bash_looks_as_under_tmux() {
    let session = Session::start("bash");
    session.step(&["cat text.c", "Enter"], "line200");
    let long = format!("echo {}", "a line that wraps 日本 ".repeat(8));
    session.step(&[&long, "M-b", "M-b", "C-w", "C-a", "M-f", " inserted", "DC", "DC"], "echo inserted");
    session.step(&["Enter", "C-r", "cat"], "reverse-i-search");
    session.step(&["C-c"], "^C");
    session.step(
        &["clear; tput smacs; echo lqqk; tput rmacs; tput cup 5 7; tput setaf 200; echo far", "Enter"],
        "┌──┐",
    );
}
