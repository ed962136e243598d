//! Follows a program's path one name at a time, so that it can neither leave its folder nor enter a private one.
//!
//! The result is an open folder and one name in it. Whoever uses that name must not follow it if it is a symbolic
//! link, since another program may have made it one meanwhile.

use crate::inode::Inode;
use crate::place::{Folder, MAX_SYMLINKS, PathAt, Place};
use crate::private::PrivatePaths;
use crate::view::View;
use cap_std::fs::Dir;
use pico_services::files::unescape;
use rustix::fs::{FileType, Mode, OFlags, openat, readlinkat};
use rustix::io::{Errno, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Says what has a name of the host's in a folder, if anything. Fails if the program may not have that.
pub fn look_up(folder: &Dir, view: &View, name: &OsStr, private: &mut PrivatePaths) -> Result<Option<Inode>> {
    let found = match view {
        View::System(_) => private.look_up_public(folder, name)?,
        View::Whole | View::OneFile(_) => private.look_up(folder, name)?,
    };
    if found.is_none_or(|inode| view.shows(&inode)) { Ok(found) } else { Err(Errno::NOENT) }
}

impl<'a> Place<'a> {
    /// Follows every symbolic link on the way, and the last name's too if `follow`.
    pub fn resolve(at: PathAt<'a>, follow: bool, private: &mut PrivatePaths) -> Result<Self> {
        let PathAt { start, path } = at;
        let mut place = Self { start, entered: Vec::new(), name: ".".into(), found: None, has_slash: false };
        let mut names_left = Vec::new();
        place.push_names(&unescape(path).collect::<Vec<u8>>(), &mut names_left)?;
        let mut links = 0;
        while let Some(name) = names_left.pop() {
            if name == "." {
                continue;
            }
            if name == ".." {
                place.entered.pop().ok_or(Errno::PERM)?;
                continue;
            }
            let is_last = names_left.is_empty();
            let name = place.view().host_name(name).ok_or(Errno::NOENT)?;
            let found = match look_up(place.folder(), place.view(), &name, private) {
                // Linux finds both folders of a rename before it objects to either name.
                Err(Errno::NAMETOOLONG) if is_last => None,
                found => found?,
            };
            if found.is_some_and(|inode| inode.kind == FileType::Symlink) && (follow || !is_last) {
                links += 1;
                if links > MAX_SYMLINKS {
                    return Err(Errno::LOOP);
                }
                let target = readlinkat(place.folder(), &name, Vec::new())?;
                place.push_names(target.as_bytes(), &mut names_left)?;
            } else if is_last {
                place.name = name;
                place.found = found;
            } else {
                let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                let folder = openat(place.folder(), &name, flags, Mode::empty())?;
                let view = place.view().enter(&name);
                place.entered.push(Folder { dir: Dir::from(folder), view });
            }
        }
        Ok(place)
    }

    /// As [`Self::resolve`], but a path that ends with a slash must lead to a folder that exists.
    pub fn find(at: PathAt<'a>, follow: bool, private: &mut PrivatePaths) -> Result<Self> {
        let place = Self::resolve(at, follow || at.path.ends_with('/'), private)?;
        if place.has_slash
            && place.name != "."
            && place.found.ok_or(Errno::NOENT)?.kind != FileType::Directory
        {
            return Err(Errno::NOTDIR);
        }
        Ok(place)
    }

    /// Puts the names of a path, or of a link's target, on a stack, with the first on top.
    fn push_names(&mut self, path: &[u8], stack: &mut Vec<OsString>) -> Result<()> {
        match path {
            [] => return Err(Errno::NOENT),
            _ if path.contains(&0) => return Err(Errno::INVAL),
            [b'/', ..] => return Err(Errno::PERM),
            [.., b'/'] if stack.is_empty() => self.has_slash = true,
            _ => {}
        }
        let names = path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty());
        stack.extend(names.map(|name| OsStr::from_bytes(name).to_owned()));
        Ok(())
    }
}
