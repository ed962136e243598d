//! `--dir`, `--dir-ro` and `--file` of `open`, and where in the app's home each appears.

use crate::run::shares::{Share, join_as_text};
use anyhow::{Result, ensure};
use pico_profile::config::Setup;
use pico_shell_services::files::grants::{self, Grant, GrantKind, HOME};
use std::path::Path;

/// Fails if one of them can't be given.
pub fn from_options(setup: &Setup, mut shares: Vec<Share>, file: Option<&Path>) -> Result<Vec<Grant>> {
    // A name that the user has chosen is never changed, so those are given out first.
    shares.sort_by_key(|share| !share.is_named);
    let mut grants = Vec::new();
    let mut taken = Vec::new();
    for share in shares {
        let kind = if share.writable { GrantKind::Folder } else { GrantKind::ReadOnlyFolder };
        let mut grant = Grant::in_home(kind, &share.host, &taken)?;
        if share.is_named {
            grant.guest = join_as_text(Path::new(HOME), &share.guest).into();
        }
        let guest = grant.guest_folder().to_owned();
        ensure!(guest != Path::new("/"), "a folder can't take the place of an app's /");
        ensure!(!taken.contains(&guest), "two folders can't both be {}", guest.display());
        taken.push(guest);
        grants.push(grant);
    }
    if let Some(file) = file {
        grants.push(Grant::in_home(GrantKind::File, file, &taken)?);
    }
    // Each folder comes before those that are mounted in it.
    grants.sort_by_key(|grant| Path::new(&grant.guest).components().count());
    grants::check(setup, &grants)?;
    Ok(grants)
}
