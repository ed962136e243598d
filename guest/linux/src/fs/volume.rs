//! One of the OS's volumes as a mount: `/data`, memory, or a folder of the host.

use super::inode::Attributes;
use super::loaded::{self, LoadedFile};
use super::node::{Backend, Change, Node};
use crate::contents::Contents;
use crate::errno::*;
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use pico_os::files::StoredVolume;
use pico_services::MAX_TAIL;
use pico_services::files::{
    self, At, Handle, LockKind, MAX_PATH, Open, Outcome, Request, Status, StatusEntry, Times, Volume,
};

/// A folder that is larger than this on the host is unlikely to be listed in one packet.
const SMALL_FOLDER: u64 = 32 << 10;

#[derive(Clone)]
pub struct VolumeBackend {
    volume: Rc<RefCell<Box<dyn Volume>>>,
    /// For a folder of the host, the handle from which all paths start. On any other volume, each folder's handle is its
    /// inode's number less one.
    top: Option<Handle>,
    /// A file of the host that has only been read. It is closed by the request that loads the next.
    done_with: Rc<Cell<Option<Handle>>>,
    /// Where each listing and each loaded file arrives.
    arrival: Rc<RefCell<Vec<u8>>>,
}

pub struct VolumeFile {
    backend: VolumeBackend,
    pub handle: Handle,
    /// Whether nobody can tell if it is closed late.
    may_stay_open: Cell<bool>,
}

/// A path on a volume.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    folder: Handle,
    text: String,
}

impl Path {
    pub fn at(&self) -> At<'_> {
        At { folder: self.folder, path: &self.text }
    }
}

impl VolumeBackend {
    pub fn new(volume: Box<dyn Volume>, top: Option<Handle>) -> Self {
        Self { volume: Rc::new(RefCell::new(volume)), top, done_with: Rc::default(), arrival: Rc::default() }
    }

    pub fn of_data() -> Self {
        Self::new(Box::new(StoredVolume), None)
    }

    pub fn call(&self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome> {
        if self.top.is_some() {
            loaded::note(&request);
        }
        Ok(self.volume.borrow_mut().call(request, input, out)?)
    }

    pub fn request(&self, request: Request<'_>) -> Result<Outcome> {
        self.call(request, &[], &mut [])
    }

    pub fn top_attributes(&self) -> Result<Attributes> {
        let at = At { folder: self.top.unwrap_or(0), path: "." };
        Ok(self.status(Request::StatusAt(at))?.into())
    }

    fn status(&self, request: Request<'_>) -> Result<Status> {
        let Outcome::Status(status) = self.request(request)? else { return Err(EIO) };
        Ok(status)
    }

    fn count(&self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<u64> {
        let Outcome::Count(count) = self.call(request, input, out)? else { return Err(EIO) };
        Ok(count)
    }

    fn open_handle(&self, request: Request<'_>) -> Result<Handle> {
        let Outcome::Opened(handle, _) = self.request(request)? else { return Err(EIO) };
        Ok(handle)
    }

    fn open_file(&self, request: Request<'_>) -> Result<VolumeFile> {
        let handle = self.open_handle(request)?;
        Ok(VolumeFile { backend: self.clone(), handle, may_stay_open: Cell::new(false) })
    }

    pub fn attributes_at(&self, path: &Path) -> Result<Attributes> {
        Ok(self.status(Request::StatusAt(path.at()))?.into())
    }

    pub fn open_at(&self, path: &Path, reads: bool, writes: bool) -> Result<Rc<dyn Contents>> {
        if self.top.is_some() && !writes {
            return Ok(Rc::new(self.load(path, MAX_TAIL)?));
        }
        let how = Open { read: reads, write: writes, ..Open::default() };
        Ok(Rc::new(self.open_file(Request::Open(path.at(), how))?))
    }

    /// Opens a file of the host for reading. Its bytes come too, if it has fewer than `most`.
    pub fn load(&self, path: &Path, most: usize) -> Result<LoadedFile> {
        let mut arrival = self.arrival.borrow_mut();
        Vec::resize(&mut arrival, MAX_TAIL, 0);
        let request = Request::Load { at: path.at(), most: most as u32, done_with: self.done_with.take() };
        let Outcome::Loaded { file, status, has_bytes } = self.call(request, &[], &mut arrival)? else {
            return Err(EIO);
        };
        let file = VolumeFile { backend: self.clone(), handle: file, may_stay_open: Cell::new(true) };
        let bytes = has_bytes.then(|| arrival[..status.stat.size as usize].to_vec());
        Ok(LoadedFile::new(file, status, bytes))
    }

    pub fn close_spare_file(&self) {
        self.close(self.done_with.take());
    }

    fn close(&self, handle: Option<Handle>) {
        if let Some(Err(errno)) = handle.map(|handle| self.request(Request::Close(handle))) {
            log::warn!("a file could not be closed: error {}", errno.0);
        }
    }

    /// Adds the entries that a request lists, and returns how many there were.
    fn list_some(&self, request: Request<'_>, entries: &mut Vec<(Vec<u8>, Attributes)>) -> Result<usize> {
        let mut packed = self.arrival.borrow_mut();
        Vec::resize(&mut packed, MAX_TAIL, 0);
        let length = self.count(request, &[], &mut packed)? as usize;
        let before = entries.len();
        for entry in StatusEntry::decode(packed.get(..length).ok_or(EIO)?) {
            entries.push((files::unescape(entry.name).collect(), entry.status.into()));
        }
        Ok(entries.len() - before)
    }

    /// Lists a folder of any size.
    pub fn list_at(&self, folder: &Path) -> Result<Vec<(Vec<u8>, Attributes)>> {
        let opened = self.open_folder(folder)?;
        let mut entries = Vec::new();
        loop {
            let request = Request::ListStatus { folder: opened.handle, skip: entries.len() as u64 };
            if self.list_some(request, &mut entries)? == 0 {
                return Ok(entries);
            }
        }
    }

    fn open_folder(&self, folder: &Path) -> Result<VolumeFile> {
        let how = Open { read: true, folder: true, ..Open::default() };
        self.open_file(Request::Open(folder.at(), how))
    }

    pub fn path_in(&self, folder: &Node, name: &[u8]) -> Path {
        let Some(top) = self.top else {
            return Path {
                folder: folder.inode.attributes.get().number - 1,
                text: files::escape(name).collect(),
            };
        };
        let mut text = String::new();
        for outer in folder.names_in_mount() {
            text.extend(files::escape(&outer).chain(['/']));
        }
        text.extend(files::escape(name));
        Path { folder: top, text }
    }

    pub fn path_of(&self, node: &Node) -> Path {
        match node.parent().filter(|_| !node.is_top_of_mount()) {
            Some(parent) => self.path_in(&parent, &node.name()),
            None => Path { folder: self.top.unwrap_or(0), text: ".".into() },
        }
    }
}

impl Backend for VolumeBackend {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        self.attributes_at(&self.path_in(folder, name))
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        self.attributes_at(&self.path_of(node))
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        let path = self.path_of(folder);
        if self.top.is_some() && folder.inode.attributes.get().size <= SMALL_FOLDER {
            let mut entries = Vec::new();
            match self.list_some(Request::ListAll(path.at()), &mut entries) {
                Err(ENOBUFS) => {}
                listed => return listed.map(|_| entries),
            }
        }
        self.list_at(&path)
    }

    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        let mut target = alloc::vec![0; MAX_PATH];
        let length = self.count(Request::ReadTarget(self.path_of(node).at()), &[], &mut target)?;
        target.truncate(length as usize);
        Ok(target)
    }

    fn open(&self, node: &Node, reads: bool, writes: bool) -> Result<Rc<dyn Contents>> {
        require(!node.is_removed(), ENOENT)?;
        self.open_at(&self.path_of(node), reads, writes)
    }

    fn create_file(&self, folder: &Node, name: &[u8], mode: u16) -> Result<Rc<dyn Contents>> {
        Ok(Rc::new(self.open_file(Request::Create { at: self.path_in(folder, name).at(), mode })?))
    }

    fn change(&self, change: Change<'_>) -> Result {
        // Some file systems can't remove a folder while a file that was in it is open.
        self.close_spare_file();
        let path = |slot: super::node::Slot<'_>| self.path_in(slot.folder, slot.name);
        match change {
            Change::CreateFolder { at, mode } => {
                self.request(Request::CreateFolder { at: path(at).at(), mode })
            }
            Change::CreateSymlink { at, target } => {
                let target: String = files::escape(target).collect();
                self.request(Request::CreateSymlink { target: &target, at: path(at).at() })
            }
            Change::Link { from, to } => {
                self.request(Request::Link { from: self.path_of(from).at(), to: path(to).at() })
            }
            Change::RemoveFile(at) => self.request(Request::RemoveFile(path(at).at())),
            Change::RemoveFolder(at) => self.request(Request::RemoveFolder(path(at).at())),
            Change::Rename { from, to } => {
                self.request(Request::Rename { from: path(from).at(), to: path(to).at() })
            }
            Change::SetMode(node, mode) => {
                self.request(Request::SetModeAt { at: self.path_of(node).at(), mode })
            }
            Change::SetTimes(node, times) => {
                self.request(Request::SetTimesAt { at: self.path_of(node).at(), follow: false, times })
            }
        }
        .map(drop)
    }

    fn sync_folder(&self, folder: &Node) -> Result {
        self.open_folder(&self.path_of(folder))?.sync()
    }
}

impl Contents for VolumeFile {
    fn size(&self) -> Result<u64> {
        Ok(self.backend.status(Request::Status(self.handle))?.stat.size)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let request = Request::Read { file: self.handle, offset, most: out.len() as u32 };
        Ok(self.backend.count(request, &[], out)? as usize)
    }

    fn write_at(&self, offset: Option<u64>, bytes: &[u8]) -> Result<u64> {
        self.backend.count(Request::Write { file: self.handle, offset }, bytes, &mut [])
    }

    fn resize(&self, size: u64) -> Result {
        self.backend.request(Request::Resize(self.handle, size)).map(drop)
    }

    fn sync(&self) -> Result {
        self.backend.request(Request::Sync(self.handle)).map(drop)
    }

    fn status(&self) -> Result<Option<Status>> {
        self.backend.status(Request::Status(self.handle)).map(Some)
    }

    fn set_mode(&self, mode: u16) -> Result {
        self.backend.request(Request::SetMode(self.handle, mode)).map(drop)
    }

    fn set_times(&self, times: Times) -> Result {
        self.backend.request(Request::SetTimes(self.handle, times)).map(drop)
    }

    fn lock(&self, kind: LockKind, range: Option<(u64, u64)>) -> Result {
        self.may_stay_open.set(false);
        self.backend.request(Request::Lock { file: self.handle, kind, range }).map(drop)
    }
}

impl Drop for VolumeFile {
    fn drop(&mut self) {
        let handle = Some(self.handle);
        let due = if self.may_stay_open.get() { self.backend.done_with.replace(handle) } else { handle };
        self.backend.close(due);
    }
}
