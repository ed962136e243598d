//! What there is to say about an app. Every string is plain text on one line, or on several for a page.

use pico_services::display::Rect;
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
    /// Shown beside the label while a running app waits.
    pub notice: Option<String>,
    pub details: Option<Details>,
    /// The number of a `Cursor`.
    pub cursor: u32,
    pub caret: Option<Rect>,
    /// If it has made a sound: whether it is muted.
    pub muted: Option<bool>,
    /// If not, it may be a terminal, which needs Ctrl+D and Ctrl+H.
    pub is_graphical: bool,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub text: String,
    /// For when there is no room for all.
    pub brief: String,
    pub warns: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Page {
    #[default]
    Resolving,
    /// The bytes fetched so far, and in all.
    Loading(u64, u64),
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

/// What the label's panel shows.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub rows: Vec<(&'static str, String)>,
    /// 0 for none, 1 for the Internet, 2 for local networks too.
    pub network: usize,
    /// Each with its number, its path, and whether the app may change it.
    pub files: Vec<(u32, String, bool)>,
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
#[derive(Clone, Debug)]
pub struct Place {
    pub link: String,
    pub title: String,
    pub icon: Option<Icon>,
}

impl Place {
    /// The link, without its scheme or key.
    pub fn address(&self) -> &str {
        self.link.trim_start_matches("pico://").split("#k=").next().unwrap_or_default()
    }

    /// `HOST/APP`
    pub fn name(&self) -> &str {
        let address = self.address();
        &address[..address.match_indices(['/', '?', '#']).nth(1).map_or(address.len(), |(end, _)| end)]
    }
}
