//! The core: one process for each profile, with the kernel and the host key.
//!
//! Read it from the top down. `server` takes connections, and `requests` answers them. `lifecycle` decides each step
//! of an instance's life, and `launch` carries the steps out. Both use the parts that `parts` lists.
//!
//! The core parses nothing that a stranger wrote but boot blocks and small, fixed messages. Jailed helpers read DNS,
//! HTTP and snapshots for it, and its clients read URLs, manifests and the config.

mod app_data;
mod app_locks;
mod cache;
mod catalog;
mod client;
mod helper;
mod instances;
mod keyring;
mod launch;
mod lifecycle;
mod lifetime;
pub mod naming;
mod network;
pub mod on_demand;
mod parts;
mod requests;
mod server;
mod snapshots;
mod sync;

use anyhow::{Context, Result};
use parts::Core;
use pico_jail::Channel;
use pico_messages::connection::{self, Greeting, Settings};
use pico_profile_base::helpers::{self, Helper};
use server::Server;
use std::fs::File;
use std::os::fd::AsFd;
use std::process::ExitCode;

/// The `main` of `picodesk-core`. Its standard input is a channel to the client that has started it.
pub fn main() -> ExitCode {
    match Helper::of_this_process() {
        Some(Helper::Core) => Helper::Core.run(run),
        _ => helpers::refuse_role(),
    }
}

fn run() -> Result<()> {
    // Unlike a helper, the core doesn't die with its parent, since other clients may still need it.
    pico_jail::close_inherited()?;
    pico_jail::ignore_termination();
    pico_jail::use_one_heap();
    let first = Channel::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    std::env::set_current_dir("/")?;

    let (settings, [lock, listener]) = connection::receive::<Settings>(&first)?;
    let (_, [network, nat]) = first.receive_message()?;
    let missing = "the core has too many files open";
    // The profile stays locked until this process has gone.
    std::mem::forget(lock.context(missing)?);
    let core = match Core::start(settings, network.context(missing)?, nat.context(missing)?) {
        Ok(core) => core,
        Err(error) => {
            connection::send(&first, &Greeting::Refused(format!("{error:#}")), &[])?;
            return Ok(());
        }
    };
    core.data.recover_all();
    Server::start(core, listener.context(missing)?, first)?;
    core.lifetime.wait_for_end();
    Ok(())
}
