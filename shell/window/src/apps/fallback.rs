//! The way back from a new release that fails before it has ever worked here.

use super::tab::{State, Tab};
use anyhow::Result;
use pico_client::ending::Ending;

impl Tab {
    /// The number of the release to offer the user, after the app has ended like this.
    pub fn fallback_after(&self, ending: &Ending, state: &State) -> Option<u64> {
        let has_failed = matches!(ending, Ending::Crashed(_) | Ending::Refused(_) | Ending::Exited(1..));
        let label = state.label.as_ref().filter(|_| has_failed && !state.has_drawn && !self.is_embedded())?;
        let find =
            || self.window.setup.profile.known_apps().fallback_from(&label.link.parse()?, label.release);
        find()
            .inspect_err(|error| log::warn!("can't look for an earlier release of {}: {error:#}", label.name))
            .ok()?
    }

    /// Has each launch start the last release that worked, until there is a newer one than this tab's.
    pub fn skip_release(&self) {
        let Some(label) = self.state.lock().label.clone() else { return };
        let skip = || -> Result<()> {
            self.window.setup.profile.known_apps().skip(&label.link.parse()?, Some(label.release))
        };
        if let Err(error) = skip() {
            log::warn!("can't go back to an earlier release of {}: {error:#}", label.name);
        }
    }
}
