//! The window's memory: history, bookmarks, preferences, zooms and sizes, in one file of the profile.

use super::history::{Entry, History, Visited};
use crate::{Extent, Level, Place, Preferences, Theme, Zoom};
use parking_lot::Mutex;
use pico_profile::say;
use pico_profile::versioned::{self, Versioned};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_SUGGESTIONS: usize = 16;
/// The file is written no more often than this, whatever an app does to its title.
const DELAY: Duration = Duration::from_secs(1);
const THEMES: [(Theme, &str); 3] =
    [(Theme::System, "system"), (Theme::Light, "light"), (Theme::Dark, "dark")];

pub struct Places {
    /// `None` if what is there can't be read, and so must not be replaced. Its lock is held to write.
    path: Mutex<Option<PathBuf>>,
    contents: Mutex<Contents>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    theme: String,
    bookmarks: Vec<Entry>,
    history: History,
    /// By the app's name.
    zooms: BTreeMap<String, Level>,
    /// The names of the apps that are zoomed by stretching.
    stretched: BTreeSet<String>,
    window: Extent,
    /// Those of apps' own windows, by the app's name.
    app_windows: BTreeMap<String, Extent>,
    hides_screen_reader: bool,
    keeps_selection: bool,
    /// A screen reader was running when the last window closed.
    had_screen_reader: bool,
    /// Whether there are changes that the file lacks.
    #[serde(skip)]
    is_due: bool,
}

impl Versioned for Contents {
    const FORMAT: u32 = 1;
}

impl Places {
    pub fn open(path: PathBuf) -> Arc<Self> {
        let read = versioned::read::<Contents>(&path).map(Option::unwrap_or_default);
        let warn = |error: &anyhow::Error| {
            say(
                "warning",
                &format!(
                    "can't use {}: {error:#}\nIt is left as it is, and history and bookmarks won't be kept.",
                    path.display()
                ),
            )
        };
        let contents = read.inspect_err(warn).ok();
        Arc::new(Self {
            path: Mutex::new(contents.is_some().then_some(path)),
            contents: Mutex::new(contents.unwrap_or_default()),
        })
    }

    pub fn save(&self) {
        let path = self.path.lock();
        let mut contents = self.contents.lock();
        let is_due = std::mem::take(&mut contents.is_due);
        let Some(path) = path.as_ref().filter(|_| is_due) else { return };
        let json = versioned::to_json(&*contents);
        drop(contents);
        if let Err(error) = json.and_then(|json| pico_profile::files::replace(path, &json)) {
            say("warning", &format!("{error:#}"));
        }
    }

    /// `before` is what the same tab last gave.
    pub fn visit(self: &Arc<Self>, present: Visited, before: Option<Visited>) {
        self.change(|contents| contents.history.add(present, before, Instant::now()));
    }

    pub fn history(&self) -> Vec<Place> {
        self.contents.lock().history.entries.iter().map(Entry::place).collect()
    }

    pub fn clear_history(self: &Arc<Self>) {
        self.change(|contents| contents.history.entries.clear());
    }

    pub fn bookmarks(&self) -> Vec<Place> {
        self.contents.lock().bookmarks.iter().map(Entry::place).collect()
    }

    pub fn is_bookmarked(&self, link: &str) -> bool {
        self.contents.lock().bookmarks.iter().any(|entry| entry.link == link)
    }

    pub fn toggle_bookmark(self: &Arc<Self>, link: &str, title: &str) {
        self.change(|contents| match contents.bookmarks.iter().position(|entry| entry.link == link) {
            Some(index) => _ = contents.bookmarks.remove(index),
            None => contents.bookmarks.push(Entry::new(Visited { link: link.into(), title: title.into() })),
        });
    }

    /// Those that have every word. A match in an app's name beats one in a title, which the app chooses.
    pub fn suggest(&self, typed: &str, apps: Vec<Place>) -> Vec<Place> {
        let typed = typed.trim().to_lowercase();
        let words: Vec<_> = typed.trim_start_matches("pico://").split_whitespace().collect();
        let contents = self.contents.lock();
        let mut visited: Vec<_> = contents.history.entries.iter().collect();
        visited.sort_by_key(|entry| Reverse(entry.visits));
        let mut seen = HashSet::new();
        let has_all = |text: &str| !words.is_empty() && words.iter().all(|word| text.contains(word));
        let mut found: Vec<_> = (contents
            .bookmarks
            .iter()
            .map(Entry::place)
            .chain(apps)
            .chain(visited.into_iter().map(Entry::place)))
        .filter(|place| {
            has_all(&format!("{} {}", place.address(), place.title).to_lowercase())
                && seen.insert(place.link.clone())
        })
        .collect();
        found.sort_by_key(|place| !has_all(place.name()));
        found.truncate(MAX_SUGGESTIONS);
        found
    }

    pub fn preferences(&self) -> Preferences {
        let contents = self.contents.lock();
        let theme = THEMES
            .iter()
            .find(|(_, word)| *word == contents.theme)
            .map_or(Theme::System, |(theme, _)| *theme);
        Preferences {
            theme,
            hides_screen_reader: contents.hides_screen_reader,
            keeps_selection: contents.keeps_selection,
        }
    }

    pub fn set_preferences(self: &Arc<Self>, preferences: Preferences) {
        self.change(|contents| {
            contents.theme = THEMES[preferences.theme as usize].1.into();
            contents.hides_screen_reader = preferences.hides_screen_reader;
            contents.keeps_selection = preferences.keeps_selection;
        });
    }

    pub fn had_screen_reader(&self) -> bool {
        self.contents.lock().had_screen_reader
    }

    pub fn set_had_screen_reader(self: &Arc<Self>, had_screen_reader: bool) {
        if had_screen_reader != self.had_screen_reader() {
            self.change(|contents| contents.had_screen_reader = had_screen_reader);
        }
    }

    pub fn zoom(&self, name: &str) -> Zoom {
        let contents = self.contents.lock();
        let level = contents.zooms.get(name).copied().unwrap_or(Level::ACTUAL);
        Zoom { level, is_stretched: contents.stretched.contains(name) }
    }

    pub fn set_zoom(self: &Arc<Self>, name: &str, zoom: Zoom) {
        self.change(|contents| {
            contents.zooms.insert(name.into(), zoom.level);
            contents.zooms.retain(|_, level| *level != Level::ACTUAL);
            if zoom.is_stretched {
                contents.stretched.insert(name.into());
            } else {
                contents.stretched.remove(name);
            }
        });
    }

    pub fn extent(&self, app: Option<&str>) -> Extent {
        let contents = self.contents.lock();
        app.map_or(contents.window, |name| contents.app_windows.get(name).copied().unwrap_or_default())
    }

    pub fn set_extent(self: &Arc<Self>, app: Option<&str>, extent: Extent) {
        if extent == self.extent(app) {
            return;
        }
        self.change(|contents| match app {
            Some(name) => _ = contents.app_windows.insert(name.into(), extent),
            None => contents.window = extent,
        });
    }

    fn change(self: &Arc<Self>, change: impl FnOnce(&mut Contents)) {
        let mut contents = self.contents.lock();
        change(&mut contents);
        if !contents.is_due {
            contents.is_due = true;
            let places = self.clone();
            std::thread::spawn(move || {
                std::thread::sleep(DELAY);
                places.save();
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_app_cannot_win_a_suggestion_by_its_title() {
        let places = Arc::new(Places { path: Mutex::new(None), contents: Mutex::default() });
        places.visit(Visited { link: "pico://bank.test/app".into(), title: "Accounts".into() }, None);
        for number in 0..3000 {
            places.visit(
                Visited { link: format!("pico://evil.test/app/bank{number}"), title: "bank.test".into() },
                None,
            );
        }
        assert_eq!(places.suggest(" PICO://Bank ", Vec::new())[0].link, "pico://bank.test/app");
    }
}
