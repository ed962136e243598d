//! What a tab offers for an address that is no one app's: a site's apps, or those that open a file.

use super::tab::{State, Tab};
use super::tools;
use super::window::Window;
use crate::{Offer, Place};
use anyhow::{Context, Result, ensure};
use pico_names::Link;
use pico_profile::text;
use pico_shell_services::links::WebAddress;
use serde::Deserialize;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

/// An app, as `picodesk apps on` lists it.
#[derive(Deserialize)]
struct Listed {
    link: String,
    title: String,
    description: String,
    icon: Option<Vec<u8>>,
}

impl Tab {
    /// Call it when a link could not be opened. One that names no app is then taken to mean its site.
    pub fn offer_site(self: &Arc<Self>, state: &mut State, link: &Link) {
        if link.app.as_str() != "index" || state.label.is_some() || self.is_embedded() {
            return;
        }
        let host = link.host.to_string();
        state.view.title = host.clone();
        state.view.offer = Some(Offer::Site { host: host.clone(), apps: None });
        let tab = self.clone();
        let link = link.to_string();
        std::thread::spawn(move || {
            // Without a list, the page says why the link itself failed.
            let apps = tab.window.apps_on(&link).inspect_err(|error| log::info!("{error:#}")).ok();
            tab.state.lock().view.offer = apps.map(|apps| Offer::Site { host, apps: Some(apps) });
            tab.window.remote.view_changed();
        });
    }
}

impl Window {
    /// Returns the tab's title with the offer, if what was typed is a web page's address or a file's.
    pub(super) fn offer_for(&self, typed: &str) -> Option<Result<(String, Offer)>> {
        if let Some(address) = WebAddress::parse(typed) {
            return Some(Ok(("Web page".into(), Offer::Browser(address))));
        }
        let path = path_in(typed, std::env::home_dir())?;
        let title = text::one_line(&path.file_name().unwrap_or_default().to_string_lossy(), 100);
        Some(self.offer_for_file(path).map(|offer| (title, offer)))
    }

    fn offer_for_file(&self, path: PathBuf) -> Result<Offer> {
        let metadata = path.metadata().with_context(|| format!("can't open {}", path.display()))?;
        ensure!(
            metadata.is_file(),
            "{} is not a file\nTo give an app a folder, drop it on the app's tab.",
            path.display()
        );
        let kind = media_type(&path)?;
        let apps = self.known_apps_where(|manifest| manifest.opens.contains(&kind));
        Ok(Offer::File { path, kind, apps: apps.into() })
    }

    fn apps_on(&self, link: &str) -> Result<Arc<[Place]>> {
        let json = tools::run(&self.setup, &["--json", "apps", "on", link].map(OsStr::new))?;
        let place = |Listed { link, title, description, icon }| Place {
            link,
            title,
            description,
            icon: icon.map(Into::into),
            shown_at: None,
        };
        Ok(serde_json::from_str::<Vec<Listed>>(&json)?.into_iter().map(place).collect())
    }
}

/// Takes a path as people paste one: whole, from the home folder, or as a `file:` URL, and perhaps in quotes.
fn path_in(typed: &str, home: Option<PathBuf>) -> Option<PathBuf> {
    let typed = typed.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    let typed = unquoted.unwrap_or(typed);
    if let Some(rest) = typed.strip_prefix("~/") {
        return Some(home?.join(rest));
    }
    if typed.starts_with('/') {
        return Some(typed.into());
    }
    url::Url::parse(typed).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

fn media_type(path: &Path) -> Result<String> {
    let output = Command::new("xdg-mime").args(["query", "filetype"]).arg(path).output();
    let output = output.context("can't run xdg-mime, which tells a file's type")?;
    ensure!(output.status.success(), "can't tell the type of {}", path.display());
    Ok(text::one_line(String::from_utf8_lossy(&output.stdout).trim(), 255).to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_be_spelled_as_people_paste_it() {
        for typed in ["/home/é/a b.txt", " '/home/é/a b.txt' ", "~/a b.txt", "file:///home/%C3%A9/a%20b.txt"]
        {
            assert_eq!(path_in(typed, Some("/home/é".into())), Some("/home/é/a b.txt".into()), "{typed}");
        }
        assert_eq!(path_in("example.com/notes", None), None);
    }
}
