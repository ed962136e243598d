//! `pico.toml`, and saying which of its lines a mistake is on.

use anyhow::{Context, Result, anyhow, ensure};
use pico_image::{Launch, MAX_LAUNCH, MAX_OPENS, is_file_type};
use pico_names::Host;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Spanned;

pub type Value = Spanned<String>;

pub(crate) const MAX_TITLE: usize = 256;
pub(crate) const MAX_ICON: u64 = 256 << 10;
pub(crate) const MAX_VERSION: usize = 64;
pub(crate) const MAX_DESCRIPTION: usize = 512;
/// The most bytes in the types of `opens`, counting one more for each.

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub name: Value,
    pub title: Option<Value>,
    /// The publisher's own name for this release.
    pub version: Option<Value>,
    pub description: Option<Value>,
    pub icon: Option<Value>,
    pub module: Option<Value>,
    pub files: Option<Value>,
    /// Patterns for the files to leave out.
    #[serde(default)]
    pub exclude: Vec<Value>,
    /// Patterns for the files to pack, though they would otherwise be left out or refused.
    #[serde(default)]
    pub include: Vec<Value>,
    /// Patterns for the files that clients fetch only when the app reads them.
    #[serde(default)]
    pub on_demand: Vec<Value>,
    /// The program's arguments, which precede those of the command line.
    #[serde(default)]
    pub args: Vec<Value>,
    #[serde(default)]
    pub env: BTreeMap<String, Value>,
    /// The folder that the program starts in.
    pub cwd: Option<Value>,
    /// The types of file that the desktop may offer the app for.
    #[serde(default)]
    pub opens: Vec<Value>,
    /// The default for `--host`.
    pub host: Option<Spanned<Hosts>>,
    /// The default for `--origin`.
    pub origin: Option<Value>,
    /// The shell command with which `dev` makes the module.
    pub build: Option<String>,
    /// Takes the place of `module`.
    pub linux: Option<Linux>,
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    text: String,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Linux {
    pub packages: Vec<Value>,
    /// Dependencies to do without.
    pub without: Vec<Value>,
    /// The program, and then its arguments.
    pub command: Vec<Value>,
    pub graphical: Option<bool>,
    /// Patterns for the packages' files that clients fetch only when the app reads them.
    pub on_demand: Vec<Value>,
    pub suite: Option<Value>,
    pub components: Vec<Value>,
    pub mirror: Option<Value>,
    pub keyring: Option<Value>,
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a domain name in quotes, or a list of them")]
pub enum Hosts {
    One(String),
    Several(Vec<String>),
}

impl Description {
    /// `path` is the file, or its folder.
    pub fn load(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { find(path, "pico.toml") } else { path.to_owned() };
        let text = with_literal_paths(&crate::read_text(&file)?);
        let description: Self =
            toml::from_str(&text).with_context(|| format!("{} has a mistake", file.display()))?;
        Ok(Self { file, text, ..description })
    }

    /// Where `pico.toml` is.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The file that a value names, however Windows spelt it.
    pub fn path(&self, value: &str) -> PathBuf {
        let value = value.trim().replace('\\', "/");
        let start = if value.starts_with('/') {
            "/".into()
        } else {
            self.file.parent().unwrap_or(&self.file).to_owned()
        };
        value.split('/').filter(|name| !name.is_empty()).fold(start, |folder, name| find(&folder, name))
    }

    pub fn module_path(&self) -> PathBuf {
        self.path(
            &self.module.as_ref().map_or(format!("{}.wasm", self.name.get_ref().trim()), Value::to_string),
        )
    }

    /// The hosts that the file names, if any.
    pub(crate) fn hosts(&self) -> Result<Vec<Host>> {
        let Some(hosts) = &self.host else { return Ok(Vec::new()) };
        let names = match hosts.get_ref() {
            Hosts::One(name) => std::slice::from_ref(name),
            Hosts::Several(names) => names.as_slice(),
        };
        let parse =
            |name: &String| self.at(&Value::new(hosts.span(), name.clone()), |name| Ok(name.parse()?));
        names.iter().map(parse).collect()
    }

    pub(crate) fn checked_version(&self) -> Result<Option<String>> {
        self.line(self.version.as_ref(), "version", MAX_VERSION)
    }

    pub(crate) fn checked_description(&self) -> Result<Option<String>> {
        self.line(self.description.as_ref(), "description", MAX_DESCRIPTION)
    }

    /// A value that is shown as one line. `None` if it is missing or blank.
    fn line(&self, value: Option<&Value>, key: &str, limit: usize) -> Result<Option<String>> {
        let Some(value) = value else { return Ok(None) };
        self.at(value, |typed| {
            let line = typed.trim();
            ensure!(line.len() <= limit, "the {key} is longer than the limit of {limit} bytes");
            ensure!(!line.contains(char::is_control), "the {key} must be one line of plain text");
            Ok((!line.is_empty()).then(|| line.into()))
        })
    }

    /// The types of `opens`, each once and in lower case.
    pub(crate) fn file_types(&self) -> Result<Vec<String>> {
        let mut types: Vec<String> = Vec::new();
        let mut size = 0;
        for value in &self.opens {
            self.at(value, |typed| {
                let name = typed.trim().to_ascii_lowercase();
                ensure!(is_file_type(&name), "{typed:?} is not a type of file, such as \"application/pdf\"");
                if !types.contains(&name) {
                    size += name.len() + 1;
                    types.push(name);
                }
                ensure!(
                    size <= MAX_OPENS,
                    "the types of `opens` are longer than the limit of {MAX_OPENS} bytes"
                );
                Ok(())
            })?;
        }
        Ok(types)
    }

    /// What `args`, `env` and `cwd` give the program.
    pub(crate) fn launch(&self) -> Result<Launch> {
        let mut launch = Launch::default();
        for value in &self.args {
            self.at(value, |argument| add_argument(&mut launch, argument))?;
        }
        for (name, value) in &self.env {
            self.at(value, |value| {
                ensure!(name != "PWD" || self.cwd.is_none(), "`cwd` sets PWD, so give only one of them");
                add_variable(&mut launch, name, value)
            })?;
        }
        if let Some(value) = &self.cwd {
            self.at(value, |folder| {
                ensure!(
                    folder.starts_with('/'),
                    "`cwd` must be a path that starts with /, such as \"/data\""
                );
                add_variable(&mut launch, "PWD", folder)
            })?;
        }
        Ok(launch)
    }

    /// Does something with a value, and blames its line if that fails.
    pub fn at<T>(&self, value: &Value, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        work(value.get_ref()).map_err(|error| {
            let number = self.text[..value.span().start].matches('\n').count();
            let line = self.text.lines().nth(number).unwrap_or_default().trim();
            anyhow!("{} has a mistake at line {}: {line}\n{error:#}", self.file.display(), number + 1)
        })
    }
}

fn add_argument(launch: &mut Launch, argument: &str) -> Result<()> {
    ensure!(!argument.contains('\0'), "an argument can't hold NUL");
    launch.arguments.push(argument.into());
    check_size(launch)
}

fn add_variable(launch: &mut Launch, name: &str, value: &str) -> Result<()> {
    ensure!(!name.is_empty() && !name.contains(['=', '\0']), "{name:?} can't be the name of a variable");
    ensure!(!value.contains('\0'), "a variable can't hold NUL");
    launch.environment.push(format!("{name}={value}"));
    check_size(launch)
}

pub(crate) fn check_size(launch: &Launch) -> Result<()> {
    ensure!(
        launch.size() <= MAX_LAUNCH,
        "the arguments and variables together are longer than the limit of {MAX_LAUNCH} bytes"
    );
    Ok(())
}

/// In another letter case, if there is only that.
fn find(folder: &Path, name: &str) -> PathBuf {
    let (exact, lower) = (folder.join(name), name.to_lowercase());
    let entries = || {
        std::fs::read_dir(Path::new(".").join(folder))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name())
    };
    let other = (!exact.exists())
        .then(|| entries().filter(|entry| entry.to_string_lossy().to_lowercase() == lower).min());
    other.flatten().map_or(exact, |entry| folder.join(entry))
}

/// In `icon = "art\new.png"`, the backslash parts a path and starts no escape.
fn with_literal_paths(text: &str) -> String {
    let mend = |line: &str| {
        let is_path = line
            .split_once('=')
            .is_some_and(|(key, _)| matches!(key.trim(), "icon" | "module" | "files" | "keyring"));
        let is_escape = |rest: &str| {
            rest.strip_prefix('u')
                .and_then(|rest| rest.get(..4))
                .is_some_and(|hex| u16::from_str_radix(hex, 16).is_ok())
        };
        let spell = |(at, letter): (usize, char)| {
            if is_path && letter == '\\' && !is_escape(&line[at + 1..]) { '/' } else { letter }
        };
        line.char_indices().map(spell).collect::<String>()
    };
    text.split_inclusive('\n').map(mend).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(settings: &str) -> Description {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("pico.toml"), format!("name = 'app'\n{settings}")).unwrap();
        Description::load(folder.path()).unwrap()
    }

    #[test]
    fn launch_settings_become_strings() {
        let launch = load("args = ['-q', '']\nenv = { B = 'x=y', A = '' }\ncwd = '/data'").launch().unwrap();
        assert_eq!(launch.arguments, ["-q", ""]);
        assert_eq!(launch.environment, ["A=", "B=x=y", "PWD=/data"]);
    }

    #[test]
    fn file_types_are_listed_once() {
        let types = load("opens = ['Image/SVG+xml', 'image/svg+xml ']").file_types().unwrap();
        assert_eq!(types, ["image/svg+xml"]);
    }

    #[test]
    fn a_bad_value_is_blamed_on_its_line() {
        let long = "x".repeat(5000);
        for (setting, cause) in [
            ("args = [\"a\\u0000\"]".into(), "NUL"),
            (format!("args = ['{long}']"), "limit of 4096"),
            ("env = { 'A=B' = '' }".into(), "name of a variable"),
            ("cwd = 'data'".into(), "starts with /"),
            ("opens = ['text/plain;Exec=x']".into(), "not a type of file"),
            (format!("version = '{long}'"), "limit of 64"),
            ("description = \"a\\nb\"".into(), "one line"),
        ] {
            let toml = load(&setting);
            let checked = toml.launch().and(toml.file_types()).and(toml.checked_version());
            let error = checked.and(toml.checked_description()).unwrap_err().to_string();
            assert!(error.contains("line 2") && error.contains(cause), "{error}");
        }
    }
}
