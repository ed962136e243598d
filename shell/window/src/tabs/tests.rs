//! The tabs, with apps that are only a name and a flag.

use super::*;
use crate::{
    CanvasFile, Chore, Extent, Overview, Place, Preferences, Restored, Suspension, UnsavedWork, View, Zoom,
};
use pico_services::display::{Event, Rect, Size};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

/// An app whose name starts with `unsaved` has unsaved work, which can't be suspended. One whose name starts with
/// `asking` wants to be asked to quit, and does so if its name ends with `willing`.
struct FakeApp {
    id: u64,
    name: String,
    has_been_asked: AtomicBool,
}

#[derive(Default)]
struct FakeShell {
    last_id: AtomicU64,
    remembered: std::cell::RefCell<Vec<Vec<u64>>>,
}

impl App for FakeApp {
    fn id(&self) -> u64 {
        self.id
    }
    fn tend(&self, _: bool, _: Instant) -> Option<Instant> {
        None
    }
    fn view(&self) -> View {
        View {
            link: self.name.clone(),
            name: self.name.clone(),
            page: Page::Canvas,
            asks_before_closing: self.name.starts_with("asking"),
            has_quit: self.name.ends_with("willing") && self.has_been_asked.load(Ordering::Relaxed),
            ..View::default()
        }
    }
    fn view_expires(&self) -> Option<Instant> {
        None
    }
    fn frames(&self) -> Vec<(Rect, Arc<dyn App>)> {
        Vec::new()
    }
    fn unsaved_work(&self) -> Vec<UnsavedWork> {
        let work = UnsavedWork {
            name: self.name.clone(),
            title: String::new(),
            suspension: Suspension::Failed(String::new()),
        };
        self.name.starts_with("unsaved").then_some(work).into_iter().collect()
    }
    fn catch_up(&self) {}
    fn resize(&self, _: Size) {}
    fn input(&self, event: Event) {
        self.has_been_asked.fetch_or(event.kind == Event::CLOSE, Ordering::Relaxed);
    }
    fn command(&self, _: Command) {}
    fn take_damage(&self) -> Option<Rect> {
        None
    }
    fn copy_pixels(&self, _: Rect, _: &mut [u32], _: usize) {}
    fn canvas(&self) -> Option<CanvasFile> {
        None
    }
    fn frame_is_on_screen(&self) {}
}

impl Shell for FakeShell {
    fn open(&self, link: &str) -> Arc<dyn App> {
        Arc::new(FakeApp {
            id: self.last_id.fetch_add(1, Ordering::Relaxed),
            name: link.into(),
            has_been_asked: AtomicBool::new(false),
        })
    }
    fn restore(&self) -> Restored {
        Restored::default()
    }
    fn open_with_file(&self, link: &str, _: &std::path::Path) -> Arc<dyn App> {
        self.open(link)
    }
    fn remember(&self, rows: &[TabRow]) {
        self.remembered.replace(rows.iter().map(|row| row.ids.clone()).collect());
    }
    fn leave(&self) {}
    fn close(&self, _: u64) {}
    fn reopen(&self, _: u64) -> Option<Arc<dyn App>> {
        None
    }
    fn set_surroundings(&self, _: Size, _: bool) {}
    fn known_apps(&self) -> Vec<Place> {
        Vec::new()
    }
    fn bookmarks(&self) -> Vec<Place> {
        Vec::new()
    }
    fn history(&self) -> Vec<Place> {
        Vec::new()
    }
    fn suggest(&self, _: &str) -> Vec<Place> {
        Vec::new()
    }
    fn is_bookmarked(&self, _: &str) -> bool {
        false
    }
    fn toggle_bookmark(&self, _: &str, _: &str) {}
    fn clear_history(&self) {}
    fn preferences(&self) -> Preferences {
        Preferences::default()
    }
    fn set_preferences(&self, _: Preferences) {}
    fn set_screen_reader(&self, _: bool) {}
    fn overview(&self) -> Overview {
        Overview::default()
    }
    fn begin_chore(&self, _: Chore) {}
    fn zoom(&self, _: &str) -> Zoom {
        Zoom { level: crate::Level::ACTUAL, is_stretched: false }
    }
    fn set_zoom(&self, _: &str, _: Zoom) {}
    fn extent(&self, _: Option<&str>) -> Extent {
        Extent::default()
    }
    fn set_extent(&self, _: Option<&str>, _: Extent) {}
}

fn tabs_with(names: &[&str]) -> Tabs {
    let mut tabs = Tabs::new(&Peers::restore(Rc::new(FakeShell::default())).0, RestoredWindow::default());
    for name in names {
        tabs.apply(Action::Open(name.to_string(), Destination::Alone));
    }
    tabs
}

/// The apps' names, the present one with a `*` before it.
fn row(tabs: &Tabs) -> Vec<String> {
    let spell = |(index, tab): (usize, &Tab)| {
        let name = tab.trail.app().map(|app| app.view().name).unwrap_or_default();
        if index == tabs.current { format!("*{name}") } else { name }
    };
    tabs.all.iter().enumerate().map(spell).collect()
}

#[test]
fn closing_a_tab_goes_back_to_the_one_that_opened_it() {
    let mut tabs = tabs_with(&["a", "b"]);
    tabs.apply(Action::Select(0));
    tabs.apply(Action::Open("c".into(), Destination::Beside));
    assert_eq!(row(&tabs), ["a", "*c", "b"]);
    tabs.apply(Action::Close(None));
    assert_eq!(row(&tabs), ["*a", "b"]);
}

#[test]
fn a_closed_tab_is_reopened_in_its_place() {
    let mut tabs = tabs_with(&["a", "b", "c"]);
    tabs.apply(Action::Close(Some(1)));
    tabs.apply(Action::Reopen);
    assert_eq!(row(&tabs), ["a", "*b", "c"]);
}

#[test]
fn an_answer_closes_the_tab_that_was_asked_about() {
    let mut tabs = tabs_with(&["a", "unsaved"]);
    tabs.apply(Action::Close(None));
    tabs.place(tabs.shell.open("late"), Destination::Alone);
    tabs.apply(Action::Answer(Answer::Leave));
    assert_eq!(row(&tabs), ["a", "*late"]);
}

#[test]
fn a_tab_closes_when_its_app_quits_as_asked() {
    let mut tabs = tabs_with(&["asking, willing", "b"]);
    tabs.apply(Action::Close(Some(0)));
    assert_eq!(row(&tabs), ["*asking, willing", "b"]);
    tabs.continue_closing();
    assert_eq!(row(&tabs), ["*b"]);
}

#[test]
fn an_app_can_not_keep_its_tab_open_twice() {
    let mut tabs = tabs_with(&["a", "asking"]);
    tabs.apply(Action::Close(None));
    tabs.continue_closing();
    assert_eq!(row(&tabs), ["a", "*asking"]);
    tabs.apply(Action::Close(None));
    assert_eq!(row(&tabs), ["*a"]);
}

#[test]
fn a_quit_waits_for_the_user_if_work_can_not_be_suspended() {
    let mut tabs = tabs_with(&["unsaved"]);
    tabs.apply(Action::Quit);
    assert!(tabs.question().is_some());
    assert_eq!(row(&tabs), ["*unsaved"]);
}

#[test]
fn of_the_apps_left_long_ago_only_unsaved_work_gets_a_tab() {
    let mut tabs = tabs_with(&["unsaved"]);
    for name in ["saved", "present"] {
        tabs.apply(Action::Open(name.into(), Destination::Here));
    }
    tabs.sweep(Instant::now() + Duration::from_secs(3600));
    assert_eq!(row(&tabs), ["*present", "unsaved"]);
    assert_eq!(tabs.all[0].trail.parked().count(), 0);
}

#[test]
fn a_tab_between_two_windows_is_never_forgotten() {
    let shell = Rc::new(FakeShell::default());
    let (peers, _) = Peers::restore(shell.clone());
    let mut first =
        Tabs::new(&peers, RestoredWindow { apps: vec![shell.open("a"), shell.open("b")], current: 0 });
    first.remember();
    first.apply(Action::MoveToNewWindow(1));
    first.remember();
    assert_eq!(*shell.remembered.borrow(), [[0, 1]]);
    let Some(Transfer::ToNewWindow(trail)) = peers.take_transfer() else { panic!("no tab is on its way") };
    let second = Tabs::with_trail(&peers, trail);
    second.remember();
    assert_eq!(*shell.remembered.borrow(), [[0], [1]]);
}

#[test]
fn a_quit_asks_about_unsaved_work_in_another_window() {
    let mut tabs = tabs_with(&["plain"]);
    let _other = Tabs::for_one_app(&tabs.peers, tabs.shell.open("unsaved"));
    tabs.apply(Action::Quit);
    assert_eq!(tabs.question().unwrap().work[0].name, "unsaved");
    assert!(!tabs.is_over());
}
