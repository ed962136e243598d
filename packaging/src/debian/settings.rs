//! The table `[linux]` of `pico.toml`, checked.

use super::control;
use super::mirror::Mirror;
use crate::description::{Description, Linux, Value};
use anyhow::{Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use reqwest::Url;
use std::path::PathBuf;

/// What most users never read: manuals, and translations into other languages than theirs.
const ON_DEMAND: [&str; 12] = [
    "/usr/share/**/doc/",
    "/usr/share/**/help/",
    "/usr/share/bug/",
    "/usr/share/doc-base/",
    "/usr/share/gtk-doc/",
    "/usr/share/info/",
    "/usr/share/lintian/",
    "/usr/share/man/",
    "/usr/share/**/*.mo",
    "/usr/share/**/*.qm",
    "/usr/lib/locale/*/",
    "!/usr/lib/locale/C.*/",
];

#[derive(Clone)]
pub struct Settings {
    /// Sorted, as are the next two.
    pub(super) packages: Vec<String>,
    pub(super) without: Vec<String>,
    pub(super) components: Vec<String>,
    /// The program, and then its arguments.
    pub(super) command: Vec<String>,
    pub(super) graphical: Option<bool>,
    pub(super) suite: Option<String>,
    pub(super) mirror: Option<Url>,
    pub(super) keyring: Option<PathBuf>,
    pub(super) on_demand: Gitignore,
    pub(super) lock_file: PathBuf,
}

impl Settings {
    /// `None` if the app is not a Linux one.
    pub fn of(toml: &Description) -> Result<Option<Self>> {
        let Some(linux) = &toml.linux else { return Ok(None) };
        if let Some(module) = &toml.module {
            toml.at(module, |_| -> Result<()> {
                anyhow::bail!("an app has `module` or [linux], and not both")
            })?;
        }
        let names = |values: &[Value], check: fn(&str) -> Result<String>| {
            let mut names = values.iter().map(|value| toml.at(value, check)).collect::<Result<Vec<_>>>()?;
            names.sort();
            names.dedup();
            anyhow::Ok(names)
        };
        let keyring = |path: &str| {
            let path = toml.path(path);
            ensure!(path.is_file(), "there is no file {}", path.display());
            Ok(path)
        };
        let mut on_demand = default_on_demand()?;
        for value in &linux.on_demand {
            toml.at(value, |pattern| Ok(on_demand.add_line(None, pattern.trim()).map(drop)?))?;
        }
        Ok(Some(Self {
            packages: names(&linux.packages, package_name)?,
            without: names(&linux.without, package_name)?,
            components: names(&linux.components, folder_name)?,
            command: command(toml, linux)?,
            graphical: linux.graphical,
            suite: linux.suite.as_ref().map(|value| toml.at(value, folder_name)).transpose()?,
            mirror: linux.mirror.as_ref().map(|value| toml.at(value, Mirror::parse_url)).transpose()?,
            keyring: linux.keyring.as_ref().map(|value| toml.at(value, keyring)).transpose()?,
            on_demand: on_demand.build()?,
            lock_file: toml.file().with_file_name("pico.lock"),
        }))
    }

    /// For one package, from this machine's sources.
    pub(super) fn for_package(name: &str) -> Result<Self> {
        Ok(Self {
            packages: vec![package_name(name)?],
            without: Vec::new(),
            components: Vec::new(),
            command: Vec::new(),
            graphical: None,
            suite: None,
            mirror: None,
            keyring: None,
            on_demand: Gitignore::empty(),
            lock_file: PathBuf::new(),
        })
    }
}

fn default_on_demand() -> Result<GitignoreBuilder> {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in ON_DEMAND {
        builder.add_line(None, pattern)?;
    }
    Ok(builder)
}

/// The default is the program that is named like the first package.
fn command(toml: &Description, linux: &Linux) -> Result<Vec<String>> {
    let Some(first) = linux.packages.first().filter(|_| linux.command.is_empty()) else {
        ensure!(
            !linux.command.is_empty(),
            "[linux] in {} needs `packages` or `command`",
            toml.file().display()
        );
        let word = |word: &str| {
            ensure!(!word.contains('\0'), "a command can't hold NUL");
            Ok(word.into())
        };
        return linux.command.iter().map(|value| toml.at(value, word)).collect();
    };
    Ok(vec![toml.at(first, package_name)?])
}

fn package_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_ascii_lowercase();
    ensure!(control::is_package_name(&name), "{typed:?} is not a package's name");
    Ok(name)
}

/// A suite or a component, each of which is a folder of a mirror.
fn folder_name(typed: &str) -> Result<String> {
    let name = typed.trim();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.+".contains(letter);
    ensure!(
        name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.chars().all(is_plain),
        "{typed:?} is not the name of a suite or a component"
    );
    Ok(name.into())
}
