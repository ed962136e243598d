//! From a link to a release that the link's owner really published. `picodesk doctor` takes the same steps.

use crate::helper::HelperProcess;
use anyhow::{Context, Result, anyhow, bail};
use pico_control::resolver::{Answer, HEARTBEAT_SECONDS, NameFailure, Question};
use pico_identity::audience::boot_file;
use pico_identity::{App, AppLink, Publisher};
use pico_kernel::Verified;
use pico_launcher::Naming;
use pico_profile_base::helpers::Helper;
use pico_profile_base::known::KnownApps;
use pico_profile_base::releases::{self, Choices};
use pico_profile_base::text::one_line;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

/// A resolver that misses this many heartbeats has hung.
const MISSED_HEARTBEATS: u64 = 5;
/// Two minutes' worth, which is time for a dozen DNS servers to fail in turn.
const MAX_HEARTBEATS: u64 = 120 / HEARTBEAT_SECONDS;
/// The most that is taken of the resolver's words, and of an origin's URL.
const MAX_TEXT: usize = 4096;

pub struct Names {
    /// The file of the network's settings, for each resolver.
    pub network: OwnedFd,
    pub known: KnownApps,
}

/// Whether the user has agreed to a change of publisher.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    NotGiven,
    Given,
}

impl Names {
    /// The publisher that DNSSEC names for a host.
    pub fn look_up(&self, host: &str) -> Result<Publisher, NameFailure> {
        match self.ask(&Question::Publisher(host.into()))? {
            Answer::Publisher(publisher) if publisher.origin.as_deref().is_none_or(is_origin) => {
                Ok(publisher)
            }
            _ => Err(resolver_failure(&anyhow!("the resolver gave a wrong answer"))),
        }
    }

    /// Whether any DNS server passes on what validation needs.
    pub fn check_dns(&self) -> Result<(), NameFailure> {
        self.ask(&Question::Check).map(drop)
    }

    pub fn publisher(&self, link: &AppLink) -> Result<Naming> {
        let pinned = self.pinned(link)?;
        let naming = pico_launcher::choose_publisher(link, pinned.as_ref(), || self.look_up(&link.host))?;
        log::info!(
            "{} has key {}, by {:?}",
            link.name(),
            naming.publisher.key.fingerprint(),
            naming.provenance
        );
        Ok(naming)
    }

    /// The publisher's newest release, if it may stand for the link. `fetch` gets a URL, and need not be trusted.
    pub fn release(
        &self,
        link: &AppLink,
        naming: &Naming,
        consent: Consent,
        fetch: impl FnOnce(&str) -> Result<Vec<u8>>,
    ) -> Result<App> {
        let origin = naming.publisher.origin_for(&link.host);
        let choices = Choices::read(&self.known.profile, link)?;
        let url = format!("{origin}{}", boot_file(&link.app, choices.channel()));
        let boot = fetch(&url).with_context(|| format!("can't open {}", link.name()))?;
        let app = read_boot_block(link, naming, origin, boot).with_context(|| format!("can't use {url}"))?;
        pico_launcher::check_channel(&app, choices.channel()).with_context(|| format!("can't use {url}"))?;
        if consent == Consent::NotGiven {
            let last_seen = releases::read(&self.known.profile, &app, app.channel())?;
            pico_launcher::check_age(&app, last_seen.as_ref())?;
            let namesakes = self.known.with_id(app.id());
            pico_launcher::check_pins(&app, self.pinned(link)?.as_ref(), &namesakes)?;
            pico_launcher::check_host(&app, &namesakes, self.known.has_data(app.id()))?;
        }
        Ok(app)
    }

    /// The app that has the link's name in this profile. A damaged file must not pass for another publisher's.
    fn pinned(&self, link: &AppLink) -> Result<Option<App>> {
        let Some(app) = self.known.get(link)? else { return Ok(None) };
        Verified::verify(app.boot().into()).with_context(|| self.known.unusable(link))?;
        Ok(Some(app))
    }

    fn ask(&self, question: &Question) -> Result<Answer, NameFailure> {
        match self.run_resolver(question) {
            Ok(Answer::Failed(failure)) => {
                let message: String = failure.message.chars().take(MAX_TEXT).collect();
                let lines: Vec<_> = message.lines().map(|line| one_line(line, MAX_TEXT)).collect();
                Err(NameFailure { message: lines.join("\n"), ..failure })
            }
            answer => answer.map_err(|error| resolver_failure(&error)),
        }
    }

    /// Each question has a process of its own, so that no zone's replies can sway the answer about another.
    fn run_resolver(&self, question: &Question) -> Result<Answer> {
        let resolver = HelperProcess::start_networked(Helper::Resolver, self.network.as_fd())?;
        resolver.set_patience(Duration::from_secs(MISSED_HEARTBEATS * HEARTBEAT_SECONDS))?;
        resolver.send(question, &[])?;
        for _ in 0..MAX_HEARTBEATS {
            match resolver.receive()?.0 {
                Answer::Heartbeat => {}
                answer => return Ok(answer),
            }
        }
        bail!("the resolver does not finish")
    }
}

fn read_boot_block(link: &AppLink, naming: &Naming, origin: String, boot: Vec<u8>) -> Result<App> {
    let advice = if boot.trim_ascii_start().starts_with(b"<") {
        "It is a web page: the origin may be wrong, or this network may want you to sign in."
    } else {
        "Nothing was started."
    };
    let verified = Verified::verify(boot).map_err(|error| anyhow!("{error}\n{advice}"))?;
    let app =
        App::new(link, verified.bytes(), origin, naming.provenance, jiff::Timestamp::now().as_second())?;
    pico_launcher::check_name(&app, link, naming.publisher.key)?;
    Ok(app)
}

/// A resolver that fails proves nothing, so this counts as bogus: no link's own key gets past it.
fn resolver_failure(error: &anyhow::Error) -> NameFailure {
    log::warn!("{error:#}");
    NameFailure {
        message: format!("{error:#}\nTry again, or see `picodesk logs`."),
        is_bogus: true,
        is_final: true,
    }
}

/// The core doesn't parse a URL, but it stores and shows this one.
fn is_origin(url: &str) -> bool {
    url.starts_with("https://") && url.len() <= MAX_TEXT && url.bytes().all(|byte| byte.is_ascii_graphic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_from_the_resolver_must_be_a_plain_https_url() {
        assert!(is_origin("https://a.test/pico/"));
        for url in ["http://a.test/", "https://a.test/\x1b[2J", &format!("https://{}", "a".repeat(MAX_TEXT))]
        {
            assert!(!is_origin(url), "{url:?}");
        }
    }
}
