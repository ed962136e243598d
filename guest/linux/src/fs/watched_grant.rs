//! Records what a desktop app finds in the user's files while it starts. A launch begins from the snapshot only if it
//! would find the same. Nothing is replayed here: no snapshot is taken once the app has changed one of those files.

use super::inode::Attributes;
use super::node::{Backend, Change, Node};
use super::volume::{Path, VolumeBackend};
use crate::contents::Contents;
use crate::errno::*;
use crate::repeatable;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::RefCell;
use linux_raw_sys::general::{S_IFDIR, S_IFREG};
use pico_os::Local;
use pico_services::files::{LockKind, Status, Times};

/// Each later launch asks the host about these again, so the snapshot is taken before a start-up reads or looks at more.
const MAX_BYTES: u64 = 16 << 20;
const MAX_NAMES: usize = 1024;

static RECORD: Local<GrantRecord> = Local::new(GrantRecord::new());

pub struct WatchedGrant(pub VolumeBackend);

pub struct GrantRecord {
    answers: BTreeMap<(Path, Question), (VolumeBackend, Result<Answer>)>,
    opened: Vec<Weak<GrantedFile>>,
    bytes: u64,
    names: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    Version,
    Names,
    Contents,
    /// Programs open a file for writing just to see whether they may.
    MayWrite,
}

#[derive(PartialEq)]
enum Answer {
    Version(Version),
    Names(BTreeMap<Vec<u8>, Version>),
    Contents(blake3::Hash),
    Yes,
}

/// The attributes that change when a file or a link does. A folder's change with each of its names, so it has only a mode.
#[derive(Default, PartialEq)]
struct Version {
    mode: u32,
    number: u64,
    size: u64,
    modified: u64,
    changed: u64,
}

/// A file that was opened during the start-up. Each later launch opens it again.
struct GrantedFile {
    contents: RefCell<Rc<dyn Contents>>,
    backend: VolumeBackend,
    path: Path,
    reads: bool,
    writes: bool,
}

impl GrantRecord {
    const fn new() -> Self {
        Self { answers: BTreeMap::new(), opened: Vec::new(), bytes: 0, names: 0 }
    }

    /// Ends the recording.
    pub fn take() -> Self {
        let record = RECORD.with(|record| core::mem::replace(record, Self::new()));
        for (backend, _) in record.answers.values() {
            backend.close_spare_file();
        }
        record
    }

    /// Whether this launch's grants hold what the start-up found. If so, the files that it had open are opened again.
    pub fn resume(&self) -> bool {
        let is_same = self
            .answers
            .iter()
            .all(|((path, question), (backend, answer))| question.ask(backend, path) == *answer);
        is_same && self.opened.iter().filter_map(Weak::upgrade).all(|file| file.open_again().is_ok())
    }
}

impl Question {
    fn ask(self, backend: &VolumeBackend, path: &Path) -> Result<Answer> {
        match self {
            Self::Version => Ok(Answer::version(&backend.attributes_at(path)?)),
            Self::Names => Ok(Answer::names(&backend.list_at(path)?)),
            Self::Contents => Answer::contents(&*backend.open_at(path, true, false)?),
            Self::MayWrite => backend.open_at(path, false, true).map(|_| Answer::Yes),
        }
    }
}

impl Answer {
    fn version(attributes: &Attributes) -> Self {
        Self::Version(Version::of(attributes))
    }

    fn names(entries: &[(Vec<u8>, Attributes)]) -> Self {
        Self::Names(
            entries.iter().map(|(name, attributes)| (name.clone(), Version::of(attributes))).collect(),
        )
    }

    fn contents(file: &dyn Contents) -> Result<Self> {
        let size = file.size()?;
        require(size <= MAX_BYTES, EFBIG)?;
        let mut bytes = alloc::vec![0; size as usize];
        let count = file.read_at(0, &mut bytes)?;
        Ok(Self::Contents(blake3::hash(&bytes[..count])))
    }
}

impl Version {
    fn of(attributes: &Attributes) -> Self {
        let &Attributes { mode, number, size, modified, changed, .. } = attributes;
        if attributes.file_type() == S_IFDIR {
            return Self { mode, ..Self::default() };
        }
        Self { mode, number, size, modified, changed }
    }
}

/// Counts what a call adds to the record. It fails, so that the snapshot is taken first, if that is too much.
fn make_room(names: usize, bytes: u64) -> Result {
    let fits = RECORD.with(|record| {
        record.names += names;
        record.bytes = record.bytes.saturating_add(bytes);
        record.names <= MAX_NAMES && record.bytes <= MAX_BYTES
    });
    if fits { Ok(()) } else { repeatable::before_unrepeatable() }
}

impl WatchedGrant {
    fn note(&self, path: Path, question: Question, answer: Result<Answer>) {
        let key = (path, question);
        let is_consistent = RECORD.with(|record| match record.answers.get(&key) {
            Some((_, earlier)) => *earlier == answer,
            None => record.answers.insert(key, (self.0.clone(), answer)).is_none(),
        });
        // No later launch can find both answers.
        if !is_consistent {
            repeatable::end();
        }
    }

    fn watched_attributes(&self, path: Path) -> Result<Attributes> {
        if !repeatable::is_under_way() {
            return self.0.attributes_at(&path);
        }
        make_room(1, 0)?;
        let found = self.0.attributes_at(&path);
        self.note(path, Question::Version, found.map(|attributes| Answer::version(&attributes)));
        found
    }
}

impl Backend for WatchedGrant {
    fn look_up(&self, folder: &Node, name: &[u8]) -> Result<Attributes> {
        self.watched_attributes(self.0.path_in(folder, name))
    }

    fn attributes(&self, node: &Node) -> Result<Attributes> {
        self.watched_attributes(self.0.path_of(node))
    }

    fn list(&self, folder: &Node) -> Result<Vec<(Vec<u8>, Attributes)>> {
        let listed = self.0.list(folder);
        if repeatable::is_under_way() {
            let answer = listed.as_deref().map(Answer::names).map_err(|errno| *errno);
            // Programs don't get a listing that is too long until the snapshot has been taken.
            make_room(listed.as_ref().map_or(1, Vec::len), 0)?;
            self.note(self.0.path_of(folder), Question::Names, answer);
        }
        listed
    }

    /// A link's target can't change unless its version does.
    fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        self.0.read_link(node)
    }

    fn open(&self, node: &Node, reads: bool, writes: bool) -> Result<Rc<dyn Contents>> {
        let attributes = node.inode.attributes.get();
        if attributes.file_type() != S_IFREG {
            repeatable::before_unrepeatable()?;
        }
        if !repeatable::is_under_way() {
            return self.0.open(node, reads, writes);
        }
        make_room(1, attributes.size)?;
        let path = self.0.path_of(node);
        for (is_asked, question) in [(reads || !writes, Question::Contents), (writes, Question::MayWrite)] {
            if is_asked {
                self.note(path.clone(), question, question.ask(&self.0, &path));
            }
        }
        let contents = RefCell::new(self.0.open(node, reads, writes)?);
        let file = Rc::new(GrantedFile { contents, backend: self.0.clone(), path, reads, writes });
        RECORD.with(|record| record.opened.push(Rc::downgrade(&file)));
        Ok(file)
    }

    fn create_file(&self, folder: &Node, name: &[u8], mode: u16) -> Result<Rc<dyn Contents>> {
        repeatable::before_unrepeatable()?;
        self.0.create_file(folder, name, mode)
    }

    fn change(&self, change: Change<'_>) -> Result {
        repeatable::before_unrepeatable()?;
        self.0.change(change)
    }

    fn sync_folder(&self, folder: &Node) -> Result {
        self.0.sync_folder(folder)
    }
}

impl GrantedFile {
    fn open_again(&self) -> Result {
        let contents = self.backend.open_at(&self.path, self.reads, self.writes)?;
        // The old handle is another container's, so there is nothing to close.
        core::mem::forget(self.contents.replace(contents));
        Ok(())
    }
}

impl Contents for GrantedFile {
    fn size(&self) -> Result<u64> {
        self.contents.borrow().size()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        self.contents.borrow().read_at(offset, out)
    }

    /// This may be for a mapping, and so for no call that could be made again after a snapshot.
    fn write_at(&self, offset: Option<u64>, bytes: &[u8]) -> Result<u64> {
        repeatable::end();
        self.contents.borrow().write_at(offset, bytes)
    }

    fn resize(&self, size: u64) -> Result {
        repeatable::before_unrepeatable()?;
        self.contents.borrow().resize(size)
    }

    fn sync(&self) -> Result {
        self.contents.borrow().sync()
    }

    fn status(&self) -> Result<Option<Status>> {
        self.contents.borrow().status()
    }

    fn set_mode(&self, mode: u16) -> Result {
        repeatable::before_unrepeatable()?;
        self.contents.borrow().set_mode(mode)
    }

    fn set_times(&self, times: Times) -> Result {
        repeatable::before_unrepeatable()?;
        self.contents.borrow().set_times(times)
    }

    fn lock(&self, kind: LockKind, range: Option<(u64, u64)>) -> Result {
        repeatable::before_unrepeatable()?;
        self.contents.borrow().lock(kind, range)
    }
}
