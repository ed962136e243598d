//! Builds a Linux app's root, from its packages and the publisher's own files.

use super::install::{self, PACKER};
use super::lock::Lock;
use super::settings::Settings;
use super::workshop::{Locking, Pinned, Workshop};
use super::{caches, programs};
use crate::files::Files;
use crate::root::{Bytes, Entry, Kind, Owner, Root, Tree};
use anyhow::{Context, Result};
use pico_image::listing::{self, Attributes, Listing};
use std::collections::BTreeSet;

/// The owner of the files in `/app`.
const PUBLISHER: Owner = Owner(usize::MAX);

pub struct Assembly {
    pub root: Root,
    /// The program, and then its arguments.
    pub command: Vec<String>,
    pub is_graphical: bool,
    pub sources: Vec<PackageSource>,
    /// Whether the packages have just been chosen.
    pub is_newly_locked: bool,
}

/// A source package, from which some of an image's programs were built.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageSource {
    pub name: String,
    pub version: String,
    /// A page that has the source, if the distribution is known to keep one.
    pub url: Option<String>,
}

pub fn assemble(
    settings: &Settings,
    own: &Files,
    workshop: &Workshop<'_>,
    locking: Locking,
) -> Result<Assembly> {
    let Pinned { lock, packages, is_new } = workshop.pin(settings, locking)?;
    (workshop.progress)(format!("Unpacking {} packages", packages.len()));
    let mut tree = install::install(&packages)?;
    caches::add(&mut tree, &packages, workshop)?;
    add_own_files(&mut tree, own, workshop)?;

    let owners = || (0..).map(Owner).zip(&lock.pins);
    let listed: Vec<Owner> =
        owners().filter(|(_, pin)| settings.packages.contains(&pin.name)).map(|(owner, _)| owner).collect();
    let mut command = settings.command.clone();
    command[0] = programs::require(&tree, &command[0], &listed)?;

    let listed_sources: Vec<&str> = listed.iter().map(|owner| lock.pins[owner.0].source()).collect();
    let siblings = owners().filter(|(_, pin)| listed_sources.contains(&pin.source())).map(|(owner, _)| owner);
    let principals = siblings.chain([PACKER, PUBLISHER]).collect();
    let own_on_demand: BTreeSet<&str> =
        own.entries.iter().filter(|file| file.is_on_demand).map(|file| file.path.as_str()).collect();
    let is_on_demand = |path: &str| {
        path.strip_prefix("app/").is_some_and(|inside| own_on_demand.contains(inside))
            || settings.on_demand.matched_path_or_any_parents(path, false).is_ignore()
    };
    Ok(Assembly {
        root: Root::new(tree, principals, &is_on_demand)?,
        command,
        is_graphical: lock.graphical,
        sources: sources(&lock),
        is_newly_locked: is_new,
    })
}

/// Their time is that of the newest package, since their own would differ from one checkout to the next.
fn add_own_files(tree: &mut Tree, own: &Files, workshop: &Workshop<'_>) -> Result<()> {
    if own.listing.is_empty() {
        return Ok(());
    }
    let mut copy = workshop.store()?.scratch()?;
    own.copy_to(&mut copy)?;
    let contents = Bytes::whole(copy)?;
    let listing = Listing::parse(&own.listing)?;
    let executables: BTreeSet<&str> =
        own.entries.iter().filter(|file| file.is_executable).map(|file| file.path.as_str()).collect();
    let modified = tree.newest();
    let mut waiting = vec![(0, "app".to_owned())];
    while let Some((index, path)) = waiting.pop() {
        let kind = match listing.get(index).map(|(_, entry)| entry) {
            Some(listing::Entry::File(range)) => Kind::File(
                contents.slice(range.start, range.end - range.start).context("a file was cut short")?,
            ),
            Some(listing::Entry::Folder(children)) => {
                let path_of = |child| Some((child, format!("{path}/{}", listing.get(child)?.0)));
                waiting.extend(children.filter_map(path_of));
                Kind::Folder
            }
            _ => continue,
        };
        let is_executable = path.strip_prefix("app/").is_some_and(|inside| executables.contains(inside));
        let mode = if is_executable || matches!(kind, Kind::Folder) { 0o755 } else { 0o644 };
        let entry = Entry { kind, attributes: Attributes { mode, modified }, owner: PUBLISHER };
        tree.insert(&path, entry).context("can't put the app's files in /app")?;
    }
    Ok(())
}

fn sources(lock: &Lock) -> Vec<PackageSource> {
    let sources = lock.pins.iter().map(|pin| {
        let name = pin.source();
        let version = pin.source_version();
        let url = match lock.distribution.as_str() {
            "Debian" => Some(format!("https://sources.debian.org/src/{name}/{version}/")),
            "Ubuntu" => Some(format!("https://launchpad.net/ubuntu/+source/{name}/{version}")),
            _ => None,
        };
        PackageSource { name: name.into(), version: version.into(), url }
    });
    sources.collect::<BTreeSet<_>>().into_iter().collect()
}
