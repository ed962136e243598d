//! Where a program's path ends: an open folder, and one name in it.

use crate::inode::Inode;
use crate::view::View;
use cap_std::fs::Dir;
use std::ffi::OsString;

/// The most symbolic links that one path may go through, as on Linux.
pub const MAX_SYMLINKS: u32 = 40;

/// An open folder, and what a program sees of it.
pub struct Folder {
    pub dir: Dir,
    pub view: View,
}

/// An escaped path, and the folder that it starts from.
#[derive(Clone, Copy)]
pub struct PathAt<'a> {
    pub start: &'a Folder,
    pub path: &'a str,
}

pub struct Place<'a> {
    pub start: &'a Folder,
    /// The folders between `start` and the name.
    pub entered: Vec<Folder>,
    /// As the host spells it. It is `.` if the path ends with `.` or `..`.
    pub name: OsString,
    /// What has that name. For `.` it is `None`.
    pub found: Option<Inode>,
    /// Whether the path ends with a slash, and so must name a folder.
    pub has_slash: bool,
}

impl Place<'_> {
    /// The folder that the name is in.
    pub fn folder(&self) -> &Dir {
        &self.entered.last().unwrap_or(self.start).dir
    }

    /// What the program sees of that folder.
    pub fn view(&self) -> &View {
        &self.entered.last().unwrap_or(self.start).view
    }
}
