//! `keygen`, `dns-record` and `serve`, and what the publisher's commands share

use super::{Manner, direct};
use crate::console::{self, Meter};
use anyhow::{Context, Result, anyhow};
use pico_cli::arguments::KeyFile;
use pico_names::{AppName, Channel, Host, Origin, Record};
use pico_packaging::{LOST_KEY, Previous, PublisherKey, Site};
use pico_profile::config::Setup;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use std::path::Path;

pub fn keygen(manner: Manner, file: &Path, replaces: Option<&Path>) -> Result<u8> {
    let key = replaces.map_or_else(PublisherKey::generate, |old| load_key(Some(old))?.successor())?;
    key.save(file)?;
    let next = if replaces.is_some() {
        "\nPack and publish each app with it, and only then change the DNS record."
    } else {
        ""
    };
    console::say(
        "note",
        &format!(
            "back up {} now, and keep it secret: without it, your apps can never be updated{next}",
            file.display()
        ),
    );
    manner.show(
        &json!({ "key": key.public().to_string(), "fingerprint": key.public().fingerprint() }),
        &key.public().to_string(),
    )
}

pub fn dns_record(manner: Manner, key: &KeyFile, host: &Host, origin: Option<Origin>) -> Result<u8> {
    let record = Record { key: load_key(key.key.as_deref())?.public(), origin };
    manner.show(
        &json!({ "name": format!("_pico.{host}."), "type": "TXT", "value": record.to_string() }),
        &record.zone_line(host),
    )
}

pub fn serve(site: &Path, key: &KeyFile, host: &Host, config: &Path) -> Result<u8> {
    let ready = || {
        console::say(
            "note",
            &format!(
                "serving {host}; open an app with: picodesk --config {} open pico://{host}/APP",
                config.display()
            ),
        )
    };
    pico_packaging::serve(site, load_key(key.key.as_deref())?.public(), host, config, ready).map(|()| 0)
}

/// What `--previous` is to copy. The fields are those of [`Previous`].
pub struct LiveSite<'a> {
    pub origin: &'a Origin,
    pub app: &'a AppName,
    pub channel: Option<&'a Channel>,
    pub keep: u64,
    pub also: &'a [AppName],
}

impl LiveSite<'_> {
    /// Returns what the user must confirm.
    pub fn copy_into(&self, setup: &Setup, site: &mut Site, key: &PublisherKey) -> Result<Vec<String>> {
        let Self { origin, app, channel, keep, also } = *self;
        let progress = Meter::spin(format!("Fetching earlier releases from {origin}"));
        let client = direct::client(&setup.settings, direct::Reach::Anywhere)?.with_forbidden_as_missing();
        let download = |path: &str, limit: u64| Ok(client.get(&format!("{origin}{path}"), limit, false)?);
        let findings =
            Previous { origin, download: &download, key, app, channel, keep, also }.copy_into(site)?;
        drop(progress);
        if !findings.carried.is_empty() {
            let names: Vec<_> = findings.carried.iter().map(AppName::as_str).collect();
            console::say("note", &format!("the site's other apps are carried over: {}", names.join(", ")));
        }
        Ok(findings.doubts)
    }
}

/// Loads the key in a file, or else the one in `PICODESK_KEY`.
pub fn load_key(file: Option<&Path>) -> Result<PublisherKey> {
    let Some(file) = file else {
        let text = std::env::var_os("PICODESK_KEY").context(
            "this needs the publisher's key\nGive --key KEYFILE, or put its contents in PICODESK_KEY.",
        )?;
        return PublisherKey::parse(&text.to_string_lossy())
            .context("can't use the key in PICODESK_KEY, which should hold a key file's contents");
    };
    PublisherKey::load(file).map_err(|error| anyhow!("{error:#}\n{LOST_KEY}"))
}

/// Goes on only if there is nothing to doubt, or the user agrees.
pub fn confirm(manner: Manner, doubts: &[String]) -> Result<()> {
    if doubts.is_empty() {
        return Ok(());
    }
    let text = doubts.join("\n");
    if manner.yes {
        console::say("note", &text);
    }
    console::confirm(&format!("{text}\nGo on?"), manner.yes)
}

/// Has Ctrl+C, or a CI service's SIGTERM, remove a site's drafts before it ends the process.
pub fn discard_drafts_on_signal() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            pico_packaging::discard_drafts_before(|| _ = emulate_default_handler(signal));
        }
    });
    Ok(())
}
