//! `keygen`, `pack`, `dns-record`, `serve` and `publish`

use super::{Manner, direct, record};
use crate::cli::{KeyFile, Pack};
use crate::config::Setup;
use crate::console::{self, Meter};
use anyhow::{Context, Result};
use pico_names::{Host, Link, Origin, Record};
use pico_packaging::{Image, PublisherKey, Release, Site, Source};
use serde_json::json;
use std::path::Path;

pub fn keygen(manner: Manner, file: &Path, replaces: Option<&Path>) -> Result<u8> {
    let key = replaces.map_or_else(PublisherKey::generate, |old| PublisherKey::load(old)?.successor())?;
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

pub fn pack(setup: &Setup, manner: Manner, pack: &Pack) -> Result<u8> {
    let key = load(&pack.key)?;
    let source = Source::load(&pack.source, pack.name.clone())?;
    pico_packaging::check_module(&source.wasm)
        .with_context(|| format!("can't use {}", source.module.display()))?;
    if source.icon.is_some() && source.small_icon.is_none() {
        console::say(
            "note",
            "the icon is damaged, or has a side of over 4,096 pixels, so the app's tab will have none",
        );
    }
    let (name, site) = (source.name.clone(), Site::open(&pack.out)?);
    let terms = Release { key: &key, hosts: &pack.host, origin: pack.origin.clone(), keep: pack.keep };
    if let Some(live) = &pack.previous {
        let _progress = Meter::spin(format!("Fetching earlier releases from {live}"));
        let client = direct::client(&setup.settings, direct::Reach::Anywhere)?;
        if !site.continue_from(&name, &terms, &|path, limit| {
            Ok(client.get(&format!("{live}{path}"), limit, false)?)
        })? {
            console::say(
                "note",
                &format!("{live} has no {name}.boot, so there is no release there to follow on from"),
            );
        }
    }
    // A wrong key is better found before the compiling than after.
    site.newest_release(&name, &key)?;
    let progress = Meter::spin(format!("Compiling {name}"));
    let mut image = Image::compile(source)?;
    drop(progress);
    if let Some(host) = pack.host.first().filter(|_| pack.record_startup) {
        record::record(setup, &mut image, &Link::new(host.clone(), name.clone(), None), &pack.arguments)?;
    }
    let progress = Meter::spin(format!("Compressing {name}"));
    let packed = site.add(&image, &terms)?;
    drop(progress);
    console::say(
        "note",
        &format!(
            "packed release {} of {name}; the first link needs the DNS record, and the second doesn't",
            packed.release
        ),
    );
    let (link, keyed_link) = (packed.link.to_string(), packed.keyed_link.to_string());
    manner.show(
        &json!({ "name": name.as_str(), "release": packed.release, "link": link, "keyed_link": keyed_link }),
        &format!("{link}\n{keyed_link}"),
    )
}

pub fn dns_record(manner: Manner, key: &KeyFile, host: &Host, origin: Option<Origin>) -> Result<u8> {
    let record = Record { key: load(key)?.public(), origin };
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
    pico_packaging::serve(site, load(key)?.public(), host, config, ready).map(|()| 0)
}

pub fn publish(manner: Manner, site: &Path, destination: &str) -> Result<u8> {
    let progress = Meter::spin(format!("Uploading to {destination}"));
    let files = pico_packaging::publish(site, destination)?;
    drop(progress);
    manner.show(&json!({ "uploaded": files }), &format!("Files uploaded: {files}"))
}

fn load(file: &KeyFile) -> Result<PublisherKey> {
    match &file.key {
        Some(path) => PublisherKey::load(path),
        None => PublisherKey::parse(&std::env::var("PICODESK_KEY").unwrap_or_default())
            .context("can't use the key in PICODESK_KEY, which should hold a key file's contents"),
    }
}
