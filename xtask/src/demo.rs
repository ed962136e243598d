//! Serves the sample apps as `demo.test`, and opens the shell on them.
//!
//! Only the first app, and what it needs of Picodesk, are built before the window opens. The rest follows while it is open.

use crate::shell::{self, Result, cargo, target, top};
use crate::{WASM, packages, programs, stopgap, system};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// It needs no toolkit, so it is built in seconds.
const FIRST_APP: &str = "paint";
/// In the order of building, with the quickest first. The apps of a group share one build of their libraries.
/// Notes comes twice, the second time with its fonts.
const LATER_APPS: [&[&str]; 4] =
    [&["notes", "chat"], &[DEBIAN_APP], &["sheets", "reader", "notes"], &[C_APP]];
/// A package of Debian's, which is packed as it is.
const DEBIAN_APP: &str = "abiword";
const C_APP: &str = "bricks";
const APPS_WITH_FONTS: [&str; 2] = ["sheets", "reader"];
const HOST: &str = "demo.test";
/// The config that `serve` writes, with its ports.
const CONFIG: &str = "config.toml";
/// How often a process in the background is looked at.
const POLL: Duration = Duration::from_millis(20);

/// A process that is stopped however the demo ends.
struct Background(Child);

impl Background {
    fn start(command: &mut Command) -> Result<Self> {
        shell::spawn(command).map(Self)
    }

    fn is_running(&mut self) -> Result<bool> {
        Ok(self.0.try_wait()?.is_none())
    }

    /// Waits for it to end. `what` names it, if it fails.
    fn finish(&mut self, what: &str) -> Result {
        let status = self.0.wait()?;
        if status.success() { Ok(()) } else { Err(format!("{what} failed: {status}").into()) }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The demo's profile, key and site. They last from run to run, since the apps' data is in the profile, and belongs
/// to the key.
struct Demo {
    /// By default it is not in the target folder, which `cargo clean` empties.
    folder: PathBuf,
    /// For what may be thrown away.
    scratch: PathBuf,
    /// The folder of the Picodesk that is run.
    programs: PathBuf,
    _lock: File,
}

/// Runs the demo, keeping its profile, key and site in `folder`.
pub fn run(folder: &Path) -> Result {
    let mut demo = Demo::open(folder)?;
    system::install(&[system::BUILD, system::DESKTOP])?;
    system::rust_part("target", WASM)?;
    let is_whole = stopgap::has_whole_build();
    if is_whole {
        shell::run(&mut whole_build())?;
    } else {
        demo.programs = demo.scratch.join("stopgap");
        stopgap::build(&demo.programs)?;
    }
    shell::run(&mut rust_build(&[FIRST_APP]))?;

    if !demo.folder.join("key").exists() {
        shell::run(demo.picodesk(&["keygen", "key"]).stdout(Stdio::null()).stderr(Stdio::null()))?;
    }
    let mut later_apps = LATER_APPS.concat();
    later_apps.sort_unstable();
    later_apps.dedup();
    let earlier_releases: Vec<_> =
        later_apps.iter().chain([&FIRST_APP]).filter(|app| demo.is_on_site(app)).collect();
    demo.pack(FIRST_APP)?;
    let _server = demo.serve()?;
    for app in earlier_releases {
        demo.update(app)?;
    }

    let mut open = demo.picodesk(&["--config", CONFIG, "open", &link(FIRST_APP)]);
    if !has_display() {
        let screenshot = demo.scratch.join(format!("{FIRST_APP}.png"));
        shell::run(open.args(["--headless", "--screenshot"]).arg(&screenshot))?;
        println!("There is no display, so the app's screen is saved in {}", screenshot.display());
        return Ok(());
    }
    let mut window = Background::start(&mut open)?;
    eprintln!("While the window is open, the other apps are built: {}.", later_apps.join(", "));
    // A failure from here on is no reason to close the window on what the user is typing.
    if !is_whole && let Err(error) = run_while_open(&mut whole_build(), &mut window) {
        eprintln!("warning: the demo goes on without building the other apps: {error}");
        return window.finish("the window");
    }
    demo.programs = target().join("release");
    for apps in LATER_APPS {
        if !window.is_running()? {
            break;
        }
        if let Err(error) = demo.add(apps, &mut window) {
            eprintln!("warning: the demo goes on without building {}: {error}", apps.join(" and "));
        }
    }
    window.finish("the window")
}

fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn whole_build() -> Command {
    let mut command = cargo(".", "build");
    command.args(["--package", "picodesk"]);
    command
}

fn rust_build(apps: &[&str]) -> Command {
    let mut command = cargo("sample-apps", "build");
    command.args(["--target", WASM]).args(packages(apps));
    command
}

/// Builds a group of apps, and fetches their files. It gives up on a Rust build, which takes minutes, if the window is closed.
fn build(apps: &[&str], window: &mut Background) -> Result {
    if apps == [C_APP] {
        system::install(&[system::GAME])?;
        return programs::build_c_apps();
    }
    if !run_while_open(&mut rust_build(apps), window)? {
        return Ok(());
    }
    if apps.iter().any(|app| APPS_WITH_FONTS.contains(app)) {
        system::install(&[system::GAME])?;
        programs::fetch_font()?;
    }
    Ok(())
}

/// Returns false if the window is closed first, which ends the command.
fn run_while_open(command: &mut Command, window: &mut Background) -> Result<bool> {
    let mut work = Background::start(command)?;
    while work.is_running()? {
        if !window.is_running()? {
            return Ok(false);
        }
        std::thread::sleep(POLL);
    }
    work.finish(&command.get_program().to_string_lossy()).map(|()| true)
}

fn link(app: &str) -> String {
    format!("pico://{HOST}/{app}")
}

impl Demo {
    fn open(folder: &Path) -> Result<Self> {
        let scratch = target().join("demo");
        // Version 0.2 kept the profile in the scratch folder, which may be on another disk.
        if !folder.exists() && scratch.join("profile").exists() {
            shell::run(Command::new("mv").arg(&scratch).arg(folder))?;
        }
        fs::create_dir_all(folder).map_err(|error| format!("can't make {}: {error}", folder.display()))?;
        let folder = folder.canonicalize()?;
        fs::create_dir_all(&scratch)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|_| format!("another demo is using {}; close it first", folder.display()))?;
        Ok(Self { folder, scratch, programs: target().join("release"), _lock: lock })
    }

    fn picodesk(&self, words: &[&str]) -> Command {
        let mut command = Command::new(self.programs.join("picodesk"));
        command
            .args(words)
            .current_dir(&self.folder)
            .env("PICODESK_HOME", self.folder.join("profile"))
            .env("no_proxy", HOST);
        command
    }

    fn is_on_site(&self, app: &str) -> bool {
        self.folder.join(format!("site/{app}.boot")).exists()
    }

    /// Builds and publishes a group of the later apps, unless the window is closed first.
    fn add(&self, apps: &[&str], window: &mut Background) -> Result {
        if apps == [DEBIAN_APP] {
            return self.add_debian_app(window);
        }
        build(apps, window)?;
        for app in apps {
            if !window.is_running()? {
                break;
            }
            let had_release = self.is_on_site(app);
            self.pack(app)?;
            if had_release {
                self.update(app)?;
            }
            eprintln!("{} is ready.", link(app));
        }
        Ok(())
    }

    /// It is packed once. Its packages come from this machine's own mirror.
    fn add_debian_app(&self, window: &mut Background) -> Result {
        if !self.is_on_site(DEBIAN_APP) {
            let project = self.scratch.join(DEBIAN_APP);
            let _ = fs::remove_dir_all(&project);
            let mut new = self.picodesk(&["new", "--debian", DEBIAN_APP]);
            let mut pack =
                self.picodesk(&["pack", "--fast", "--key", "key", "--host", HOST, "--out", "site"]);
            if !run_while_open(new.arg(&project), window)? || !run_while_open(pack.arg(&project), window)? {
                return Ok(());
            }
        }
        eprintln!("{} is ready.", link(DEBIAN_APP));
        Ok(())
    }

    /// Without this, the profile would start the last run's release, and look for it at the last run's port.
    fn update(&self, app: &str) -> Result {
        shell::run(self.picodesk(&["--config", CONFIG, "apps", "update", &link(app)]).stdout(Stdio::null()))
    }

    /// Adds a release to the site, unless the app and `picodesk` are as they were for the last one.
    fn pack(&self, app: &str) -> Result {
        let sample = top().join("sample-apps").join(app);
        let inputs = [
            (sample.join("pico.toml"), "pico.toml".to_owned()),
            (sample.join("icon.png"), "icon.png".to_owned()),
            (target().join(format!("{WASM}/release/{app}.wasm")), format!("{app}.wasm")),
            (target().join("sample-files").join(app), "files".to_owned()),
        ];
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let mut times: Vec<_> = inputs.iter().map(|(path, _)| modified(path)).collect();
        times.extend(stopgap::programs_in(&self.programs)?.iter().map(|program| modified(program)));
        let stamp = self.folder.join(format!("{app}.packed"));
        if self.is_on_site(app) && fs::read_to_string(&stamp).is_ok_and(|last| last == format!("{times:?}")) {
            return Ok(());
        }
        let project = self.scratch.join(app);
        let _ = fs::remove_dir_all(&project);
        fs::create_dir(&project)?;
        for (path, name) in inputs.iter().filter(|(path, _)| path.exists()) {
            shell::run(Command::new("cp").arg("-r").arg(path).arg(project.join(name)))?;
        }
        // Notes is first packed before its fonts have been fetched.
        fs::create_dir_all(project.join("files"))?;
        shell::run(self.picodesk(&["pack", "--key", "key", "--host", HOST, "--out", "site"]).arg(project))?;
        Ok(fs::write(stamp, format!("{times:?}"))?)
    }

    /// Returns once the server has written its config.
    fn serve(&self) -> Result<Background> {
        let config = self.folder.join(CONFIG);
        let _ = fs::remove_file(&config);
        let mut command =
            self.picodesk(&["serve", "site", "--key", "key", "--host", HOST, "--config-out", CONFIG]);
        let mut server = Background::start(&mut command)?;
        while !config.exists() {
            if !server.is_running()? {
                return Err("the demo's server stopped".into());
            }
            std::thread::sleep(POLL);
        }
        Ok(server)
    }
}
