//! The descriptors of a process, and what it does with the files and folders behind them.

use super::listing::Cursor;
use super::mounts::{Mounts, Opened, Place, VolumeId};
use super::shared_folders::Share;
use super::table::Table;
use super::{count_of, stat_of};
use crate::event_loop::tasks;
use crate::net::Socket;
use crate::services::Client;
use crate::{Errno, Result, pager};
use alloc::vec::Vec;
use pico_image::listing::{Entry, Listing};
use pico_services::files::{Handle, Kind, MAX_PATH, Open, Outcome, Request, Stat};
use pico_services::session::Stream;

pub enum Descriptor {
    Input,
    Output(Stream),
    /// Reads the standard input, and writes to this stream. Both are the terminal.
    Terminal(Stream),
    File(File),
    Folder(Folder),
    Socket(Socket),
    /// Only to poll: it is ready when the canvas has input.
    Events,
}

#[derive(Clone, Copy)]
pub struct File {
    pub opened: Opened,
    pub position: u64,
    pub can_read: bool,
    pub can_write: bool,
    pub appends: bool,
    /// Only remembered, since a file never makes the program wait.
    pub is_nonblocking: bool,
}

pub struct Folder {
    pub opened: Opened,
    /// The name of a folder that the program was handed at its start.
    pub given_as: Option<Vec<u8>>,
    pub(super) cursor: Cursor,
}

/// What a seek's offset counts from.
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct Descriptors {
    table: Table<Descriptor>,
    pub(super) mounts: Mounts,
    /// The files of `/app`.
    image: Listing<'static>,
    /// The folder whose names have been fetched only in part.
    pub(super) unfinished_listing: Option<u32>,
}

impl Descriptors {
    /// Only the standard streams are open at first.
    pub(crate) fn new(client: &Client, files: Listing<'static>) -> Self {
        let streams =
            [Descriptor::Input, Descriptor::Output(Stream::Output), Descriptor::Output(Stream::Error)];
        Self {
            table: Table::new(streams),
            mounts: Mounts::new(client, files),
            image: files,
            unfinished_listing: None,
        }
    }

    pub fn get(&mut self, fd: u32) -> Result<&mut Descriptor> {
        self.table.get(fd)
    }

    pub fn opened(&mut self, fd: u32) -> Result<Opened> {
        self.get(fd)?.opened().ok_or(Errno::BADF)
    }

    pub fn file(&mut self, fd: u32) -> Result<&mut File> {
        let Descriptor::File(file) = self.get(fd)? else { return Err(Errno::BADF) };
        Ok(file)
    }

    pub fn folder(&mut self, fd: u32) -> Result<&mut Folder> {
        match self.get(fd)? {
            Descriptor::Folder(folder) => Ok(folder),
            Descriptor::File(_) => Err(Errno::NOTDIR),
            _ => Err(Errno::BADF),
        }
    }

    /// Fails if no more descriptors may be opened.
    pub fn check_room(&self) -> Result {
        self.table.check_room()
    }

    /// Gives a descriptor the lowest number that is free. `open` is called only if there is room.
    pub fn add(&mut self, open: impl FnOnce() -> Result<Descriptor>) -> Result<u32> {
        self.table.add(open)
    }

    pub fn close(&mut self, fd: u32) -> Result {
        let closed = self.table.remove(fd)?;
        if self.unfinished_listing == Some(fd) {
            self.unfinished_listing = None;
        }
        if let Descriptor::Socket(socket) = closed {
            socket.close();
            // Another task may be waiting on the socket.
            tasks::notify_waiters();
        }
        if let Some(opened) = closed.opened() {
            self.request(opened.volume, Request::Close(opened.handle))?;
        }
        Ok(())
    }

    /// Moves a descriptor to the number of another, which is closed.
    pub fn renumber(&mut self, from: u32, to: u32) -> Result {
        self.get(from)?;
        self.get(to)?;
        self.finish_listing();
        self.table.swap(from, to);
        if from == to { Ok(()) } else { self.close(from) }
    }

    /// Returns the folders that the shell shares, in its order.
    pub fn shared_folders(&mut self) -> Vec<Folder> {
        let folder = |share: &Share| {
            Folder::given(&share.path, Opened { volume: VolumeId::Shared, handle: share.handle })
        };
        self.mounts.shares().iter().map(folder).collect()
    }

    /// Returns where an escaped path from a folder's descriptor leads.
    pub fn resolve<'a>(&mut self, fd: u32, path: &'a str) -> Result<Place<'a>> {
        let folder = self.folder(fd)?.opened;
        self.mounts.resolve(folder, path)
    }

    /// Opens a file or a folder, and returns its descriptor.
    pub fn open(&mut self, place: Place<'_>, how: Open) -> Result<u32> {
        self.check_room()?;
        let outcome = self.request(place.volume, Request::Open(place.at, how))?;
        let Outcome::Opened(handle, kind) = outcome else { return Err(Errno::IO) };
        let opened = Opened { volume: place.volume, handle };
        let descriptor = match kind {
            Kind::Folder => Descriptor::Folder(Folder { opened, given_as: None, cursor: Cursor::default() }),
            _ => {
                Descriptor::File(File { can_read: how.read, can_write: how.write, ..File::read_only(opened) })
            }
        };
        self.add(|| Ok(descriptor))
    }

    /// Reads at an offset, whatever the file's position. Returns how many bytes it read: fewer only at the end.
    pub fn read_at(&mut self, file: Opened, offset: u64, out: &mut [u8]) -> Result<usize> {
        let request = Request::Read { file: file.handle, offset, most: out.len() as u32 };
        Ok(count_of(self.call(file.volume, request, &[], out)?)? as usize)
    }

    /// Brings a file of the image to the disk, so that reading it needs no network. It doesn't wait for an absent one.
    pub fn fetch(&mut self, fd: u32) -> Result {
        let Opened { volume, handle } = self.file(fd)?.opened;
        match self.image.get(handle as usize) {
            Some((_, Entry::File(bytes))) if volume == VolumeId::App => {
                if pager::try_to_fetch_files(bytes) {
                    Ok(())
                } else {
                    Err(Errno::AGAIN)
                }
            }
            _ => Ok(()),
        }
    }

    /// Writes all of `bytes` to a file: at `offset`, or else at its position, which then moves.
    pub fn write(&mut self, fd: u32, offset: Option<u64>, bytes: &[u8]) -> Result {
        let file = *self.file(fd)?;
        if !file.can_write {
            return Err(Errno::BADF);
        }
        if bytes.is_empty() {
            return Ok(());
        }
        // As on Linux, appending overrides even a given offset.
        let start = if file.appends { None } else { Some(offset.unwrap_or(file.position)) };
        let request = Request::Write { file: file.opened.handle, offset: start };
        let end = count_of(self.call(file.opened.volume, request, bytes, &mut [])?)?;
        if offset.is_none() {
            self.file(fd)?.position = end;
        }
        Ok(())
    }

    /// Moves a file's position, and returns it.
    pub fn seek(&mut self, fd: u32, offset: i64, whence: Whence) -> Result<u64> {
        let current = self.file(fd)?.position;
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => self.stat(fd)?.size,
        };
        let position = base.checked_add_signed(offset).ok_or(Errno::INVAL)?;
        if position > i64::MAX as u64 {
            return Err(Errno::INVAL);
        }
        self.file(fd)?.position = position;
        Ok(position)
    }

    pub fn resize(&mut self, fd: u32, size: u64) -> Result {
        if !self.file(fd)?.can_write {
            return Err(Errno::INVAL);
        }
        self.request_on(fd, |file| Request::Resize(file, size))
    }

    pub fn stat(&mut self, fd: u32) -> Result<Stat> {
        let opened = self.opened(fd)?;
        stat_of(self.request(opened.volume, Request::Stat(opened.handle))?)
    }

    /// `follow` says whether to follow a symbolic link at the path's end.
    pub fn stat_at(&mut self, place: Place<'_>, follow: bool) -> Result<Stat> {
        stat_of(self.request(place.volume, Request::StatAt { at: place.at, follow })?)
    }

    pub fn read_link(&mut self, place: Place<'_>) -> Result<Vec<u8>> {
        let mut target = alloc::vec![0; MAX_PATH];
        let length = count_of(self.call(place.volume, Request::ReadLink(place.at), &[], &mut target)?)?;
        target.truncate(length as usize);
        Ok(target)
    }

    /// Makes a request about an open file or folder, whose answer says only whether it worked.
    pub fn request_on(&mut self, fd: u32, request: impl FnOnce(Handle) -> Request<'static>) -> Result {
        let opened = self.opened(fd)?;
        self.request(opened.volume, request(opened.handle))?;
        Ok(())
    }

    /// Makes a request of a volume that carries no bytes either way.
    pub fn request(&mut self, volume: VolumeId, request: Request<'_>) -> Result<Outcome> {
        self.call(volume, request, &[], &mut [])
    }

    pub(super) fn call(
        &mut self,
        volume: VolumeId,
        request: Request<'_>,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<Outcome> {
        if may_add_a_name(&request) {
            self.finish_listing();
        }
        self.mounts.call(volume, request, input, out)
    }
}

fn may_add_a_name(request: &Request<'_>) -> bool {
    match request {
        Request::Open(_, how) => how.create,
        Request::MakeFolder(_) | Request::Rename { .. } | Request::Link { .. } | Request::Symlink { .. } => {
            true
        }
        _ => false,
    }
}

impl Descriptor {
    fn opened(&self) -> Option<Opened> {
        match self {
            Self::File(file) => Some(file.opened),
            Self::Folder(folder) => Some(folder.opened),
            Self::Input | Self::Output(_) | Self::Terminal(_) | Self::Socket(_) | Self::Events => None,
        }
    }
}

impl File {
    pub fn read_only(opened: Opened) -> Self {
        Self { opened, position: 0, can_read: true, can_write: false, appends: false, is_nonblocking: false }
    }
}

impl Folder {
    /// Makes a folder to hand to the program at its start.
    pub fn given(name: &[u8], opened: Opened) -> Self {
        Self { opened, given_as: Some(name.into()), cursor: Cursor::default() }
    }
}
