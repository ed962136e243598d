//! Pipes and FIFOs.

use crate::errno::*;
use crate::fs::{self, File, Inode, OpenFile, READABLE, WRITABLE};
use crate::process::{self, signal::Info};
use crate::wait::Notifier;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::*;
use pico_abi::PAGE;
use pico_os::time::NEVER;

const DEFAULT_CAPACITY: usize = 64 << 10;
pub const MAX_CAPACITY: usize = 1 << 20;

#[derive(Default)]
struct Pipe {
    bytes: RefCell<VecDeque<u8>>,
    capacity: Cell<usize>,
    readers: Side,
    writers: Side,
    notifier: Notifier,
}

#[derive(Default)]
struct Side {
    open: Cell<u32>,
    /// How many have ever been opened.
    total: Cell<u32>,
}

pub struct PipeEnd {
    pipe: Rc<Pipe>,
    reads: bool,
    writes: bool,
}

/// Returns the end to read from, and the end to write to.
pub fn pair(flags: u32) -> Result<[Rc<OpenFile>; 2]> {
    let inode = Inode::local(S_IFIFO | 0o600);
    let node = fs::anonymous_node(&alloc::format!("pipe:[{}]", inode.attributes.get().number), inode)?;
    Ok([O_RDONLY, O_WRONLY]
        .map(|access| OpenFile::new(node.clone(), PipeEnd::new(&node.inode, access), access | flags)))
}

/// Opens a FIFO, and waits for its other end unless the flags say not to.
pub fn open_fifo(node: &fs::Node, flags: u32) -> Result<Rc<dyn File>> {
    let end = PipeEnd::new(&node.inode, flags);
    let pipe = &end.pipe;
    let other = if end.reads { &pipe.writers } else { &pipe.readers };
    let is_named = node.parent().is_some();
    if is_named && other.open.get() == 0 {
        if flags & O_NONBLOCK != 0 {
            require(end.reads, ENXIO)?;
        } else {
            let before = other.total.get();
            pipe.notifier.retry(NEVER, || require(other.total.get() != before, EAGAIN))?;
        }
    }
    Ok(end)
}

/// Moves bytes from the front of a queue, and returns how many.
pub fn take_bytes(queue: &mut VecDeque<u8>, out: &mut [u8]) -> usize {
    let count = peek_bytes(queue, out);
    queue.drain(..count);
    count
}

pub fn peek_bytes(queue: &VecDeque<u8>, out: &mut [u8]) -> usize {
    let (front, back) = queue.as_slices();
    let count = crate::contents::read_from(front, 0, out);
    count + crate::contents::read_from(back, 0, &mut out[count..])
}

/// Sends `SIGPIPE` to the current thread, and returns the error that goes with it.
pub fn broken() -> Errno {
    if let Some(thread) = process::table::try_current() {
        // Only a real-time signal can be refused.
        let _ = thread.send(Info::from_process(SIGPIPE, SI_USER as i32, thread.process.pid));
    }
    EPIPE
}

impl PipeEnd {
    fn new(inode: &Inode, flags: u32) -> Rc<Self> {
        let pipe = inode
            .attached()
            .unwrap_or_else(|| Rc::new(Pipe { capacity: Cell::new(DEFAULT_CAPACITY), ..Pipe::default() }));
        inode.attach(&pipe);
        let end = Self { pipe, reads: flags & O_ACCMODE != O_WRONLY, writes: flags & O_ACCMODE != O_RDONLY };
        for side in end.sides() {
            side.open.update(|count| count + 1);
            side.total.update(|count| count.wrapping_add(1));
        }
        end.pipe.notifier.notify();
        Rc::new(end)
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.reads.then_some(&self.pipe.readers).into_iter().chain(self.writes.then_some(&self.pipe.writers))
    }

    pub fn capacity(&self) -> usize {
        self.pipe.capacity.get()
    }

    pub fn set_capacity(&self, wanted: usize) -> Result<usize> {
        require(wanted <= MAX_CAPACITY, EPERM)?;
        let capacity = wanted.max(PAGE as usize).next_power_of_two();
        require(capacity >= self.pipe.bytes.borrow().len(), EBUSY)?;
        self.pipe.capacity.set(capacity);
        self.pipe.notifier.notify();
        Ok(capacity)
    }

    pub fn room(&self) -> usize {
        self.capacity() - self.pipe.bytes.borrow().len()
    }

    /// Like a read, but the bytes stay.
    pub fn peek(&self, out: &mut [u8]) -> Result<usize> {
        let bytes = self.pipe.bytes.borrow();
        require(!bytes.is_empty() || out.is_empty() || self.pipe.writers.open.get() == 0, EAGAIN)?;
        Ok(peek_bytes(&bytes, out))
    }

    pub fn discard(&self, count: usize) {
        self.pipe.bytes.borrow_mut().drain(..count);
        self.pipe.notifier.notify();
    }
}

impl File for PipeEnd {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        let count = self.peek(out)?;
        self.discard(count);
        Ok(count)
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        if self.pipe.readers.open.get() == 0 {
            return Err(broken());
        }
        // A short write is never split.
        let least = if bytes.len() <= PIPE_BUF as usize { bytes.len() } else { 1 };
        require(self.room() >= least, EAGAIN)?;
        let count = self.room().min(bytes.len());
        self.pipe.bytes.borrow_mut().extend(&bytes[..count]);
        self.pipe.notifier.notify();
        Ok(count)
    }

    fn readiness(&self) -> u32 {
        let pipe = &self.pipe;
        let has_lost_writers = pipe.writers.open.get() == 0 && pipe.writers.total.get() > 0;
        super::bits([
            (self.reads && !pipe.bytes.borrow().is_empty(), READABLE),
            (self.reads && has_lost_writers, POLLHUP),
            (self.writes && self.room() >= PIPE_BUF as usize, WRITABLE),
            (self.writes && pipe.readers.open.get() == 0, POLLERR),
        ])
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.pipe.notifier)
    }

    fn available(&self, _: &OpenFile) -> Result<usize> {
        Ok(self.pipe.bytes.borrow().len())
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        self.sides().for_each(|side| side.open.update(|count| count - 1));
        self.pipe.notifier.notify();
    }
}
