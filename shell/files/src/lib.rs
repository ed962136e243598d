//! The file service: the folders that the user has named, and no way out of them.

mod batches;
mod handles;
mod inode;
mod listing;
mod lock;
mod paths;
mod place;
mod private;
mod reopen;
mod resolve;
mod translate;
mod view;

pub use private::PrivatePaths;
pub use reopen::OpenFile;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use handles::{Access, Handles, Thing};
use inode::Inode;
use listing::Listing;
use pico_services::files::{At, Detail, Errno, Handle, Kind, Open, Outcome, Request, Status, Times, Volume};
use place::Folder;
use rustix::fs::{FileType, StatVfsMountFlags, fstatvfs};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use translate::{errno, time};
use view::{OneFile, System, View};

#[derive(Default)]
pub struct SharedFolders {
    /// What the app calls each folder that was shared. Their handles are their indices. One that has been
    /// revoked has no name.
    names: Vec<Option<OsString>>,
    handles: Handles,
    private: PrivatePaths,
    /// The one folder that is being listed.
    listing: Option<Listing>,
    refuses_links: bool,
    on_close: Option<OnClose>,
}

/// Is told what the app had open at its end.
pub type OnClose = Box<dyn FnOnce(Vec<OpenFile>) + Send>;

impl Drop for SharedFolders {
    fn drop(&mut self) {
        if let Some(on_close) = self.on_close.take() {
            on_close(reopen::list(&self.handles));
        }
    }
}

/// Share everything before the first request that opens something, unless [`reopen`](Self::reopen) has been called.
impl SharedFolders {
    /// Keeps these paths out of every folder that is then shared.
    pub fn without(private: PrivatePaths) -> Self {
        let mut folders = Self::default();
        folders.keep_out(private);
        folders
    }

    pub fn keep_out(&mut self, private: PrivatePaths) {
        self.private = private;
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Takes away a shared folder, and every file that the app has open in it.
    pub fn revoke(&mut self, share: usize) {
        if let Some(name) = self.names.get_mut(share) {
            *name = None;
            self.handles.close_share(share as Handle);
            self.listing = None;
        }
    }

    /// Passes over the next number, which a folder that has been revoked had.
    pub fn skip_share(&mut self) {
        self.names.push(None);
    }

    /// From here on, shares only what is named by its canonical path.
    pub fn refuse_symbolic_links(&mut self) {
        self.refuses_links = true;
    }

    /// Lowers the number of files and folders that the app may have open.
    pub fn limit_open_files(&mut self, most: usize) {
        self.handles.limit(most);
    }

    pub fn on_close(&mut self, on_close: OnClose) {
        self.on_close = Some(on_close);
    }

    /// Call it after sharing the folders that the app had before, in the same order. The handle of a file that has
    /// since gone, or been replaced, stays closed.
    pub fn reopen(&mut self, files: &[OpenFile]) {
        self.handles.avoid_earlier_numbers();
        let fails = |file: &&OpenFile| reopen::reopen(&mut self.handles, file, &mut self.private).is_err();
        let failures = files.iter().filter(fails).count();
        if failures > 0 {
            log::warn!(
                "{failures} of the files that a resumed app had open have since gone, or been replaced"
            );
        }
    }

    pub fn share(&mut self, folder: &Path, name: impl AsRef<OsStr>, writable: bool) -> io::Result<()> {
        self.add(folder, name.as_ref(), View::Whole, Access::new(writable))
    }

    /// Shares a folder, read-only, as a Linux program's `/`.
    pub fn share_root(&mut self, folder: &Path) -> io::Result<()> {
        self.add(folder, "/".as_ref(), View::Whole, Access::Root)
    }

    /// Shares the host's programs and libraries, read-only, as a Linux program's `/`.
    pub fn share_system(&mut self) -> io::Result<()> {
        self.add("/".as_ref(), "/".as_ref(), View::System(System::root()), Access::Root)
    }

    /// Gives a name to a folder that holds nothing.
    pub fn share_nothing(&mut self, name: &Path) -> io::Result<()> {
        self.add("/".as_ref(), name.as_ref(), View::System(System::NOTHING), Access::Read)
    }

    /// Shares a folder that shows only this file, so that the app finds it at `guest_path`.
    pub fn share_file(&mut self, file: &Path, guest_path: &Path, writable: bool) -> io::Result<()> {
        let file = self.check_spelling(file, file.canonicalize()?)?;
        self.check_shareable(&file)?;
        let not_a_file = || io::Error::new(io::ErrorKind::InvalidInput, "it is not a plain file");
        if Inode::at(rustix::fs::CWD, &file)?.kind != FileType::RegularFile {
            return Err(not_a_file());
        }
        let (folder, name) = file.parent().zip(file.file_name()).ok_or_else(not_a_file)?;
        let (guest_folder, guest_name) =
            guest_path.parent().zip(guest_path.file_name()).ok_or_else(not_a_file)?;
        let view = View::OneFile(Arc::new(OneFile::new(name, guest_name, writable)));
        self.add(folder, guest_folder.as_ref(), view, Access::new(writable))
    }

    /// Returns a file that an app has open, if the app may map it into its memory.
    pub fn file_to_map(&self, handle: Handle) -> Result<File, Errno> {
        let file = self.handles.file(handle, false)?;
        let may_run = fstatvfs(file).is_ok_and(|disk| !disk.f_flag.contains(StatVfsMountFlags::NOEXEC));
        let has_pages = file.metadata().is_ok_and(|file| file.len() > 0);
        if self.handles.access(handle)? != Access::Root || !may_run || !has_pages {
            return Err(Errno::NOTSUP);
        }
        file.try_clone().map_err(errno)
    }

    fn add(&mut self, folder: &Path, name: &OsStr, view: View, access: Access) -> io::Result<()> {
        let dir = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
        // The folder that was opened is the one to check, whatever its path has come to mean since.
        self.check_shareable(&paths::link_to(dir.as_fd()))?;
        if self.refuses_links {
            self.check_spelling(folder, paths::host_path(dir.as_fd())?)?;
        }
        self.handles.insert_share(self.names.len() as Handle, Folder { dir, view }, access);
        self.names.push(Some(name.into()));
        Ok(())
    }

    /// Returns the canonical path, unless it had to be the one that was given and is not.
    fn check_spelling(&self, given: &Path, canonical: PathBuf) -> io::Result<PathBuf> {
        if self.refuses_links && given != canonical {
            return Err(io::Error::other("a symbolic link has taken its place"));
        }
        Ok(canonical)
    }

    fn check_shareable(&mut self, path: &Path) -> io::Result<()> {
        if self.private.contains(path) {
            let cause = "it is part of Picodesk's own profile, config or cache, which no program may have";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
        }
        Ok(())
    }
}

impl Volume for SharedFolders {
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno> {
        /// WASI has no modes, so the user's umask alone limits that of a new folder.
        const ANY_MODE: u16 = 0o777;
        let mut give = |bytes: &[u8]| {
            let count = bytes.len().min(out.len());
            out[..count].copy_from_slice(&bytes[..count]);
            Outcome::Count(count as u64)
        };
        let done = |()| Outcome::Done;
        let stat = |status: Status| Outcome::Stat(status.stat);
        let Self { handles, private, .. } = self;
        match request {
            Request::Shared(index) => {
                let name = self.names.get(index as usize).ok_or(Errno::NOENT)?;
                Ok(give(name.as_ref().ok_or(Errno::BADF)?.as_bytes()))
            }
            Request::Open(at, how) => return self.open(at, how),
            Request::Create { at, mode } => return self.create(at, mode),
            Request::List { folder, skip } => return self.list(folder, skip, Detail::Names, out),
            Request::ListStatus { folder, skip } => return self.list(folder, skip, Detail::Status, out),
            Request::ListAll(at) => return self.list_all(at, out),
            Request::Load { at, most, done_with } => {
                let most = out.len().min(most as usize);
                return self.load(at, done_with, &mut out[..most]);
            }
            Request::Close(handle) => return handles.close(handle).map(done),
            Request::Read { file, offset, most } => {
                let most = out.len().min(most as usize);
                handles
                    .file(file, false)?
                    .read_at(&mut out[..most], offset)
                    .map(|count| Outcome::Count(count as u64))
            }
            Request::Write { file, offset } => {
                write(handles.file(file, true)?, offset, input).map(Outcome::Count)
            }
            Request::Resize(file, size) => handles.file(file, true)?.set_len(size).map(done),
            Request::Sync(handle) => match handles.get(handle, false)? {
                Thing::File(file) => file.sync_all().map(done),
                Thing::Folder(folder) => folder.dir.open(".").and_then(|folder| folder.sync_all()).map(done),
            },
            Request::Stat(handle) => status(handles.get(handle, false)?).map(stat),
            Request::Status(handle) => status(handles.get(handle, false)?).map(Outcome::Status),
            Request::StatAt { at, follow } => {
                paths::status(handles.at(at, false)?, follow, private).map(stat)
            }
            Request::StatusAt(at) => {
                paths::status(handles.at(at, false)?, false, private).map(Outcome::Status)
            }
            Request::SetTimes(handle, times) => set_times(handles.get(handle, true)?, times).map(done),
            Request::SetTimesAt { at, follow, times } => {
                paths::set_times(handles.at(at, true)?, follow, times, private).map(done)
            }
            Request::SetMode(handle, mode) => match handles.get(handle, true)? {
                Thing::Folder(folder) if !folder.view.is_whole() => return Err(Errno::PERM),
                thing => paths::set_mode_of(thing.as_fd(), mode, private).map(done),
            },
            Request::SetModeAt { at, mode } => {
                paths::set_mode(handles.at(at, true)?, mode, private).map(done)
            }
            Request::Lock { file, kind, range } => {
                lock::lock(handles.get(file, false)?.as_fd(), kind, range).map(done)
            }
            // Only the service has a packet to put the file in. It uses `file_to_map`.
            Request::Map(_) => return Err(Errno::NOTSUP),
            Request::MakeFolder(at) => paths::make_folder(handles.at(at, true)?, ANY_MODE, private).map(done),
            Request::CreateFolder { at, mode } => {
                paths::make_folder(handles.at(at, true)?, mode, private).map(done)
            }
            Request::RemoveFolder(at) => paths::remove_folder(handles.at(at, true)?, private).map(done),
            Request::RemoveFile(at) => paths::remove_file(handles.at(at, true)?, private).map(done),
            Request::Rename { from, to } => {
                paths::rename(handles.at(from, true)?, handles.at(to, true)?, private).map(done)
            }
            // A second name in a writable folder would make a read-only file writable, so both must be.
            Request::Link { from, to } => {
                paths::link(handles.at(from, true)?, handles.at(to, true)?, private).map(done)
            }
            Request::Symlink { target, .. } if target.starts_with('/') => return Err(Errno::PERM),
            // An absolute target leads nowhere that a relative one couldn't, and no request follows either out.
            Request::Symlink { target, at } | Request::CreateSymlink { target, at } => {
                paths::symlink(target, handles.at(at, true)?, private).map(done)
            }
            Request::ReadLink(at) => match paths::read_target(handles.at(at, false)?, private) {
                Ok(target) if target.starts_with(b"/") => return Err(Errno::PERM),
                target => target.map(|target| give(&target)),
            },
            Request::ReadTarget(at) => {
                paths::read_target(handles.at(at, false)?, private).map(|target| give(&target))
            }
        }
        .map_err(errno)
    }
}

impl SharedFolders {
    fn open(&mut self, at: At<'_>, how: Open) -> Result<Outcome, Errno> {
        self.handles.check_room()?;
        let changes = how.write || how.create || how.truncate;
        let thing = paths::open(self.handles.at(at, changes)?, how, &mut self.private).map_err(errno)?;
        self.keep_open(thing, at.folder)
    }

    fn create(&mut self, at: At<'_>, mode: u16) -> Result<Outcome, Errno> {
        self.handles.check_room()?;
        let thing = paths::create(self.handles.at(at, true)?, mode, &mut self.private).map_err(errno)?;
        self.keep_open(thing, at.folder)
    }

    /// Gives a handle to what was opened from the folder `start`.
    fn keep_open(&mut self, thing: Thing, start: Handle) -> Result<Outcome, Errno> {
        let kind = match thing {
            Thing::File(_) => Kind::File,
            Thing::Folder(_) => Kind::Folder,
        };
        Ok(Outcome::Opened(self.handles.insert(thing, start)?, kind))
    }

    fn list(&mut self, handle: Handle, skip: u64, detail: Detail, out: &mut [u8]) -> Result<Outcome, Errno> {
        let folder = self.handles.folder(handle, false)?;
        let listing = match self.listing.take() {
            Some(listing) if listing.is_at(handle, skip) => listing,
            _ => Listing::begin(handle, &folder.dir).map_err(errno)?,
        };
        self.listing.insert(listing).read(folder, skip, detail, &mut self.private, out).map_err(errno)
    }
}

fn status(thing: &Thing) -> io::Result<Status> {
    Ok(Inode::of(thing)?.status)
}

fn set_times(thing: &Thing, times: Times) -> io::Result<()> {
    match thing {
        Thing::File(file) => file.set_times(translate::file_times(times)),
        Thing::Folder(_) if times.accessed.is_none() && times.modified.is_none() => Ok(()),
        Thing::Folder(folder) if !folder.view.is_whole() => Err(rustix::io::Errno::PERM.into()),
        Thing::Folder(folder) => folder.dir.set_times(".", time(times.accessed), time(times.modified)),
    }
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
