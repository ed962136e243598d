//! The profile's one window, and handing links to it.

mod tab;

use crate::attendant::{Errands, Stage};
use crate::client;
use crate::config::Setup;
use crate::core::protocol::{self, Event, Request};
use crate::ending::Ending;
use crate::isolation::Choice;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use pico_image::Manifest;
use pico_jail::Channel;
use pico_names::Link;
use pico_services::display::Size;
use pico_window::{App, Desktop, Remote, Shell};
use serde::{Deserialize, Serialize};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tab::Tab;

/// From a command to the window. The answer is an `Option<Ending>`: `None` if all is well.
#[derive(Serialize, Deserialize)]
struct Handover {
    link: Option<String>,
    isolation: Choice,
    wait: bool,
}

#[derive(Clone)]
struct Window {
    setup: Setup,
    remote: Remote,
    tabs: Arc<Mutex<Vec<Weak<Tab>>>>,
    /// The size of a tab, as last seen, so that a new app draws right the first time.
    size: Arc<Mutex<Size>>,
}

pub fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// Shows a link, or just the window. Returns when a running window has it, or when the new one is closed.
pub fn open(setup: &Setup, link: Option<&Link>, wait: bool) -> Result<u8> {
    setup.isolation.resolve()?;
    let handover = Handover { link: link.map(Link::to_string), isolation: setup.isolation, wait };
    let mut detached = None;
    loop {
        // The connection keeps the core alive for the window that is starting.
        let search = client::connect(setup, &Request::FindWindow)?;
        if let (Event::Guest, [Some(window), _]) = client::next(&search)? {
            let window = Channel::from(window);
            let (ending, _) = protocol::send(&window, &handover, &[])
                .and_then(|()| protocol::receive::<Option<Ending>>(&window))
                .ok()
                .context("the window was closed")?;
            return Ok(ending.map_or(0, |ending| ending.report()));
        }
        ensure!(
            has_display(),
            "there is no display to open a window on\nRun this in a desktop session, or use `picodesk open LINK --headless`."
        );
        match &mut detached {
            None if wait => detached = Some(start_detached(setup)?),
            None if run(setup, link)? => return Ok(0),
            None => {}
            Some(window) => ensure!(
                window.try_wait()?.is_none_or(|status| status.success()),
                "the window could not be opened\nRun `picodesk` alone to see why."
            ),
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A window that outlives this command, which has to return.
fn start_detached(setup: &Setup) -> Result<std::process::Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["--isolation", &format!("{:?}", setup.isolation)])
        .args(setup.config.iter().flat_map(|path| ["--config".as_ref(), path.as_os_str()]));
    Ok(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?)
}

/// Returns false at once if another window has just taken the place.
fn run(setup: &Setup, link: Option<&Link>) -> Result<bool> {
    let seat = client::connect(setup, &Request::BeWindow)?;
    if !matches!(client::next(&seat)?.0, Event::Done) {
        return Ok(false);
    }
    let desktop = Desktop::connect()?;
    let window = Window {
        setup: setup.clone(),
        remote: desktop.remote(),
        tabs: Arc::default(),
        size: Arc::new(Mutex::new(pico_window::FIRST_SIZE)),
    };
    link.inspect(|link| window.remote.adopt(window.open(&link.to_string())));
    let host = window.clone();
    std::thread::spawn(move || host.receive_guests(seat));
    desktop.run(Box::new(window)).map(|()| true)
}

impl Window {
    /// If the core is killed, this takes its seat again with the next one.
    fn receive_guests(&self, mut seat: Channel) -> Result<()> {
        loop {
            match client::next(&seat) {
                Ok((Event::Guest, [Some(guest), _])) => {
                    let window = self.clone();
                    std::thread::spawn(move || window.receive(&guest.into()));
                }
                Ok((Event::Declined, _)) => return Ok(()),
                Ok(_) => {}
                Err(_) => seat = client::connect(&self.setup, &Request::BeWindow)?,
            }
        }
    }

    fn receive(&self, guest: &Channel) -> std::io::Result<()> {
        let (Handover { link, isolation, wait }, _) = protocol::receive(guest)?;
        let tab = match link.as_ref().map(|link| self.running(link).ok_or(link)) {
            Some(Err(link)) => {
                // A command that asks for nothing in particular gets what the window was started with.
                let isolation = if isolation == Choice::Auto { self.setup.isolation } else { isolation };
                let (tab, app) = self.start(link, isolation);
                self.remote.adopt(app);
                Some(tab)
            }
            found => {
                self.remote.reveal(link.clone().unwrap_or_default());
                found.and_then(Result::ok)
            }
        };
        protocol::send(guest, &tab.filter(|_| wait).and_then(|tab| tab.wait_until_shown()), &[])
    }

    /// For a link that the user chose.
    fn start(&self, link: &str, isolation: Choice) -> (Arc<Tab>, Box<dyn App>) {
        let setup = Setup { isolation, ..self.setup.clone() };
        // What the app starts or opens is walled in no less than it is.
        let stage = Arc::new(Self { setup: setup.clone(), ..self.clone() });
        self.start_with(link, Errands::new(setup, stage), Box::new(|| ()))
    }

    fn running(&self, link: &str) -> Option<Arc<Tab>> {
        self.tabs.lock().iter().filter_map(Weak::upgrade).find(|tab| tab.is_running(link))
    }

    fn start_with(
        &self,
        link: &str,
        errands: Errands,
        ended: Box<dyn FnOnce() + Send>,
    ) -> (Arc<Tab>, Box<dyn App>) {
        let (tab, app) = Tab::start(errands, link, self.remote.clone(), self.size.clone(), ended);
        let mut tabs = self.tabs.lock();
        tabs.retain(|tab| tab.strong_count() > 0);
        tabs.push(Arc::downgrade(&tab));
        (tab, app)
    }
}

impl Stage for Window {
    fn lodge(&self, link: &Link, errands: Errands, ended: Box<dyn FnOnce() + Send>) {
        self.remote.lodge(self.start_with(&link.to_string(), errands, ended).1);
    }

    fn show(&self, link: &Link) {
        let link = link.to_string();
        match self.running(&link) {
            Some(_) => self.remote.reveal(link),
            None => self.remote.adopt(self.open(&link)),
        }
    }
}

impl Shell for Window {
    fn open(&self, link: &str) -> Box<dyn App> {
        self.start(link, self.setup.isolation).1
    }

    fn known_apps(&self) -> Vec<(String, String)> {
        let describe = |app: &pico_launcher::App| {
            let title = Manifest::parse(app.verified().block().manifest).ok()?.title;
            Some((crate::text::one_line(&title, 40), app.link().to_string()))
        };
        self.setup.profile.known_apps().list().iter().filter_map(describe).collect()
    }
}
