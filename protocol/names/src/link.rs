//! `pico://HOST/APP/any/path?query#k=KEY&o=URL`

use crate::{Error, Record};
use alloc::string::{String, ToString};
use core::fmt::{self, Display};
use core::str::FromStr;

const MAX_LINK: usize = 8192;
/// What DNS allows, less `_pico.`.
const MAX_HOST: usize = 253 - 6;
const MAX_LABEL: usize = 63;

/// A domain name in lower-case ASCII, with no final dot. International names stay in Punycode, so that no
/// look-alike letter or direction mark ever reaches the label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host(String);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppName(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub host: Host,
    pub app: AppName,
    /// The path and query after the app's name, and a fragment that holds no key.
    rest: String,
    /// What the link itself says of the publisher, in place of a DNS record.
    pub record: Option<Record>,
}

impl FromStr for Host {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let Ok(url::Host::Domain(name)) = url::Host::parse(text.trim()) else {
            return Err(Error::Host(text.into()));
        };
        let name = name.strip_suffix('.').unwrap_or(&name);
        if name.len() <= MAX_HOST && name.split('.').all(is_label) {
            Ok(Self(name.into()))
        } else {
            Err(Error::Host(text.into()))
        }
    }
}

impl FromStr for AppName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_ascii_lowercase();
        if is_label(&name) && !name.starts_with(['-', '_']) {
            Ok(Self(name))
        } else {
            Err(Error::AppName(text.into()))
        }
    }
}

fn is_label(text: &str) -> bool {
    (1..=MAX_LABEL).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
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

    /// `HOST/APP`, as the label shows it.
    pub fn name(&self) -> String {
        alloc::format!("{}/{}", self.host, self.app)
    }
}

impl Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "pico://{}{}", self.name(), self.rest)?;
        let Some(Record { key, origin }) = &self.record else { return Ok(()) };
        write!(out, "#k={key}")?;
        let escaped = |origin: &crate::Origin| {
            origin.to_string().replace('%', "%25").replace('&', "%26").replace('+', "%2B")
        };
        origin.iter().try_for_each(|origin| write!(out, "&o={}", escaped(origin)))
    }
}

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AppName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Display for AppName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
