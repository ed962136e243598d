//! A folder with a profile, a config, a publisher's key and a site, all for one test.

use crate::process::{self, Run, eventually};
use crate::{app, built, dns};
use std::ffi::OsStr;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use tempfile::TempDir;

pub const HOST: &str = "demo.test";
/// Set in a test that has namespaces of its own.
pub const WALLED_IN: &str = "PICODESK_TEST_WALLED_IN";

/// Set by the benchmark, whose apps must be packed as a publisher's are. Tests pass `--fast`.
pub static PACKS_THOROUGHLY: AtomicBool = AtomicBool::new(false);

pub struct Sandbox(TempDir);

impl Default for Sandbox {
    /// Its DNS server refuses everything, so only links that carry a key open.
    fn default() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("picodesk test é ").tempdir().unwrap());
        let rcgen::CertifiedKey { cert, signing_key } =
            rcgen::generate_simple_self_signed(["127.0.0.1", HOST, "origin.test"].map(String::from)).unwrap();
        sandbox.write("tls.pem", cert.pem());
        sandbox.write("tls.key", signing_key.serialize_pem());
        sandbox.configure(dns::refusing(), "");
        sandbox.picodesk(["keygen", "key"]).run().succeeded();
        sandbox
    }
}

impl Sandbox {
    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    /// `more` goes at the end of the `[dns]` table.
    pub fn configure(&self, dns: SocketAddr, more: &str) {
        let tables = "[tls]\nextra_roots = \"tls.pem\"\n[net]\nallow = [\"127.0.0.1/32\"]";
        self.write("config.toml", format!("{tables}\n[dns]\nservers = [\"{dns}\"]\ndoh = []\n{more}\n"));
    }

    /// It gets nothing of this process's environment: no display, no proxy and no home.
    pub fn picodesk(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(built("release/picodesk"));
        command.current_dir(self.path("")).env_clear().env("PICODESK_HOME", self.path("home"));
        // With none named, the window would look for this machine's own session bus.
        command.env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent");
        command.args(["--config", "config.toml", "--isolation", &isolation()]).args(arguments);
        command
    }

    pub fn open(&self, link: &str, arguments: &[&str]) -> Command {
        self.picodesk([&["open", link, "--headless", "--"], arguments].concat())
    }

    /// Makes a source folder for `probe` under this name, with these files as its `/app`.
    pub fn source(&self, name: &str, files: &[(&str, &[u8])]) {
        let _ = fs::remove_dir_all(self.path(name));
        self.write(
            &format!("{name}/pico.toml"),
            format!("name = '{name}'\n{}", if files.is_empty() { "" } else { "files = 'files'" }),
        );
        fs::copy(app("probe"), self.path(&format!("{name}/{name}.wasm"))).unwrap();
        for (path, contents) in files {
            self.write(&format!("{name}/files/{path}"), contents);
        }
    }

    /// Makes a source folder whose module does nothing, and so packs quickly. `settings` go in its `pico.toml`.
    pub fn tiny_source(&self, name: &str, settings: &str) {
        let module = r#"(module (memory (export "memory") 1) (func (export "_start")))"#;
        self.write(&format!("{name}/{name}.wasm"), wat::parse_str(module).unwrap());
        self.write(&format!("{name}/pico.toml"), format!("name = '{name}'\n{settings}\n"));
    }

    /// Packs into `site`, with `key`. Returns the link that carries the key. It agrees to a change of origin, since
    /// each server has a port of its own.
    pub fn pack(&self, source: impl AsRef<Path>, origin: &str, more: &[&str]) -> String {
        self.pack_with_input(source, origin, more, &[])
    }

    /// `input` is what the app reads while its start-up is recorded.
    pub fn pack_with_input(
        &self,
        source: impl AsRef<Path>,
        origin: &str,
        more: &[&str],
        input: &[u8],
    ) -> String {
        let fast = (!PACKS_THOROUGHLY.load(Ordering::Relaxed)).then_some("--fast");
        let options: Vec<&str> = fast.into_iter().chain(more.iter().copied()).collect();
        self.pack_with_only(source, origin, &options, input)
    }

    /// It adds no `--fast`, so each kind of CPU gets code of its own.
    pub fn pack_with_only(
        &self,
        source: impl AsRef<Path>,
        origin: &str,
        options: &[&str],
        input: &[u8],
    ) -> String {
        let mut command = self.picodesk([
            "--json", "--yes", "pack", "--key", "key", "--host", HOST, "--out", "site", "--origin", origin,
        ]);
        command.arg(source.as_ref()).args(options).feed(input).json()["keyed_link"].as_str().unwrap().into()
    }

    pub fn core(&self) -> Option<i32> {
        let home = format!("PICODESK_HOME={}", self.path("home").display());
        process::all().find(|&pid| {
            process::has_word(pid, "cmdline", "__core") && process::has_word(pid, "environ", &home)
        })
    }

    /// The core, and then its children.
    pub fn processes(&self) -> Vec<i32> {
        self.core().into_iter().flat_map(|core| [vec![core], process::children(core)].concat()).collect()
    }

    /// The core's children with this role, such as `__cache`.
    pub fn helpers(&self, role: &str) -> Vec<i32> {
        self.core()
            .into_iter()
            .flat_map(process::children)
            .filter(|&pid| process::has_word(pid, "cmdline", role))
            .collect()
    }

    /// The containers that run an app, leaving out those kept ready.
    pub fn containers(&self) -> Vec<i32> {
        let has_runtime = |pid: &i32| {
            fs::read_to_string(format!("/proc/{pid}/maps")).is_ok_and(|maps| maps.contains("memfd:buffer"))
        };
        self.helpers("__nursery").into_iter().filter(has_runtime).collect()
    }

    /// Waits until the background download has brought all that each known app needs.
    pub fn wait_until_offline(&self) {
        eventually("the whole of each app", || {
            let apps = self.picodesk(["apps", "list", "--json"]).run().json();
            // An app becomes known only a moment after it has started.
            let apps = apps.as_array().filter(|apps| !apps.is_empty())?;
            apps.iter().all(|app| app["offline"] == true).then_some(())
        });
    }

    /// Waits for background work to end, and the core with it.
    pub fn settle(&self) {
        let helpers: Vec<_> = self.core().into_iter().flat_map(process::children).collect();
        eventually("the core to end", || {
            (self.core().is_none() && !helpers.iter().any(|&pid| process::is_alive(pid))).then_some(())
        });
    }

    /// Starts the profile afresh.
    pub fn forget(&self) {
        self.core().into_iter().for_each(process::kill);
        let _ = fs::remove_dir_all(self.path("home"));
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.forget();
    }
}

/// The isolation under test.
pub fn isolation() -> String {
    std::env::var("PICODESK_TEST_ISOLATION").unwrap_or("process".into())
}

/// Runs tests of this same program again under KVM, and checks that every one of them passed there.
pub fn repeat_under_kvm(filters: &[&str], environment: &[(&str, &Path)]) {
    let (program, shared) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let selection = [filters, &["--skip", "under_kvm"]].concat();
    let count = Command::new(&program)
        .args(&selection)
        .arg("--list")
        .run()
        .text()
        .lines()
        .filter(|line| line.ends_with(": test"))
        .count();
    let mut command = Command::new(crate::top().join("e2e/with-kvm"));
    command
        .arg(program)
        .args(selection)
        .env("PICODESK_TEST_ISOLATION", "kvm")
        .env("TMPDIR", shared.path())
        .envs(environment.iter().copied());
    let report = command.run().text();
    assert!(count > 0 && report.contains(&format!("ok. {count} passed; 0 failed; 0 ignored")), "{report}");
}

/// Runs the calling test again, as root of namespaces of its own: with mounts that it may change, and a network
/// that leads nowhere. Returns true in that second run, which is the one to do the work.
pub fn is_walled_in() -> bool {
    if std::env::var_os(WALLED_IN).is_some() {
        crate::process::server("ip").args(["link", "set", "lo", "up"]).run().succeeded();
        return true;
    }
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "--net"]).arg(std::env::current_exe().unwrap());
    let report =
        command.args(["--exact", std::thread::current().name().unwrap()]).env(WALLED_IN, "1").run().text();
    assert!(report.contains("ok. 1 passed"), "{report}");
    false
}
