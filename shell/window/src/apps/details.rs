//! What the label's panel shows and does. Each command has a thread, since it may wait for the network.

use super::standing;
use super::tab::Tab;
use crate::{Command, Details};
use anyhow::{Context, Result};
use bytesize::ByteSize;
use pico_abi::AppId;
use pico_client::label::{Label, WEAKER_ISOLATION};
use pico_data::Usage;
use pico_identity::Provenance;
use pico_messages::requests::{AskCache, Reach, Upgrade};
use pico_names::{Key, Link};
use pico_profile::Network;
use pico_profile::config::Setup;
use pico_profile::text;
use pico_shell_services::files::grants::{Grant, GrantKind};
use pico_shell_services::menu;
use std::sync::Arc;

pub const NETWORKS: [Network; 3] = [Network::Off, Network::Internet, Network::Local];

/// Carries out a command from the panel, and then brings the panel up to date.
pub fn run_command(tab: Arc<Tab>, command: Command) {
    std::thread::spawn(move || {
        let Some(label) = tab.state.lock().label.clone() else { return };
        let setup = &tab.window.setup;
        let outcome = carry_out(&tab, &label, &command);
        let is_removed = matches!(command, Command::Remove) && outcome.is_ok();
        let mut details = inspect(setup, &label)
            .unwrap_or_else(|error| Details { message: Some(describe(&error)), ..Details::default() });
        if let Some(message) = outcome.unwrap_or_else(|error| Some(describe(&error))) {
            details.message = Some(message);
        }
        details.shares = tab.granted.list().into_iter().map(describe_grant).collect();
        let mut state = tab.state.lock();
        if is_removed {
            state.label = None;
            state.view.facts.clear();
        }
        state.view.details = Some(details);
        tab.window.remote.view_changed();
    });
}

fn describe_grant((number, grant): (u32, Grant)) -> (u32, String, bool) {
    (number, text::one_line(&grant.host.to_string_lossy(), 300), grant.kind != GrantKind::ReadOnlyFolder)
}

pub fn describe(error: &anyhow::Error) -> String {
    text::lines(&format!("{error:#}")).collect::<Vec<_>>().join("\n")
}

/// Returns what to tell the user, if anything.
fn carry_out(tab: &Tab, label: &Label, command: &Command) -> Result<Option<String>> {
    let setup = &tab.window.setup;
    let link: Link = label.link.parse()?;
    let upgrade = |keep| pico_client::ask(setup, Upgrade { link: link.app_link(), keep, trust: false });
    match *command {
        Command::Network(index) => {
            pico_client::ask(setup, Reach { link: link.app_link(), set: NETWORKS.get(index).copied() })?;
        }
        Command::CheckForUpdate => {
            let is_newest = upgrade(false)?.release == label.release;
            return Ok(is_newest.then(|| "This is the newest release.".into()));
        }
        Command::KeepOffline(true) => {
            upgrade(true)?;
        }
        Command::KeepOffline(false) => {
            pico_client::ask(setup, AskCache(pico_control::cache::Command::Forget(label.app)))?;
        }
        Command::Remove => {
            menu::remove(&link)?;
            pico_data::remove(setup, &link)?;
        }
        Command::Revoke(grant) => {
            setup.profile.known_apps().revoke(AppId(label.app), grant)?;
        }
        Command::Share(kind) => tab.ask_and_share(kind, &link)?,
        Command::Unshare(grant) => tab.unshare(grant),
        Command::CopyFilesOut => return tab.copy_files_out(&link),
        Command::AddToMenu(true) => menu::add(setup, label)?,
        Command::AddToMenu(false) => menu::remove(&link)?,
        _ => {}
    }
    Ok(None)
}

fn inspect(setup: &Setup, label: &Label) -> Result<Details> {
    let (known, id, link) = (setup.profile.known_apps(), AppId(label.app), label.link.parse()?);
    let app =
        known.get(&link)?.filter(|app| app.id() == id).context("this profile doesn't know the app yet")?;
    let Usage { image: holding, data } = pico_data::inspect(setup, &app)?;
    let name = match app.provenance {
        Provenance::Dnssec => format!(
            "Verified by DNSSEC, from _pico.{}, on {}",
            link.host,
            jiff::Timestamp::from_second(app.verified_at).unwrap_or_default().strftime("%F at %R UTC")
        ),
        Provenance::Link => "Not verified: only the link says that this key has this name".into(),
    };
    let isolation = if label.kvm {
        "KVM: a virtual machine, inside a jailed process".into()
    } else {
        WEAKER_ISOLATION.replacen('p', "P", 1)
    };
    let key = Key(label.keys.last().copied().unwrap_or_default());
    let on_demand = match holding.on_demand_missing {
        0 => String::new(),
        missing => format!(", of which {} is fetched only when it is needed", ByteSize(missing)),
    };
    let choices = known.choices(&link)?;
    let is_skipping = choices.skipped == Some(app.release());
    let mut release = label.release.to_string();
    release.extend(label.version.as_ref().map(|version| format!(", version {version}")));
    release.extend(choices.channel.map(|channel| format!(", following the channel {channel}")));
    if is_skipping && app.release() != label.release {
        release += &format!(", in place of release {}, which failed to start", app.release());
    }
    let rows = vec![
        ("Publisher", format!("Key {}\n{key}", key.fingerprint())),
        ("Name", name),
        ("Served by", app.origin.to_string()),
        ("Isolation", isolation),
        ("Release", release),
        (
            "Storage",
            format!(
                "{} of data; the app takes {}{on_demand}",
                data.map_or("An unknown amount".into(), |size| ByteSize(size).to_string()),
                ByteSize(holding.size)
            ),
        ),
    ];
    Ok(Details {
        rows,
        is_kept: holding.kept,
        has_data: known.has_data(id),
        is_in_menu: menu::has(&link),
        update: standing::update_for(&known, label)?,
        ..permissions(setup, id)?
    })
}

/// Only the network and the files are filled in.
pub fn permissions(setup: &Setup, app: AppId) -> Result<Details> {
    let known = setup.profile.known_apps();
    let grants = known.grants(app)?.into_iter();
    let files = grants
        .map(|grant| (grant.number, text::one_line(&grant.path.to_string_lossy(), 300), grant.writable));
    Ok(Details { network: known.network(app)? as usize, files: files.collect(), ..Details::default() })
}
