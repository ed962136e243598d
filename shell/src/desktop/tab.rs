//! One app in the window: it follows the visit, and says what the tab should show.

use crate::attendant::{Audience, Errands, Notice, Provisions, Screen};
use crate::core::protocol::{Label, WEAKER_ISOLATION};
use crate::ending::Ending;
use crate::text::{self, TerminalFilter};
use crate::visit::Visit;
use parking_lot::{Condvar, Mutex};
use pico_names::Link;
use pico_services::display::{Event, Size};
use pico_services::session::{self, Stream};
use pico_window::{App, Page, Remote, View};
use std::sync::Arc;

/// How much of what an app prints is kept to show.
const MAX_TEXT: usize = 16 << 10;
/// The label gives the date of a verification that is older than this, in seconds.
const STALE: i64 = 24 * 3600;
/// A longer name loses its start, so that the domain's end and the other facts stay in sight.
const MAX_NAME: usize = 36;

pub struct Tab {
    visit: Visit,
    screen: Arc<Screen>,
    remote: Remote,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    view: View,
    printed: (TerminalFilter, String),
    /// Whether a frame has reached the window.
    shown: bool,
    ending: Option<Ending>,
}

/// The window's hold on a tab.
struct Handle(Arc<Tab>, Arc<Mutex<Size>>);

impl Tab {
    pub fn start(
        errands: Errands,
        typed: &str,
        remote: Remote,
        size: Arc<Mutex<Size>>,
        ended: Box<dyn FnOnce() + Send>,
    ) -> (Arc<Self>, Box<dyn App>) {
        let link = typed.parse::<Link>();
        let view = match &link {
            Ok(link) => View {
                link: link.to_string(),
                name: link.name(),
                title: link.app.to_string(),
                ..View::default()
            },
            Err(_) => {
                View { link: text::one_line(typed, 8192), title: "Not a link".into(), ..View::default() }
            }
        };
        let (screen, state) =
            (Arc::new(Screen::new(*size.lock())), Mutex::new(State { view, ..State::default() }));
        let tab = Arc::new(Self { visit: Visit::default(), screen, remote, state, changed: Condvar::new() });
        let running = tab.clone();
        std::thread::spawn(move || {
            let provide = || Provisions {
                screen: Some(running.screen.clone()),
                flags: session::Setup::CANVAS_TERMINAL | session::Setup::WINDOW,
                errands: Some(errands.clone()),
                ..Provisions::default()
            };
            running.end(link.map_or_else(
                |error| Ending::Refused(error.to_string()),
                |link| running.visit.run(&errands.setup, &link, &provide, &*running),
            ));
            ended();
        });
        (tab.clone(), Box::new(Handle(tab, size)))
    }

    pub fn is_running(&self, link: &str) -> bool {
        let state = self.state.lock();
        state.ending.is_none() && state.view.link == link
    }

    /// `None` once a frame is on screen; or else how the app ended.
    pub fn wait_until_shown(&self) -> Option<Ending> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| !state.shown && state.ending.is_none());
        state.ending.clone().filter(|_| !state.shown)
    }

    fn end(&self, ending: Ending) {
        let mut state = self.state.lock();
        let (heading, details) = match &ending {
            Ending::Exited(0) => ("The app has finished".into(), state.printed.1.clone()),
            Ending::Exited(status) => {
                (format!("The app has finished, with status {status}"), state.printed.1.clone())
            }
            Ending::Closed => ("The app was closed".into(), String::new()),
            Ending::Crashed(cause) => {
                ("The app has crashed".into(), text::lines(cause).collect::<Vec<_>>().join("\n"))
            }
            Ending::Refused(cause) => {
                ("This link can't be opened".into(), text::lines(cause).collect::<Vec<_>>().join("\n\n"))
            }
        };
        (state.view.page, state.view.notice, state.ending) =
            (Page::Ended(heading, details), None, Some(ending));
        self.changed.notify_all();
        self.remote.redraw();
    }
}

impl Audience for Tab {
    fn write(&self, _: Stream, bytes: &[u8]) -> std::io::Result<()> {
        let State { view, printed: (filter, printed), .. } = &mut *self.state.lock();
        printed.extend(
            String::from_utf8_lossy(&filter.pass(bytes, false))
                .chars()
                .filter(|&letter| letter.is_whitespace() || text::is_plain(letter)),
        );
        printed.drain(..printed.ceil_char_boundary(printed.len().saturating_sub(MAX_TEXT)));
        if view.page != Page::Canvas {
            view.page = Page::Text(printed.clone());
            self.remote.redraw();
        }
        Ok(())
    }

    fn notice(&self, notice: Notice) {
        let State { view, ending, .. } = &mut *self.state.lock();
        match notice {
            Notice::Label(label) => (view.label, view.title) = (Some(facts(&label)), label.title),
            Notice::Progress(progress) if matches!(view.page, Page::Loading(..)) => {
                view.page = Page::Loading(progress.done, progress.total)
            }
            Notice::Frame => view.page = Page::Canvas,
            // The app's own words never go in the label.
            Notice::Waiting(cause) => {
                view.notice = cause.map(|_| "Waiting for the network, to fetch more of this app".into())
            }
            Notice::DataBusy => view.notice = Some("Another instance of this app is using its data".into()),
            Notice::Finished(status) => {
                (view.notice, *ending) =
                    (Some(format!("Finished, with status {status}")), Some(Ending::Exited(status)));
                self.changed.notify_all();
            }
            _ => return,
        }
        self.remote.redraw();
    }
}

impl App for Handle {
    fn view(&self) -> View {
        self.0.state.lock().view.clone()
    }

    fn resize(&self, size: Size) {
        *self.1.lock() = size;
        self.0.screen.resize(size);
    }

    fn input(&self, event: Event) {
        self.0.screen.input(event);
    }

    fn take_frame(&self, draw: &mut dyn FnMut(&[u32], Size)) {
        self.0.screen.take_frame(draw);
    }

    fn frame_is_on_screen(&self) {
        self.0.state.lock().shown = true;
        self.0.changed.notify_all();
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.visit.cancel();
    }
}

fn facts(label: &Label) -> pico_window::Label {
    let (host, app) = label.name.split_once('/').unwrap_or_default();
    let cut = host.len().saturating_sub(MAX_NAME);
    let name = format!("{}{}/{}", if cut > 0 { "…" } else { "" }, &host[cut..], text::one_line(app, 16));
    let age = label
        .remembered_from
        .filter(|then| jiff::Timestamp::now().as_second() - then > STALE)
        .and_then(|then| jiff::Timestamp::from_second(then).ok());
    let identity = match (&label.unverified_key, age) {
        (Some(key), _) => (format!("Key {key} · unverified name {name}"), true),
        (None, Some(then)) => (format!("{name} · last verified by DNSSEC on {}", then.strftime("%F")), false),
        (None, None) => (format!("{name} · verified by DNSSEC"), false),
    };
    let isolation = if label.kvm { "KVM isolation".into() } else { WEAKER_ISOLATION.replacen('p', "P", 1) };
    let rival = label
        .rival
        .as_ref()
        .map(|_| ("Its publisher has changed: this is the release from before".into(), true));
    pico_window::Label { facts: [identity, (isolation, !label.kvm)].into_iter().chain(rival).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(link: &str) -> Option<String> {
        let name = link.parse::<Link>().ok()?.name();
        let label = Label {
            name,
            title: String::new(),
            unverified_key: None,
            remembered_from: None,
            rival: None,
            kvm: true,
        };
        Some(facts(&label).facts.remove(0).0)
    }

    #[test]
    fn the_label_shows_the_end_of_the_real_domain_in_plain_letters() {
        let shown = |link: &str| identity(link).map(|text| text.replace(" · verified by DNSSEC", ""));
        assert_eq!(shown("b\u{430}nk.test/app").as_deref(), Some("xn--bnk-6cd.test/app"));
        assert_eq!(shown("\u{202e}tset.knab/app"), None);
        assert_eq!(shown("evil.test/\u{202e}app"), None);
        let long = shown(&format!(
            "bank.test.{}.evil.test/{}",
            ["x".repeat(60), "y".repeat(60)].join("."),
            "a".repeat(63)
        ));
        assert!(
            long.as_ref().is_some_and(|text| text.starts_with("…yyy")
                && text.contains(".evil.test/")
                && text.len() < 64),
            "{long:?}"
        );
    }
}
