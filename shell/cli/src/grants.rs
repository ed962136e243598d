//! `--dir`, `--dir-ro` and `--file` of `open`, and where in the app's home each appears.

use crate::arguments::Open;
use crate::run::shares::{Share, join_as_text};
use anyhow::{Context, Result, ensure};
use pico_profile::config::Setup;
use pico_shell_services::files::grants::{self, Grant, GrantKind};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const HOME: &str = "/data";

/// Fails if one of them can't be given.
pub fn from_options(setup: &Setup, open: &Open) -> Result<Vec<Grant>> {
    let mut shares = Share::parse_all(&open.dir, &open.dir_ro);
    // A name that the user has chosen is never changed, so those are given out first.
    shares.sort_by_key(|share| !share.is_named);
    let mut grants = Vec::new();
    let mut taken = Vec::new();
    for share in shares {
        let host = canonical(&share.host)?;
        let guest = if share.is_named {
            join_as_text(Path::new(HOME), &share.guest)
        } else {
            free_name(&taken, name_of(&share.host, &host))
        };
        ensure!(guest != Path::new("/"), "a folder can't take the place of an app's /");
        ensure!(!taken.contains(&guest), "two folders can't both be {}", guest.display());
        taken.push(guest.clone());
        let kind = if share.writable { GrantKind::Folder } else { GrantKind::ReadOnlyFolder };
        grants.push(Grant { kind, host: host.into(), guest: guest.into() });
    }
    if let Some(file) = &open.file {
        let host = canonical(file)?;
        // The file gets a folder of its own name, so that the app can make a temporary file beside it.
        let name = name_of(file, &host);
        let guest = free_name(&taken, name).join(name);
        grants.push(Grant { kind: GrantKind::File, host: host.into(), guest: guest.into() });
    }
    // Each folder comes before those that are mounted in it.
    grants.sort_by_key(|grant| Path::new(&grant.guest).components().count());
    grants::check(setup, &grants)?;
    Ok(grants)
}

fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("can't share {}", path.display()))
}

/// The last name that the user typed, unless that is `.` or `..`.
fn name_of<'a>(typed: &'a Path, canonical: &'a Path) -> &'a OsStr {
    typed.file_name().or(canonical.file_name()).unwrap_or("root".as_ref())
}

/// `/data/NAME`, or else `/data/NAME-2` and so on.
fn free_name(taken: &[PathBuf], name: &OsStr) -> PathBuf {
    let mut path = Path::new(HOME).join(name);
    let mut number = 1;
    while taken.contains(&path) {
        number += 1;
        path = Path::new(HOME).join(name);
        path.as_mut_os_string().push(format!("-{number}"));
    }
    path
}
