//! Whether a boot block, whose signature has been checked, may stand for a link.

use anyhow::{Result, bail, ensure};
use pico_identity::{App, AppLink, Key, Provenance};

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

/// The block must be made for this name, by the key that names the host or by that key's successor.
pub fn check_name(app: &App, link: &AppLink, named: Key) -> Result<()> {
    let keys = app.keys();
    ensure!(
        keys.contains(&named),
        "it is signed by another key than the one that names {}\n{NOT_THIS_APP}",
        link.host
    );
    if let Some(own) = link.publisher.as_ref().filter(|own| !keys.contains(&own.key)) {
        bail!(
            "the link's key, {}, is not the one in the domain's signed record\nOpen it without the part from #k= on.",
            own.key.fingerprint()
        );
    }
    let block = app.block();
    ensure!(block.name == link.app, "it was made for another app name, {:?}\n{NOT_THIS_APP}", block.name);
    let lists_host = app.audience().hosts().any(|host| host == link.host);
    ensure!(lists_host, "it was made for another host, {:?}\n{NOT_THIS_APP}", block.hosts);
    Ok(())
}

/// Nothing may be older than what this profile has seen, or from another publisher under a name that it knows.
///
/// `pinned` has the same name as `app`, and `namesakes` have the same id.
pub fn check_pins(app: &App, pinned: Option<&App>, namesakes: &[App]) -> Result<()> {
    // A link's own word never stands in the way of a signed record.
    let pinned = pinned.filter(|old| {
        old.provenance == Provenance::Dnssec || app.provenance == Provenance::Link || old.id() == app.id()
    });
    let name = app.name();
    let keys = app.keys();
    for old in pinned.into_iter().chain(namesakes) {
        let old_keys = old.keys();
        let is_retired = keys.len() < old_keys.len() && old_keys.starts_with(&keys);
        ensure!(
            !is_retired,
            "{name} is signed with a key that its publisher has retired\nNothing was started."
        );
        if !keys.starts_with(&old_keys) {
            let advice = trust_command(app);
            bail!(PublisherChanged {
                name,
                old: old.key().fingerprint(),
                new: app.key().fingerprint(),
                advice
            });
        }
    }
    check_age(app, pinned)
}

/// On one channel, nothing may be older than what this profile has seen there.
pub fn check_age(app: &App, seen: Option<&App>) -> Result<()> {
    if let Some(old) = seen.filter(|old| old.channel() == app.channel() && old.revision() > app.revision()) {
        bail!(
            "the origin offers release {} of {}, which is older than release {} on this computer\n\
             It may be a stale copy; try again later.",
            app.release(),
            app.name(),
            old.release()
        );
    }
    Ok(())
}

/// Only the user chooses a channel, whatever the origin serves in that channel's file.
pub fn check_channel(app: &App, followed: &str) -> Result<()> {
    ensure!(app.channel() == followed, "it was made for the channel {:?}\n{NOT_THIS_APP}", app.channel());
    Ok(())
}

/// Data that an app stored under one host is not handed to another unasked, even if its publisher lists both.
pub fn check_host(app: &App, namesakes: &[App], has_data: bool) -> Result<()> {
    let name = app.name();
    match namesakes.first() {
        Some(other) if has_data && namesakes.iter().all(|known| known.name() != name) => bail!(
            "{name} is the same app as {}, and would get its data\nIf you expected that, accept it with: {}",
            other.name(),
            trust_command(app)
        ),
        _ => Ok(()),
    }
}

fn trust_command(app: &App) -> String {
    format!("picodesk apps trust '{}'", app.link().to_string().replace('\'', "%27"))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use pico_abi::boot::{BootBlock, Succession};
    use pico_identity::Publisher;

    /// Each key here is one byte, repeated.
    pub fn keyed_link(key: u8) -> AppLink {
        let publisher = Publisher { key: Key([key; 32]), origin: None };
        AppLink { host: "a.test".into(), app: "notes".into(), publisher: Some(publisher) }
    }

    pub fn app(keys: &[u8], release: u64, provenance: Provenance) -> App {
        let step = |&key: &u8| Succession { key: [key; 32], by_old: [0; 64], by_new: [0; 64] };
        let successions: Vec<_> = keys[1..].iter().map(step).collect();
        let block = BootBlock {
            interface: 1,
            release,
            code: &[0],
            entry: 0,
            name: "notes",
            hosts: "a.test b.test",
            first_key: [keys[0]; 32],
            successions: &successions,
            manifest: &[],
        };
        let mut boot = Vec::new();
        block.write(|piece| boot.extend(piece));
        boot.extend([0; 64]);
        App::new(&keyed_link(keys[0]), &boot, "https://a.test/pico/".into(), provenance, 0).unwrap()
    }

    fn signed(keys: &[u8], release: u64) -> App {
        app(keys, release, Provenance::Dnssec)
    }

    #[track_caller]
    fn assert_refused(outcome: Result<()>, cause: &str) {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }

    #[test]
    fn a_successor_of_the_named_key_may_sign() {
        check_name(&signed(&[1, 2], 1), &keyed_link(1), Key([1; 32])).unwrap();
    }

    #[test]
    fn a_key_that_the_record_does_not_name_is_refused() {
        assert_refused(check_name(&signed(&[2], 1), &keyed_link(2), Key([1; 32])), "another key");
    }

    #[test]
    fn a_block_for_another_host_is_refused() {
        let link = AppLink { host: "c.test".into(), ..keyed_link(1) };
        assert_refused(check_name(&signed(&[1], 1), &link, Key([1; 32])), "another host");
    }

    #[test]
    fn an_older_release_is_refused() {
        assert_refused(check_pins(&signed(&[1], 1), Some(&signed(&[1], 2)), &[]), "older than release 2");
    }

    #[test]
    fn a_retired_key_is_refused() {
        assert_refused(check_pins(&signed(&[1], 9), None, &[signed(&[1, 2], 2)]), "retired");
    }

    #[test]
    fn another_publisher_under_a_known_name_is_refused() {
        assert_refused(check_pins(&signed(&[2], 9), Some(&signed(&[1], 1)), &[]), "has changed");
    }

    #[test]
    fn a_signed_record_replaces_what_only_a_link_vouched_for() {
        check_pins(&signed(&[2], 1), Some(&app(&[1], 5, Provenance::Link)), &[]).unwrap();
    }

    #[test]
    fn data_is_not_handed_to_another_host() {
        let known = signed(&[1], 1);
        let link = AppLink { host: "b.test".into(), ..keyed_link(1) };
        let elsewhere = App::new(&link, known.boot(), String::new(), Provenance::Dnssec, 0).unwrap();
        assert_refused(check_host(&elsewhere, &[known], true), "would get its data");
    }
}
