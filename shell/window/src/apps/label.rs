//! The shell's own words about an app: its label, and the page that says how it ended.

use super::standing::Standing;
use crate::{Fact, Page, Tone};
use pico_client::ending::Ending;
use pico_client::label::{Label, WEAKER_ISOLATION};
use pico_profile::{Network, text};
use pico_shell_services::files::grants::Grant;
use std::path::{Path, PathBuf};

/// The label gives the date of a verification that is older than this, in seconds.
const STALE: i64 = 24 * 3600;
/// A longer name loses its start, so that the domain's end and the other facts stay in sight.
const MAX_NAME: usize = 36;
/// How much of what an app printed is shown when it crashes.
const CRASH_LINES: usize = 12;

pub fn facts(label: &Label) -> Vec<Fact> {
    let (host, app) = label.name.split_once('/').unwrap_or_default();
    let cut = host.len().saturating_sub(MAX_NAME);
    let name = format!("{}{}/{}", if cut > 0 { "…" } else { "" }, &host[cut..], text::one_line(app, 16));
    let age = label
        .remembered_from
        .filter(|then| jiff::Timestamp::now().as_second() - then > STALE)
        .and_then(|then| jiff::Timestamp::from_second(then).ok());
    let fact = |text: String, brief: &str, tone: Tone| Fact { text, brief: brief.into(), tone };
    let identity = match (&label.unverified_key, age) {
        (Some(key), _) => fact(
            format!("Key {key} · unverified name {name}"),
            &format!("Key {key} · {name} unverified"),
            Tone::Warning,
        ),
        (None, Some(then)) => {
            fact(format!("{name} · last verified by DNSSEC on {}", then.strftime("%F")), &name, Tone::Good)
        }
        (None, None) => fact(format!("{name} · verified by DNSSEC"), &name, Tone::Good),
    };
    let isolation = match label.kvm {
        true => fact("KVM isolation".into(), "KVM", Tone::Good),
        false => fact(WEAKER_ISOLATION.replacen('p', "P", 1), "No KVM", Tone::Warning),
    };
    let rival = label.rival.as_ref().map(|_| {
        fact(
            "Its publisher has changed: this is the release from before".into(),
            "Publisher changed",
            Tone::Warning,
        )
    });
    let imported = label.imported.then(|| fact("Imported from a capsule".into(), "Imported", Tone::Warning));
    [identity, isolation].into_iter().chain(imported).chain(rival).collect()
}

/// Says what an app has been given, and whether it has an update.
pub fn permissions(standing: Option<&Standing>, grants: &[(u32, Grant)]) -> Vec<Fact> {
    let fact = |text: &str, brief: &str, tone: Tone| Fact { text: text.into(), brief: brief.into(), tone };
    let network = standing.and_then(|standing| match standing.network {
        Network::Off => None,
        Network::Internet => Some(fact("Has the Internet", "Internet", Tone::Plain)),
        Network::Local => Some(fact("Has local networks", "Local networks", Tone::Warning)),
    });
    let shared = grants.iter().map(|(_, grant)| Path::new(&grant.host));
    let paths = shared.chain(standing.iter().flat_map(|standing| &standing.documents).map(PathBuf::as_path));
    let names: Vec<_> =
        paths.map(|path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()).collect();
    let listed = text::one_line(&names.join(", "), MAX_NAME);
    let files = (!names.is_empty())
        .then(|| fact(&format!("Has your files: {listed}"), "Has your files", Tone::Warning));
    let update = standing
        .and_then(|standing| standing.update)
        .map(|_| fact("An update is ready", "Update", Tone::Plain));
    [network, files, update].into_iter().flatten().collect()
}

pub fn last_page(ending: &Ending, name: &str, printed: &str, had_started: bool) -> Page {
    let page = |heading: &str, cause: &str, advice: &str, trace: &str| Page::Ended {
        heading: heading.into(),
        cause: cause.into(),
        advice: advice.into(),
        trace: trace.trim_end().into(),
    };
    let split = |text: &str| {
        let mut lines = text::lines(text);
        (lines.next().unwrap_or_default(), lines.collect::<Vec<_>>().join("\n"))
    };
    match ending {
        Ending::Exited(0) => page("The app has finished", "", "", printed),
        Ending::Exited(status) => {
            page(&format!("The app has finished, with status {status}"), "", "", printed)
        }
        Ending::Closed | Ending::Suspended => page("The app was closed", "", "", ""),
        Ending::Crashed(cause) => {
            let (cause, frames) = split(cause);
            let advice = "What it had saved is kept, and nothing else was harmed. If it happens again, tell its publisher.";
            // The last lines are the likeliest to say why, and must be in sight with the frames.
            let printed: Vec<_> = printed.trim_end().lines().collect();
            let last_lines = printed[printed.len().saturating_sub(CRASH_LINES)..].join("\n");
            page("The app has crashed", &cause, advice, format!("{last_lines}\n\n{frames}").trim_start())
        }
        Ending::Refused(cause) if had_started => {
            let (cause, advice) = split(cause);
            page("The app has stopped", &cause, &advice, "")
        }
        Ending::Refused(cause) => {
            let (cause, advice) = split(cause);
            let general = match name {
                "" => "A link looks like pico://example.com/notes.".into(),
                _ => format!("Check the link, or try again later. `picodesk doctor {name}` looks into it."),
            };
            page("This link can't be opened", &cause, if advice.is_empty() { &general } else { &advice }, "")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(link: &str) -> Option<String> {
        let name = link.parse::<pico_names::Link>().ok()?.name();
        Some(facts(&Label { name, kvm: true, ..Label::default() }).remove(0).text)
    }

    #[test]
    fn the_label_shows_the_end_of_the_real_domain_in_plain_letters() {
        let shown = |link: &str| identity(link).map(|text| text.replace(" · verified by DNSSEC", ""));
        assert_eq!(shown("b\u{430}nk.test/app").as_deref(), Some("xn--bnk-6cd.test/app"));
        assert_eq!(shown("\u{202e}tset.knab/app"), None);
        assert_eq!(shown("evil.test/\u{202e}app"), None);
        let long = shown(&format!(
            "bank.test.{}.evil.test/{}",
            ["x".repeat(60), "y".repeat(60)].join("."),
            "a".repeat(63)
        ));
        assert!(
            long.as_ref().is_some_and(|text| text.starts_with("…yyy")
                && text.contains(".evil.test/")
                && text.len() < 64),
            "{long:?}"
        );
    }
}
