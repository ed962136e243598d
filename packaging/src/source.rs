//! What a publisher hands to `pack`: a module, or a folder with `pico.toml`.

use crate::debian::{self, Locking, PackageSource, Workshop};
use crate::description::{self, MAX_ICON, MAX_TITLE};
use crate::selection::{Rules, Selection};
use crate::{Description, Files, credentials};
use anyhow::{Context, Result, bail, ensure};
use pico_image::{Launch, MAX_PART};
use pico_names::{AppName, Host, Origin};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Has the Linux runtime start an X server before the app.
const DESKTOP: &str = "PICODESK_DESKTOP=x11";

pub struct Source {
    pub name: AppName,
    pub title: String,
    /// The publisher's own name for this release: one line, of up to 64 bytes.
    pub version: Option<String>,
    /// One line, of up to 512 bytes.
    pub description: Option<String>,
    /// The media types that the app opens, in lower case: up to 2,048 bytes, counting one more for each.
    pub opens: Vec<String>,
    pub launch: Launch,
    /// A PNG file's bytes.
    pub icon: Option<Vec<u8>>,
    /// `None` if there is no icon, or it can't be decoded.
    pub small_icon: Option<Vec<u8>>,
    /// For a Linux app, this is `pico.toml`, and `wasm` is empty.
    pub module: PathBuf,
    pub wasm: Vec<u8>,
    /// A Linux app has these. It needs [`Source::add_packages`] before it can be packed.
    pub linux: Option<debian::Settings>,
    /// What a Linux app's packages were built from.
    pub packages: Vec<PackageSource>,
    pub files: Files,
    /// The hosts that `pico.toml` names, if any.
    pub hosts: Vec<Host>,
    /// The origin that `pico.toml` names.
    pub origin: Option<Origin>,
}

impl Source {
    /// `name` overrides the one that the source gives.
    pub fn load(path: &Path, name: Option<AppName>) -> Result<Self> {
        Self::load_for_site(path, name, None)
    }

    /// `site` is the folder that the app will be packed into, which is never one of its files.
    pub fn load_for_site(path: &Path, name: Option<AppName>, site: Option<&Path>) -> Result<Self> {
        let named = |own: &str| {
            name.map_or_else(|| own.parse().context("the app needs another name, which --name can give"), Ok)
        };
        if !path.is_dir() && !path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("pico.toml")) {
            let wasm = read(path, MAX_PART)?;
            let name = named(&path.file_stem().unwrap_or_default().to_string_lossy())?;
            return Ok(Self {
                title: name.to_string(),
                name,
                version: None,
                description: None,
                opens: Vec::new(),
                launch: Launch::default(),
                icon: None,
                small_icon: None,
                module: path.into(),
                wasm,
                linux: None,
                packages: Vec::new(),
                files: Files::default(),
                hosts: Vec::new(),
                origin: None,
            });
        }
        let toml = Description::load(path)?;
        let name = toml.at(&toml.name, named)?;
        let linux = debian::Settings::of(&toml)?;
        let module = if linux.is_some() { toml.file().into() } else { toml.module_path() };
        let wasm = match linux {
            Some(_) => Vec::new(),
            None => toml.at(toml.module.as_ref().unwrap_or(&toml.name), |_| read(&module, MAX_PART))?,
        };
        let title = |title: &str| {
            (title.len() <= MAX_TITLE)
                .then(|| title.into())
                .context("the title is longer than the limit of 256 bytes")
        };
        let title: Option<String> = toml.title.as_ref().map(|value| toml.at(value, title)).transpose()?;
        let title = title.filter(|title| !title.trim().is_empty()).unwrap_or_else(|| name.to_string());
        let icon = |path: &str| {
            Some(read(&toml.path(path), MAX_ICON)?)
                .filter(|icon| icon.starts_with(b"\x89PNG"))
                .context("the icon is not a PNG file")
        };
        let icon = toml.icon.as_ref().map(|value| toml.at(value, icon)).transpose()?;
        let small_icon = icon.as_deref().and_then(crate::icon::shrink);
        let hosts = toml.hosts()?;
        let origin = toml.origin.as_ref().map(|value| toml.at(value, |url| Ok(url.parse()?))).transpose()?;
        let version = toml.checked_version()?;
        let description = toml.checked_description()?;
        let opens = toml.file_types()?;
        let launch = toml.launch()?;
        let rules = Rules::new(&toml, site)?;
        let files = match &toml.files {
            Some(value) => {
                let folder = toml.at(value, |path| find_folder(&toml.path(path)))?;
                Files::check(Selection::of(&folder, &rules)?)?
            }
            None => Files::default(),
        };
        Ok(Self {
            name,
            title,
            version,
            description,
            opens,
            launch,
            icon,
            small_icon,
            module,
            wasm,
            linux,
            packages: Vec::new(),
            files,
            hosts,
            origin,
        })
    }

    /// Builds a Linux app's root around its files. Returns whether its packages had to be chosen afresh.
    pub fn add_packages(&mut self, workshop: &Workshop<'_>, locking: Locking) -> Result<bool> {
        let Some(settings) = &self.linux else { return Ok(false) };
        let assembly = debian::assemble(settings, &self.files, workshop, locking)?;
        self.launch.arguments.splice(..0, assembly.command);
        if assembly.is_graphical {
            self.launch.environment.push(DESKTOP.into());
        }
        description::check_size(&self.launch)?;
        self.files.set_root(assembly.root);
        self.packages = assembly.sources;
        Ok(assembly.is_newly_locked)
    }

    /// Whether this is a Linux app with an X server.
    pub fn has_desktop(&self) -> bool {
        self.launch.environment.iter().any(|variable| variable == DESKTOP)
    }
}

fn find_folder(path: &Path) -> Result<PathBuf> {
    let folder = path.canonicalize().with_context(|| format!("can't read the folder {}", path.display()))?;
    ensure!(folder.is_dir(), "`files` must name a folder, and {} is not one", path.display());
    Ok(folder)
}

/// Reads a module or an icon, which is published just as it is.
fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let shown = path.display();
    let too_large = || format!("{shown} is larger than the limit of {} KiB", limit >> 10);
    let file = File::open(path).with_context(|| format!("can't read {shown}"))?;
    ensure!(file.metadata()?.len() <= limit, too_large());
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).with_context(|| format!("can't read {shown}"))?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    if let Some(credential) = credentials::Detector::new()?.picodesk_key_in(&bytes) {
        bail!("{shown} holds {}, which must stay secret", credential.what);
    }
    Ok(bytes)
}
