//! What an app asks about links: finding other apps, and showing the user one.

use crate::display::Screen;
use pico_abi::BufferId;
use pico_client::{Connection, Outlet};
use pico_messages::requests::{Find, NameOf, Search};
use pico_names::Link;
use pico_profile::config::Setup;
use pico_services::links::{self, Found, MAX_LINK};
use pico_services::{Exchange, Refusal, Reply};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many apps may be started for one that the user opened, by it and by those in turn.
const MAX_STARTS: usize = 32;

/// The window, or a headless command.
pub trait LinkOpener: Send + Sync {
    /// Runs an app out of the user's way, and calls `ended` when it has ended.
    fn start_in_background(&self, link: &Link, requests: DesktopRequests, ended: Box<dyn FnOnce() + Send>);
    /// Shows the user a link that they have clicked in an app.
    fn show(&self, link: &Link);
}

/// An app's right to have other apps started and shown. The apps that it starts share its allowance.
#[derive(Clone)]
pub struct DesktopRequests {
    pub setup: Arc<Setup>,
    opener: Arc<dyn LinkOpener>,
    starts: Arc<AtomicUsize>,
}

impl DesktopRequests {
    pub fn new(setup: Arc<Setup>, opener: Arc<dyn LinkOpener>) -> Self {
        Self { setup, opener, starts: Arc::default() }
    }

    /// For another app, which shares the count of apps started.
    pub fn with_opener(self, opener: Arc<dyn LinkOpener>) -> Self {
        Self { opener, ..self }
    }

    /// Waits for the core to find an app, and starts that app if the core says so.
    fn await_found(&self, link: &Link, search: &Arc<Connection<Find>>) -> Reply<Found> {
        loop {
            match search.next().map_err(|_| Refusal::Unknown)?.0 {
                Search::Found { address, app } => return Ok(Found { address, app }),
                Search::NotRunning => {
                    if self.starts.fetch_add(1, Ordering::Relaxed) >= MAX_STARTS {
                        return Err(Refusal::Full);
                    }
                    let search = search.clone();
                    self.opener.start_in_background(link, self.clone(), Box::new(move || search.shut_down()));
                }
                Search::Denied => return Err(Refusal::Denied),
            }
        }
    }
}

/// The service for one container.
pub(crate) struct LinkService {
    requests: DesktopRequests,
    /// The connection to the core for the app's last search. A new search ends the one before.
    search: Option<Arc<Connection<Find>>>,
}

impl LinkService {
    pub fn new(requests: DesktopRequests) -> Self {
        Self { requests, search: None }
    }

    pub fn serve(
        &mut self,
        outlet: &Outlet,
        exchange: Exchange,
        request: links::Request,
        tail: &[u8],
        screen: Option<&Screen>,
    ) -> Result<(), Refusal> {
        let text = text_of(tail)?;
        match request {
            links::Request::Find => {
                let link = text.parse().map_err(|_| Refusal::Malformed)?;
                self.find(outlet, exchange, link)?;
            }
            links::Request::Name(address) => {
                let request = NameOf { asker: exchange.from.0, address };
                let Ok(Some(link)) = pico_client::ask(&self.requests.setup, request) else {
                    return Err(Refusal::Unknown);
                };
                outlet.reply(exchange, &(), link.as_bytes());
            }
            links::Request::Open => {
                open_link(text, screen, |link| self.requests.opener.show(link))?;
                outlet.reply(exchange, &(), &[]);
            }
        }
        Ok(())
    }

    /// The reply comes from another thread, since the other app may have to be fetched and started.
    fn find(&mut self, outlet: &Outlet, exchange: Exchange, link: Link) -> Result<(), Refusal> {
        let request = Find { asker: exchange.from.0, link: link.app_link() };
        let search = pico_client::connect(&self.requests.setup, request).map_err(|error| {
            log::warn!("can't look for {}: {error:#}", link.name());
            Refusal::Failed
        })?;
        let search = Arc::new(search);
        self.end_search();
        self.search = Some(search.clone());
        let requests = self.requests.clone();
        let outlet = outlet.clone();
        std::thread::spawn(move || {
            let found = requests.await_found(&link, &search);
            search.shut_down();
            outlet.send(exchange, &found, &[], BufferId::NONE)
        });
        Ok(())
    }

    fn end_search(&mut self) {
        if let Some(search) = self.search.take() {
            search.shut_down();
        }
    }
}

impl Drop for LinkService {
    fn drop(&mut self) {
        self.end_search();
    }
}

/// Reads the link or the title in a request's tail.
pub fn text_of(tail: &[u8]) -> Result<&str, Refusal> {
    str::from_utf8(tail).ok().filter(|text| text.len() <= MAX_LINK).ok_or(Refusal::Malformed)
}

/// Gives a link to `show`, or to the user's browser, if they have just clicked or typed on this screen.
pub fn open_link(text: &str, screen: Option<&Screen>, show: impl FnOnce(&Link)) -> Result<(), Refusal> {
    let destination = Destination::parse(text).ok_or(Refusal::Malformed)?;
    if !screen.is_some_and(Screen::take_gesture) {
        return Err(Refusal::Denied);
    }
    match destination {
        Destination::App(link) => show(&link),
        Destination::Web(address) => address.browse().map_err(|error| {
            log::warn!("can't run xdg-open: {error}");
            Refusal::Failed
        })?,
    }
    Ok(())
}

enum Destination {
    App(Link),
    Web(WebAddress),
}

/// An address that may be given to the user's browser.
#[derive(Clone, Debug)]
pub struct WebAddress(url::Url);

impl Destination {
    fn parse(text: &str) -> Option<Self> {
        match url::Url::parse(text.trim()).ok()?.scheme() {
            "pico" => text.parse().ok().map(Self::App),
            _ => WebAddress::parse(text).map(Self::Web),
        }
    }
}

impl WebAddress {
    /// Other schemes would reach the desktop's other programs; and a user name can pass for the host.
    pub fn parse(text: &str) -> Option<Self> {
        let url = url::Url::parse(text.trim()).ok()?;
        let is_plain = url.scheme() == "https" && url.username().is_empty() && url.password().is_none();
        is_plain.then_some(Self(url))
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn browse(&self) -> std::io::Result<()> {
        let mut command = Command::new("xdg-open");
        command.arg(escape_for_shell(&self.0));
        // These were for the window itself, which has used them.
        command.env_remove("XDG_ACTIVATION_TOKEN").env_remove("DESKTOP_STARTUP_ID");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }
}

/// `xdg-open` is a shell script, and some of its branches split or evaluate what they are given.
fn escape_for_shell(url: &url::Url) -> String {
    const SPECIAL: &percent_encoding::AsciiSet = &percent_encoding::CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'\'')
        .add(b'`')
        .add(b'$')
        .add(b'\\')
        .add(b'|')
        .add(b'^')
        .add(b'{')
        .add(b'}')
        .add(b'<')
        .add(b'>');
    percent_encoding::utf8_percent_encode(url.as_str(), SPECIAL).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_https_reaches_the_browser() {
        assert!(matches!(Destination::parse("https://example.com/"), Some(Destination::Web(_))));
        for text in ["file:///etc/passwd", "http://example.com/", "https://bank.test@evil.test/"] {
            assert!(Destination::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_url_holds_nothing_that_a_shell_would_evaluate() {
        let url = "https://example.com/?$(a)|`b`".parse().unwrap();
        assert_eq!(escape_for_shell(&url), "https://example.com/?%24(a)%7C%60b%60");
    }
}
