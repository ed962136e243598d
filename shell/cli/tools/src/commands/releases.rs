//! `releases`, `rollback`, `promote` and `withdraw`

use super::Manner;
use super::publishing::{LiveSite, confirm, discard_drafts_on_signal, load_key};
use crate::console;
use anyhow::{Context, Result};
use bytesize::ByteSize;
use pico_cli::arguments::SiteApp;
use pico_names::{AppName, Channel};
use pico_packaging::{DEFAULT_KEEP, Site, Steering};
use pico_profile::config::Setup;
use pico_profile::text;
use serde_json::json;
use std::path::Path;

pub fn list(manner: Manner, site: &Path, app: &AppName) -> Result<u8> {
    let mut rows = Vec::new();
    let mut cells = vec![["RELEASE", "VERSION", "CHANNEL", "DATE", "SIZE", "STATE"].map(String::from)];
    for release in pico_packaging::releases(site, app)? {
        let moment =
            release.day.and_then(|day| jiff::Timestamp::from_second(i64::from(day) * 24 * 3600).ok());
        let date = moment.map(|moment| moment.strftime("%F").to_string());
        let newest_on: Vec<_> = release.head_of.iter().map(Channel::as_str).collect();
        let mut state = Vec::from_iter(release.is_withdrawn.then(|| "withdrawn".to_owned()));
        if !newest_on.is_empty() {
            state.push(format!("newest on {}", newest_on.join(" and ")));
        }
        cells.push([
            release.number.to_string(),
            text::one_line(release.version.as_deref().unwrap_or("-"), usize::MAX),
            release.channel.to_string(),
            date.clone().unwrap_or("-".into()),
            ByteSize(release.size).to_string(),
            state.join(", "),
        ]);
        rows.push(json!({
            "release": release.number, "version": release.version, "channel": release.channel.as_str(), "date": date,
            "size": release.size, "withdrawn": release.is_withdrawn, "newest_on": newest_on,
        }));
    }
    manner.show(&rows.into(), &table(&cells))
}

pub fn roll_back(setup: &Setup, manner: Manner, app: &SiteApp, to: u64) -> Result<u8> {
    let (packed, channel) = steer(setup, manner, app, |steering| steering.roll_back(to))?;
    let release = packed.release;
    manner.show(
        &json!({ "name": app.app.as_str(), "release": release, "channel": channel.as_str(), "from": to }),
        &format!("Release {release} of {}, on {channel}, has the contents of release {to}.", app.app),
    )
}

pub fn promote(setup: &Setup, manner: Manner, app: &SiteApp, number: u64) -> Result<u8> {
    let release = steer(setup, manner, app, |steering| steering.promote(number))?.release;
    let renumbered = if release == number { String::new() } else { format!(", as release {release}") };
    manner.show(
        &json!({ "name": app.app.as_str(), "release": release, "channel": Channel::STABLE.as_str(), "from": number }),
        &format!("Release {number} of {} is on stable{renumbered}.", app.app),
    )
}

pub fn withdraw(setup: &Setup, manner: Manner, app: &SiteApp, number: u64) -> Result<u8> {
    let channels = steer(setup, manner, app, |steering| steering.withdraw(number))?;
    let newest_on: Vec<_> = channels.iter().map(Channel::as_str).collect();
    if !newest_on.is_empty() {
        let advice = format!(
            "release {number} is still the newest on {}, so users who have no other will start it\n\
             Give them another with `picodesk rollback` or `picodesk pack`.",
            newest_on.join(" and ")
        );
        console::say("note", &advice);
    }
    manner.show(
        &json!({ "name": app.app.as_str(), "release": number, "withdrawn": true, "newest_on": newest_on }),
        &format!("Release {number} of {} is withdrawn.", app.app),
    )
}

/// Opens the site, brings it up to date with any live one, and makes a change.
fn steer<T>(
    setup: &Setup,
    manner: Manner,
    app: &SiteApp,
    change: impl FnOnce(Steering<'_>) -> Result<T>,
) -> Result<T> {
    pico_packaging::check_folder_name(&app.site)
        .with_context(|| format!("can't change {}", app.site.display()))?;
    let key = load_key(app.key.key.as_deref())?;
    discard_drafts_on_signal()?;
    let mut site = Site::open(&app.site)?;
    if let Some(origin) = &app.previous {
        let live = LiveSite { origin, app: &app.app, channel: None, keep: DEFAULT_KEEP, also: &app.also };
        confirm(manner, &live.copy_into(setup, &mut site, &key)?)?;
    }
    change(Steering::new(site, &app.app, &key)?)
}

fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
