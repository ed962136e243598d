//! Which release of each app the profile remembers, and fetching the next.
//!
//! A release replaces one that works only once it has started, or has been fetched whole.

use crate::app_locks::AppLocks;
use crate::cache::Cache;
use crate::client::Peer;
use crate::naming::{Consent, Names};
use crate::sync::Shared;
use anyhow::{Context, Result, bail};
use pico_control::cache::{Answer, Command, Image};
use pico_identity::{App, AppLink, Provenance};
use pico_launcher::{Naming, PublisherChanged};
use pico_messages::requests::{Upgrade, Upgraded};
use pico_profile_base::releases::{self, Choices, WORKING};
use std::collections::HashSet;

/// A name that was verified this recently isn't worth a write to the disk to say so again.
const RESTAMP_SECONDS: i64 = 3600;

pub struct Catalog {
    pub names: Names,
    cache: &'static Cache,
    locks: &'static AppLocks,
    /// The names of the apps that are being refreshed in the background.
    refreshing: Shared<HashSet<String>>,
    /// Held from reading what is known of an app until that is replaced.
    writing: Shared<()>,
}

impl Catalog {
    pub fn new(names: Names, cache: &'static Cache, locks: &'static AppLocks) -> Self {
        Self { names, cache, locks, refreshing: Shared::default(), writing: Shared::default() }
    }

    /// The release that was fetched before, if it is what this link asks for. It uses no network.
    pub fn remembered(&self, link: &AppLink) -> Result<Option<App>> {
        let profile = &self.names.known.profile;
        let newest = self.names.known.get(link)?.filter(|app| app.is_named_by(link));
        let skipped = Choices::read(profile, link)?.skipped;
        let is_unwanted = |app: &&App| app.withdraws(app.release()) || skipped == Some(app.release());
        let fallback = newest.as_ref().filter(is_unwanted).and_then(|app| releases::fallback(profile, app));
        Ok(fallback.or(newest))
    }

    pub fn is_known_to_work(&self, app: &App) -> bool {
        let working = releases::read(&self.names.known.profile, app, WORKING);
        matches!(working, Ok(Some(old)) if old.boot() == app.boot())
    }

    /// Keeps a release that has worked, to go back to if a later one doesn't.
    pub fn note_working(&self, app: &App) -> Result<()> {
        let known = &self.names.known;
        // The user may be removing the app.
        let _lock = self.locks.lock(app.id());
        if known.get(&app.link())?.is_some_and(|known| known.id() == app.id()) {
            releases::write(&known.profile, app, WORKING)?;
        }
        Ok(())
    }

    /// The newest release that DNS and the origin offer. `client` is one that waits, and will want the image next.
    pub fn newest(&self, link: &AppLink, consent: Consent, client: Option<&Peer>) -> Result<App> {
        self.fetch(link, &self.names.publisher(link)?, consent, client)
    }

    /// The second half of `newest`.
    pub fn fetch(
        &self,
        link: &AppLink,
        naming: &Naming,
        consent: Consent,
        client: Option<&Peer>,
    ) -> Result<App> {
        self.names.release(link, naming, consent, |url| {
            match self.cache.ask(Command::Get { url: url.into(), eager: client.is_some() }, client)? {
                Answer::Bytes(bytes) => Ok(bytes),
                _ => bail!("the cache gave an answer to another question"),
            }
        })
    }

    pub fn remember(&self, app: &App, consent: Consent) -> Result<()> {
        let _writing = self.writing.lock();
        self.write(app, self.names.known.get(&app.link())?, consent)
    }

    pub fn upgrade(&self, request: &Upgrade, client: &Peer) -> Result<Upgraded> {
        let old = self.names.known.get(&request.link)?;
        let link = match &old {
            // An app that was opened by a link with its key can then be named without it.
            Some(old) if request.link.publisher.is_none() => old.link(),
            _ => request.link.clone(),
        };
        let consent = if request.trust { Consent::Given } else { Consent::NotGiven };
        let app = match (self.newest(&link, consent, Some(client)), self.remembered(&link)?) {
            // To keep an app needs no network, if the cache has it all.
            (Err(error), Some(remembered)) if request.keep => {
                log::info!("{} is kept at the release that it has: {error:#}", link.name());
                remembered
            }
            (newest, _) => newest?,
        };
        let command =
            if request.keep { Command::FetchAndKeep(Image::of(&app)) } else { self.completion(&app) };
        self.cache.ask(command, Some(client)).with_context(|| format!("can't fetch {}", app.name()))?;
        self.remember(&app, consent)?;
        let release = self.remembered(&link)?.unwrap_or(app).release();
        Ok(Upgraded { previous_release: old.map(|old| old.release()), release })
    }

    /// Fetches a new release for the next launch, or else the rest of this one. If that fails, nothing changes.
    pub fn refresh(&self, mut app: App, looks_for_newer: bool) {
        if !self.refreshing.lock().insert(app.name()) {
            return;
        }
        let mut newest = None;
        if looks_for_newer {
            match self.newest(&app.link(), Consent::NotGiven, None) {
                Ok(release) => newest = Some(release),
                Err(error) => self.note_rival(&mut app, &error),
            }
        }
        if !newest.is_some_and(|newest| self.adopt(&newest, &app)) {
            self.adopt(&app, &app);
        }
        self.refreshing.lock().remove(&app.name());
    }

    /// Tries to fetch the rest of a running release. Returns whether the origin has moved on without it, or `None` if
    /// the network may be to blame.
    pub fn is_withdrawn(&self, app: &App) -> Option<bool> {
        // This is asked first: if it is answered and the release still can't be had, the network works.
        let newest = self.newest(&app.link(), Consent::NotGiven, None);
        if self.complete(app) {
            return Some(false);
        }
        let newer = newest.ok().filter(|newest| newest.release() > app.release())?;
        self.adopt(&newer, app).then_some(true)
    }

    fn note_rival(&self, app: &mut App, error: &anyhow::Error) {
        log::info!("no newer release of {} was found: {error:#}", app.name());
        if let Some(changed) = error.downcast_ref::<PublisherChanged>() {
            app.rival = Some(changed.new.clone());
            self.remember_if_known(app, app);
        }
    }

    /// Fetches all of a release, and then remembers it in place of `running`. Returns whether both have worked.
    fn adopt(&self, release: &App, running: &App) -> bool {
        self.complete(release) && self.remember_if_known(release, running)
    }

    fn complete(&self, app: &App) -> bool {
        let completed = self.cache.ask(self.completion(app), None);
        completed.inspect_err(|error| log::info!("can't fetch the rest of {}: {error:#}", app.name())).is_ok()
    }

    /// An app that can't start would lock its user out of their data, so the image of one that has any is kept.
    fn completion(&self, app: &App) -> Command {
        Command::Complete { image: Image::of(app), keep: self.names.known.has_data(app.id()) }
    }

    /// The user may have removed the app, or trusted another publisher, meanwhile. Returns false if it fails.
    fn remember_if_known(&self, app: &App, running: &App) -> bool {
        // A removal holds the first lock, and `apps trust` the second.
        let _lock = self.locks.lock(running.id());
        let _writing = self.writing.lock();
        let is_successor = |old: &App| {
            old.id() == app.id()
                || (old.provenance == Provenance::Link && app.provenance == Provenance::Dnssec)
        };
        let Some(old) = self.names.known.get(&app.link()).ok().flatten().filter(is_successor) else {
            return true;
        };
        let written = self.write(app, Some(old), Consent::NotGiven);
        written.inspect_err(|error| log::warn!("can't remember {}: {error:#}", app.name())).is_ok()
    }

    fn write(&self, app: &App, old: Option<App>, consent: Consent) -> Result<()> {
        let profile = &self.names.known.profile;
        // The user may have chosen another channel meanwhile.
        let is_followed = Choices::read(profile, &app.link())?.channel() == app.channel();
        if !is_followed || old.as_ref().is_some_and(|old| !replaces(app, old, consent)) {
            return Ok(());
        }
        // An origin can stall a download until the profile has seen a later release, or a later key.
        if consent == Consent::NotGiven && old.as_ref().is_some_and(|old| old.boot() != app.boot()) {
            let last_seen = releases::read(profile, app, app.channel())?;
            pico_launcher::check_age(app, last_seen.as_ref())?;
            pico_launcher::check_pins(app, old.as_ref(), &[])?;
        }
        if let Some(old) = old.filter(|old| old.id() == app.id() && old.channel() != app.channel()) {
            releases::write(profile, &old, old.channel())?;
        }
        log::info!("{} is remembered at release {}", app.name(), app.release());
        self.names.known.put(app)
    }
}

/// Whether `new` is worth writing over what the profile has.
fn replaces(new: &App, old: &App, consent: Consent) -> bool {
    // Another launch may have found a newer release meanwhile.
    let is_older = old.channel() == new.channel() && old.revision() > new.revision();
    let is_worse = new.withdraws(new.release()) && !new.withdraws(old.release());
    if consent == Consent::NotGiven && old.id() == new.id() && (is_older || is_worse) {
        return false;
    }
    let is_same = old.boot() == new.boot()
        && old.origin == new.origin
        && old.provenance == new.provenance
        && old.rival == new.rival;
    !is_same || new.verified_at.saturating_sub(old.verified_at) >= RESTAMP_SECONDS
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_abi::boot::BootBlock;

    fn app(release: u64, verified_at: i64) -> App {
        let block = BootBlock {
            interface: 1,
            release,
            code: &[0],
            entry: 0,
            name: "notes",
            hosts: "a.test",
            first_key: [1; 32],
            successions: &[],
            manifest: &[],
        };
        let mut boot = Vec::new();
        block.write(|piece| boot.extend(piece));
        boot.extend([0; 64]);
        let link = AppLink { host: "a.test".into(), app: "notes".into(), publisher: None };
        App::new(&link, &boot, String::new(), Provenance::Dnssec, verified_at).unwrap()
    }

    #[test]
    fn an_older_release_replaces_a_newer_one_only_with_consent() {
        assert!(!replaces(&app(1, 0), &app(2, 0), Consent::NotGiven));
        assert!(replaces(&app(1, 0), &app(2, 0), Consent::Given));
    }

    #[test]
    fn the_same_release_is_written_again_only_after_an_hour() {
        assert!(!replaces(&app(1, RESTAMP_SECONDS - 1), &app(1, 0), Consent::NotGiven));
        assert!(replaces(&app(1, RESTAMP_SECONDS), &app(1, 0), Consent::NotGiven));
    }
}
