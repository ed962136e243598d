//! `run`

use crate::attendant::Provisions;
use crate::cli;
use crate::config::Setup;
use crate::console::{self, Console, Keyboard};
use crate::core::protocol::WEAKER_ISOLATION;
use crate::local::{self, Local, Run};
use anyhow::{Context, Result};
use pico_files::SharedFolders;
use pico_kernel::{Isolation, Limits};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

const TIMED_OUT: u8 = 124;

pub fn run(setup: &Setup, arguments: cli::Run) -> Result<u8> {
    let isolation = setup.isolation.resolve()?;
    let mut local = Local::new(isolation)?;
    local.connect(&setup.settings.uplink, arguments.net)?;
    let name = arguments.module.file_name().unwrap_or_default();
    let shown = crate::text::one_line(&name.to_string_lossy(), 100);
    let provisions = Provisions {
        arguments: [name.into()].into_iter().chain(arguments.arguments).collect(),
        environment: arguments.env.into_iter().filter_map(variable).collect(),
        flags: Console::flags(),
        input: Some(Box::new(Keyboard)),
        folders: share(&arguments.dir, &arguments.dir_ro)?,
        ..Provisions::default()
    };
    let code = local::compiled(setup, &arguments.module, &shown);
    let parts = vec![code.with_context(|| format!("can't run {}", arguments.module.display()))?];
    let limits = Limits {
        memory: arguments.memory.map_or(Limits::default().memory, |size| size.0),
        ..Limits::default()
    };
    if isolation == Isolation::Process {
        console::warn_of(&[WEAKER_ISOLATION.into()]);
    }
    let ending = local.run(
        Run { name: shown.clone(), parts, provisions, limits, timeout: arguments.timeout },
        Arc::new(Console::new()?),
    )?;
    Ok(ending.map_or_else(
        || {
            console::say("error", &format!("{shown} was stopped: it ran past its --timeout"));
            TIMED_OUT
        },
        |ending| ending.report(),
    ))
}

/// `NAME` alone passes this command's own value, if it has one.
fn variable(mut setting: OsString) -> Option<OsString> {
    if !setting.as_encoded_bytes().contains(&b'=') {
        let value = std::env::var_os(&setting)?;
        setting.extend(["=".into(), value]);
    }
    Some(setting)
}

fn share(writable: &[String], read_only: &[String]) -> Result<Option<SharedFolders>> {
    let mut folders = None::<SharedFolders>;
    for (folder, writable) in
        writable.iter().map(|folder| (folder, true)).chain(read_only.iter().map(|folder| (folder, false)))
    {
        let (host, guest) = folder.split_once("::").unwrap_or((folder, folder));
        folders
            .get_or_insert_default()
            .share(Path::new(host), guest, writable)
            .with_context(|| format!("can't share the folder {host}"))?;
    }
    Ok(folders)
}
