//! The name of a line of releases that a user may follow.

use crate::{AppName, Error};
use core::fmt::{self, Display};
use core::str::FromStr;
use pico_identity::audience::STABLE;

/// It is spelt as an app's name is. The default is `stable`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Channel(Option<AppName>);

impl FromStr for Channel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name: AppName = text.parse().map_err(|_| Error::Channel(text.into()))?;
        Ok(Self(Some(name).filter(|name| name.as_str() != STABLE)))
    }
}

impl Channel {
    pub const STABLE: Self = Self(None);

    pub fn is_stable(&self) -> bool {
        self.0.is_none()
    }

    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or(STABLE, AppName::as_str)
    }
}

impl Display for Channel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
