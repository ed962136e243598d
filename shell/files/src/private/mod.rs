//! Keeps Picodesk's own files from programs, wherever those files lie and however a program names them.
//!
//! A program may not reach what a private path leads to. Nor may it change where the path leads: by moving or
//! removing anything on the way, or by making what doesn't exist yet.

mod aliases;
mod routes;

use crate::inode::Inode;
use crate::place::Place;
use aliases::Aliases;
use routes::Routes;
use rustix::fs::{CWD, FileType};
use rustix::io::{Errno, Result};
use std::ffi::OsStr;
use std::fs;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

/// Files and folders that no program may read, change or make.
#[derive(Default)]
pub struct PrivatePaths {
    paths: Vec<PathBuf>,
    routes: Routes,
    aliases: Aliases,
}

impl PrivatePaths {
    /// The paths must be absolute, and needn't exist.
    pub fn new(mut paths: Vec<PathBuf>) -> Self {
        paths.sort();
        paths.dedup();
        // The user may have moved a part of a private folder to another disk, and left a symbolic link to it.
        let entries = paths.iter().filter_map(|path| fs::read_dir(path).ok()).flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let moved: Vec<PathBuf> = links.map(|entry| entry.path()).collect();
        paths.extend(moved);
        Self { routes: Routes::trace(&paths), paths, aliases: Aliases::default() }
    }

    /// Whether a file or folder of the host is private or lies in what is, or would if it were made.
    pub fn contains(&mut self, path: &Path) -> bool {
        self.routes = Routes::trace(&self.paths);
        if let Ok(path) = path.canonicalize() {
            let mut inodes = path.ancestors().filter_map(|ancestor| Inode::at(CWD, ancestor).ok());
            return inodes.any(|inode| self.is_private(inode));
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let is_gap = |folder: Inode| self.routes.gaps_at(folder.identity, name).next().is_some();
        Inode::at(CWD, parent.join(".")).is_ok_and(is_gap) || self.contains(parent)
    }

    /// Says what a name in a folder is, if anything. Fails if that is private.
    pub(crate) fn look_up(&mut self, folder: impl AsFd, name: &OsStr) -> Result<Option<Inode>> {
        let found = inode_if_any(folder, name)?;
        // Other processes make and replace these files while a program runs.
        let is_on_a_route = |inode: Inode| self.routes.steps.contains(&inode.identity);
        if self.routes.has_name(name) || found.is_some_and(is_on_a_route) {
            self.routes = Routes::trace(&self.paths);
        }
        if found.is_some_and(|inode| self.is_private(inode)) { Err(Errno::ACCESS) } else { Ok(found) }
    }

    /// As [`Self::look_up`], but cheaper, for a folder in which a program can only read what every user may.
    ///
    /// A profile is closed to other users from the moment that it is made, and so is its key under any name. So the
    /// routes needn't be traced again, nor the profile searched for each of the system's many hard links.
    pub(crate) fn look_up_public(&mut self, folder: impl AsFd, name: &OsStr) -> Result<Option<Inode>> {
        let found = inode_if_any(folder, name)?;
        let is_private = found.is_some_and(|inode| self.is_private(Inode { has_hard_links: false, ..inode }));
        if is_private { Err(Errno::ACCESS) } else { Ok(found) }
    }

    /// Whether a listing leaves this name out.
    pub(crate) fn hides(&mut self, folder: impl AsFd, name: &OsStr) -> bool {
        self.routes.has_name(name) && self.look_up(folder, name).is_err_and(|errno| errno == Errno::ACCESS)
    }

    /// Fails if a private path goes through this place, which is about to be removed, moved, replaced or filled.
    pub(crate) fn check_change(&self, place: &Place<'_>) -> Result<()> {
        match place.found {
            Some(inode) if self.routes.steps.contains(&inode.identity) => Err(Errno::ACCESS),
            _ => self.check_new(place, FileType::Unknown),
        }
    }

    /// Fails if a private path would go through a new thing of this kind at this place.
    pub(crate) fn check_new(&self, place: &Place<'_>, kind: FileType) -> Result<()> {
        if place.found.is_some() || !self.routes.has_name(&place.name) {
            return Ok(());
        }
        let folder = Inode::at(place.folder(), ".")?;
        let mut gaps = self.routes.gaps_at(folder.identity, &place.name);
        if gaps.all(|gap| gap.may_be_folder && kind == FileType::Directory) {
            Ok(())
        } else {
            Err(Errno::ACCESS)
        }
    }

    /// Fails if a private path goes through this folder, whose mode is about to change. If the folder could not be
    /// searched, the path could not be traced, and a program that has a folder open beyond it could walk in.
    pub(crate) fn check_mode_change(&mut self, inode: &Inode) -> Result<()> {
        if inode.kind != FileType::Directory {
            return Ok(());
        }
        self.routes = Routes::trace(&self.paths);
        if self.routes.steps.contains(&inode.identity) { Err(Errno::ACCESS) } else { Ok(()) }
    }

    /// Notes that a program is giving a second name to a file that it may use, so that it needn't be searched for.
    pub(crate) fn note_link(&mut self, file: Inode) {
        self.aliases.note_harmless(file.identity);
    }

    fn is_private(&mut self, inode: Inode) -> bool {
        if self.routes.ends_at(inode.identity) {
            return true;
        }
        let is_other_mount = inode.is_mounted && !self.routes.steps.contains(&inode.identity);
        let shares_device = self.routes.steps.iter().any(|step| step.device == inode.identity.device);
        (inode.has_hard_links || is_other_mount)
            && shares_device
            && self.aliases.is_private(inode, &self.paths)
    }
}

fn inode_if_any(folder: impl AsFd, name: &OsStr) -> Result<Option<Inode>> {
    match Inode::at(folder, name) {
        Err(Errno::NOENT) => Ok(None),
        found => found.map(Some),
    }
}
