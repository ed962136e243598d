//! The signed list of a site's apps, from which `pack --previous` learns what else to carry over, and a visitor what
//! the site offers.
//!
//! `docs/publishing.md` has the format.

use crate::PublisherKey;
use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use pico_names::{AppName, Channel, Key, Origin};
use serde::{Deserialize, Serialize};

const MAGIC: &str = "picodesk-app-list ";
/// A field that readers may ignore needs no new format.
const FORMAT: u32 = 1;
/// The BLAKE3 context under which the list is hashed for signing.
const CONTEXT: &str = "picodesk app list 1";
/// Stands for the origin of an app that was packed with none.
const DEFAULT_ORIGIN: &str = "default";

/// What is known of the origin that a release was packed for.
#[derive(Clone, Debug, PartialEq)]
pub enum PackedOrigin {
    Unknown,
    /// It was given none, so it is served from `https://HOST/pico/`.
    Default,
    Named(Origin),
}

impl From<Option<Origin>> for PackedOrigin {
    fn from(origin: Option<Origin>) -> Self {
        origin.map_or(Self::Default, Self::Named)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: AppName,
    /// The number of the newest release, which is the one that `origin` describes.
    pub release: u64,
    /// How many releases the site keeps on each channel.
    pub kept: u64,
    pub origin: PackedOrigin,
    /// The channels that have a release. It is empty in a list from before there were channels.
    pub channels: Vec<Channel>,
    /// The numbers of the releases that the site has, newest first. It is empty in such a list too.
    pub releases: Vec<u64>,
    /// That of the newest stable release.
    pub description: Option<String>,
}

/// A list whose signature matches its contents. Whether to trust the signer is the caller's to decide.
#[derive(Clone)]
pub struct AppList {
    pub signer: Key,
    pub entries: Vec<Entry>,
    /// The other apps that `publish` has found at its destination. It has no key, so these names aren't signed.
    pub unsigned: Vec<AppName>,
    /// The lines up to the signature, as they were read.
    signed_lines: String,
}

#[derive(Serialize, Deserialize)]
struct Body {
    apps: Vec<StoredEntry>,
}

#[derive(Serialize, Deserialize)]
struct StoredEntry {
    name: String,
    release: u64,
    kept: u64,
    origin: Option<String>,
    #[serde(default)]
    channels: Vec<String>,
    #[serde(default)]
    releases: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

/// The list is in a format that this release must neither read nor replace.
#[derive(Debug, thiserror::Error)]
#[error("it has format {0}, which needs a newer Picodesk")]
pub struct NewerList(u32);

pub fn is_list(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC.as_bytes())
}

impl AppList {
    pub fn sign(entries: Vec<Entry>, key: &PublisherKey) -> Result<Self> {
        let body = serde_json::to_string(&Body { apps: entries.iter().map(StoredEntry::from).collect() })?;
        let signer = key.public();
        let signature = URL_SAFE_NO_PAD.encode(key.sign_message(CONTEXT, body.as_bytes()));
        let signed_lines = format!("{MAGIC}{FORMAT}\n{body}\nsigned {signer} {signature}\n");
        Ok(Self { signer, entries, unsigned: Vec::new(), signed_lines })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        const DAMAGED: &str = "it is damaged";
        let text = String::from_utf8_lossy(bytes);
        let mut lines = text.lines();
        let heading = lines.next().context(DAMAGED)?;
        let format = heading.strip_prefix(MAGIC).and_then(|format| format.parse().ok()).context(DAMAGED)?;
        ensure!(format <= FORMAT, NewerList(format));

        let body = lines.next().context(DAMAGED)?;
        let signed = lines.next().context(DAMAGED)?;
        let (signer, signature) =
            signed.strip_prefix("signed ").and_then(|rest| rest.split_once(' ')).context(DAMAGED)?;
        let signer = pico_names::parse_key(signer).context(DAMAGED)?;
        let signature = URL_SAFE_NO_PAD.decode(signature).ok().and_then(|bytes| bytes.try_into().ok());
        crate::key::verify(&signer.0, CONTEXT, body.as_bytes(), &signature.context(DAMAGED)?)?;

        let stored: Body = serde_json::from_str(body).context(DAMAGED)?;
        let entries = stored.apps.into_iter().map(Entry::try_from).collect::<Result<_>>().context(DAMAGED)?;
        let unsigned = lines.map(|line| line.strip_prefix("also ")?.parse().ok()).collect::<Option<_>>();
        let signed_lines = format!("{heading}\n{body}\n{signed}\n");
        Ok(Self { signer, entries, unsigned: unsigned.context(DAMAGED)?, signed_lines })
    }

    /// Reads a list that is about to be replaced. A damaged one counts as none, and a newer one is an error.
    pub fn parse_to_replace(bytes: &[u8]) -> Result<Option<Self>> {
        match Self::parse(bytes) {
            Ok(list) => Ok(Some(list)),
            Err(error) if error.is::<NewerList>() => Err(error),
            Err(error) => {
                log::warn!("ignoring the site's list of apps: {error:#}");
                Ok(None)
            }
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut text = self.signed_lines.clone();
        text.extend(self.unsigned.iter().map(|name| format!("also {name}\n")));
        text.into_bytes()
    }

    pub fn entry(&self, name: &AppName) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == *name)
    }

    /// Every app that the list names, signed or not.
    pub fn names(&self) -> impl Iterator<Item = &AppName> {
        self.entries.iter().map(|entry| &entry.name).chain(&self.unsigned)
    }
}

impl From<&Entry> for StoredEntry {
    fn from(entry: &Entry) -> Self {
        let origin = match &entry.origin {
            PackedOrigin::Unknown => None,
            PackedOrigin::Default => Some(DEFAULT_ORIGIN.into()),
            PackedOrigin::Named(origin) => Some(origin.to_string()),
        };
        Self {
            name: entry.name.to_string(),
            release: entry.release,
            kept: entry.kept,
            origin,
            channels: entry.channels.iter().map(Channel::to_string).collect(),
            releases: entry.releases.clone(),
            description: entry.description.clone(),
        }
    }
}

impl TryFrom<StoredEntry> for Entry {
    type Error = anyhow::Error;

    fn try_from(stored: StoredEntry) -> Result<Self> {
        let origin = match stored.origin.as_deref() {
            None => PackedOrigin::Unknown,
            Some(DEFAULT_ORIGIN) => PackedOrigin::Default,
            Some(url) => PackedOrigin::Named(url.parse()?),
        };
        Ok(Self {
            name: stored.name.parse()?,
            release: stored.release,
            kept: stored.kept,
            origin,
            channels: stored.channels.iter().map(|channel| channel.parse()).collect::<Result<_, _>>()?,
            releases: stored.releases,
            description: stored.description,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list() -> AppList {
        let origin = PackedOrigin::Named("https://cdn.example.com/apps/".parse().unwrap());
        let entry = Entry {
            name: "notes".parse().unwrap(),
            release: 7,
            kept: 3,
            origin,
            channels: vec![Channel::STABLE, "beta".parse().unwrap()],
            releases: vec![7, 5],
            description: Some("Takes notes".into()),
        };
        AppList::sign(vec![entry], &PublisherKey::generate().unwrap()).unwrap()
    }

    #[test]
    fn list_survives_windows_line_ends() {
        let list = list();
        let text = String::from_utf8(list.encode()).unwrap().replace('\n', "\r\n");
        assert_eq!(AppList::parse(text.as_bytes()).unwrap().entries, list.entries);
    }

    #[test]
    fn no_changed_byte_gives_other_entries() {
        let list = list();
        for index in 0..list.encode().len() {
            let mut bytes = list.encode();
            bytes[index] ^= 1;
            let parsed = AppList::parse(&bytes);
            assert!(!parsed.is_ok_and(|parsed| parsed.entries != list.entries), "byte {index}");
        }
    }
}
