//! Reads and changes the config file, for the page of settings. The rest of the file stays as the user wrote it.

use crate::{Config, ConfigChange};
use anyhow::{Context, Result};
use pico_profile::config::{Setup, read_text};
use pico_profile::text;
use std::path::Path;
use toml_edit::{DocumentMut, Item, Value};

pub fn read(setup: &Setup) -> Result<Config> {
    let fresh = Setup::load_in(setup.profile.clone(), setup.config.clone(), None)?;
    Ok(Config {
        path: text::one_line(&path(setup).to_string_lossy(), 300),
        isolation: fresh.isolation,
        suspend_after: fresh.settings.suspend_after.map_or(0, |time| time.as_secs()),
        cache_size: fresh.settings.max_size,
        quota: fresh.settings.quota,
    })
}

pub fn change(setup: &Setup, change: ConfigChange) -> Result<()> {
    // The file may be a link into the user's own collection of settings.
    let path = path(setup).canonicalize().unwrap_or_else(|_| path(setup).into());
    let old = if path.exists() { read_text(&path)? } else { String::new() };
    let new = changed(&old, change).with_context(|| format!("{} has a mistake", path.display()))?;
    pico_profile::files::replace(&path, new.as_bytes())
}

fn path(setup: &Setup) -> &Path {
    setup.config.as_ref().unwrap_or(&setup.profile.default_config)
}

fn changed(text: &str, change: ConfigChange) -> Result<String> {
    let size = |bytes: u64| Value::from(format!("{}GiB", bytes >> 30));
    let (table, key, mut value) = match change {
        ConfigChange::Isolation(choice) => (None, "isolation", format!("{choice:?}").to_lowercase().into()),
        ConfigChange::SuspendAfter(seconds) => (Some("tabs"), "suspend_after", seconds.cast_signed().into()),
        ConfigChange::CacheSize(bytes) => (Some("cache"), "max_size", size(bytes)),
        ConfigChange::Quota(bytes) => (Some("storage"), "quota", size(bytes)),
    };
    let mut document: DocumentMut = text.parse()?;
    let parent = match table {
        Some(name) => document.entry(name).or_insert(toml_edit::table()),
        None => document.as_item_mut(),
    };
    let item = parent.as_table_like_mut().context("a table is expected")?.entry(key).or_insert(Item::None);
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_keeps_the_users_comments() {
        let old = "# Mine\n[cache]\nmax_size = '1GiB' # Small disk\n";
        let new = changed(old, ConfigChange::CacheSize(16 << 30)).unwrap();
        assert_eq!(new, "# Mine\n[cache]\nmax_size = \"16GiB\" # Small disk\n");
    }
}
