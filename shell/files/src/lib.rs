//! The file service: the folders that the user has named, and no way out of them.

mod translate;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsMaybeDirExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use pico_services::files::{At, Entry, Errno, Handle, Kind, Open, Outcome, Request, Volume};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use translate::{Listed, errno, kind, stat, time};

/// The most files and folders that an app may have open.
const MAX_OPEN: usize = 8192;

#[derive(Default)]
pub struct SharedFolders {
    /// What the app calls each folder that was shared. Their handles are their indices.
    names: Vec<String>,
    open: HashMap<Handle, Opened>,
    next: Handle,
    /// The folder that is being listed, with its entries.
    listing: Option<(Handle, Vec<Listed>)>,
}

struct Opened {
    thing: Thing,
    writable: bool,
}

enum Thing {
    File(File),
    Folder(Dir),
}

impl SharedFolders {
    /// Call it before any request.
    pub fn share(&mut self, folder: &Path, name: &str, writable: bool) -> io::Result<()> {
        self.insert(Thing::Folder(Dir::open_ambient_dir(folder, cap_std::ambient_authority())?), writable);
        self.names.push(name.into());
        Ok(())
    }

    fn insert(&mut self, thing: Thing, writable: bool) -> Handle {
        self.open.insert(self.next, Opened { thing, writable });
        self.next += 1;
        self.next - 1
    }

    fn get(&self, handle: Handle, to_write: bool) -> Result<&Thing, Errno> {
        let opened = self.open.get(&handle).ok_or(Errno::BADF)?;
        if to_write && !opened.writable { Err(Errno::PERM) } else { Ok(&opened.thing) }
    }

    fn folder(&self, handle: Handle, to_write: bool) -> Result<&Dir, Errno> {
        let Thing::Folder(folder) = self.get(handle, to_write)? else { return Err(Errno::NOTDIR) };
        Ok(folder)
    }

    fn file(&self, handle: Handle, to_write: bool) -> Result<&File, Errno> {
        let Thing::File(file) = self.get(handle, to_write)? else { return Err(Errno::ISDIR) };
        Ok(file)
    }

    fn open(&mut self, at: At<'_>, how: Open) -> Result<Outcome, Errno> {
        if self.open.len() >= MAX_OPEN {
            return Err(Errno::MFILE);
        }
        let changes = how.write || how.create || how.truncate;
        let mut options = OpenOptions::new();
        options
            .read(how.read)
            .write(changes)
            .truncate(how.truncate)
            .create(how.create)
            .create_new(how.create && how.exclusive);
        // Without `nonblock`, opening a named pipe would wait for its other end.
        options.maybe_dir(true).nonblock(true).follow(if how.follow {
            FollowSymlinks::Yes
        } else {
            FollowSymlinks::No
        });
        let file = self.folder(at.folder, changes)?.open_with(at.path, &options).map_err(errno)?;
        let kind = kind(file.metadata().map_err(errno)?.file_type());
        let thing = match kind {
            Kind::Folder => Thing::Folder(Dir::from_std_file(file.into_std())),
            _ if how.folder => return Err(Errno::NOTDIR),
            Kind::File => Thing::File(file.into_std()),
            // A device or a pipe reaches beyond the folder.
            _ => return Err(Errno::NOTSUP),
        };
        Ok(Outcome::Opened(self.insert(thing, self.get(at.folder, true).is_ok()), kind))
    }

    fn list(&mut self, folder: Handle, skip: u64, out: &mut [u8]) -> Result<Outcome, Errno> {
        let entries = match self.listing.take() {
            Some((listed, entries)) if listed == folder && skip > 0 => entries,
            _ => translate::entries(self.folder(folder, false)?).map_err(errno)?,
        };
        let (_, entries) = self.listing.insert((folder, entries));
        Ok(Entry::encode(
            entries.iter().skip(skip as usize).map(|&(ref name, inode, kind)| Entry { name, inode, kind }),
            out,
        ))
    }
}

impl Volume for SharedFolders {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        let mut give = |bytes: &[u8]| {
            let count = bytes.len().min(out.len());
            out[..count].copy_from_slice(&bytes[..count]);
            Outcome::Count(count as u64)
        };
        let done = |()| Outcome::Done;
        match request {
            Request::Shared(index) => {
                Ok(give(self.names.get(index as usize).ok_or(Errno::NOENT)?.as_bytes()))
            }
            Request::Open(at, how) => return self.open(at, how),
            Request::List { folder, skip } => return self.list(folder, skip, out),
            Request::Close(handle) => {
                return self.open.remove(&handle).map(|_| Outcome::Done).ok_or(Errno::BADF);
            }
            Request::Read { file, offset, most } => {
                let most = out.len().min(most as usize);
                self.file(file, false)?
                    .read_at(&mut out[..most], offset)
                    .map(|count| Outcome::Count(count as u64))
            }
            Request::Write { file, offset } => {
                write(self.file(file, true)?, offset, input).map(Outcome::Count)
            }
            Request::Resize(file, size) => self.file(file, true)?.set_len(size).map(done),
            Request::Sync(handle) => match self.get(handle, false)? {
                Thing::File(file) => file.sync_all().map(done),
                Thing::Folder(folder) => folder.open(".").and_then(|folder| folder.sync_all()).map(done),
            },
            Request::Stat(handle) => match self.get(handle, false)? {
                Thing::File(file) => Metadata::from_file(file).map(stat),
                Thing::Folder(folder) => folder.dir_metadata().map(stat),
            },
            // Otherwise cap-std would overlook the slash, which asks for a folder.
            Request::StatAt { at, follow } if follow || at.path.ends_with('/') => {
                self.folder(at.folder, false)?.metadata(at.path).map(stat)
            }
            Request::StatAt { at, .. } => self.folder(at.folder, false)?.symlink_metadata(at.path).map(stat),
            Request::SetTimes(handle, times) => match self.get(handle, true)? {
                Thing::File(file) => file.set_times(translate::file_times(times)).map(done),
                Thing::Folder(folder) => {
                    folder.set_times(".", time(times.accessed), time(times.modified)).map(done)
                }
            },
            Request::SetTimesAt { at, follow, times } => {
                let set = if follow { Dir::set_times } else { Dir::set_symlink_times };
                set(self.folder(at.folder, true)?, at.path, time(times.accessed), time(times.modified))
                    .map(done)
            }
            Request::MakeFolder(at) => self.folder(at.folder, true)?.create_dir(at.path).map(done),
            Request::RemoveFolder(at) => remove_folder(self.folder(at.folder, true)?, at.path).map(done),
            Request::RemoveFile(at) => self.folder(at.folder, true)?.remove_file(at.path).map(done),
            Request::Rename { from, to } => {
                rename(self.folder(from.folder, true)?, from.path, self.folder(to.folder, true)?, to.path)
                    .map(done)
            }
            // A second name in a writable folder would make a read-only file writable, so both must be.
            Request::Link { from, to } => self
                .folder(from.folder, true)?
                .hard_link(from.path, self.folder(to.folder, true)?, to.path)
                .map(done),
            Request::Symlink { target, at } => {
                self.folder(at.folder, true)?.symlink(target, at.path).map(done)
            }
            Request::ReadLink(at) => self
                .folder(at.folder, false)?
                .read_link(at.path)
                .map(|target| give(target.as_os_str().as_bytes())),
        }
        .map_err(errno)
    }
}

/// cap-std reads a closing slash as `/.`, which can't be removed.
fn remove_folder(folder: &Dir, path: &str) -> io::Result<()> {
    folder.remove_dir(if path.starts_with('/') { path } else { path.trim_end_matches('/') })
}

/// A slash after either name means that only a folder may move, but cap-std heeds only the first name's.
fn rename(folder: &Dir, from: &str, new_folder: &Dir, to: &str) -> io::Result<()> {
    let slash = if to.ends_with('/') && !from.is_empty() { "/" } else { "" };
    folder.rename(format!("{from}{slash}"), new_folder, to)
}

/// Returns where the write ended.
fn write(mut file: &File, offset: Option<u64>, bytes: &[u8]) -> io::Result<u64> {
    match offset {
        Some(offset) => file.write_all_at(bytes, offset).map(|()| offset + bytes.len() as u64),
        None => file
            .seek(SeekFrom::End(0))
            .and_then(|end| file.write_all(bytes).map(|()| end + bytes.len() as u64)),
    }
}
