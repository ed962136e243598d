//! Follows paths as Linux does beneath a folder that they may not leave.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use pico_services::files::{At, Errno, Handle, Kind, MAX_NAME, MAX_PATH, escape, unescape};

/// As on Linux.
const MAX_SYMLINKS: u32 = 40;

/// The shape of a file system. Names and targets are escaped.
pub trait Tree {
    fn kind(&mut self, node: Handle) -> Result<Kind, Errno>;
    fn child(&mut self, folder: Handle, name: &str) -> Result<Option<Handle>, Errno>;
    fn link_target(&mut self, node: Handle) -> Result<Option<String>, Errno>;
}

/// Where a path ends.
pub struct Place {
    pub folder: Handle,
    /// `.` or `..` if the path names a folder that way, which can't then be made, moved or removed.
    pub name: String,
    node: Option<Handle>,
    /// Whether the path ends with a slash, and so must name a folder.
    pub slash: bool,
}

impl Place {
    /// What is there. Linux finds both folders of a rename or a link before it looks at either name.
    pub fn node(&self) -> Result<Option<Handle>, Errno> {
        if is_longer(&self.name, MAX_NAME) { Err(Errno::NAMETOOLONG) } else { Ok(self.node) }
    }

    pub fn is_named(&self) -> bool {
        !matches!(self.name.as_str(), "." | "..")
    }
}

/// Follows every symbolic link on the way, and the last name's too if `follow`.
pub fn resolve(tree: &mut impl Tree, at: At<'_>, follow: bool) -> Result<Place, Errno> {
    if is_longer(at.path, MAX_PATH) {
        return Err(Errno::NAMETOOLONG);
    }
    let (mut folder, mut above) = (at.folder, Vec::new());
    let mut slash = at.path.ends_with('/');
    let mut names: Vec<Cow<'_, str>> = names_last_first(at.path)?.map(Cow::from).collect();
    let mut links = 0;
    while let Some(name) = names.pop() {
        let node = match &*name {
            _ if tree.kind(folder)? != Kind::Folder => return Err(Errno::NOTDIR),
            _ if is_longer(&name, MAX_NAME) && !names.is_empty() => return Err(Errno::NAMETOOLONG),
            "." => Some(folder),
            ".." => Some(above.pop().ok_or(Errno::PERM)?),
            _ => tree.child(folder, &name)?,
        };
        let followed = node.filter(|_| follow || !names.is_empty());
        match followed.map(|node| tree.link_target(node)).transpose()?.flatten() {
            Some(target) => {
                links += 1;
                if links > MAX_SYMLINKS {
                    return Err(Errno::LOOP);
                }
                slash |= names.is_empty() && target.ends_with('/');
                names.extend(names_last_first(&target)?.map(|name| name.to_string().into()));
            }
            _ if names.is_empty() => return Ok(Place { folder, name: name.into(), node, slash }),
            _ => {
                above.extend((!matches!(&*name, "." | "..")).then_some(folder));
                folder = node.ok_or(Errno::NOENT)?;
            }
        }
    }
    Err(Errno::NOENT)
}

/// The node that a path names.
pub fn find(tree: &mut impl Tree, at: At<'_>, follow: bool) -> Result<Handle, Errno> {
    let place = resolve(tree, at, follow || at.path.ends_with('/'))?;
    let node = place.node()?.ok_or(Errno::NOENT)?;
    if place.slash && tree.kind(node)? != Kind::Folder { Err(Errno::NOTDIR) } else { Ok(node) }
}

/// Whether an escaped name or path stands for more than `limit` bytes.
pub fn is_longer(text: &str, limit: usize) -> bool {
    text.len() > limit && unescape(text).nth(limit).is_some()
}

/// Whether an escaped name or path stands for bytes that are not UTF-8.
pub fn has_escapes(text: &str) -> bool {
    text.contains('\0')
}

/// Refuses a NUL byte, and any spelling but that of [`escape`], since it would give one file two names.
pub fn check_spelling(text: &str) -> Result<(), Errno> {
    if !has_escapes(text) {
        return Ok(());
    }
    let bytes: Vec<u8> = unescape(text).collect();
    if !bytes.contains(&0) && escape(&bytes).eq(text.chars()) { Ok(()) } else { Err(Errno::INVAL) }
}

fn names_last_first(path: &str) -> Result<impl Iterator<Item = &str>, Errno> {
    check_spelling(path)?;
    match path {
        _ if path.starts_with('/') => Err(Errno::PERM),
        _ => Ok(path.rsplit('/').filter(|name| !name.is_empty())),
    }
}

/// For a path from the root: which of `mounts` it ends in, and the path from there. `None` means the root's own.
pub fn enter_mount<'a>(mounts: &[&str], mut path: &'a str) -> (Option<usize>, &'a str) {
    let split = |path: &'a str| {
        path.split_once('/').map_or((path, ""), |(name, rest)| (name, rest.trim_start_matches('/')))
    };
    let or_here = |path: &'a str| if path.is_empty() { "." } else { path };
    'root: loop {
        let (name, inside) = split(path);
        if name == "." && !inside.is_empty() {
            path = inside;
            continue;
        }
        let Some(mount) = mounts.iter().position(|&mount| mount == name) else { return (None, path) };
        let (mut depth, mut rest) = (0usize, inside);
        while !rest.is_empty() {
            let name;
            (name, rest) = split(rest);
            match name {
                "." => {}
                ".." if depth == 0 => {
                    path = or_here(rest);
                    continue 'root;
                }
                ".." => depth -= 1,
                _ => depth += 1,
            }
        }
        return (Some(mount), or_here(inside));
    }
}
