//! `pico.lock`, which pins each package by its hash. It names no mirror, so it works with any.

use super::catalogue::Package;
use super::settings::Settings;
use super::{control, store};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FORMAT: u32 = 1;
const HEADING: &str =
    "# Picodesk wrote this file. Commit it. `picodesk lock --update` moves to the newest packages.\n";

#[derive(Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    /// Who publishes the packages, such as `Debian`.
    pub distribution: String,
    pub suite: String,
    /// Whether the packages include an X server.
    pub graphical: bool,
    /// What `pico.toml` said when they were chosen.
    asked: Asked,
    #[serde(default, rename = "package")]
    pub pins: Vec<Pin>,
}

/// The settings that bear on the choice of packages.
#[derive(Serialize, Deserialize)]
struct Asked {
    packages: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    without: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    components: Vec<String>,
    graphical: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub version: String,
    /// The source package's name, if it differs.
    source: Option<String>,
    /// The source package's version, if it differs.
    source_version: Option<String>,
    /// The repository that it came from, such as `bookworm-security`.
    pub suite: String,
    /// Its path in a mirror.
    pub file: String,
    pub size: u64,
    pub sha256: String,
}

impl Lock {
    pub fn new(
        settings: &Settings,
        distribution: &str,
        suite: &str,
        graphical: bool,
        pins: Vec<Pin>,
    ) -> Self {
        let asked = Asked::of(settings);
        Self {
            format: FORMAT,
            distribution: distribution.into(),
            suite: suite.into(),
            graphical,
            asked,
            pins,
        }
    }

    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if !path.exists() {
            return Ok(None);
        }
        let shown = path.display();
        let damaged =
            || format!("{shown} is damaged\nRestore it, or delete it to choose the packages afresh.");
        let text = crate::read_text(path)?;
        let Versioned { format } = toml::from_str(&text).with_context(damaged)?;
        ensure!(format <= FORMAT, "{shown} has format {format}, which needs a newer Picodesk");
        let mut lock: Self = toml::from_str(&text).with_context(damaged)?;
        lock.pins.iter().try_for_each(Pin::check).with_context(damaged)?;
        lock.pins.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(Some(lock))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        crate::write_whole(path, format!("{HEADING}{}", toml::to_string(self)?).as_bytes(), 0o666)
    }

    /// Whether these settings still ask for what is pinned.
    pub fn answers(&self, settings: &Settings) -> bool {
        let asked = Asked::of(settings);
        self.asked.packages == asked.packages
            && self.asked.without == asked.without
            && self.asked.components == asked.components
            && settings.suite.as_ref().is_none_or(|suite| *suite == self.suite)
            && settings.graphical.map_or(self.asked.graphical.is_none(), |wish| wish == self.graphical)
    }
}

impl Asked {
    fn of(settings: &Settings) -> Self {
        Self {
            packages: settings.packages.clone(),
            without: settings.without.clone(),
            components: settings.components.clone(),
            graphical: settings.graphical,
        }
    }
}

impl Pin {
    pub fn of(package: &Package<'_>) -> Result<Self> {
        // The field is `NAME`, or `NAME (VERSION)`.
        let mut source = package.fields.words("Source").map(|word| word.trim_matches(['(', ')']).to_owned());
        let pin = Self {
            name: package.name.into(),
            version: package.version.into(),
            source: source.next(),
            source_version: source.next(),
            suite: package.index.suite.clone(),
            file: package.fields.require("Filename")?.trim_start_matches("./").into(),
            size: package.fields.require("Size")?.parse().context("its Size is not a number")?,
            sha256: package.fields.require("SHA256")?.into(),
        };
        pin.check()?;
        Ok(pin)
    }

    pub fn source(&self) -> &str {
        self.source.as_ref().unwrap_or(&self.name)
    }

    pub fn source_version(&self) -> &str {
        self.source_version.as_ref().unwrap_or(&self.version)
    }

    /// These values go into paths, URLs and the landing page.
    fn check(&self) -> Result<()> {
        for name in [&self.name, self.source()] {
            ensure!(control::is_package_name(name), "{name:?} is not a package's name");
        }
        for version in [&self.version, self.source_version()] {
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".+-:~".contains(letter);
            ensure!(!version.is_empty() && version.chars().all(is_plain), "{version:?} is not a version");
        }
        ensure!(store::is_sha256(&self.sha256), "{:?} is not a SHA-256 hash", self.sha256);
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains(char::is_control);
        ensure!(self.file.split('/').all(is_name), "{:?} is not a path inside a mirror", self.file);
        Ok(())
    }
}
