//! The `picodesk` command. It is small, so that it starts quickly.
//!
//! It does only what a user waits for many times a day: it hands a link to the window, opens a link with no window, and
//! runs a local program whose runtime and code are in the profile. For anything else it executes the program that has the job.

pub mod arguments;
mod grants;
mod headless;
pub mod local;
mod open;
pub mod precompiled;
pub mod run;

use anyhow::{Context, Result};
use arguments::{QuickCli, QuickCommand};
use clap::Parser;
use open::Until;
use pico_profile::config::Setup;
use pico_profile::programs::Program;
use pico_profile::{logging, say};
use run::Kind;
use run::shares::Share;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    logging::start();
    if let Some(mistake) = logging::mistake() {
        say("warning", &mistake);
    }
    // The tools have every other command, and explain a mistake in any.
    let outcome = QuickCli::try_parse().map_or_else(|_| execute_tools(), dispatch);
    pico_shell_services::console::exit_code(outcome)
}

fn dispatch(QuickCli { options, command }: QuickCli) -> Result<u8> {
    // A config that comes through a pipe can be read only once, so only by the program that is sure to need it.
    let may_read_config_twice = options.config.as_ref().is_none_or(|path| path.is_file());
    let load_setup = || Setup::load(options.config.clone(), options.isolation);
    match command {
        None => {
            let setup = load_setup()?;
            let link = options.clicked.first().map(|link| link.to_string_lossy().into_owned());
            let granted = grants::from_options(&setup, Vec::new(), options.clicked.get(1).map(Path::new))?;
            let until = if link.is_some() { Until::Taken } else { Until::Closed };
            open::open(&setup, link, granted, until, options.own_window)
        }
        Some(QuickCommand::Open(open)) => {
            let setup = load_setup()?;
            let shares = Share::parse_all(&open.dir, &open.dir_ro);
            let granted = grants::from_options(&setup, shares, open.file.as_deref())?;
            if open.headless {
                return headless::open(&setup, &open, &granted);
            }
            let until = if open.wait { Until::Shown } else { Until::Closed };
            open::open(&setup, Some(open.link.to_string()), granted, until, options.own_window)
        }
        Some(QuickCommand::Run(arguments)) if may_read_config_twice => {
            let setup = load_setup()?;
            match run::identify(&arguments)? {
                Kind::Wasm => match precompiled::recall(&setup, &arguments.program) {
                    Some(module) => run::run_wasm(&setup, arguments, |_| Ok(module)),
                    None => execute_tools(),
                },
                Kind::Linux(program) => match precompiled::linux::recall(&setup) {
                    Some(image) => run::run_linux(&setup, arguments, &program, || Ok(image)),
                    None => execute_tools(),
                },
            }
        }
        Some(QuickCommand::Run(_)) => execute_tools(),
    }
}

/// Replaces this process with `picodesk-tools`, on the same command line. It returns only if that fails.
fn execute_tools() -> Result<u8> {
    let error = Program::Tools.command()?.args(std::env::args_os().skip(1)).exec();
    Err(error).with_context(|| format!("can't run {}", Program::Tools.file_name()))
}
