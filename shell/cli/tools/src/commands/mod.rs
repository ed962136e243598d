//! One function for each command. Each returns the exit status.

mod apps;
mod cache;
mod capsule;
mod cc;
mod data;
mod debian;
mod dev;
mod direct;
mod doctor;
mod logs;
mod manual;
mod new;
mod pack;
#[cfg(feature = "whole")]
mod profile;
#[cfg(feature = "whole")]
mod publish;
mod publishing;
mod record;
mod releases;
mod run;
mod site_apps;

use crate::console;
use anyhow::{Result, bail};
use pico_cli::arguments::{Cli, Command};
use pico_messages::requests::Close;
use pico_profile::config::Setup;

/// How the user wants to be asked and answered.
#[derive(Clone, Copy)]
struct Manner {
    json: bool,
    yes: bool,
}

impl Manner {
    /// Prints a result, as JSON or in words.
    fn show(self, json: &serde_json::Value, words: &str) -> Result<u8> {
        if self.json { console::print(format_args!("{json:#}")) } else { console::print(words.trim_end()) }
            .map(|()| 0)
    }
}

pub fn run(Cli { options, command }: Cli) -> Result<u8> {
    let manner = Manner { json: options.json, yes: options.yes };
    // Not every command needs a profile, and `serve` may be about to write the config.
    let setup = || Setup::load(options.config.clone(), options.isolation);
    match command {
        None | Some(Command::Open(_)) => {
            bail!("this program is a part of Picodesk, and opens no links\nRun `picodesk` instead.")
        }
        Some(Command::Close { link }) => console::ask(&setup()?, Close(link.name())).map(|()| 0),
        Some(Command::Run(arguments)) => run::run(&setup()?, arguments),
        Some(Command::Apps(command)) => apps::run(&setup()?, manner, command),
        Some(Command::Cache(command)) => cache::run(&setup()?, manner, command),
        #[cfg(feature = "whole")]
        Some(Command::Profile(command)) => profile::run(manner, command, options.passphrase_file.as_deref()),
        Some(Command::Capsule(command)) => {
            capsule::run(&setup()?, manner, command, options.passphrase_file.as_deref())
        }
        Some(Command::Doctor { link }) => doctor::run(&setup()?, manner, link.as_ref()),
        Some(Command::Logs { link }) => logs::run(manner, link.as_ref()),
        Some(Command::New { folder, template, debian: None }) => new::run(&folder, template),
        Some(Command::New { folder, debian: Some(package), .. }) => {
            debian::new(&setup()?, &folder, &new::name_for(&folder)?, &package)
        }
        Some(Command::Lock { folder, update }) => debian::lock(&setup()?, &folder, update),
        Some(Command::Dev { folder, headless, arguments }) => {
            dev::run(&setup()?, &folder, headless, arguments)
        }
        Some(Command::Cc(passed)) => cc::compile(cc::Language::C, passed.arguments),
        Some(Command::Cxx(passed)) => cc::compile(cc::Language::Cxx, passed.arguments),
        Some(Command::Sdl2Config(passed)) => cc::sdl2_config(passed.arguments),
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::Manual { folder }) => manual::write(&folder),
        Some(Command::Keygen { file, replaces }) => publishing::keygen(manner, &file, replaces.as_deref()),
        Some(Command::Pack(pack)) => match &pack.out {
            Some(site) if !pack.list => pack::run(&setup()?, manner, &pack, site),
            _ => pack::list(setup, manner, &pack),
        },
        Some(Command::DnsRecord { key, host, origin }) => publishing::dns_record(manner, &key, &host, origin),
        Some(Command::Serve { site, key, host, config_out }) => {
            publishing::serve(&site, &key, &host, &config_out)
        }
        Some(Command::Releases { site, app }) => releases::list(manner, &site, &app),
        Some(Command::Rollback { app, to }) => releases::roll_back(&setup()?, manner, &app, to),
        Some(Command::Promote { app, number }) => releases::promote(&setup()?, manner, &app, number),
        Some(Command::Withdraw { app, number }) => releases::withdraw(&setup()?, manner, &app, number),
        #[cfg(feature = "whole")]
        Some(Command::Publish { site, destination }) => publish::run(manner, &site, &destination),
        #[cfg(not(feature = "whole"))]
        Some(Command::Profile(_) | Command::Publish { .. }) => bail!(pico_packaging::NOT_WHOLE),
    }
}
