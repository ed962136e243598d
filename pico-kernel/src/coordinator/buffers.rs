//! Buffers, and the account of who holds them.
//!
//! A holder could keep a buffer's memory alive after `release`, through its descriptor or a mapping. So each
//! holder gets an open file description of its own, with a lock on a byte that no other uses. Linux drops
//! that lock with the last descriptor and mapping, and only then does the charge end.

use pico_abi::{BufferId, Error};
use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::io::Errno;
use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Unsealed,
    Sealed,
    Canvas,
}

pub struct Buffer {
    pub id: BufferId,
    pub length: u64,
    pub state: Cell<State>,
    file: File,
}

impl Buffer {
    /// Makes zeroed memory whose size is fixed from the start.
    pub fn create(length: u64, state: State) -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = File::from(match fs::memfd_create("buffer", flags | MemfdFlags::NOEXEC_SEAL) {
            Err(Errno::INVAL) => fs::memfd_create("buffer", flags)?,
            result => result?,
        });
        file.set_len(length)?;
        Self::adopt(file, state)
    }

    /// Fixes the size of a memfd. Linux refuses any other file, and a memfd that is a canvas already.
    pub fn adopt(file: File, state: State) -> io::Result<Self> {
        let last = if state == State::Canvas { SealFlags::SEAL } else { SealFlags::empty() };
        fs::fcntl_add_seals(&file, SealFlags::GROW | SealFlags::SHRINK | last)?;
        Self::wrap(file, state)
    }

    pub fn wrap(file: File, state: State) -> io::Result<Self> {
        Ok(Self {
            id: BufferId(super::random()?),
            length: file.metadata()?.len(),
            state: Cell::new(state),
            file,
        })
    }

    /// Linux refuses while anyone has a shared mapping that could write.
    pub fn seal(&self) -> Result<(), Error> {
        if self.state.get() != State::Unsealed {
            return Err(Error::Invalid);
        }
        fs::fcntl_add_seals(&self.file, SealFlags::WRITE | SealFlags::SEAL).map_err(|_| Error::Denied)?;
        self.state.set(State::Sealed);
        Ok(())
    }

    /// A copy of a sealed buffer that has no more than `most` bytes.
    pub fn contents(&self, most: usize) -> Result<Vec<u8>, Error> {
        if self.state.get() != State::Sealed || self.length > most as u64 {
            return Err(Error::Invalid);
        }
        let mut bytes = vec![0; self.length as usize];
        self.file.read_exact_at(&mut bytes, 0).map(|()| bytes).map_err(|_| Error::Invalid)
    }

    fn open_for(&self, mark: u64) -> io::Result<File> {
        let path = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let file = File::options().read(true).write(self.state.get() != State::Sealed).open(path)?;
        lock(&file, libc::F_OFD_SETLK, libc::F_RDLCK, mark)?;
        Ok(file)
    }

    fn is_open_for(&self, mark: u64) -> bool {
        !lock(&self.file, libc::F_OFD_GETLK, libc::F_WRLCK, mark).is_ok_and(|found| found == libc::F_UNLCK)
    }
}

fn lock(file: &File, command: i32, kind: i32, byte: u64) -> io::Result<i32> {
    let mut range =
        libc::flock { l_type: kind as i16, l_whence: 0, l_start: byte.cast_signed(), l_len: 1, l_pid: 0 };
    // SAFETY: both commands take a pointer to one `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut range) } {
        0 => Ok(range.l_type.into()),
        _ => Err(io::Error::last_os_error()),
    }
}

struct Holding {
    buffer: Rc<Buffer>,
    mark: u64,
    released: bool,
    /// Whether this holder made the buffer, and so pays for its memory.
    made: bool,
}

/// How much of a holder's limits a new buffer may fill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// The holder makes it.
    Own,
    FromService,
    /// Half at most, so that gifts from other apps can't crowd out what the holder needs.
    FromContainer,
}

/// The buffers that one port holds.
pub struct Account {
    holdings: Vec<Holding>,
    max_count: usize,
    max_bytes: u64,
}

impl Account {
    pub fn new(max_count: usize, max_bytes: u64) -> Self {
        Self { holdings: Vec::new(), max_count, max_bytes }
    }

    /// Charges `buffer` to this holder, and returns the file to hand over. `mark` is a number never used before.
    pub fn hold(&mut self, buffer: Rc<Buffer>, share: Share, mark: u64) -> Result<File, Error> {
        self.settle();
        let divisor = if share == Share::FromContainer { 2 } else { 1 };
        let bytes = self
            .holdings
            .iter()
            .map(|holding| holding.buffer.length)
            .fold(buffer.length, u64::saturating_add);
        if self.holdings.len() >= self.max_count / divisor || bytes > self.max_bytes / divisor as u64 {
            return Err(Error::Limit);
        }
        let file = buffer.open_for(mark).map_err(|_| Error::Limit)?;
        self.holdings.push(Holding { buffer, mark, released: false, made: share == Share::Own });
        Ok(file)
    }

    pub fn get(&self, id: BufferId) -> Result<&Rc<Buffer>, Error> {
        Ok(&self.holdings[self.position(id)?].buffer)
    }

    /// Undoes one `hold`.
    pub fn release(&mut self, id: BufferId) {
        if let Ok(index) = self.position(id) {
            let holding = &mut self.holdings[index];
            holding.released = true;
            if !holding.buffer.is_open_for(holding.mark) {
                self.holdings.remove(index);
            }
        }
    }

    /// The bytes of the buffers that this holder made and still keeps alive.
    pub fn made_bytes(&mut self) -> u64 {
        self.holdings.retain(|holding| !holding.made || holding.is_alive());
        self.holdings.iter().filter(|holding| holding.made).map(|holding| holding.buffer.length).sum()
    }

    fn position(&self, id: BufferId) -> Result<usize, Error> {
        self.holdings
            .iter()
            .position(|holding| !holding.released && holding.buffer.id == id)
            .ok_or(Error::NoBuffer)
    }

    fn settle(&mut self) {
        self.holdings.retain(Holding::is_alive);
    }
}

impl Holding {
    fn is_alive(&self) -> bool {
        !self.released || self.buffer.is_open_for(self.mark)
    }
}
