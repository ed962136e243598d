//! `dev`: builds a project, packs it and runs it, and does so again on each save.
//!
//! The app takes the same road as a published one, through an origin on loopback. It has a key and a profile of its
//! own, so its `/data` lasts from run to run and the user's apps are untouched.

mod outputs;
mod watch;

use super::debian;
use crate::console::{self, Console};
use anyhow::{Context, Result, ensure};
use outputs::Outputs;
use pico_client::ending::Ending;
use pico_jail::Channel;
use pico_messages::requests::Upgrade;
use pico_names::{Link, Origin};
use pico_packaging::{Description, Image, Locking, PublisherKey, Release, Site, Source};
use pico_profile::config::Setup;
use pico_services::session::{self, REFUSED};
use pico_shell_services::background::BackgroundApps;
use pico_shell_services::host::LaunchConfig;
use pico_shell_services::visit::Visit;
use pico_shell_services::window_process::{self, Role};
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use watch::{Module, Watcher};

struct Project {
    folder: PathBuf,
    setup: Setup,
    /// The user's own profile, whose cache keeps Debian's packages.
    user: Setup,
    site: PathBuf,
    key: PublisherKey,
    origin: Origin,
}

pub fn run(user: &Setup, folder: &Path, headless: bool, arguments: Vec<OsString>) -> Result<u8> {
    let project = Project::open(user, folder)?;
    let watcher = Watcher::new(&project.folder, &user.profile.folder().canonicalize()?)?;
    if headless || !window_process::has_display() {
        follow_headless(&project, watcher, &arguments)
    }
    follow_in_window(project, watcher)
}

/// Returns when the user closes the window.
fn follow_in_window(project: Project, watcher: Watcher) -> Result<u8> {
    let role = Role::Project { profile: project.setup.profile.folder().into() };
    let (channel, windows_end) = Channel::pair()?;
    let spawned = window_process::command(&project.setup, role)?.stdin(OwnedFd::from(windows_end)).spawn();
    let mut window = spawned.context("can't start the window")?;
    // A window that fails to get ready says why itself.
    if channel.receive_message().is_ok() {
        std::thread::spawn(move || {
            project.follow(watcher, |link| {
                if let Err(error) = channel.send_message(link.to_string().as_bytes(), &[]) {
                    log::info!("the window did not take the new release: {error}");
                }
            })
        });
    }
    let status = window.wait()?;
    Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(REFUSED))
}

fn follow_headless(project: &Project, watcher: Watcher, arguments: &[OsString]) -> ! {
    struct Running {
        visit: Arc<Visit>,
        thread: JoinHandle<()>,
    }
    let mut running: Option<Running> = None;
    project.follow(watcher, |link| {
        if let Some(old) = running.take() {
            old.visit.cancel();
            // A thread that has panicked has said so.
            let _ = old.thread.join();
        }
        let visit = Arc::new(Visit::default());
        let thread = std::thread::spawn({
            let setup = project.setup.clone();
            let visit = visit.clone();
            let arguments = arguments.to_vec();
            move || run_headless(&setup, &visit, &link, &arguments)
        });
        running = Some(Running { visit, thread });
    })
}

fn run_headless(setup: &Setup, visit: &Visit, link: &Link, arguments: &[OsString]) {
    let requests = BackgroundApps::requests(setup);
    let provide = || LaunchConfig {
        arguments: arguments.into(),
        flags: Console::flags() | session::Setup::LIVE_OUTPUT,
        desktop_requests: Some(requests.clone()),
        ..LaunchConfig::default()
    };
    match Console::new().map(|console| visit.run(setup, link, &provide, &console)) {
        Ok(Ending::Closed) => {}
        Ok(ending) => console::say("dev", &format!("it ended with status {}", ending.report())),
        Err(error) => console::say("error", &error.to_string()),
    }
}

impl Project {
    fn open(user: &Setup, folder: &Path) -> Result<Self> {
        Description::load(folder).context("this is not an app's project, which `picodesk new NAME` makes")?;
        let folder = if folder.is_dir() { folder } else { folder.parent().unwrap_or(folder) };
        let folder = Path::new(".").join(folder).canonicalize()?;
        user.profile.create()?;
        let home = user
            .profile
            .folder()
            .join("dev")
            .join(&blake3::hash(folder.as_os_str().as_bytes()).to_hex()[..16]);
        let (site, key_file, config) = (home.join("site"), home.join("dev.key"), home.join("config.toml"));
        std::fs::create_dir_all(&site)?;
        if !key_file.exists() {
            PublisherKey::generate()?.save(&key_file)?;
        }
        let (origin, certificate) = pico_packaging::serve_on_loopback(&site)?;
        user.write_config_that_trusts(&certificate, &config)?;
        let setup =
            Setup::load_in(pico_profile::profile::Profile::at(home), Some(config), Some(user.isolation))?;
        Ok(Self { folder, setup, user: user.clone(), site, key: PublisherKey::load(&key_file)?, origin })
    }

    /// Calls `show` with each new release. A build that fails leaves the last one running.
    fn follow(&self, mut watcher: Watcher, mut show: impl FnMut(Link)) -> ! {
        let mut outputs = Outputs::default();
        loop {
            let description = Description::load(&self.folder);
            watcher.module = description.as_ref().ok().map(|description| match description.build {
                Some(_) => Module::Built(description.module_path()),
                None => Module::Given(description.module_path()),
            });
            let before = watcher.look();
            let built = description.and_then(|description| self.build(&description));
            let after = watcher.look();
            match built.and_then(|()| self.release()) {
                Ok(link) => {
                    console::say("dev", &format!("running {}; save a file to run it again", link.app));
                    show(link);
                }
                Err(error) => console::say("error", &format!("{error:#}\nSave a file to try again.")),
            }
            let was_saved_meanwhile = outputs.note_build(&before, &after);
            if !was_saved_meanwhile {
                outputs.note_edits(&after, &watcher.wait_for_change(&after));
            }
        }
    }

    fn build(&self, description: &Description) -> Result<()> {
        // Written as a part of the build, `pico.lock` is not taken for a save.
        if description.linux.is_some() {
            debian::lock(&self.user, &self.folder, false)?;
        }
        let Some(build) = &description.build else { return Ok(()) };
        console::say("dev", build);
        let status = Command::new("/bin/sh")
            .args(["-c", build])
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .status()?;
        ensure!(status.success(), "the build failed, with {status}");
        Ok(())
    }

    fn release(&self) -> Result<Link> {
        let mut source = Source::load(&self.folder, None)?;
        debian::add_packages(&self.user, &mut source, Locking::Keep)?;
        for note in source.files.left_out_notes() {
            console::say("note", &note);
        }
        let terms = Release {
            key: &self.key,
            hosts: &[pico_launcher::DEV_HOST.parse()?],
            origin: Some(self.origin.clone()),
            keep: 2,
            channel: pico_names::Channel::STABLE,
            install_url: None,
            toolkit: None,
        };
        let link = Site::open(&self.site)?
            .add(&Image::draft_for(source, pico_client::isolation::cpu(self.setup.isolation))?, &terms)?
            .keyed_link;
        console::ask(&self.setup, Upgrade { link: link.app_link(), keep: false, trust: true }).map(|_| link)
    }
}
