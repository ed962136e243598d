//! Puts packages' files in one tree, as dpkg would, and does what their scripts would do to the names in it.

use super::archive::{self, Member};
use super::control::Paragraph;
use super::package::Package;
use super::script;
use crate::root::{Entry, Kind, Owner, Tree};
use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashMap};

/// The owner of what no package has. Package `n` has the owner `n`.
pub const PACKER: Owner = Owner(usize::MAX - 1);
/// The folders that are links into `/usr`.
const MERGED: [&str; 4] = ["bin", "sbin", "lib", "lib64"];

pub fn install(packages: &[Package]) -> Result<Tree> {
    let mut tree = Tree::default();
    for folder in MERGED {
        tree.add_link(folder, &format!("usr/{folder}"), PACKER)?;
    }
    // Packages ship these as folders, but only the ones that they lead to can be written in a container.
    for (path, target) in [("var/run", "/run"), ("var/lock", "/run"), ("var/tmp", "/tmp")] {
        tree.add_link(path, target, PACKER)?;
    }
    let diversions = diversions(packages);
    for (index, package) in packages.iter().enumerate() {
        let mut unpack = || {
            for mut member in archive::read(&package.data)? {
                match diversions.get(&member.path) {
                    Some(diversion) if diversion.package != package.pin.name => {
                        member.path = diversion.to.clone()
                    }
                    _ => {}
                }
                add_member(&mut tree, member, Owner(index), packages)?;
            }
            anyhow::Ok(())
        };
        unpack().with_context(|| format!("can't unpack the package {}", package.pin.name))?;
    }
    add_alternatives(&mut tree, packages)?;
    add_default_settings(&mut tree, packages)?;
    add_locales(&mut tree)?;
    Ok(tree)
}

fn add_member(tree: &mut Tree, member: Member, owner: Owner, packages: &[Package]) -> Result<()> {
    let real = tree.place_of(&member.path)?;
    let mut entry = Entry { kind: member.kind, attributes: member.attributes, owner };
    let Some(old) = tree.at(&real) else { return tree.insert(&real, entry) };
    match (&old.kind, &entry.kind) {
        // A folder's time is the latest that any package gives it, so that programs notice an update.
        (Kind::Folder, Kind::Folder) => {
            entry.attributes.modified = entry.attributes.modified.max(old.attributes.modified);
        }
        // dpkg never swaps a folder for a link, or a link for a folder.
        (Kind::Symlink(_), Kind::Folder) | (Kind::Folder, Kind::Symlink(_)) => return Ok(()),
        // A link from /bin to the same name in /usr/bin would now lead to itself.
        (Kind::File(_), Kind::Symlink(_)) if old.owner == owner => return Ok(()),
        _ if packages.get(old.owner.0).is_some_and(|first| replaces(first, &packages[owner.0])) => {
            return Ok(());
        }
        _ => {}
    }
    tree.insert(&real, entry)
}

fn replaces(package: &Package, other: &Package) -> bool {
    let replaced = Paragraph(&package.control).relations("Replaces").unwrap_or_default();
    let mut relations = replaced.iter().flatten();
    relations.any(|relation| relation.name == other.pin.name && relation.allows(Some(&other.pin.version)))
}

/// A path at which one package has its file, while any other's goes elsewhere.
struct Diversion {
    package: String,
    to: String,
}

/// By path, as the packages' archives spell it.
fn diversions(packages: &[Package]) -> HashMap<String, Diversion> {
    let mut diversions = HashMap::new();
    for package in packages {
        for arguments in script::uses_of("dpkg-divert", &package.preinst) {
            diversions.extend(diversion(&arguments, &package.pin.name));
        }
    }
    diversions
}

/// `None` if the command adds no diversion.
fn diversion(arguments: &[String], own_package: &str) -> Option<(String, Diversion)> {
    let mut path = None;
    let mut to = None;
    let mut package = own_package;
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "--divert" => to = words.next(),
            "--package" => package = words.next().filter(|name| script::is_known(name)).unwrap_or(package),
            "--add" | "--rename" | "--no-rename" | "--quiet" => {}
            _ if word.starts_with('-') => return None,
            _ => path = Some(word),
        }
    }
    let path = path.filter(|path| is_path(path))?;
    let to = to.map_or_else(|| format!("{path}.distrib"), String::from);
    is_path(&to).then(|| (path[1..].into(), Diversion { package: package.into(), to }))
}

/// One package's offer for a generic name, such as `editor`.
struct Alternative<'a> {
    priority: i64,
    owner: Owner,
    /// The main link, and then those that go with it.
    links: Vec<AlternativeLink<'a>>,
}

struct AlternativeLink<'a> {
    path: &'a str,
    name: &'a str,
    target: &'a str,
}

fn add_alternatives(tree: &mut Tree, packages: &[Package]) -> Result<()> {
    let uses: Vec<_> =
        packages.iter().map(|package| script::uses_of("update-alternatives", &package.postinst)).collect();
    let mut best: BTreeMap<&str, Alternative<'_>> = BTreeMap::new();
    for (index, commands) in uses.iter().enumerate() {
        for offer in commands.iter().filter_map(|arguments| alternative(arguments, Owner(index))) {
            let AlternativeLink { name, target, .. } = offer.links[0];
            if tree.get(target).is_some() && best.get(name).is_none_or(|old| old.priority < offer.priority) {
                best.insert(name, offer);
            }
        }
    }
    for Alternative { owner, links, .. } in best.into_values() {
        for AlternativeLink { path, name, target } in links {
            if tree.get(target).is_some() {
                let middle = format!("/etc/alternatives/{name}");
                tree.add_link(&middle, target, owner)?;
                tree.add_link(path, &middle, owner)?;
            }
        }
    }
    Ok(())
}

/// Reads `--install LINK NAME PATH PRIORITY [--slave LINK NAME PATH]...`.
fn alternative(arguments: &[String], owner: Owner) -> Option<Alternative<'_>> {
    let link_after = |option: usize| {
        let [path, name, target] = arguments.get(option + 1..)?.first_chunk()?;
        let is_name =
            script::is_known(name) && !name.contains('/') && !matches!(name.as_str(), "" | "." | "..");
        (is_path(path) && is_name && is_path(target)).then_some(AlternativeLink { path, name, target })
    };
    let install = arguments.iter().position(|word| word == "--install")?;
    let priority = arguments.get(install + 4)?.parse().unwrap_or(0);
    let mut links = vec![link_after(install)?];
    links.extend((0..arguments.len()).filter(|&at| arguments[at] == "--slave").filter_map(link_after));
    Some(Alternative { priority, owner, links })
}

/// Adds the files of `/etc` that scripts would copy from their defaults.
fn add_default_settings(tree: &mut Tree, packages: &[Package]) -> Result<()> {
    let by_ucf: Vec<_> =
        packages.iter().flat_map(|package| script::uses_of("ucf", &package.postinst)).collect();
    let pairs = by_ucf.iter().filter_map(|arguments| arguments.last_chunk());
    let mut copies: Vec<[&str; 2]> = pairs.map(|[from, to]| [from.as_str(), to.as_str()]).collect();
    copies.extend([
        ["/usr/share/base-files/profile", "/etc/profile"],
        ["/usr/share/debianutils/shells", "/etc/shells"],
        ["/usr/share/zoneinfo/Etc/UTC", "/etc/localtime"],
        [
            "/usr/share/fontconfig/conf.avail/10-hinting-slight.conf",
            "/etc/fonts/conf.d/10-hinting-slight.conf",
        ],
        ["/usr/share/fontconfig/conf.avail/70-no-bitmaps.conf", "/etc/fonts/conf.d/70-no-bitmaps.conf"],
    ]);
    for [from, to] in copies {
        if let Some(default) = tree.get(from).filter(|entry| entry.bytes().is_some() && is_path(to)) {
            tree.add_if_absent(to, default.clone())?;
        }
    }
    Ok(())
}

/// Makes each language that has translations a locale, with the formats of `C.UTF-8`.
///
/// An app is given the user's `LANG`. If that named no locale, the C library would fall back to ASCII, and English.
fn add_locales(tree: &mut Tree) -> Result<()> {
    let plain =
        ["C.utf8", "C.UTF-8"].into_iter().find(|name| tree.get(&format!("usr/lib/locale/{name}")).is_some());
    let Some(plain) = plain else { return Ok(()) };
    let translated = tree.children("usr/share/locale").filter(|(_, entry)| entry.is_folder());
    let languages = translated.filter_map(|(name, _)| name.split(['_', '@', '.']).next());
    let languages: Vec<String> =
        languages.chain(["en"]).filter(|name| name.len() > 1).map(String::from).collect();
    for language in languages {
        tree.add_link(&format!("usr/lib/locale/{language}"), plain, PACKER)?;
    }
    Ok(())
}

fn is_path(word: &str) -> bool {
    word.starts_with('/') && script::is_known(word)
}
