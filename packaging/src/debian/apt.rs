//! Which repositories to use: this machine's, as apt is configured, unless `pico.toml` says otherwise.

use super::control::{self, Paragraph};
use super::mirror::{Mirror, Proxy};
use super::settings::Settings;
use super::signature::Keyring;
use anyhow::{Context, Result, bail};
use reqwest::Url;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What follows a suite's name in those of the repositories that update it.
const UPDATES: [&str; 3] = ["", "-updates", "-security"];

pub struct Repository {
    pub mirror: Mirror,
    pub suite: String,
    /// With none, `main` and any `universe`.
    pub components: Vec<String>,
    pub keyrings: Vec<Keyring>,
    pub checks_expiry: bool,
    /// Its name was made from another suite's, so the mirror may well lack it.
    pub is_guessed: bool,
}

/// A suite, and the repositories that hold it and its updates.
pub struct Sources {
    pub suite: String,
    pub repositories: Vec<Repository>,
}

/// One suite of one entry in apt's sources.
struct AptSource {
    uri: String,
    suite: String,
    components: Vec<String>,
    /// With none, every key that apt trusts.
    keyrings: Vec<Keyring>,
    checks_expiry: bool,
}

/// apt's settings, by their names in lower case.
struct Config(HashMap<String, String>);

impl Sources {
    /// `suite` is the one that `pico.toml` or `pico.lock` names.
    pub fn find(settings: &Settings, suite: Option<&str>) -> Result<Self> {
        let config = Config::load();
        let mut sources = config.sources();
        // Other firms' repositories seldom have both this component and a suite of the distribution's.
        sources.retain(|source| source.components.iter().any(|component| component == "main"));
        let own_suite = own_suite(&sources);
        let Some(suite) = suite.map(String::from).or(own_suite.clone()) else {
            bail!(
                "this machine has no apt sources\nGive `mirror`, `suite` and `keyring` under [linux] in pico.toml."
            );
        };
        let is_listed = sources.iter().any(|source| source.suite == suite);
        let model = if is_listed { Some(suite.clone()) } else { own_suite }.unwrap_or_default();
        sources
            .retain(|source| source.suite.strip_prefix(&model).is_some_and(|rest| UPDATES.contains(&rest)));

        let keyrings = |named: Vec<Keyring>| match &settings.keyring {
            Some(path) => vec![Keyring::File(path.clone())],
            None if named.is_empty() => config.trusted_keyrings(),
            None => named,
        };
        let checks_expiry = config.is_on("acquire::check-valid-until") && config.is_on("acquire::check-date");
        let mut repositories = Vec::new();
        if let Some(url) = &settings.mirror {
            let named = sources.into_iter().flat_map(|source| source.keyrings);
            repositories.push(Repository {
                mirror: Mirror::new(url.clone(), config.proxy(url)),
                suite: suite.clone(),
                components: settings.components.clone(),
                keyrings: keyrings(named.chain(config.trusted_keyrings()).collect()),
                checks_expiry,
                is_guessed: false,
            });
            return Ok(Self { suite, repositories });
        }
        for source in sources {
            let url = mirror_url(&source.uri).context("can't use this machine's apt sources")?;
            let update = &source.suite[model.len()..];
            let has_components = !settings.components.is_empty();
            repositories.push(Repository {
                mirror: Mirror::new(url.clone(), config.proxy(&url)),
                suite: format!("{suite}{update}"),
                components: if has_components { settings.components.clone() } else { source.components },
                keyrings: keyrings(source.keyrings),
                checks_expiry: checks_expiry && source.checks_expiry,
                is_guessed: !is_listed && !update.is_empty(),
            });
        }
        if repositories.is_empty() {
            bail!("this machine has no apt sources\nGive `mirror` and `keyring` under [linux] in pico.toml.");
        }
        Ok(Self { suite, repositories })
    }
}

/// The suite that this machine runs. Its sources may call that by another name, such as `stable`.
fn own_suite(sources: &[AptSource]) -> Option<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let codename = release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    let suites = || sources.iter().map(|source| source.suite.as_str());
    let own = suites().find(|&suite| Some(suite) == codename.map(|name| name.trim_matches('"')));
    let common = || suites().find(|suite| ["testing", "unstable", "sid", "oldstable"].contains(suite));
    own.or_else(common).or_else(|| suites().next()).map(String::from)
}

/// A source may name a file that lists mirrors, of which this takes the first.
fn mirror_url(uri: &str) -> Result<Url> {
    let Some(path) = uri.strip_prefix("mirror+file:") else { return Mirror::parse_url(uri) };
    let list = without_comments(&crate::read_text(Path::new(path))?);
    Mirror::parse_url(list.split_whitespace().next().with_context(|| format!("{path} lists no mirror"))?)
}

impl Config {
    /// A machine with no apt has no settings.
    fn load() -> Self {
        let dump = Command::new("apt-config").args(["dump", "--format", "%f=%v%n"]).output();
        let dump = dump.inspect_err(|error| log::info!("can't run apt-config: {error}"));
        let text = dump.map(|dump| String::from_utf8_lossy(&dump.stdout).into_owned()).unwrap_or_default();
        let settings = text.lines().filter_map(|line| line.split_once('='));
        Self(settings.map(|(name, value)| (name.to_ascii_lowercase(), value.into())).collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether a setting that is on by default is so.
    fn is_on(&self, name: &str) -> bool {
        !self.get(name).is_some_and(is_no)
    }

    /// One of apt's files in `/etc`, and the files with these extensions in one of its folders there.
    fn files(&self, file: &str, folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
        let path = |name: &str| -> Option<PathBuf> {
            let own = self.get(&format!("dir::etc::{name}"))?;
            Some([self.get("dir")?, self.get("dir::etc")?, own].into_iter().collect())
        };
        let entries = path(folder).and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|own| extensions.iter().any(|&known| own == known)));
        paths.sort();
        path(file).into_iter().chain(paths).filter(|path| path.is_file()).collect()
    }

    fn trusted_keyrings(&self) -> Vec<Keyring> {
        self.files("trusted", "trustedparts", &["gpg", "asc"]).into_iter().map(Keyring::File).collect()
    }

    fn sources(&self) -> Vec<AptSource> {
        let mut sources = Vec::new();
        for path in self.files("sourcelist", "sourceparts", &["list", "sources"]) {
            let text = match crate::read_text(&path) {
                Ok(text) => without_comments(&text),
                Err(error) => {
                    log::warn!("one of apt's sources is not used: {error:#}");
                    continue;
                }
            };
            if path.extension().is_some_and(|extension| extension == "sources") {
                sources.extend(control::paragraphs(&text).into_iter().flat_map(sources_in_paragraph));
            } else {
                sources.extend(text.lines().filter_map(source_in_line));
            }
        }
        sources
    }

    fn proxy(&self, url: &Url) -> Proxy {
        let host = url.host_str().unwrap_or_default();
        let for_scheme = |scheme: &str| {
            let for_host = self.get(&format!("acquire::{scheme}::proxy::{host}"));
            for_host.or_else(|| self.get(&format!("acquire::{scheme}::proxy")))
        };
        match for_scheme(url.scheme()).or_else(|| for_scheme("http")) {
            None => Proxy::FromEnvironment,
            Some(proxy) if proxy == "DIRECT" || is_no(proxy) => Proxy::Direct,
            Some(proxy) => Proxy::Url(proxy.into()),
        }
    }
}

fn is_no(value: &str) -> bool {
    ["no", "false", "off", "0"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

fn without_comments(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect()
}

/// Reads `deb [OPTIONS] URI SUITE COMPONENT...`.
fn source_in_line(line: &str) -> Option<AptSource> {
    let (kind, rest) = line.split('#').next()?.trim().split_once(char::is_whitespace)?;
    let (options, rest) = match rest.trim_start().strip_prefix('[') {
        Some(inside) => inside.split_once(']')?,
        None => ("", rest),
    };
    let option = |name: &str| options.split_whitespace().find_map(|option| option.strip_prefix(name));
    if kind != "deb" || option("arch=").is_some_and(|list| !list.split(',').any(|name| name == "amd64")) {
        return None;
    }
    let mut words = rest.split_whitespace().map(String::from);
    Some(AptSource {
        uri: words.next()?,
        suite: words.next()?,
        components: words.collect(),
        keyrings: keyrings_named(option("signed-by=").unwrap_or_default()),
        checks_expiry: !option("check-valid-until=").is_some_and(is_no),
    })
}

fn sources_in_paragraph(entry: Paragraph<'_>) -> Vec<AptSource> {
    let is_for_amd64 =
        entry.get("Architectures").is_none() || entry.words("Architectures").any(|name| name == "amd64");
    let is_binary = entry.words("Types").any(|kind| kind == "deb");
    if !is_binary || !is_for_amd64 || entry.get("Enabled").is_some_and(is_no) {
        return Vec::new();
    }
    let source = |uri: &str, suite: &str| AptSource {
        uri: uri.into(),
        suite: suite.into(),
        components: entry.words("Components").map(String::from).collect(),
        keyrings: keyrings_named(entry.get("Signed-By").unwrap_or_default()),
        checks_expiry: !entry.get("Check-Valid-Until").is_some_and(is_no),
    };
    entry.words("URIs").flat_map(|uri| entry.words("Suites").map(move |suite| source(uri, suite))).collect()
}

/// `Signed-By` holds paths, or the keys themselves. A fingerprint there is taken for a path, and so fails.
fn keyrings_named(value: &str) -> Vec<Keyring> {
    if value.contains("-----BEGIN") {
        return vec![Keyring::Inline(value.into())];
    }
    let paths = value.split([',', ' ', '\t', '\n']).filter(|path| !path.is_empty());
    paths.map(|path| Keyring::File(path.into())).collect()
}
