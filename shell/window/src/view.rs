//! What there is to say about an app. Every string is plain text on one line, or on several for a page.

use pico_services::display::Rect;
use pico_shell_services::accessibility::Tree;
use pico_shell_services::links::WebAddress;
use std::path::PathBuf;
use std::sync::Arc;

/// A square of red, green, blue and alpha.
pub type Icon = Arc<[u8]>;

#[derive(Clone, Debug, Default)]
pub struct View {
    pub link: String,
    /// `HOST/APP`; empty if the link isn't one.
    pub name: String,
    pub title: String,
    pub icon: Option<Icon>,
    /// The label: what no app can draw over or change. The first is who the app is, and the second its isolation.
    pub facts: Vec<Fact>,
    pub page: Page,
    /// Shown in place of the page, if the link leads to no one app.
    pub offer: Option<Offer>,
    /// The last release that worked, if this one has failed before it ever did.
    pub fallback: Option<u64>,
    /// Shown beside the label while a running app waits.
    pub notice: Option<String>,
    /// More of its image, which a running app waits for.
    pub download: Option<Download>,
    pub details: Option<Details>,
    /// The number of a `Cursor`.
    pub cursor: u32,
    pub caret: Option<Rect>,
    /// It has asked for the pointer, on a gesture.
    pub may_lock_pointer: bool,
    /// It gets the keys of the window's shortcuts, apart from the reserved ones.
    pub takes_shortcuts: bool,
    /// It wants to be asked to quit when its tab is to be closed.
    pub asks_before_closing: bool,
    /// It has exited, with no error.
    pub has_quit: bool,
    /// If it has made a sound: whether it is muted.
    pub muted: Option<bool>,
    /// If not, it may be a terminal, which needs Ctrl+D and Ctrl+H.
    pub is_graphical: bool,
    /// Its controls, while a screen reader wants them.
    pub tree: Option<Arc<Tree>>,
    /// The user has right-clicked in one of its text fields.
    pub wants_edit_menu: bool,
    /// The size in bytes of a PDF that it wants printed.
    pub print_job: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Offer {
    Browser(WebAddress),
    /// The apps of the site at this host, once they have been fetched.
    Site {
        host: String,
        apps: Option<Arc<[Place]>>,
    },
    /// The known apps that open this file, which has this media type.
    File {
        path: PathBuf,
        kind: String,
        apps: Arc<[Place]>,
    },
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub text: String,
    /// For when there is no room for all.
    pub brief: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug)]
pub enum Tone {
    /// Only for what makes an app safer: its verified name, and KVM.
    Good,
    Warning,
    Plain,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Page {
    #[default]
    Resolving,
    Loading(Download),
    /// Its container is running its start-up.
    Starting,
    /// It is suspended, or is resuming.
    Asleep,
    /// It runs, and has shown nothing.
    Blank,
    Canvas,
    /// What an app with no canvas has printed.
    Text(String),
    Hung,
    Ended {
        heading: String,
        cause: String,
        advice: String,
        trace: String,
    },
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Download {
    pub done: u64,
    /// It is 0 if the length is not known.
    pub total: u64,
}

impl Download {
    pub fn fraction(self) -> f32 {
        if self.total == 0 { 0.0 } else { self.done as f32 / self.total as f32 }
    }
}

impl std::fmt::Display for Download {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mebibytes = |bytes: u64| bytes as f32 / (1 << 20) as f32;
        match self.total {
            0 => write!(formatter, "{} KiB", self.done >> 10),
            total if total < 1 << 20 => {
                write!(formatter, "{} of {} KiB", self.done >> 10, total.div_ceil(1 << 10))
            }
            total => write!(formatter, "{:.1} of {:.1} MiB", mebibytes(self.done), mebibytes(total)),
        }
    }
}

/// An app that says that it has unsaved work.
#[derive(Clone, Debug)]
pub struct UnsavedWork {
    /// `HOST/APP`
    pub name: String,
    /// The app's own words.
    pub title: String,
    pub suspension: Suspension,
}

/// Whether an app's work is safe in a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Suspension {
    #[default]
    NotAsked,
    UnderWay,
    Done,
    /// With the cause.
    Failed(String),
}

/// What the label's panel shows.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub rows: Vec<(&'static str, String)>,
    /// 0 for none, 1 for the Internet, 2 for local networks too.
    pub network: usize,
    /// Each with its number, its path, and whether the app may change it.
    pub files: Vec<(u32, String, bool)>,
    /// The same for what only this tab has been given.
    pub shares: Vec<(u32, String, bool)>,
    pub is_kept: bool,
    /// An app with data is always kept.
    pub has_data: bool,
    pub is_in_menu: bool,
    /// A newer release that is ready to launch.
    pub update: Option<u64>,
    /// How the last command went.
    pub message: Option<String>,
}

/// A link that the user may want again.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub link: String,
    pub title: String,
    pub icon: Option<Icon>,
    /// The publisher's, in a site's list.
    pub description: String,
    /// When a tab last showed it, if the history says.
    pub shown_at: Option<jiff::Timestamp>,
}

impl Place {
    pub fn address(&self) -> &str {
        Self::address_in(&self.link)
    }

    pub fn name(&self) -> &str {
        Self::name_in(&self.link)
    }

    /// The link, without its scheme or key.
    fn address_in(link: &str) -> &str {
        link.trim_start_matches("pico://").split("#k=").next().unwrap_or_default()
    }

    /// `HOST/APP`
    pub fn name_in(link: &str) -> &str {
        let address = Self::address_in(link);
        &address[..address.match_indices(['/', '?', '#']).nth(1).map_or(address.len(), |(end, _)| end)]
    }
}
