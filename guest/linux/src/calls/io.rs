//! Reading, writing and seeking.

use crate::devices::Simple;
use crate::errno::*;
use crate::fs::{Folder, OpenFile, Regular};
use crate::memory::{SharedMemory, user};
use crate::process::{self, signal::Info};
use crate::wait;
use alloc::vec::Vec;
use linux_raw_sys::general::*;
use pico_os::files::StoredVolume;
use pico_os::time::NEVER;
use pico_services::files::{Request, Volume};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The most that one call moves.
const MAX_TRANSFER: usize = 0x7fff_f000;
/// The most that one read into several buffers takes from a file that is not regular.
const MAX_SCATTERED: usize = 1 << 20;
const HOLE_STEP: usize = 64 << 10;

/// Linux's `iovec`.
#[derive(Clone, Copy, FromBytes)]
#[repr(C)]
pub struct Buffer {
    pub address: u64,
    pub length: usize,
}

/// The start of Linux's `dirent64`, which the name follows.
#[derive(IntoBytes, Immutable)]
#[repr(C, packed)]
struct EntryHead {
    number: u64,
    next: u64,
    length: u16,
    file_type: u8,
}

/// Repeats `attempt` while it gives `EAGAIN`, if the file is one that waits.
pub fn blocking<T>(
    open: &OpenFile,
    may_wait: bool,
    deadline: u64,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<T> {
    let Some(notifier) = open.file.notifier() else { return attempt() };
    if may_wait && !open.has_flag(O_NONBLOCK) {
        return notifier.retry(deadline, attempt);
    }
    attempt()
}

pub fn deadline_of(open: &OpenFile, is_reading: bool) -> u64 {
    open.file.timeout(is_reading).map_or(NEVER, |timeout| wait::deadline_after(timeout.duration))
}

/// Reads, with `attempt`, as a blocking file does.
pub fn read_with(open: &OpenFile, attempt: impl FnMut() -> Result<usize>) -> Result<usize> {
    require(open.can_read(), EBADF)?;
    match blocking(open, true, deadline_of(open, true), attempt) {
        Err(EAGAIN) if !open.has_flag(O_NONBLOCK) => {
            open.file.timeout(true).map_or(Err(EAGAIN), |timeout| timeout.outcome)
        }
        outcome => outcome,
    }
}

/// Writes until `length` bytes have gone. `attempt` is told how many have so far. An error after some is kept back.
pub fn write_with(
    open: &OpenFile,
    may_wait: bool,
    length: usize,
    mut attempt: impl FnMut(usize) -> Result<usize>,
) -> Result<usize> {
    require(open.can_write(), EBADF)?;
    let deadline = deadline_of(open, false);
    let mut done = 0;
    loop {
        match blocking(open, may_wait, deadline, || attempt(done)) {
            Ok(count) => done += count,
            Err(_) if done > 0 => return Ok(done),
            Err(errno) => return Err(errno),
        }
        if done >= length
            || open.file.notifier().is_none()
            || open.kind::<crate::devices::counters::EventFile>().is_some()
        {
            return Ok(done);
        }
    }
}

pub fn read(fd: i32, address: u64, length: usize) -> Result<usize> {
    let open = process::file(fd)?;
    read_with(&open, || {
        user::with_bytes_mut(address, length.min(MAX_TRANSFER), |out| open.file.read(&open, out))
    })
}

pub fn write(fd: i32, address: u64, length: usize) -> Result<usize> {
    let open = process::file(fd)?;
    let length = within_size_limit(&open, open.position.get(), length.min(MAX_TRANSFER))?;
    write_with(&open, true, length, |done| {
        user::with_bytes(address + done as u64, length - done, |bytes| open.file.write(&open, bytes))
    })
}

/// Returns how much of a write at this offset the process's limit on the size of files allows.
pub fn within_size_limit(open: &OpenFile, offset: u64, length: usize) -> Result<usize> {
    let thread = process::current();
    let limit = thread.process.limit(RLIMIT_FSIZE);
    let Some(regular) = open.kind::<Regular>().filter(|_| limit != u64::MAX && length > 0) else {
        return Ok(length);
    };
    let offset = if open.has_flag(O_APPEND) { regular.contents.size()? } else { offset };
    if offset >= limit {
        thread.send(Info::from_process(SIGXFSZ, SI_USER as i32, thread.process.pid))?;
        return Err(EFBIG);
    }
    Ok(length.min((limit - offset) as usize))
}

fn check_seekable(open: &OpenFile) -> Result {
    require(open.file.notifier().is_none(), ESPIPE)
}

fn read_at(open: &OpenFile, buffer: Buffer, offset: i64) -> Result<usize> {
    let offset = u64::try_from(offset).map_err(|_| EINVAL)?;
    check_seekable(open)?;
    require(open.can_read(), EBADF)?;
    user::with_bytes_mut(buffer.address, buffer.length.min(MAX_TRANSFER), |out| {
        match open.kind::<Regular>() {
            Some(regular) => regular.read_at(open, offset, out),
            None => open.file.read(open, out),
        }
    })
}

fn write_at(open: &OpenFile, bytes: &[u8], offset: i64) -> Result<usize> {
    let offset = u64::try_from(offset).map_err(|_| EINVAL)?;
    check_seekable(open)?;
    require(open.can_write(), EBADF)?;
    let bytes = &bytes[..within_size_limit(open, offset, bytes.len())?];
    match open.kind::<Regular>() {
        Some(regular) if !bytes.is_empty() => regular.write_at(open, offset, bytes).map(|_| bytes.len()),
        _ => open.file.write(open, bytes),
    }
}

pub fn pread(fd: i32, address: u64, length: usize, offset: i64) -> Result<usize> {
    read_at(&*process::file(fd)?, Buffer { address, length }, offset)
}

pub fn pwrite(fd: i32, address: u64, length: usize, offset: i64) -> Result<usize> {
    let open = process::file(fd)?;
    user::with_bytes(address, length.min(MAX_TRANSFER), |bytes| write_at(&open, bytes, offset))
}

pub fn read_buffers(address: u64, count: usize) -> Result<Vec<Buffer>> {
    require(count <= UIO_MAXIOV as usize, EINVAL)?;
    let mut buffers: Vec<Buffer> = user::read_array(address, count)?;
    let mut room = MAX_TRANSFER;
    for buffer in &mut buffers {
        require(buffer.length <= isize::MAX as usize, EINVAL)?;
        buffer.length = buffer.length.min(room);
        room -= buffer.length;
    }
    Ok(buffers)
}

pub fn total_length(buffers: &[Buffer]) -> usize {
    buffers.iter().map(|buffer| buffer.length).sum()
}

/// Joins up to `most` of the buffers' bytes, after the first `skip`.
pub fn gather(buffers: &[Buffer], mut skip: usize, most: usize) -> Result<Vec<u8>> {
    let mut joined = Vec::new();
    for buffer in buffers {
        let skipped = skip.min(buffer.length);
        skip -= skipped;
        let length = (buffer.length - skipped).min(most - joined.len());
        user::with_bytes(buffer.address + skipped as u64, length, |bytes| {
            joined.extend_from_slice(bytes);
            Ok(())
        })?;
    }
    Ok(joined)
}

/// Spreads bytes over the buffers, after the first `skip` of theirs.
pub fn scatter(buffers: &[Buffer], mut skip: usize, mut bytes: &[u8]) -> Result {
    for buffer in buffers {
        let skipped = skip.min(buffer.length);
        skip -= skipped;
        let (part, rest) = bytes.split_at(bytes.len().min(buffer.length - skipped));
        user::write(buffer.address + skipped as u64, part)?;
        bytes = rest;
    }
    Ok(())
}

pub fn preadv(fd: i32, vectors: u64, count: usize, offset: i64) -> Result<usize> {
    require(offset >= 0, EINVAL)?;
    preadv2(fd, vectors, count, offset, 0, 0)
}

pub fn pwritev(fd: i32, vectors: u64, count: usize, offset: i64) -> Result<usize> {
    require(offset >= 0, EINVAL)?;
    pwritev2(fd, vectors, count, offset, 0, 0)
}

/// An offset of -1 means the file's position.
pub fn preadv2(fd: i32, vectors: u64, count: usize, offset: i64, _high: u64, flags: u32) -> Result<usize> {
    let open = process::file(fd)?;
    let buffers = read_buffers(vectors, count)?;
    require(flags & !RWF_HIPRI == 0, EOPNOTSUPP)?;
    if offset == -1 && open.file.notifier().is_some() {
        let mut bytes = alloc::vec![0; total_length(&buffers).min(MAX_SCATTERED)];
        let count = read_with(&open, || open.file.read(&open, &mut bytes))?;
        scatter(&buffers, 0, &bytes[..count])?;
        return Ok(count);
    }
    require(open.can_read(), EBADF)?;
    let mut done = 0;
    for buffer in buffers {
        let outcome = match offset {
            -1 => read(fd, buffer.address, buffer.length),
            _ => read_at(&open, buffer, offset.saturating_add(done as i64)),
        };
        match outcome {
            Ok(count) if count == buffer.length => done += count,
            Ok(count) => return Ok(done + count),
            Err(errno) => return if done > 0 { Ok(done) } else { Err(errno) },
        }
    }
    Ok(done)
}

pub fn pwritev2(fd: i32, vectors: u64, count: usize, offset: i64, _high: u64, flags: u32) -> Result<usize> {
    let open = process::file(fd)?;
    let buffers = read_buffers(vectors, count)?;
    require(flags & !(RWF_HIPRI | RWF_DSYNC | RWF_SYNC) == 0, EOPNOTSUPP)?;
    let written = if offset == -1 {
        let length = within_size_limit(&open, open.position.get(), total_length(&buffers))?;
        let most = if open.file.notifier().is_some() { MAX_SCATTERED } else { length };
        write_with(&open, true, length, |done| open.file.write(&open, &gather(&buffers, done, most)?))?
    } else {
        write_at(&open, &gather(&buffers, 0, MAX_TRANSFER)?, offset)?
    };
    if flags & (RWF_DSYNC | RWF_SYNC) != 0 && open.kind::<Regular>().is_some() {
        fsync(fd)?;
    }
    Ok(written)
}

pub fn lseek(fd: i32, offset: i64, whence: u32) -> Result<u64> {
    let open = process::file(fd)?;
    require(whence <= SEEK_HOLE, EINVAL)?;
    check_seekable(&open)?;
    if open.kind::<Simple>().is_some() {
        return Ok(0);
    }
    let size = || open.kind::<Regular>().map_or(Ok(0), |regular| regular.contents.size());
    let position = match whence {
        SEEK_SET => 0u64.checked_add_signed(offset),
        SEEK_CUR => open.position.get().checked_add_signed(offset),
        SEEK_END => size()?.checked_add_signed(offset),
        // Holes are not told apart from data.
        _ => {
            let size = size()?;
            require((offset as u64) < size, ENXIO)?;
            Some(if whence == SEEK_DATA { offset as u64 } else { size })
        }
    };
    open.position.set(position.filter(|&position| position <= i64::MAX as u64).ok_or(EINVAL)?);
    Ok(open.position.get())
}

pub fn getdents(fd: i32, address: u64, capacity: u32) -> Result<usize> {
    let open = process::file(fd)?;
    let mut packed = Vec::new();
    let mut is_cut_short = false;
    open.kind::<Folder>().ok_or(ENOTDIR)?.read_entries(&open, |entry, next| {
        let length = (size_of::<EntryHead>() + entry.name.len() + 1).next_multiple_of(8);
        let end = packed.len() + length;
        is_cut_short = end > capacity as usize;
        if !is_cut_short {
            let head = EntryHead {
                number: entry.number,
                next,
                length: length as u16,
                file_type: (entry.file_type >> 12) as u8,
            };
            packed.extend_from_slice(head.as_bytes());
            packed.extend_from_slice(&entry.name);
            packed.resize(end, 0);
        }
        !is_cut_short
    })?;
    require(!is_cut_short || !packed.is_empty(), EINVAL)?;
    user::write(address, &packed[..])?;
    Ok(packed.len())
}

pub fn resize(open: &OpenFile, size: i64) -> Result {
    let size = u64::try_from(size).map_err(|_| EINVAL)?;
    let regular = open.kind::<Regular>().filter(|_| open.can_write()).ok_or(EINVAL)?;
    if size > process::this().limit(RLIMIT_FSIZE) {
        within_size_limit(open, size - 1, 1)?;
    }
    regular.resize(&open.node.inode, size)
}

pub fn ftruncate(fd: i32, size: i64) -> Result {
    resize(&*process::file(fd)?, size)
}

/// No volume can set room aside, so only the C library's way, of writing, can promise it. A hole is written as zeroes.
pub fn fallocate(fd: i32, mode: u32, offset: i64, length: i64) -> Result {
    let open = process::file(fd)?;
    require(offset >= 0 && length > 0, EINVAL)?;
    require(open.can_write(), EBADF)?;
    check_seekable(&open)?;
    let regular = open.kind::<Regular>().ok_or(ENODEV)?;
    require(mode == FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE && !open.has_flag(O_APPEND), EOPNOTSUPP)?;
    let end = regular.contents.size()?.min(offset as u64 + length as u64);
    let mut block = alloc::vec![0; HOLE_STEP];
    for start in (offset as u64..end).step_by(HOLE_STEP) {
        let part = &mut block[..HOLE_STEP.min((end - start) as usize)];
        regular.read_at(&open, start, part)?;
        if !pico_sys::is_zero(part) {
            part.fill(0);
            regular.write_at(&open, start, part)?;
        }
    }
    Ok(())
}

pub fn fsync(fd: i32) -> Result {
    let open = process::file(fd)?;
    if let Some(regular) = open.kind::<Regular>() {
        regular.write_back(&open.node.inode)?;
        return regular.contents.sync();
    }
    require(open.kind::<Folder>().is_some(), EINVAL)?;
    if open.node.inode.is_stored() && !open.node.is_removed() {
        open.node.mount.backend.sync_folder(&open.node)
    } else {
        Ok(())
    }
}

/// Commits `/data`. The host's own files are the host's to write out.
pub fn sync() -> Result {
    SharedMemory::write_all_back();
    if pico_os::setup::has(pico_services::session::Setup::STORAGE) {
        StoredVolume.call(Request::Sync(0), &[], &mut [])?;
    }
    Ok(())
}

pub fn fadvise(fd: i32, _offset: i64, length: i64, advice: u32) -> Result {
    check_seekable(&*process::file(fd)?)?;
    require(length >= 0 && advice <= POSIX_FADV_NOREUSE, EINVAL)
}
