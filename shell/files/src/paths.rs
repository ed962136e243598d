//! The operations on paths. Each finds its place, checks that no private path would change, and acts on one name.

use crate::handles::Thing;
use crate::inode::Inode;
use crate::place::{Folder, PathAt, Place};
use crate::private::PrivatePaths;
use crate::translate::{self, time};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsMaybeDirExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use pico_services::files::{MAX_NAME, Open, Status, Times, unescape};
use rustix::fs::{FileType, Mode, OFlags, chmod, mkdirat, openat, readlinkat, symlinkat};
use rustix::io::Errno;
use std::io::Result;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::PathBuf;

pub fn open(at: PathAt<'_>, how: Open, private: &mut PrivatePaths) -> Result<Thing> {
    let place = if how.create {
        place_for_file(at, how.follow && !how.exclusive, private)?
    } else {
        Place::find(at, how.follow, private)?
    };
    let mut options = OpenOptions::new();
    options
        .read(how.read)
        .write(how.write || how.create || how.truncate)
        .truncate(how.truncate)
        .create(how.create)
        .create_new(how.create && how.exclusive);
    // Without `nonblock`, opening a named pipe would wait for its other end.
    options.maybe_dir(true).nonblock(true).follow(FollowSymlinks::No);
    let file = place.folder().open_with(&place.name, &options)?.into_std();
    match Inode::of(&file)?.kind {
        FileType::Directory => {
            Ok(Thing::Folder(Folder { dir: Dir::from_std_file(file), view: place.view().enter(&place.name) }))
        }
        _ if how.folder => Err(Errno::NOTDIR.into()),
        FileType::RegularFile => Ok(Thing::File(file)),
        // A device or a pipe reaches beyond the folder.
        _ => Err(Errno::NOTSUP.into()),
    }
}

/// The user's umask applies, as it does to a new folder.
pub fn create(at: PathAt<'_>, mode: u16, private: &mut PrivatePaths) -> Result<Thing> {
    let place = place_for_file(at, false, private)?;
    let flags = OFlags::CREATE | OFlags::EXCL | OFlags::RDWR | OFlags::CLOEXEC;
    Ok(Thing::File(openat(place.folder(), &place.name, flags, translate::mode(mode))?.into()))
}

/// Finds the place of a file that may be about to be made.
fn place_for_file<'a>(at: PathAt<'a>, follow: bool, private: &mut PrivatePaths) -> Result<Place<'a>> {
    let place = Place::resolve(at, follow, private)?;
    if place.has_slash {
        return Err(Errno::ISDIR.into());
    }
    private.check_new(&place, FileType::RegularFile)?;
    Ok(place)
}

pub fn status(at: PathAt<'_>, follow: bool, private: &mut PrivatePaths) -> Result<Status> {
    let place = Place::find(at, follow, private)?;
    match place.found {
        Some(inode) => Ok(inode.status),
        None if place.name == "." => Ok(Inode::of(place.folder())?.status),
        None if place.name.len() > MAX_NAME => Err(Errno::NAMETOOLONG.into()),
        None => Err(Errno::NOENT.into()),
    }
}

pub fn set_times(at: PathAt<'_>, follow: bool, times: Times, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::find(at, follow, private)?;
    if place.name == "." {
        check_whole(&place)?;
    }
    place.folder().set_symlink_times(&place.name, time(times.accessed), time(times.modified))
}

pub fn set_mode(at: PathAt<'_>, mode: u16, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::find(at, false, private)?;
    if place.name == "." {
        check_whole(&place)?;
        return set_mode_of(place.folder().as_fd(), mode, private);
    }
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let found = openat(place.folder(), &place.name, flags, Mode::empty())?;
    set_mode_of(found.as_fd(), mode, private)
}

pub fn set_mode_of(file: BorrowedFd<'_>, mode: u16, private: &mut PrivatePaths) -> Result<()> {
    let inode = Inode::of(file)?;
    if !matches!(inode.kind, FileType::RegularFile | FileType::Directory) {
        return Err(Errno::NOTSUP.into());
    }
    private.check_mode_change(&inode)?;
    // `fchmod` refuses a descriptor that was opened with `O_PATH`, and `fchmodat` would follow a symbolic link.
    Ok(chmod(link_to(file), translate::mode(mode))?)
}

pub fn read_target(at: PathAt<'_>, private: &mut PrivatePaths) -> Result<Vec<u8>> {
    let place = Place::find(at, false, private)?;
    Ok(readlinkat(place.folder(), &place.name, Vec::new())?.into_bytes())
}

pub fn make_folder(at: PathAt<'_>, mode: u16, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::resolve(at, false, private)?;
    if place.name != "." {
        check_whole(&place)?;
    }
    private.check_new(&place, FileType::Directory)?;
    Ok(mkdirat(place.folder(), &place.name, translate::mode(mode))?)
}

pub fn remove_folder(at: PathAt<'_>, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::resolve(at, false, private)?;
    private.check_change(&place)?;
    place.folder().remove_dir(&place.name)
}

pub fn remove_file(at: PathAt<'_>, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::find(at, false, private)?;
    private.check_change(&place)?;
    place.folder().remove_file(&place.name)
}

pub fn rename(from: PathAt<'_>, to: PathAt<'_>, private: &mut PrivatePaths) -> Result<()> {
    let from = Place::resolve(from, false, private)?;
    let to = Place::resolve(to, false, private)?;
    private.check_change(&from)?;
    private.check_change(&to)?;
    check_may_hold(&to, &from)?;
    // A slash after either name means that only a folder may move, but cap-std heeds only the first name's.
    let mut old_name = from.name.clone();
    if from.has_slash || to.has_slash {
        old_name.push("/");
    }
    from.folder().rename(old_name, to.folder(), &to.name)
}

pub fn link(from: PathAt<'_>, to: PathAt<'_>, private: &mut PrivatePaths) -> Result<()> {
    let from = Place::find(from, false, private)?;
    let to = Place::find(to, false, private)?;
    private.check_new(&to, FileType::RegularFile)?;
    check_may_hold(&to, &from)?;
    if let Some(file) = from.found {
        private.note_link(file);
    }
    from.folder().hard_link(&from.name, to.folder(), &to.name)
}

/// `target` is escaped.
pub fn symlink(target: &str, at: PathAt<'_>, private: &mut PrivatePaths) -> Result<()> {
    let place = Place::find(at, false, private)?;
    check_whole(&place)?;
    private.check_new(&place, FileType::Symlink)?;
    Ok(symlinkat(unescape(target).collect::<Vec<u8>>(), place.folder(), &place.name)?)
}

/// A path that leads to an open file, wherever that has been moved.
pub fn link_to(file: BorrowedFd<'_>) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// The canonical path that an open file has now.
pub fn host_path(file: BorrowedFd<'_>) -> Result<PathBuf> {
    std::fs::read_link(link_to(file))
}

/// Fails unless the program has been given the place's folder, and not just a file in it.
fn check_whole(place: &Place<'_>) -> Result<()> {
    if place.view().is_whole() { Ok(()) } else { Err(Errno::PERM.into()) }
}

/// Fails if what is at `from` may not be given a name at `to`.
fn check_may_hold(to: &Place<'_>, from: &Place<'_>) -> Result<()> {
    if from.found.is_none_or(|inode| inode.kind == FileType::RegularFile) { Ok(()) } else { check_whole(to) }
}
