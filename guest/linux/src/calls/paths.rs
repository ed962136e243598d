//! Calls that take a path: opening, and making, moving and removing names.

use super::io;
use crate::devices::pipe;
use crate::errno::*;
use crate::fs::lookup::Walk;
use crate::fs::{self, Body, File, Folder, Follow, Node, OpenFile, PathOnly, Place, Regular, names};
use crate::memory::user;
use crate::process;
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::*;

pub fn read_path(address: u64) -> Result<Vec<u8>> {
    user::read_string(address, PATH_MAX as usize)
}

/// Returns where a path starts: at a descriptor, or in the working folder.
pub fn start_of(fd: i32, path: &[u8]) -> Result<Rc<Node>> {
    if fd == AT_FDCWD || path.starts_with(b"/") {
        return Ok(process::current().process.folders.working.borrow().clone());
    }
    Ok(process::any_file(fd)?.node.clone())
}

/// Of `flags`, `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH` count.
pub fn find(fd: i32, path: &[u8], flags: u32) -> Result<Rc<Node>> {
    let start = start_of(fd, path)?;
    if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
        return Ok(start);
    }
    fs::lookup::find(&start, path, if flags & AT_SYMLINK_NOFOLLOW != 0 { Follow::No } else { Follow::Yes })
}

fn place(fd: i32, path: u64) -> Result<Place> {
    let path = read_path(path)?;
    fs::lookup::place(&start_of(fd, &path)?, &path)
}

fn masked(mode: u32) -> u32 {
    mode & 0o7777 & !process::this().folders.umask.get()
}

pub fn openat(fd: i32, path: u64, flags: u32, mode: u32) -> Result<i32> {
    let path = read_path(path)?;
    let process = process::this();
    process.free_descriptor(0)?;
    process.add_descriptor(open_from(&start_of(fd, &path)?, &path, flags, masked(mode))?, flags)
}

pub fn open_from(start: &Rc<Node>, path: &[u8], flags: u32, mode: u32) -> Result<Rc<OpenFile>> {
    let follow = if flags & O_NOFOLLOW != 0 { Follow::No } else { Follow::Yes };
    if flags & O_PATH != 0 {
        let node = fs::lookup::find(start, path, follow)?;
        require(flags & O_DIRECTORY == 0 || node.inode.is_folder(), ENOTDIR)?;
        return Ok(OpenFile::new(node, Rc::new(PathOnly), flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW)));
    }
    require(flags & __O_TMPFILE == 0, EOPNOTSUPP)?;
    if flags & O_CREAT == 0 {
        return open_node(fs::lookup::find(start, path, follow)?, flags);
    }
    let mut walk = Walk::default();
    let mut place = walk.place(start, path)?;
    loop {
        require(!place.has_slash, EISDIR)?;
        let Some(node) = place.node()? else {
            match names::create_file(&place, mode) {
                Ok((node, contents)) => {
                    return Ok(OpenFile::new(node, Rc::new(Regular { contents }), flags | O_LARGEFILE));
                }
                // A program on the host has just made it.
                Err(EEXIST) if flags & O_EXCL == 0 => walk.count_link()?,
                Err(errno) => return Err(errno),
            }
            continue;
        };
        require(flags & O_EXCL == 0, EEXIST)?;
        if node.inode.file_type() != S_IFLNK || follow == Follow::No {
            return open_node(node, flags);
        }
        if let Some(target) = node.mount.backend.follow(&node) {
            return open_node(target?, flags);
        }
        walk.count_link()?;
        place = walk.place(&place.folder, &node.link_target()?)?;
    }
}

fn open_node(node: Rc<Node>, flags: u32) -> Result<Rc<OpenFile>> {
    let reads = flags & O_ACCMODE != O_WRONLY;
    let writes = flags & O_ACCMODE != O_RDONLY || flags & O_TRUNC != 0;
    let file_type = node.inode.file_type();
    require(flags & O_DIRECTORY == 0 || file_type == S_IFDIR, ENOTDIR)?;
    match file_type {
        S_IFLNK => return Err(ELOOP),
        S_IFDIR => require(!writes && flags & O_CREAT == 0, EISDIR)?,
        S_IFREG => require(!writes || !node.mount.is_read_only, EROFS)?,
        _ => {}
    }
    node.inode.check_access(if reads { R_OK } else { 0 } | if writes { W_OK } else { 0 })?;
    let file: Rc<dyn File> = match (&node.inode.body, file_type) {
        (Body::Device(device), _) => device.open(flags)?,
        (_, S_IFDIR) => Rc::new(Folder::default()),
        (Body::Local, S_IFIFO) => pipe::open_fifo(&node, flags)?,
        (_, S_IFREG) => {
            let regular = Regular { contents: fs::open_contents(&node, reads, writes)? };
            if flags & O_TRUNC != 0 {
                regular.resize(&node.inode, 0)?;
            }
            Rc::new(regular)
        }
        // The host's devices, FIFOs and sockets are not shared.
        _ => return Err(ENXIO),
    };
    Ok(OpenFile::new(node, file, flags | O_LARGEFILE))
}

pub fn mkdirat(fd: i32, path: u64, mode: u32) -> Result {
    names::create_folder(&place(fd, path)?, masked(mode & 0o1777))
}

pub fn mknodat(fd: i32, path: u64, mode: u32) -> Result {
    match mode & S_IFMT {
        0 | S_IFREG => {
            let path = read_path(path)?;
            open_from(&start_of(fd, &path)?, &path, O_CREAT | O_EXCL, masked(mode)).map(drop)
        }
        file_type @ (S_IFIFO | S_IFSOCK) => {
            names::create_special(&place(fd, path)?, file_type | masked(mode)).map(drop)
        }
        S_IFCHR | S_IFBLK | S_IFDIR => Err(EPERM),
        _ => Err(EINVAL),
    }
}

pub fn unlinkat(fd: i32, path: u64, flags: u32) -> Result {
    match flags {
        0 => names::remove_file(&place(fd, path)?),
        AT_REMOVEDIR => names::remove_folder(&place(fd, path)?),
        _ => Err(EINVAL),
    }
}

pub fn renameat2(from_fd: i32, from: u64, to_fd: i32, to: u64, flags: u32) -> Result {
    require(flags & !RENAME_NOREPLACE == 0, EINVAL)?;
    let from = place(from_fd, from)?;
    let to = place(to_fd, to)?;
    let is_exclusive = flags == RENAME_NOREPLACE;
    // On the host, a name could appear between the check and the move. Programs then fall back on `link`.
    require(
        !is_exclusive || to.folder.mount.caching != fs::Caching::Briefly || to.node()?.is_some(),
        EINVAL,
    )?;
    names::rename(&from, &to, !is_exclusive)
}

pub fn linkat(from_fd: i32, from: u64, to_fd: i32, to: u64, flags: u32) -> Result {
    require(flags & !(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) == 0, EINVAL)?;
    let follow = if flags & AT_SYMLINK_FOLLOW != 0 { 0 } else { AT_SYMLINK_NOFOLLOW };
    names::link(&find(from_fd, &read_path(from)?, flags & AT_EMPTY_PATH | follow)?, &place(to_fd, to)?)
}

pub fn symlinkat(target: u64, fd: i32, path: u64) -> Result {
    names::create_symlink(&place(fd, path)?, &read_path(target)?)
}

pub fn readlinkat(fd: i32, path: u64, out: u64, capacity: i32) -> Result<usize> {
    require(capacity > 0, EINVAL)?;
    let path = read_path(path)?;
    let node = find(fd, &path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
    require(node.inode.file_type() == S_IFLNK, if path.is_empty() { ENOENT } else { EINVAL })?;
    let target = node.link_target()?;
    let length = target.len().min(capacity as usize);
    user::write(out, &target[..length])?;
    Ok(length)
}

pub fn truncate(path: u64, size: i64) -> Result {
    require(size >= 0, EINVAL)?;
    let node = find(AT_FDCWD, &read_path(path)?, 0)?;
    require(matches!(node.inode.file_type(), S_IFREG | S_IFDIR), EINVAL)?;
    io::resize(&*open_node(node, O_WRONLY)?, size)
}

fn enter(folder: Rc<Node>) -> Result {
    require(folder.inode.is_folder(), ENOTDIR)?;
    folder.inode.check_access(X_OK)?;
    process::this().folders.working.replace(folder);
    Ok(())
}

pub fn chdir(path: u64) -> Result {
    enter(find(AT_FDCWD, &read_path(path)?, 0)?)
}

pub fn fchdir(fd: i32) -> Result {
    enter(process::any_file(fd)?.node.clone())
}

pub fn getcwd(out: u64, capacity: usize) -> Result<usize> {
    let folder = start_of(AT_FDCWD, b"")?;
    require(!folder.is_removed(), ENOENT)?;
    let mut path = folder.path();
    path.push(0);
    require(path.len() <= capacity, ERANGE)?;
    user::write(out, &path[..])?;
    Ok(path.len())
}

pub fn umask(mask: u32) -> Result<u32> {
    Ok(process::this().folders.umask.replace(mask & 0o777))
}
