//! The links that tabs have shown, each with every title that it has had.

use crate::Place;
use jiff::Timestamp;
use pico_profile::text;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const MAX_ENTRIES: usize = 2000;
/// So that one app can't push the others out.
const MAX_FOR_AN_APP: usize = 100;
/// A new title that is replaced sooner than this was only on its way to another, as while the user types it.
const BRIEF: Duration = Duration::from_secs(3);

/// The latest comes first.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct History {
    pub entries: Vec<Entry>,
}

/// What a tab shows.
#[derive(Clone)]
pub struct Visited {
    pub link: String,
    pub title: String,
}

/// A link with a title, in the history or the bookmarks.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub link: String,
    title: String,
    #[serde(default)]
    pub visits: u32,
    /// When it was last shown, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shown_at: Option<i64>,
    /// When it came into the history, if that was in this window.
    #[serde(skip)]
    added_at: Option<Instant>,
}

impl History {
    /// `before` is what the same tab last gave. If it has the same title, the new link takes its place.
    pub fn add(&mut self, present: Visited, before: Option<Visited>, now: Instant) {
        let mut visits = self.visits_to(&present.link);
        let added_at = self.take(&present).map_or(Some(now), |known| known.added_at);
        match before {
            None => visits = visits.saturating_add(1),
            Some(before) if before.title == present.title => {
                visits = visits.max(self.visits_to(&before.link));
                self.take(&before);
            }
            Some(before) if before.link == present.link => {
                self.entries.retain(|entry| !(entry.is(&before) && entry.is_new(now)));
            }
            Some(_) => {}
        }
        let app = Place::name_in(&present.link).to_owned();
        let shown_at = Some(Timestamp::now().as_second());
        self.entries.insert(0, Entry { visits, shown_at, added_at, ..Entry::new(present) });
        self.trim(&app);
    }

    fn visits_to(&self, link: &str) -> u32 {
        self.entries.iter().find(|entry| entry.link == link).map_or(0, |entry| entry.visits)
    }

    fn take(&mut self, visited: &Visited) -> Option<Entry> {
        let index = self.entries.iter().position(|entry| entry.is(visited))?;
        Some(self.entries.remove(index))
    }

    /// Drops the oldest entries: those of the app with this name, and then any.
    fn trim(&mut self, app: &str) {
        let mut count = 0;
        self.entries.retain(|entry| {
            let is_the_apps = Place::name_in(&entry.link) == app;
            count += usize::from(is_the_apps);
            !is_the_apps || count <= MAX_FOR_AN_APP
        });
        self.entries.truncate(MAX_ENTRIES);
    }
}

impl Entry {
    pub fn new(Visited { link, title }: Visited) -> Self {
        Self { link, title, visits: 0, shown_at: None, added_at: None }
    }

    pub fn place(&self) -> Place {
        Place {
            link: text::one_line(&self.link, 8192),
            title: text::one_line(&self.title, 101),
            shown_at: self.shown_at.and_then(|second| Timestamp::from_second(second).ok()),
            ..Place::default()
        }
    }

    fn is(&self, visited: &Visited) -> bool {
        self.link == visited.link && self.title == visited.title
    }

    fn is_new(&self, now: Instant) -> bool {
        self.added_at.is_some_and(|added_at| now < added_at + BRIEF)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The history of one tab that has these titles, each from so many seconds after it opened.
    fn titles_kept(titles: &[(u64, &str)]) -> Vec<String> {
        let opened_at = Instant::now();
        let mut history = History::default();
        let mut before = None;
        for &(second, title) in titles {
            let present = Visited { link: "pico://demo.test/notes".into(), title: title.into() };
            let now = opened_at + Duration::from_secs(second);
            history.add(present.clone(), before.replace(present), now);
        }
        history.entries.into_iter().map(|entry| entry.title).collect()
    }

    #[test]
    fn each_title_is_kept_unless_it_was_only_on_its_way_to_another() {
        let titles = [(0, "Notes"), (0, "Shopping"), (60, "P"), (61, "Pl"), (62, "Plan")];
        assert_eq!(titles_kept(&titles), ["Plan", "Shopping"]);
    }

    #[test]
    fn a_title_that_has_lasted_once_outlasts_a_brief_return() {
        let titles = [(0, "Shopping"), (60, "Plan"), (120, "Shopping"), (121, "Plan")];
        assert_eq!(titles_kept(&titles), ["Plan", "Shopping"]);
    }

    #[test]
    fn one_app_cannot_flood_it() {
        let mut history = History::default();
        let mut visit = |link| history.add(Visited { link, title: "Accounts".into() }, None, Instant::now());
        visit("pico://bank.test/app".into());
        (0..3000).for_each(|number| visit(format!("pico://evil.test/app/{number}")));
        assert_eq!(history.entries.len(), 1 + MAX_FOR_AN_APP);
    }
}
