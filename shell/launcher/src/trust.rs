//! Whether a boot block may stand for a link.

use crate::{App, Provenance};
use anyhow::{Result, bail, ensure};
use pico_names::{Link, Record};

const NOT_THIS_APP: &str = "Only the publisher can mend this. Nothing was started.";

#[derive(Debug, thiserror::Error)]
#[error(
    "the publisher of {name} has changed, from key {old} to {new}\nIf you expected that, accept it with: {advice}"
)]
pub struct PublisherChanged {
    name: String,
    old: String,
    /// The new key's fingerprint.
    pub new: String,
    advice: String,
}

/// The block was made for this name, by the key that the record names or by that key's successor.
pub fn check_name(app: &App, link: &Link, record: &Record) -> Result<()> {
    let keys = app.keys();
    ensure!(
        keys.contains(&record.key),
        "it is signed by another key than the one that names {}\n{NOT_THIS_APP}",
        link.host
    );
    if let Some(own) = link.record.as_ref().filter(|own| !keys.contains(&own.key)) {
        bail!(
            "the link's key, {}, is not the one in the domain's signed record\nOpen it without the part from #k= on.",
            own.key.fingerprint()
        );
    }
    let block = app.verified().block();
    ensure!(
        block.name == link.app.as_str(),
        "it was made for another app name, {:?}\n{NOT_THIS_APP}",
        block.name
    );
    ensure!(
        block.hosts.split(' ').any(|host| host == link.host.as_str()),
        "it was made for another host, {:?}\n{NOT_THIS_APP}",
        block.hosts
    );
    Ok(())
}

/// Nothing older than what this profile has seen, and no other publisher under a name that it knows.
/// `namesakes` have the same app id.
pub fn check_pins(app: &App, pinned: Option<&App>, namesakes: &[App]) -> Result<()> {
    // A link's own word never stands in the way of a signed record.
    let pinned = pinned.filter(|old| {
        old.provenance == Provenance::Dnssec || app.provenance == Provenance::Link || old.id() == app.id()
    });
    let (name, keys) = (app.link().name(), app.keys());
    for old in pinned.into_iter().chain(namesakes) {
        let old_keys = old.keys();
        ensure!(
            keys.len() >= old_keys.len() || !old_keys.starts_with(&keys),
            "{name} is signed with a key that its publisher has retired\nNothing was started."
        );
        ensure!(
            keys.starts_with(&old_keys),
            PublisherChanged {
                name,
                old: old.key().fingerprint(),
                new: app.key().fingerprint(),
                advice: trust_command(app)
            }
        );
    }
    if let Some(old) = pinned.filter(|old| old.release() > app.release()) {
        bail!(
            "the origin offers release {} of {name}, which is older than release {} on this computer\n\
             It may be a stale copy; try again later.",
            app.release(),
            old.release()
        );
    }
    Ok(())
}

/// Data that an app stored under one host is not handed to another unasked, even if its publisher lists both.
pub fn check_host(app: &App, namesakes: &[App], has_data: bool) -> Result<()> {
    let name = app.link().name();
    match namesakes.first() {
        Some(other) if has_data && namesakes.iter().all(|known| known.link().name() != name) => bail!(
            "{name} is the same app as {}, and would get its data\nIf you expected that, accept it with: {}",
            other.link().name(),
            trust_command(app)
        ),
        _ => Ok(()),
    }
}

fn trust_command(app: &App) -> String {
    format!("picodesk apps trust '{}'", app.link().to_string().replace('\'', "%27"))
}
