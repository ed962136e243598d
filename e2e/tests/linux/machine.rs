//! A user with a folder, `work`, and three ways to run a program in it.

use crate::native;
use pico_e2e::debian;
use pico_e2e::dns::Table;
use pico_e2e::nginx::Nginx;
use pico_e2e::process::{Ran, Run};
use pico_e2e::sandbox::Sandbox;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// The origin that apps are packed with, which each test replaces with that of its own server.
const PLACEHOLDER: &str = "https://origin.test/";
/// With no arguments, an app is a shell. It edits a granted file, and takes anything else as `env` does.
const COMMAND: &str = r#"case $1 in "") exec bash;; /data/*) exec vim "$1";; *) exec env "$@";; esac"#;

/// The site of an app that has a set of packages from `e2e/debian`.
fn site(set: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("linux-{set}"))
}

/// Returns that app's link, after packing it if no other test has.
fn publish(set: &'static str) -> String {
    static LINKS: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());
    let pack = || {
        let sandbox = Sandbox::default();
        let link = debian::publish(&sandbox, set, &["sh", "-c", COMMAND, "sh"], PLACEHOLDER);
        let _ = fs::remove_dir_all(site(set));
        Command::new("mv").arg(sandbox.path("site")).arg(site(set)).run().succeeded();
        link
    };
    LINKS.lock().unwrap_or_else(PoisonError::into_inner).entry(set).or_insert_with(pack).clone()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// With no container. It shows that what a test expects is what Linux does.
    Native,
    Run,
    /// From the link of an app that has this set of packages.
    Link(&'static str),
}

pub struct Machine {
    pub way: Way,
    /// It is empty unless the way is [`Way::Link`].
    pub link: String,
    /// What `run` is given as `--net`.
    network: &'static str,
    web_server: Option<Nginx>,
    _names: Table,
    sandbox: Sandbox,
}

impl std::ops::Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Machine {
    pub fn new(way: Way) -> Self {
        let sandbox = Sandbox::default();
        let names = Table::serve("127.0.0.1:0");
        names.set("origin.test", &["127.0.0.1"]);
        sandbox.configure(names.address, "");
        fs::create_dir(sandbox.path("work")).unwrap();
        fs::create_dir(sandbox.path("www")).unwrap();
        let mut machine =
            Self { way, link: String::new(), network: "off", web_server: None, _names: names, sandbox };
        if let Way::Link(set) = way {
            symlink(site(set), machine.path("www/site")).unwrap();
            machine.link = publish(set).replace(PLACEHOLDER, &format!("{}site/", machine.web_server()));
        }
        machine
    }

    /// The URL at which the folder `www` is served, by HTTPS.
    pub fn web_server(&mut self) -> String {
        let sandbox = &self.sandbox;
        self.web_server.get_or_insert_with(|| Nginx::serve(sandbox, &sandbox.path("www"))).url.clone()
    }

    pub fn permit(&mut self, network: &'static str) {
        self.network = network;
        if matches!(self.way, Way::Link(_)) {
            self.picodesk(["apps", "network", &self.link, network]).run().succeeded();
        }
    }

    /// The words are a program that is on the path, and its arguments.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = match self.way {
            Way::Native => {
                let mut command = Command::new("/usr/bin/env");
                command.current_dir(self.path("")).env_clear();
                command.env("PATH", "/usr/bin:/bin").env("HOME", self.path(""));
                // Tests that run in the background inherit an ignored SIGINT.
                command.args(["--default-signal", "-C", "work"]);
                command
            }
            Way::Run => {
                let network = format!("--net={}", self.network);
                self.picodesk(["run", &network, "--dir", "work", "/usr/bin/env", "--", "-C", "work"])
            }
            Way::Link(_) => {
                self.picodesk(["open", &self.link, "--headless", "--dir", "work", "--", "-C", "/data/work"])
            }
        };
        command.args(words);
        command
    }

    pub fn bash(&self, script: &str) -> Ran {
        self.command(&["bash", "-euo", "pipefail", "-c", script]).run()
    }

    /// Puts `e2e/programs/native.c`, as this compiler builds it, at `work/native`.
    pub fn build_native(&self, compiler: &str) {
        fs::copy(native::program(compiler), self.path("work/native")).unwrap();
    }
}
