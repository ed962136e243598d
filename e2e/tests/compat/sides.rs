//! The two places in which a program is run. In each it has the same pinned packages, an empty `/tmp` to start in, a
//! network that leads nowhere, and one folder of the host at `/mnt`.

use pico_e2e::debian;
use pico_e2e::process::PATIENCE;
use pico_e2e::sandbox::Sandbox;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A program that shows no progress for this long has hung.
const STALL: Duration = PATIENCE.checked_div(3).unwrap();
const ENVIRONMENT: [(&str, &str); 4] =
    [("PATH", "/usr/bin:/bin"), ("HOME", "/tmp"), ("PWD", "/tmp"), ("LANG", "C.UTF-8")];

/// Shows the root at `$2`, since an ordinary user may not reach the target folder, and becomes such a user.
const AS_NOBODY: &str =
    r#"mount --bind "$1" "$2"; shift 2; exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@""#;

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| debian::unpacked("compat"));

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Native,
    Container,
}

/// A file that lasts from one run to the next.
pub fn kept(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compat");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// What `measure` gave when the programs, their arguments and Linux were as they are now. `recipe` stands for the arguments.
pub fn native_result(name: &str, recipe: &str, measure: impl FnOnce() -> String) -> String {
    let linux = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let programs = fs::read_to_string(ROOT.with_extension("stamp")).unwrap();
    let heading = format!("{}\n", blake3::hash(format!("{linux}{programs}{recipe}").as_bytes()));
    let path = kept(&format!("{name}.native"));
    if let Some(result) = fs::read_to_string(&path).unwrap_or_default().strip_prefix(&heading) {
        return result.into();
    }
    let result = measure();
    fs::write(path, heading + &result).unwrap();
    result
}

pub struct Trial {
    side: Side,
    sandbox: Sandbox,
    /// The host's path for `/mnt`.
    pub folder: PathBuf,
    pub log: PathBuf,
}

impl Trial {
    pub fn new(side: Side, name: &str) -> Self {
        let sandbox = Sandbox::default();
        let folder = sandbox.path("mnt");
        fs::create_dir(&folder).unwrap();
        // The native side may be another user.
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o711)).unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let log = kept(&format!("{name}.{side:?}.log").to_lowercase());
        File::create(&log).unwrap();
        Self { side, sandbox, folder, log }
    }

    /// Returns the exit status; or `None` if the program was stopped, since `progress` had long stayed the same.
    pub fn run(&self, program: &str, arguments: &[&str], progress: impl Fn() -> u64) -> Option<i32> {
        let log = || File::options().append(true).open(&self.log).unwrap();
        let mut command = self.command(program);
        command.args(arguments).stdin(Stdio::null()).stdout(log()).stderr(log()).process_group(0);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut reached = progress();
        let mut reached_at = Instant::now();
        while reached_at.elapsed() < STALL {
            if let Some(status) = child.try_wait().unwrap() {
                return Some(status.code().unwrap_or(-1));
            }
            std::thread::sleep(Duration::from_millis(50));
            if progress() != reached {
                reached = progress();
                reached_at = Instant::now();
            }
        }
        kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        child.wait().unwrap();
        None
    }

    /// The last line that was printed with one of these words in it, or else the last of all.
    pub fn last_words(&self, words: &[&str]) -> String {
        let log = String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned();
        let telling = log.lines().rfind(|line| words.iter().any(|word| line.contains(word)));
        telling.or(log.lines().last()).unwrap_or_default().into()
    }

    fn command(&self, program: &str) -> Command {
        match self.side {
            Side::Container => {
                let mut command = self.sandbox.picodesk(["run", "--dir", "mnt::/mnt", "--root"]);
                command.arg(&*ROOT);
                command.args(ENVIRONMENT.map(|(name, value)| format!("--env={name}={value}")));
                command.args([program, "--"]).env("PICODESK_LOG", "warn");
                command
            }
            Side::Native => {
                let mut command = Command::new("unshare");
                let mut root = ROOT.clone();
                if geteuid().is_root() {
                    root = self.sandbox.path("root");
                    fs::create_dir_all(&root).unwrap();
                    command.args(["--mount", "sh", "-ec", AS_NOBODY, "sh"]).arg(&*ROOT).arg(&root);
                }
                command.args(["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind"]).arg(root);
                command.args("/ --dev /dev --proc /proc --tmpfs /tmp --bind".split(' ')).arg(&self.folder);
                command
                    .args(["/mnt", "--chdir", "/tmp", program])
                    .env_clear()
                    .envs(ENVIRONMENT)
                    .current_dir("/");
                command
            }
        }
    }
}
