//! Running programs, and waiting for what they do.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// [`PATIENCE`], unless someone who is mending a test wants it to fail sooner.
pub fn patience() -> Duration {
    let seconds = std::env::var("PICODESK_TEST_PATIENCE").ok();
    seconds.map_or(PATIENCE, |seconds| Duration::from_secs(seconds.parse().unwrap()))
}

pub struct Ran {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeded(self) -> Vec<u8> {
        assert_eq!(self.status, 0, "{}{}", String::from_utf8_lossy(&self.stdout), self.stderr);
        self.stdout
    }

    /// The output of a success, without its last line end.
    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.succeeded()).unwrap().trim_end().into()
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_slice(&self.succeeded()).unwrap()
    }

    #[track_caller]
    pub fn failed(&self, status: i32, cause: &str) {
        assert!(
            self.status == status && self.stderr.contains(cause),
            "expected {status} and {cause:?}, but got {}: {}",
            self.status,
            self.stderr
        );
    }

    /// Picodesk said no, gave this cause, and let the app print nothing.
    #[track_caller]
    pub fn refused(&self, cause: &str) {
        self.failed(125, cause);
        assert_eq!(String::from_utf8_lossy(&self.stdout), "");
    }
}

pub trait Run {
    fn feed(&mut self, input: &[u8]) -> Ran;

    fn run(&mut self) -> Ran {
        self.feed(&[])
    }

    /// Leaves it running, with its streams at hand.
    fn start(&mut self) -> Running;
}

impl Run for Command {
    fn feed(&mut self, input: &[u8]) -> Ran {
        let mut child = self
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(input));
            child.wait_with_output().unwrap()
        });
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    fn start(&mut self) -> Running {
        let command =
            self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Running {
            output: lines(child.stdout.take().unwrap()),
            errors: lines(child.stderr.take().unwrap()),
            child,
        }
    }
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}

/// It is killed when dropped, with its process group.
pub struct Running {
    pub child: Child,
    output: Receiver<String>,
    errors: Receiver<String>,
}

impl Running {
    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.output
            .recv_timeout(patience())
            .unwrap_or_else(|_| panic!("no more output: {:?}", self.errors.try_iter().collect::<Vec<_>>()))
    }

    #[track_caller]
    pub fn ask(&mut self, line: &str) -> String {
        self.say(line);
        self.line()
    }

    /// Waits for its output to end.
    pub fn last_lines(&self) -> Vec<String> {
        self.output.iter().collect()
    }

    /// Waits for a line of standard error with this text in it.
    #[track_caller]
    pub fn expect_error(&self, text: &str) {
        self.error_with(text);
    }

    /// Returns the next line of standard error with this text in it.
    #[track_caller]
    pub fn error_with(&self, text: &str) -> String {
        let mut seen = Vec::new();
        while !seen.last().is_some_and(|line: &String| line.contains(text)) {
            seen.push(
                self.errors
                    .recv_timeout(patience())
                    .unwrap_or_else(|_| panic!("expected {text:?}, but got {seen:?}")),
            );
        }
        seen.pop().unwrap()
    }

    /// Closes its input, and returns its exit status.
    pub fn finish(&mut self) -> Option<i32> {
        self.child.stdin.take();
        eventually("the program's exit", || self.child.try_wait().unwrap()).code()
    }

    pub fn listening_on(mut self, port: u16) -> Self {
        eventually("a server", || {
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "the server stopped: {:?}",
                self.errors.iter().collect::<Vec<_>>()
            );
            TcpStream::connect(("127.0.0.1", port)).ok()
        });
        self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < patience(), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5).max(start.elapsed() / 20));
    }
}

/// The same command with a terminal for its streams, whose output is then `stdout`.
pub fn on_a_terminal(command: &Command) -> Command {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line: Vec<_> =
        words.map(|word| format!("'{}'", word.to_str().unwrap().replace('\'', r"'\''"))).collect();
    let mut script = Command::new("script");
    script
        .args(["-qec", &line.join(" "), "/dev/null"])
        .current_dir(command.get_current_dir().unwrap())
        .env_clear();
    script.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("TERM", "xterm");
    script
}

/// A port for a server that can't choose its own. It is below the range that Linux hands out by itself.
pub fn free_port() -> u16 {
    // In turn, since one that another test has been given looks free until its server has started.
    static TURN: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(..12_000).into());
    eventually("a free port", || {
        let port = 10_000 + TURN.fetch_add(1, Ordering::Relaxed) % 12_000;
        TcpListener::bind(("127.0.0.1", port)).is_ok().then_some(port)
    })
}

/// A server that `cargo xtask` has unpacked, or else a system tool, which Debian may keep off an ordinary user's path.
pub fn server(name: &str) -> Command {
    let unpacked = crate::built("servers/bin").join(name);
    let mut command = Command::new(if unpacked.exists() { unpacked } else { name.into() });
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()));
    command
}

/// The living children of a process.
pub fn children(parent: i32) -> Vec<i32> {
    all().filter(|&pid| status(pid, "PPid") == Some(parent.to_string())).collect()
}

/// A process, and all that descend from it.
pub fn family(pid: i32) -> Vec<i32> {
    [pid].into_iter().chain(children(pid).into_iter().flat_map(family)).collect()
}

/// Its PSS, in KiB.
pub fn proportional_size(pid: i32) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
    text.lines()
        .find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse().ok())
        .unwrap_or(0)
}

pub fn all() -> impl Iterator<Item = i32> {
    std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&pid| is_alive(pid))
}

pub fn is_alive(pid: i32) -> bool {
    status(pid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn status(pid: i32, field: &str) -> Option<String> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().into()))
}

/// A size from [`status`].
pub fn kibibytes(pid: i32, field: &str) -> u64 {
    status(pid, field).and_then(|text| text.trim_end_matches(" kB").parse().ok()).unwrap_or(0)
}

/// How often its threads have gone to sleep, or been made to.
pub fn wakings(pid: i32) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let switches = |thread: i32| {
        ["voluntary", "nonvoluntary"].map(|kind| status(thread, &format!("{kind}_ctxt_switches")))
    };
    let counts = threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok()).flat_map(switches);
    counts.filter_map(|count| count?.parse::<u64>().ok()).sum()
}

pub fn descriptors(pid: i32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)
}

/// Whether one of the strings in a file such as `cmdline` or `environ` is this.
/// What each of a process's descriptors leads to.
pub fn open_files(pid: i32) -> Vec<std::path::PathBuf> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| std::fs::read_link(descriptor.path()).ok()).collect()
}

pub fn has_word(pid: i32, file: &str, word: &str) -> bool {
    std::fs::read(format!("/proc/{pid}/{file}"))
        .is_ok_and(|bytes| bytes.split(|&byte| byte == 0).any(|found| found == word.as_bytes()))
}

pub fn signal(pid: i32, signal: Signal) -> rustix::io::Result<()> {
    kill_process(Pid::from_raw(pid).unwrap(), signal)
}

pub fn kill(pid: i32) {
    let _ = signal(pid, Signal::KILL);
    eventually("a process to die", || (!is_alive(pid)).then_some(()));
}
