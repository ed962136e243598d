//! Makes a project for one package, from what the package says of itself.

use super::apt::Sources;
use super::catalogue::Catalogue;
use super::control::{Paragraph, Relation};
use super::desktop::{self, DesktopEntry};
use super::lock::Lock;
use super::package::Package;
use super::settings::Settings;
use super::workshop::Workshop;
use super::{choice, index, install, programs};
use crate::description::{MAX_DESCRIPTION, MAX_ICON, MAX_TITLE, MAX_VERSION};
use crate::root::{Owner, Tree};
use anyhow::{Context, Result, bail};
use pico_image::{MAX_OPENS, is_file_type};
use pico_names::AppName;
use std::path::Path;

pub struct Project {
    /// The text of `pico.toml`.
    description: String,
    icon: Option<Vec<u8>>,
    lock: Lock,
    /// What the publisher should check.
    pub notes: Vec<String>,
}

impl Project {
    pub fn for_package(app: &AppName, name: &str, workshop: &Workshop<'_>) -> Result<Self> {
        let mut settings = Settings::for_package(name)?;
        let name = settings.packages[0].clone();
        let store = workshop.store()?;
        let sources = Sources::find(&settings, None)?;
        (workshop.progress)(format!("Reading the packages of {}", sources.suite));
        let indexes = index::fetch_all(&sources, &store)?;
        let catalogue = Catalogue::new(&indexes)?;
        let plain = choice::choose(&catalogue, &settings, &sources.suite, false)?;
        let Some(position) = plain.pins.iter().position(|pin| pin.name == name) else {
            let providers = catalogue.candidates(Relation::any_version(&name));
            let mut names: Vec<&str> = providers.into_iter().map(|id| catalogue.get(id).name).collect();
            names.dedup();
            bail!("{name} is a virtual package\nName one of those that provide it: {}.", names.join(", "));
        };
        let packages = workshop.fetch(&settings, &plain.suite, &plain.pins)?;
        let tree = install::install(&packages)?;
        let owner = Owner(position);
        let package = &packages[position];

        let mut notes = Vec::new();
        let entry = best_entry(&tree, &packages, owner)?;
        let mut command = match &entry {
            Some(entry) => entry.command.clone(),
            None => vec![main_program(&tree, &name, owner, &mut notes)?],
        };
        command[0] = programs::require(&tree, &command[0], &[owner])?;
        let icon = entry.as_ref().map(|entry| entry.png_icon(&tree, MAX_ICON)).transpose()?.flatten();
        if icon.is_none() && entry.as_ref().is_some_and(|entry| !entry.icon.is_empty()) {
            notes.push(format!(
                "{name} has no icon in PNG, so the app has none\nName one with `icon` in pico.toml."
            ));
        }
        let graphical = entry.as_ref().is_some_and(|entry| !entry.wants_terminal);
        if entry.is_none()
            && Paragraph(&package.control).words("Depends").any(|word| word.starts_with("libx11-6"))
        {
            notes.push(format!(
                "{name} has no desktop entry\nIf it opens windows, set `graphical = true` in pico.toml."
            ));
        }
        settings.graphical = Some(graphical);
        let lock = choice::choose(&catalogue, &settings, &sources.suite, graphical)?;

        let mut text = describe(app, package, entry.as_ref());
        if icon.is_some() {
            text += &line("icon", "icon.png");
        }
        text += "\n[linux]\n";
        text += &line("packages", vec![name]);
        text += &line("command", command);
        text += &line("graphical", graphical);
        Ok(Self { description: text, icon, lock, notes })
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let write = |name: &str, bytes: &[u8]| crate::write_whole(&folder.join(name), bytes, 0o666);
        write("pico.toml", self.description.as_bytes())?;
        write(".gitignore", b"/site\n*.key\n")?;
        if let Some(icon) = &self.icon {
            write("icon.png", icon)?;
        }
        self.lock.save(&folder.join("pico.lock"))
    }
}

/// The package's own entry, or one for its program that is in another package from the same source.
fn best_entry(tree: &Tree, packages: &[Package], owner: Owner) -> Result<Option<DesktopEntry>> {
    let pin = &packages[owner.0].pin;
    let has_programs = !programs::owned_by(tree, owner).is_empty();
    let is_namesake = |entry: &DesktopEntry| entry.command[0].rsplit('/').next() == Some(&pin.name);
    let is_relevant = |entry: &DesktopEntry| {
        let Some(program) = programs::find(tree, &entry.command[0]) else { return false };
        let is_sibling = packages.get(entry.owner.0).is_some_and(|other| other.pin.source() == pin.source());
        let is_for_package = program.entry.owner == owner || is_namesake(entry) || !has_programs;
        let is_viewer = is_namesake(entry) && !entry.wants_terminal;
        (entry.is_in_menu || is_viewer) && (entry.owner == owner || is_sibling && is_for_package)
    };
    let entries = desktop::entries(tree)?.into_iter().filter(is_relevant);
    Ok(entries.min_by_key(|entry| {
        (!entry.is_in_menu, entry.owner != owner, !is_namesake(entry), entry.command.len())
    }))
}

/// The program that is named like the package, or else the likeliest of the package's own.
fn main_program(tree: &Tree, package: &str, owner: Owner, notes: &mut Vec<String>) -> Result<String> {
    if programs::find(tree, package).is_some() {
        return Ok(package.into());
    }
    let names = programs::owned_by(tree, owner);
    let is_alike = |name: &str| package.starts_with(name) || name.starts_with(package);
    let best = names.iter().min_by_key(|name| (!is_alike(name), name.len()));
    let best =
        best.with_context(|| format!("{package} has no program to run\nName a package that has one."))?;
    if names.len() > 1 {
        notes.push(format!("of the {} programs in {package}, the app runs {best}\nChange `command` in pico.toml for another.", names.len()));
    }
    Ok((*best).into())
}

/// The keys that say what the app is.
fn describe(app: &AppName, package: &Package, entry: Option<&DesktopEntry>) -> String {
    let summary = Paragraph(&package.control).get("Description").and_then(|text| text.lines().next());
    let title = entry.map(|entry| entry.name.as_str()).filter(|name| !name.is_empty());
    let comment = entry.map(|entry| entry.comment.as_str()).filter(|comment| !comment.is_empty());
    let cut =
        |text: &str, limit: usize| text[..text.floor_char_boundary(limit)].replace(char::is_control, " ");
    let mut text = line("name", app.as_str());
    text += &line("title", cut(title.unwrap_or(&package.pin.name), MAX_TITLE));
    text += &line("version", cut(upstream_version(&package.pin.version), MAX_VERSION));
    text += &line("description", cut(comment.or(summary).unwrap_or_default(), MAX_DESCRIPTION));

    let mut opens: Vec<&str> = Vec::new();
    let mut size = 0;
    for name in entry.iter().flat_map(|entry| &entry.file_types) {
        // An entry also lists the schemes of links that it takes, as if they were types of file.
        if is_file_type(name) && !opens.contains(&name.as_str()) && size + name.len() < MAX_OPENS {
            size += name.len() + 1;
            opens.push(name);
        }
    }
    if !opens.is_empty() {
        text += &line("opens", opens);
    }
    text
}

/// Without Debian's epoch, revision, or mark of repacking.
fn upstream_version(version: &str) -> &str {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    let version = version.rsplit_once('-').map_or(version, |(upstream, _)| upstream);
    ["+dfsg", "~dfsg", "+ds"].iter().find_map(|mark| Some(version.split_once(mark)?.0)).unwrap_or(version)
}

fn line(key: &str, value: impl Into<toml::Value>) -> String {
    format!("{key} = {}\n", value.into())
}
