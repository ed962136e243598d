//! Fetches the lists of a suite's packages. A signed `InRelease` has their hashes, and they have the packages'.

use super::apt::{Repository, Sources};
use super::control::Paragraph;
use super::mirror::Expected;
use super::signature;
use super::store::{self, Item, Store};
use anyhow::{Context, Result, bail, ensure};
use std::io::Read;

const MAX_RELEASE: u64 = 16 << 20;
const MAX_INDEX: u64 = 512 << 20;
/// The names that a list may have, the most compact first.
const INDEX_NAMES: [&str; 3] = ["Packages.xz", "Packages.gz", "Packages"];

/// The packages of one component of one repository.
pub struct Index {
    /// The repository's suite, such as `bookworm-security`.
    pub suite: String,
    /// Who publishes it, such as `Debian`.
    pub distribution: String,
    pub text: String,
}

pub fn fetch_all(sources: &Sources, store: &Store) -> Result<Vec<Index>> {
    let mut indexes = Vec::new();
    for repository in &sources.repositories {
        let Some(text) = fetch_release(repository, store)? else { continue };
        let release = Paragraph(&text);
        let mut components = repository.components.clone();
        if components.is_empty() {
            components.push("main".into());
            components.extend(release.words("Components").find(|&name| name == "universe").map(String::from));
        }
        for component in components {
            indexes.push(Index {
                suite: repository.suite.clone(),
                distribution: release.get("Origin").unwrap_or_default().into(),
                text: fetch_index(repository, release, &component, store)?,
            });
        }
    }
    Ok(indexes)
}

/// `None` if the mirror lacks a repository whose name was a guess.
fn fetch_release(repository: &Repository, store: &Store) -> Result<Option<String>> {
    let Repository { mirror, suite, .. } = repository;
    let path = format!("dists/{suite}/InRelease");
    let Some(mut file) = mirror.fetch(&path, MAX_RELEASE, store.scratch()?)? else {
        ensure!(repository.is_guessed, "{mirror} has no signed suite named {suite}: {path} is missing");
        return Ok(None);
    };
    let mut signed = Vec::new();
    file.read_to_end(&mut signed)?;
    let check = || {
        let text = signature::verify(&signed, &repository.keyrings)?;
        check_release(repository, Paragraph(&text))?;
        anyhow::Ok(text)
    };
    check().map(Some).with_context(|| format!("can't trust the signature on {mirror}/{path}"))
}

/// A mirror could otherwise pass off another suite, or an old state of this one, that the same key has signed.
fn check_release(repository: &Repository, release: Paragraph<'_>) -> Result<()> {
    let names = [release.get("Codename"), release.get("Suite")];
    if !names.contains(&Some(&repository.suite)) {
        bail!("it is for the suite {}", names.into_iter().flatten().next().unwrap_or("with no name"));
    }
    if let Some(limit) = release.get("Valid-Until").filter(|_| repository.checks_expiry) {
        let expiry = jiff::fmt::rfc2822::parse(&limit.replace("UTC", "+0000"))
            .with_context(|| format!("its expiry, {limit:?}, is not a date"))?;
        ensure!(jiff::Timestamp::now() <= expiry.timestamp(), "it expired on {limit}");
    }
    Ok(())
}

fn fetch_index(
    repository: &Repository,
    release: Paragraph<'_>,
    component: &str,
    store: &Store,
) -> Result<String> {
    let Repository { mirror, suite, .. } = repository;
    let folder = format!("{component}/binary-amd64");
    let listed = |name| Some((name, listed_file(release, &format!("{folder}/{name}"))?));
    let Some((name, expected)) = INDEX_NAMES.into_iter().find_map(listed) else {
        bail!("{suite}, at {mirror}, has no component {component} for amd64");
    };
    let path = format!("dists/{suite}/{folder}/{name}");
    let fetch = || {
        let mut file = None;
        // A name by hash goes on meaning the same file while the mirror is being updated.
        if release.get("Acquire-By-Hash") == Some("yes") {
            let by_hash = format!("dists/{suite}/{folder}/by-hash/SHA256/{}", expected.sha256);
            file = mirror.fetch_checked(&by_hash, &expected, store.scratch()?)?;
        }
        if file.is_none() {
            file = mirror.fetch_checked(&path, &expected, store.scratch()?)?;
        }
        let mut file = file.with_context(|| format!("{mirror}/{path} is missing"))?;
        let kept = store.put(expected.sha256, Item::Index, &mut store::decompress(name, &mut file)?);
        kept.with_context(|| format!("can't use {mirror}/{path}"))
    };
    let bytes = store.get(expected.sha256, Item::Index).map_or_else(fetch, Ok)?;
    ensure!(bytes.size <= MAX_INDEX, "{mirror}/{path} is larger than the limit of 512 MiB");
    let text = String::from_utf8(bytes.read_up_to(MAX_INDEX)?);
    Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn listed_file<'a>(release: Paragraph<'a>, path: &str) -> Option<Expected<'a>> {
    release.get("SHA256")?.lines().find_map(|line| {
        let [sha256, size, name] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        (name == path && store::is_sha256(sha256)).then_some(Expected { size: size.parse().ok()?, sha256 })
    })
}
