//! `run`

mod kind;
mod linux;
pub(crate) mod shares;

pub use kind::{Kind, LinuxProgram, identify};

use crate::arguments;
use crate::local::{Local, LocalImage, Run};
use crate::precompiled::Compiled;
use anyhow::{Context, Result};
use pico_client::label::WEAKER_ISOLATION;
use pico_kernel::{Isolation, Limits};
use pico_profile::config::Setup;
use pico_profile::say;
use pico_shell_services::console::{self, CommandInput, Console};
use pico_shell_services::host::LaunchConfig;
use shares::Share;
use std::ffi::OsString;
use std::sync::Arc;

const TIMED_OUT: u8 = 124;

/// `find_code` is given the module's name, as the user should see it. The kernel gets ready meanwhile.
pub fn run_wasm(
    setup: &Setup,
    arguments: arguments::Run,
    find_code: impl FnOnce(&str) -> Result<Compiled>,
) -> Result<u8> {
    run(setup, &arguments, |config| {
        let module = find_code(&config.name).with_context(|| kind::cant_run(&arguments))?;
        let mut shares = Share::parse_all(&arguments.dir, &arguments.dir_ro);
        if module.is_go {
            shares::set_go_working_folder(&mut shares, &mut config.environment)?;
        }
        config.folders = shares::open(setup, &shares)?.map(pico_shell_services::files::fixed);
        Ok(module.image)
    })
}

/// `find_runtime` gives an image that holds only the Linux runtime. The kernel gets ready meanwhile.
pub fn run_linux(
    setup: &Setup,
    arguments: arguments::Run,
    program: &LinuxProgram,
    find_runtime: impl FnOnce() -> Result<LocalImage>,
) -> Result<u8> {
    run(setup, &arguments, |config| {
        linux::configure(setup, &arguments, program, config)?;
        find_runtime()
    })
}

/// `prepare` adds what this kind of program needs to the config, whose only argument so far is the program's name.
fn run(
    setup: &Setup,
    arguments: &arguments::Run,
    prepare: impl FnOnce(&mut LaunchConfig) -> Result<LocalImage>,
) -> Result<u8> {
    let isolation = pico_client::isolation::resolve(setup.isolation)?;
    let mut local = Local::new(isolation)?;
    local.connect(&setup.settings, arguments.net)?;
    let name = arguments.program.file_name().unwrap_or_default();
    let shown = pico_profile::text::one_line(&name.to_string_lossy(), 100);
    let mut config = LaunchConfig {
        name: shown.clone(),
        arguments: vec![name.into()],
        environment: arguments.env.iter().cloned().filter_map(variable).collect(),
        flags: Console::flags(),
        input: Some(Box::new(CommandInput)),
        ..LaunchConfig::default()
    };
    let image = prepare(&mut config)?;
    config.arguments.extend_from_slice(&arguments.arguments);
    let limits = Limits {
        memory: arguments.memory.map_or(Limits::default().memory, |size| size.0),
        ..Limits::default()
    };
    if isolation == Isolation::Process {
        console::warn_of(&[WEAKER_ISOLATION.into()]);
    }
    let run = Run { name: shown.clone(), image, config, limits, timeout: arguments.timeout };
    let Some(ending) = local.run(run, Arc::new(Console::new()?))? else {
        pico_shell_services::terminal::release();
        say("error", &format!("{shown} was stopped: it ran past its --timeout"));
        return Ok(TIMED_OUT);
    };
    Ok(ending.report())
}

/// `NAME` alone passes this command's own value, if it has one.
fn variable(mut setting: OsString) -> Option<OsString> {
    if !setting.as_encoded_bytes().contains(&b'=') {
        let value = std::env::var_os(&setting)?;
        setting.extend(["=".into(), value]);
    }
    Some(setting)
}
