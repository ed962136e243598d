//! The shell's window. Its own controls are drawn with egui; apps' pixels are copied in below them.

mod accessibility;
mod activation;
mod appearance;
mod apps;
mod board;
mod clipboard;
mod controls;
mod direct;
mod events;
mod extent;
mod grab;
mod input;
mod keys;
mod logout;
mod overview;
mod panes;
mod process;
mod remote;
mod session;
mod stretch;
mod surface;
mod tabs;
mod view;
mod wayland;
mod windows;
mod zoom;

pub use process::main;

use extent::Extent;
use overview::{AppRecord, Chore, Config, ConfigChange, Overview, Task, Usage};
use pico_services::display::{Event, Rect, Size};
use pico_shell_services::files::grants::GrantKind;
use remote::Remote;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use tabs::Destination;
use view::{Details, Download, Fact, Icon, Offer, Page, Place, Suspension, Tone, UnsavedWork, View};
use zoom::{Level, Zoom, ZoomStep};

/// What the window needs of the apps that it shows.
trait Shell {
    /// The running app that takes this link, or else a new one.
    fn open(&self, link: &str) -> Arc<dyn App>;
    /// A new instance, which is given one of the user's files.
    fn open_with_file(&self, link: &str, file: &Path) -> Arc<dyn App>;
    fn restore(&self) -> Restored;
    /// Says which apps the tabs of each window show now.
    fn remember(&self, rows: &[TabRow]);
    /// Every window closes. The tabs that were last remembered are suspended.
    fn leave(&self);
    /// The user has closed the tab of the app with this id. It is suspended, if it can be.
    fn close(&self, id: u64);
    /// The app of a closed tab, as it was. `None` if only its link is left.
    fn reopen(&self, id: u64) -> Option<Arc<dyn App>>;
    /// What new apps should start with.
    fn set_surroundings(&self, size: Size, is_dark: bool);
    fn known_apps(&self) -> Vec<Place>;
    fn bookmarks(&self) -> Vec<Place>;
    /// The latest first.
    fn history(&self) -> Vec<Place>;
    /// The best first.
    fn suggest(&self, typed: &str) -> Vec<Place>;
    fn is_bookmarked(&self, link: &str) -> bool;
    fn toggle_bookmark(&self, link: &str, title: &str);
    /// It forgets the closed tabs too.
    fn clear_history(&self);
    fn preferences(&self) -> Preferences;
    fn set_preferences(&self, preferences: Preferences);
    fn set_screen_reader(&self, is_running: bool);
    /// What the chores have found so far.
    fn overview(&self) -> Overview;
    /// It is done in the background, and then `Remote` is told that the view has changed.
    fn begin_chore(&self, chore: Chore);
    /// That of the app with this name.
    fn zoom(&self, name: &str) -> Zoom;
    fn set_zoom(&self, name: &str, zoom: Zoom);
    /// That of the own window of the app with this name, or else of windows with tabs.
    fn extent(&self, app: Option<&str>) -> Extent;
    fn set_extent(&self, app: Option<&str>, extent: Extent);
}

/// The apps that one window's tabs show, by their ids.
#[derive(Clone, Default)]
struct TabRow {
    pub ids: Vec<u64>,
    pub current: Option<u64>,
}

#[derive(Default)]
struct RestoredWindow {
    pub apps: Vec<Arc<dyn App>>,
    /// Which of them was in front.
    pub current: usize,
}

/// What the last windows left.
#[derive(Default)]
struct Restored {
    pub windows: Vec<RestoredWindow>,
    /// The id and the link of each closed tab's app. The last to be closed comes last.
    pub closed: Vec<(u64, String)>,
}

/// The app in a tab or a frame. It calls `Remote` whenever its view or pixels change. Dropping it ends the app.
trait App: Send + Sync {
    fn id(&self) -> u64;
    /// Wakes it if it is in front, or suspends it if it has long been hidden. Returns when to call it again.
    fn tend(&self, is_in_front: bool, now: Instant) -> Option<Instant>;
    fn view(&self) -> View;
    /// When its view may change with no word from it.
    fn view_expires(&self) -> Option<Instant>;
    /// The apps that it has lent parts of its canvas to. One with an empty part is hidden.
    fn frames(&self) -> Vec<(Rect, Arc<dyn App>)>;
    /// What ending it would lose: its own work, and that in its frames.
    fn unsaved_work(&self) -> Vec<UnsavedWork>;
    /// Waits a moment for it to act on the last keys and clicks, so that `unsaved_work` counts them.
    fn catch_up(&self);
    fn resize(&self, size: Size);
    fn input(&self, event: Event);
    fn command(&self, command: Command);
    /// What it has drawn since the last call, if it has presented anything.
    fn take_damage(&self) -> Option<Rect>;
    /// Copies a part of the canvas to rows that are `stride` pixels apart.
    fn copy_pixels(&self, part: Rect, target: &mut [u32], stride: usize);
    /// The canvas that `copy_pixels` reads.
    fn canvas(&self) -> Option<CanvasFile>;
    /// The damage that was taken has gone to the display, so the app may draw again.
    fn frame_is_on_screen(&self);
}

/// The memory of a canvas. Its length is sealed.
#[derive(Clone)]
struct CanvasFile {
    pub file: Arc<std::fs::File>,
    pub size: Size,
}

#[derive(Clone, Debug)]
enum Command {
    End,
    /// Ends it, for a new instance at the same link.
    EndForRestart,
    /// Suspends it if it has unsaved work. Its [`UnsavedWork`] says how that goes.
    SuspendUnsavedWork,
    /// Whether it is only in a tab's history.
    Park(bool),
    /// The user is pasting this.
    Paste(String),
    /// The same, for the primary selection.
    PasteSelection(String),
    /// The menu for text that the app asked for has been shown.
    ClearEditMenu,
    /// Whether to print what the app has handed over.
    Print(bool),
    Mute(bool),
    /// It can lock the pointer again only after another click.
    RevokePointerLock,
    /// Its next launch is to start the last release that worked.
    SkipRelease,
    /// Gives a hung app more time.
    Wait,
    /// The user has dropped this on the tab.
    Drop(PathBuf),
    /// Each of these brings the view's [`Details`] up to date.
    Inspect,
    Network(usize),
    Revoke(u32),
    /// Asks the user for something to give the tab.
    Share(GrantKind),
    Unshare(u32),
    /// Asks the user for a folder, and copies the app's home there.
    CopyFilesOut,
    KeepOffline(bool),
    AddToMenu(bool),
    CheckForUpdate,
    Remove,
}

/// The settings that take effect at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Preferences {
    pub theme: Theme,
    /// Apps are not told of a screen reader, which then reads only the window's own controls.
    pub hides_screen_reader: bool,
    /// A middle click gives an app nothing of the primary selection.
    pub keeps_selection: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Theme {
    #[default]
    System,
    Light,
    Dark,
}
