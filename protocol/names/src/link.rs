//! `pico://HOST/APP/any/path?query#k=KEY&o=URL`

use crate::{AppName, Error, Host, Record};
use alloc::string::String;
use core::fmt::{self, Display};
use core::str::FromStr;
use pico_identity::AppLink;

const MAX_LINK: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub host: Host,
    pub app: AppName,
    /// The path and query after the app's name, and a fragment that holds no key.
    rest: String,
    /// What the link itself says of the publisher, in place of a DNS record.
    pub record: Option<Record>,
}

impl FromStr for Link {
    type Err = Error;

    /// Takes a link as people paste it: with spaces or brackets around it, in any case, or with no scheme.
    fn from_str(typed: &str) -> Result<Self, Error> {
        if typed.len() > MAX_LINK {
            return Err(Error::TooLong);
        }
        let text =
            typed.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}<>\"".contains(letter));
        let text = match text.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '#', '?'])) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("pico") => rest,
            None if !text.is_empty() => text,
            _ => return Err(Error::Link(typed.into())),
        };
        let (host, path) = text.split_at(text.find(['/', '?', '#']).unwrap_or(text.len()));
        let url = url::Url::parse(&["pico://host", path].concat()).map_err(|_| Error::Link(typed.into()))?;
        let path = url.path().trim_start_matches('/');
        let (app, inside) = path.split_at(path.find('/').unwrap_or(path.len()));
        let fields = || url::form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
        let record =
            fields().any(|(name, _)| name == "k").then(|| Record::from_fields(fields())).transpose()?;
        let end = if record.is_some() { url::Position::AfterQuery } else { url::Position::AfterFragment };
        let rest = [inside, &url[url::Position::AfterPath..end]].concat();
        Ok(Self {
            host: host.parse()?,
            app: if app.is_empty() { "index" } else { app }.parse()?,
            rest,
            record,
        })
    }
}

impl Link {
    pub fn new(host: Host, app: AppName, record: Option<Record>) -> Self {
        Self { host, app, rest: String::new(), record }
    }

    /// The part of the link that says which app it means.
    pub fn app_link(&self) -> AppLink {
        let publisher = self.record.as_ref().map(Record::publisher);
        AppLink { host: self.host.as_str().into(), app: self.app.as_str().into(), publisher }
    }

    /// What follows the app's name and a slash, up to any query or fragment.
    pub fn path(&self) -> &str {
        let end = self.rest.find(['?', '#']).unwrap_or(self.rest.len());
        self.rest[..end].trim_start_matches('/')
    }

    /// `HOST/APP`, as the label shows it.
    pub fn name(&self) -> String {
        alloc::format!("{}/{}", self.host, self.app)
    }
}

impl Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fragment = self.record.as_ref().map(|record| record.publisher().fragment()).unwrap_or_default();
        write!(out, "pico://{}{}{fragment}", self.name(), self.rest)
    }
}
