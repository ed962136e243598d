//! `apps`

use super::{Manner, data, site_apps};
use crate::console;
use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use pico_cli::arguments::Apps;
use pico_data::Usage;
use pico_messages::requests::{KeepAlive, Reach, Upgrade, Upgraded};
use pico_names::{Channel, Link};
use pico_profile::Network;
use pico_profile::config::Setup;
use pico_profile::grants::Grant;
use pico_profile::text;
use serde_json::json;

pub fn run(setup: &Setup, manner: Manner, command: Apps) -> Result<u8> {
    match command {
        Apps::List => list(setup, manner),
        Apps::On { site } => site_apps::list(setup, manner, &site),
        Apps::Remove { link } => {
            console::confirm(&format!("Forget {}, and erase its data?", link.name()), manner.yes)?;
            pico_data::remove(setup, &link)?;
            pico_shell_services::menu::remove(&link).map(|()| 0)
        }
        Apps::Export { link, folder } => data::export(setup, manner, &link, &folder),
        Apps::Import { link, folder } => data::import(setup, manner, &link, &folder),
        Apps::Recover { link } => data::recover(setup, manner, &link),
        Apps::Network { link, reach } => network(setup, manner, &link, reach),
        Apps::Files { link, revoke } => files(setup, manner, &link, revoke),
        Apps::Update { link } => {
            // Whoever asks for the newest release wants to try again one that they have gone back from.
            setup.profile.known_apps().skip(&link, None)?;
            update(setup, manner, &link, false, false)
        }
        Apps::Channel { link, channel: chosen } => channel(setup, manner, &link, chosen),
        Apps::Trust { link } => {
            console::confirm(&format!("Accept whoever publishes {} now?", link.name()), manner.yes)?;
            let known = setup.profile.known_apps();
            let status = update(setup, manner, &link, false, true)?;
            for former in known.former(&link) {
                let advice = format!(
                    "picodesk apps export '{}' DIR",
                    former.keyed_link().to_string().replace('\'', "%27")
                );
                console::say(
                    "note",
                    &format!(
                        "an earlier publisher's app has data, which this one can't read\nCopy it out with: {advice}"
                    ),
                );
            }
            Ok(status)
        }
    }
}

pub fn update(setup: &Setup, manner: Manner, link: &Link, keep: bool, trust: bool) -> Result<u8> {
    let Upgraded { previous_release: before, release } =
        console::ask(setup, Upgrade { link: link.app_link(), keep, trust })?;
    let state = match before {
        _ if keep => "is kept for offline use",
        Some(before) if before == release && !trust => "is the newest",
        _ => "is ready to launch",
    };
    manner.show(
        &json!({ "name": link.name(), "previous_release": before, "release": release }),
        &format!("{}: release {release} {state}", link.name()),
    )
}

fn channel(setup: &Setup, manner: Manner, link: &Link, chosen: Option<Channel>) -> Result<u8> {
    let known = setup.profile.known_apps();
    let name = link.name();
    if let Some(channel) = chosen {
        setup.profile.create()?;
        known.follow(link, &channel)?;
        match console::ask(setup, Upgrade { link: link.app_link(), keep: false, trust: false }) {
            Ok(Upgraded { previous_release: Some(before), release }) if release < before => console::say(
                "note",
                &format!(
                    "this goes back from release {before} to {release}, which may not read what the later one has stored"
                ),
            ),
            Ok(_) => {}
            Err(error) => console::say(
                "warning",
                &format!(
                    "no release on {channel} has been fetched yet, so check that channel's name\n{error:#}"
                ),
            ),
        }
    }
    let choices = known.choices(link)?;
    let channel = choices.channel();
    manner.show(&json!({ "name": name, "channel": channel }), &format!("{name} follows {channel}"))
}

fn network(setup: &Setup, manner: Manner, link: &Link, reach: Option<Network>) -> Result<u8> {
    let network = console::ask(setup, Reach { link: link.app_link(), set: reach })?;
    let words = match network {
        Network::Off => "may reach nothing",
        Network::Internet => "may reach the Internet and other apps",
        Network::Local => "may reach the Internet, other apps, this computer and private networks",
    };
    manner.show(&json!({ "name": link.name(), "network": network }), &format!("{} {words}", link.name()))
}

fn files(setup: &Setup, manner: Manner, link: &Link, revoke: Option<u32>) -> Result<u8> {
    let (known, name) = (setup.profile.known_apps(), link.name());
    let app = known.get(link)?.filter(|app| app.answers_to(&link.app_link()));
    let app = app.with_context(|| format!("{name} is not a known app\nSee `picodesk apps list`."))?.id();
    if let Some(number) = revoke {
        ensure!(
            known.revoke(app, number)?,
            "{name} has no file number {number}\nSee `picodesk apps files {name}`."
        );
    }
    let (mut rows, mut table) = (Vec::new(), String::new());
    for Grant { number, path, writable } in known.grants(app)? {
        let path = path.to_string_lossy();
        table += &format!(
            "{number:4}  {:6}  {}\n",
            if writable { "change" } else { "read" },
            text::one_line(&path, 4096)
        );
        rows.push(json!({ "number": number, "path": path, "writable": writable }));
    }
    manner.show(&rows.into(), if table.is_empty() { "It has none of your files." } else { &table })
}

fn list(setup: &Setup, manner: Manner) -> Result<u8> {
    let known = setup.profile.known_apps();
    // One core serves all the questions. As it starts, it finishes any removal that was interrupted.
    let _core = if known.list().is_empty() { None } else { Some(pico_client::connect(setup, KeepAlive)?) };
    let apps = known.list();
    let width = apps.iter().map(|app| app.link().name().len()).max().unwrap_or(0);
    let (mut rows, mut table) =
        (Vec::new(), format!("{:width$}  RELEASE        SIZE        DATA  OFFLINE\n", "APP"));
    for app in &apps {
        let link = app.link();
        let Usage { image: holding, data } = pico_data::inspect(setup, app)?;
        let state = if !holding.offline {
            "no"
        } else if holding.kept {
            "kept"
        } else {
            "yes"
        };
        let caveat = if holding.offline && holding.on_demand_missing > 0 {
            format!(", except for {} that is fetched on demand", ByteSize(holding.on_demand_missing))
        } else {
            String::new()
        };
        table += &format!(
            "{:width$}  {:7}  {:>10}  {:>10}  {state}{caveat}\n",
            link.name(),
            app.release(),
            ByteSize(holding.size).to_string(),
            data.map_or("?".into(), |size| ByteSize(size).to_string())
        );
        rows.push(json!({
            "name": link.name(), "link": link.to_string(), "release": app.release(), "channel": app.channel(), "key": app.key().to_string(),
            "verified_by": app.provenance, "verified_at": jiff::Timestamp::from_second(app.verified_at).unwrap_or_default().to_string(),
            "size": holding.size, "data_size": data, "offline": holding.offline, "kept": holding.kept,
            "on_demand_missing": holding.on_demand_missing,
            "network": known.network(app.id()).ok(),
        }));
    }
    let words = if rows.is_empty() { "No app has been opened yet." } else { &table };
    manner.show(&rows.into(), words)
}
