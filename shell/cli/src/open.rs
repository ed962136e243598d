//! `open`, and `picodesk` with no command: shows a link in the profile's window, starting that if there is none.

use anyhow::{Context, Result, ensure};
use pico_profile::Choice;
use pico_profile::config::Setup;
use pico_profile::programs::Program;
use pico_shell_services::files::grants::Grant;
use pico_shell_services::handover::{self, Activation, Handover, Outcome};
use pico_shell_services::window_process::{self, Role};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

/// When the command returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// A running window has the link; or, if there was none, the new one is closed.
    Closed,
    /// A window has the link. A new one outlives the command.
    Taken,
    /// The app's first frame is on screen, or the app has ended.
    Shown,
}

pub fn open(
    setup: &Setup,
    link: Option<String>,
    grants: Vec<Grant>,
    until: Until,
    own_window: bool,
) -> Result<u8> {
    // Only this choice can fail, and finding out takes longer than handing a link over.
    if setup.isolation == Choice::Kvm {
        pico_client::isolation::resolve(setup.isolation)?;
    }
    let handover = Handover {
        own_window: own_window && link.is_some(),
        link,
        grants,
        isolation: setup.isolation,
        awaits_frame: until == Until::Shown,
        activation: Activation::from_environment(),
    };
    if let Outcome::Taken(status) = handover.send(setup)? {
        return Ok(status);
    }
    ensure!(
        window_process::has_display(),
        "there is no display to open a window on\nRun this in a desktop session, or use `picodesk open LINK --headless`."
    );
    if until != Until::Closed || handover.own_window {
        // The new window inherits the tokens, which work only once.
        return open_in_detached_window(setup, &Handover { activation: Activation::default(), ..handover });
    }
    let error =
        window_process::command(setup, Role::Window { link: handover.link, grants: handover.grants })?.exec();
    Err(error).with_context(|| format!("can't run {}", Program::Window.file_name()))
}

/// Starts a window that outlives this command, and hands the link to it.
fn open_in_detached_window(setup: &Setup, handover: &Handover) -> Result<u8> {
    // If the core can't start, this command says why. The window has nowhere to.
    let _core = handover::keep_core_alive(setup)?;
    let role =
        if handover.own_window { Role::Waiting } else { Role::Window { link: None, grants: Vec::new() } };
    let mut command = window_process::command(setup, role)?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut window = command.spawn().with_context(|| format!("can't run {}", Program::Window.file_name()))?;
    let patience = handover::Patience::new(setup);
    loop {
        if let Outcome::Taken(status) = handover.send(setup)? {
            return Ok(status);
        }
        // It ends with success if another process has become the window first.
        let has_failed = window.try_wait()?.is_some_and(|status| !status.success());
        ensure!(!has_failed, "the window could not be opened\nRun `picodesk` alone to see why.");
        patience.pause()?;
    }
}
