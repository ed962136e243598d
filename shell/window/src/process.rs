//! `picodesk-window`: becomes the one process that has the profile's windows, takes links from commands, and suspends its tabs at the end.

use crate::apps::Window;
use crate::events::Desktop;
use crate::logout::Logout;
use crate::remote::Remote;
use crate::{Destination, Shell};
use anyhow::{Context, Result};
use pico_client::Connection;
use pico_jail::Channel;
use pico_messages::requests::KeepAlive;
use pico_names::Link;
use pico_profile::Choice;
use pico_profile::config::Setup;
use pico_services::session::REFUSED;
use pico_shell_services::console::{self, Console};
use pico_shell_services::documents::recover_documents;
use pico_shell_services::files::grants::Grant;
use pico_shell_services::handover::{self, Activation, Caller, Handover, Listener, Outcome, Patience};
use pico_shell_services::window_process::{Arguments, Role};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Laying out a new tab, and the end of the command, would each take a core from a hot launch. So they wait until the
/// app draws, which needs only one core, but for no longer than this.
const HEAD_START: Duration = Duration::from_millis(3);

pub fn main() -> ExitCode {
    // The installer asks this, to see whether the system has the libraries that this program needs.
    if std::env::args_os().nth(1).is_some_and(|word| word == "--version") {
        return console::exit_code(
            console::print(concat!("picodesk-window ", env!("CARGO_PKG_VERSION"))).map(|()| 0),
        );
    }
    let Some(arguments) = Arguments::parse(std::env::args_os().skip(1)) else {
        return pico_profile::helpers::refuse_role();
    };
    pico_profile::logging::start();
    let outcome = match &arguments.role {
        Role::Window { link, grants } => {
            arguments.load_setup().and_then(|setup| open(&setup, link.as_deref(), grants))
        }
        Role::Waiting => arguments.load_setup().and_then(|setup| wait_for_link(&setup)),
        Role::Project { .. } => arguments.load_setup().and_then(|setup| open_for_project(&setup)),
        Role::CheckDisplay => check_display(),
    };
    console::exit_code(outcome)
}

fn check_display() -> Result<u8> {
    match Desktop::connect() {
        Ok(_) => Ok(0),
        Err(error) => console::print(format_args!("{error:#}")).map(|()| REFUSED),
    }
}

/// Another process may have become the window since the command looked. Then the link goes to that one.
fn open(setup: &Setup, link: Option<&str>, grants: &[Grant]) -> Result<u8> {
    let core = handover::keep_core_alive(setup)?;
    let patience = Patience::new(setup);
    let listener = loop {
        if let Some(listener) = Listener::claim(setup)? {
            break listener;
        }
        let handover = Handover {
            link: link.map(Into::into),
            grants: grants.into(),
            isolation: setup.isolation,
            awaits_frame: false,
            own_window: false,
            activation: Activation::from_environment(),
        };
        if let Outcome::Taken(status) = handover.send(setup)? {
            return Ok(status);
        }
        patience.pause()?;
    };
    let desktop = Desktop::connect()?;
    let window = Window::new(setup, desktop.remote(), None);
    if let Some(link) = link {
        window.remote.place(window.open_with(link, grants.into(), false), Destination::Alone);
    }
    run(desktop, &window, listener, core, false)
}

/// If another process has become the window first, the command hands its link to that one.
fn wait_for_link(setup: &Setup) -> Result<u8> {
    let core = handover::keep_core_alive(setup)?;
    let Some(listener) = Listener::claim(setup)? else { return Ok(0) };
    let desktop = Desktop::connect()?;
    let window = Window::new(setup, desktop.remote(), None);
    run(desktop, &window, listener, core, true)
}

fn open_for_project(setup: &Setup) -> Result<u8> {
    let core = handover::keep_core_alive(setup)?;
    let listener = Listener::claim(setup)?.context("`picodesk dev` is already running on this project")?;
    let desktop = Desktop::connect()?;
    let window = Window::new(setup, desktop.remote(), Some(Console::new()?));
    let builder = Channel::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    builder.send_message(b"ready", &[]).context("can't reach `picodesk dev`")?;
    let remote = desktop.remote();
    std::thread::spawn(move || follow_releases(&builder, &remote));
    run(desktop, &window, listener, core, false)
}

/// Shows each release that `picodesk dev` makes. The window ends with that command.
fn follow_releases(builder: &Channel, remote: &Remote) {
    while let Ok((message, _)) = builder.receive_message()
        && let Ok(link) = String::from_utf8_lossy(&message).parse::<Link>()
    {
        remote.restart(link.name(), link.to_string());
    }
    std::process::exit(0);
}

/// Returns when the user has closed the window, and its tabs are suspended.
fn run(
    desktop: Desktop,
    window: &Window,
    listener: Listener,
    core: Connection<KeepAlive>,
    waits_for_link: bool,
) -> Result<u8> {
    recover_documents(&window.setup.profile);
    let listener = Arc::new(listener);
    let with_both = |work: fn(&Window, &Listener)| {
        let window = window.clone();
        let listener = listener.clone();
        move || work(&window, &listener)
    };
    std::thread::spawn(with_both(take_links));
    std::thread::spawn(with_both(|window, _| window.follow_profile()));
    std::thread::spawn({
        let window = window.clone();
        let listener = listener.clone();
        move || keep_a_core(&window, &listener, core)
    });
    // A window that keeps no tabs has nothing to do at a logout.
    let logout = window.keeps_tabs().then(|| Logout::watch(with_both(leave)));
    let _logout = logout.transpose().context("can't listen for a logout")?;
    let outcome = desktop.run(Rc::new(window.clone()), waits_for_link);
    leave(window, &listener);
    outcome.map(|()| 0)
}

/// Suspends the tabs, and returns when they have gone. Until then they can still fetch the keys that they have not read.
fn leave(window: &Window, listener: &Listener) {
    window.leave();
    // The next window reads these, and may open while this one's tabs are still being suspended.
    window.save();
    listener.close();
    window.wait_for_tabs();
}

/// Starts another core if one is killed, so that the next link finds containers ready.
fn keep_a_core(window: &Window, listener: &Listener, mut core: Connection<KeepAlive>) {
    loop {
        window.prepare_connection();
        while core.next().is_ok() {}
        if listener.is_closed() {
            return;
        }
        match handover::keep_core_alive(&window.setup) {
            Ok(next) => core = next,
            Err(error) => {
                return log::warn!("the core has stopped, and the window can't start another: {error:#}");
            }
        }
    }
}

fn take_links(window: &Window, listener: &Listener) {
    while let Some((handover, caller)) = listener.next() {
        take_link(window, handover, caller);
    }
}

fn take_link(window: &Window, handover: Handover, caller: Caller) {
    let Some(link) = handover.link else {
        window.remote.raise(handover.activation, true);
        return caller.answer(None);
    };
    // A command that asks for no isolation in particular gets what the window was started with.
    let app = match handover.isolation {
        Choice::Auto => window.open_with(&link, handover.grants, handover.own_window),
        isolation => window.with_isolation(isolation).open_with(&link, handover.grants, handover.own_window),
    };
    let tab = app.tab.clone();
    // Opening a window takes longer than a launch, so that begins at once.
    if !handover.own_window {
        window.remote.hold_changes_until_next_call();
        tab.screen.wait_for_canvas(HEAD_START);
    }
    window.remote.place(app, if handover.own_window { Destination::OwnWindow } else { Destination::Alone });
    window.remote.raise(handover.activation, false);
    if handover.awaits_frame {
        std::thread::spawn(move || caller.answer(tab.wait_until_shown()));
    } else {
        caller.answer(None);
    }
}
