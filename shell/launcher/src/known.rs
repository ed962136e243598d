//! The apps that this profile has launched: what lets them open offline, and what pins their publishers.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use pico_abi::AppId;
use pico_kernel::{BootError, Verified};
use pico_names::{AppName, Host, Key, Link, Origin, Record};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;

/// Who says that the key belongs to the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Dnssec,
    /// Only the link itself.
    Link,
}

/// One release of an app, under one name.
#[derive(Clone)]
pub struct App {
    host: Host,
    name: AppName,
    pub origin: Origin,
    pub provenance: Provenance,
    pub verified_at: Timestamp,
    /// The fingerprint of an unrelated key, if one has since taken the name.
    pub rival: Option<String>,
    boot: Verified,
}

impl App {
    pub(crate) fn new(link: &Link, origin: Origin, provenance: Provenance, boot: Vec<u8>) -> Result<Self> {
        let is_page = boot.trim_ascii_start().starts_with(b"<");
        let boot = Verified::verify(boot).map_err(|error: BootError| {
            let advice = if is_page {
                "It is a web page: the origin may be wrong, or this network may want you to sign in."
            } else {
                "Nothing was started."
            };
            anyhow::anyhow!("{error}\n{advice}")
        })?;
        Ok(Self {
            host: link.host.clone(),
            name: link.app.clone(),
            origin,
            provenance,
            verified_at: Timestamp::now(),
            rival: None,
            boot,
        })
    }

    /// Another release of the same app. It is not for remembering: only its signature has been checked.
    pub fn with_boot(&self, boot: Vec<u8>) -> Result<Self> {
        let other = Self { boot: Verified::verify(boot)?, ..self.clone() };
        ensure!(
            other.id() == self.id(),
            "it is another publisher's app than the {} that this profile knows",
            self.link().name()
        );
        Ok(other)
    }

    pub fn verified(&self) -> &Verified {
        &self.boot
    }

    pub fn id(&self) -> AppId {
        self.verified().app_id()
    }

    pub fn release(&self) -> u64 {
        self.verified().block().release
    }

    pub fn key(&self) -> Key {
        Key(self.verified().block().current_key())
    }

    pub(crate) fn keys(&self) -> Vec<Key> {
        self.verified().block().keys().map(Key).collect()
    }

    /// A link that opens it again.
    pub fn link(&self) -> Link {
        let keyed = self.keyed_link();
        Link::new(keyed.host, keyed.app, keyed.record.filter(|_| self.provenance == Provenance::Link))
    }

    /// A link that names this publisher's app and no other.
    pub fn keyed_link(&self) -> Link {
        let record = Record { key: self.key(), origin: Some(self.origin.clone()) };
        Link::new(self.host.clone(), self.name.clone(), Some(record))
    }

    /// Whether this is what a link asks for. A plain link never means an app that only its own link vouched for.
    pub fn is_named_by(&self, link: &Link) -> bool {
        (&self.host, &self.name) == (&link.host, &link.app)
            && self.answers_to(link)
            && (link.record.is_some() || self.provenance == Provenance::Dnssec)
    }

    /// Whether a link's key, if it has one, is one of this publisher's.
    pub fn answers_to(&self, link: &Link) -> bool {
        link.record.as_ref().is_none_or(|record| self.keys().contains(&record.key))
    }
}

/// A file's first line, in JSON. The boot block follows.
#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    origin: String,
    provenance: Provenance,
    verified_at: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rival: Option<String>,
}

/// The profile's folder. Each app has a file at `apps/HOST/APP`. If its name passes to another publisher while it
/// has data, that moves to `former/HOST/APP/ID`.
pub struct KnownApps(pub PathBuf);

impl KnownApps {
    pub fn get(&self, link: &Link) -> Result<Option<App>> {
        let path = self.path(link);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => bytes
                .map_err(anyhow::Error::new)
                .and_then(|bytes| parse(link, &bytes))
                .map(Some)
                .with_context(|| {
                    format!(
                        "can't use {}, which `picodesk apps remove {}` would forget",
                        path.display(),
                        link.name()
                    )
                }),
        }
    }

    pub fn put(&self, app: &App) -> Result<()> {
        let link = app.link();
        if let Some(old) = self.get(&link)?.filter(|old| old.id() != app.id() && self.has_data(old.id())) {
            Self::write(&self.former_path(&old), &old)?;
        }
        Self::write(&self.path(&link), app).and_then(|()| self.remove_former(app))
    }

    pub fn anchors(&self) -> PathBuf {
        self.0.join("anchors")
    }

    pub fn has_data(&self, app: AppId) -> bool {
        self.anchors().join(hex(app)).exists()
    }

    /// The apps that had this name before another publisher did, and still have data.
    pub fn former(&self, link: &Link) -> Vec<App> {
        let files = fs::read_dir(self.0.join("former").join(link.name())).into_iter().flatten();
        files.filter_map(|file| parse(link, &fs::read(file.ok()?.path()).ok()?).ok()).collect()
    }

    pub fn remove_former(&self, app: &App) -> Result<()> {
        remove_with_empty_folders(&self.former_path(app), 2).map(drop)
    }

    /// Under every name, present or former.
    pub fn with_id(&self, id: AppId) -> Vec<App> {
        let former = self.names("former").into_iter().flat_map(|link| self.former(&link));
        self.list().into_iter().chain(former).filter(|app| app.id() == id).collect()
    }

    fn write(path: &Path, app: &App) -> Result<()> {
        let heading = Heading {
            format: FORMAT,
            origin: app.origin.to_string(),
            provenance: app.provenance,
            verified_at: app.verified_at.as_second(),
            rival: app.rival.clone(),
        };
        let contents = [&serde_json::to_vec(&heading)?[..], b"\n", app.verified().bytes()].concat();
        pico_packaging::write_whole(path, &contents, 0o600)
    }

    /// Returns whether the app was known.
    pub fn remove(&self, link: &Link) -> Result<bool> {
        remove_with_empty_folders(&self.path(link), 1)
    }

    /// In order of name, leaving out any that can't be read.
    pub fn list(&self) -> Vec<App> {
        self.names("apps").iter().filter_map(|link| self.get(link).ok()?).collect()
    }

    fn names(&self, shelf: &str) -> Vec<Link> {
        let names = |folder: PathBuf| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        };
        let shelf = self.0.join(shelf);
        let mut links: Vec<_> = names(shelf.clone())
            .flat_map(|host| names(shelf.join(&host)).map(move |app| format!("{host}/{app}")))
            .collect();
        links.sort();
        links.iter().filter_map(|link| link.parse().ok()).collect()
    }

    fn path(&self, link: &Link) -> PathBuf {
        self.0.join("apps").join(link.name())
    }

    fn former_path(&self, app: &App) -> PathBuf {
        self.0.join("former").join(app.link().name()).join(hex(app.id()))
    }
}

pub(crate) fn hex(app: AppId) -> String {
    app.0.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns whether the file was there.
pub(crate) fn remove_with_empty_folders(path: &Path, levels: usize) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => {
            path.ancestors().skip(1).take(levels).for_each(|folder| _ = fs::remove_dir(folder));
            Ok(removed.map(|()| true)?)
        }
    }
}

fn parse(link: &Link, bytes: &[u8]) -> Result<App> {
    let (line, boot) =
        bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').context("it is damaged")? + 1);
    let heading: Heading = parse_versioned(line, FORMAT)?;
    let app = App::new(link, heading.origin.parse()?, heading.provenance, boot.to_vec())?;
    Ok(App { verified_at: Timestamp::from_second(heading.verified_at)?, rival: heading.rival, ..app })
}

/// JSON whose `format` is no later than `newest`.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(json: &[u8], newest: u32) -> Result<T> {
    let value: serde_json::Value = serde_json::from_slice(json).context("it is damaged")?;
    ensure!(
        value["format"].as_u64().is_none_or(|format| format <= newest.into()),
        "it has format {}, which needs a newer Picodesk",
        value["format"]
    );
    serde_json::from_value(value).context("it is damaged")
}
