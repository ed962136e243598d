//! Calls that move bytes from one file to another.

use super::io;
use crate::devices::pipe::PipeEnd;
use crate::errno::*;
use crate::fs::{OpenFile, Regular};
use crate::memory::user;
use crate::process;
use linux_raw_sys::general::{O_APPEND, SPLICE_F_NONBLOCK};
use pico_os::time::NEVER;

const MAX_STEP: usize = 256 << 10;

/// One end of a move. With an address, the offset is there, and the file's own position stays.
struct End<'a> {
    open: &'a OpenFile,
    offset_address: u64,
}

impl End<'_> {
    fn offset(&self) -> Result<u64> {
        let Some(offset) = user::read_optional::<i64>(self.offset_address)? else {
            return Ok(self.open.position.get());
        };
        require(self.open.file.notifier().is_none(), ESPIPE)?;
        u64::try_from(offset).map_err(|_| EINVAL)
    }

    fn move_to(&self, offset: u64) -> Result {
        if self.offset_address == 0 {
            self.open.position.set(offset);
        }
        user::write_optional(self.offset_address, &offset)
    }

    fn write(&self, bytes: &[u8]) -> Result<usize> {
        let Some(regular) = self.open.kind::<Regular>() else {
            return self.open.file.write(self.open, bytes);
        };
        let offset = self.offset()?;
        let bytes = &bytes[..io::within_size_limit(self.open, offset, bytes.len())?];
        self.move_to(regular.write_at(self.open, offset, bytes)?)?;
        Ok(bytes.len())
    }
}

/// Moves one step's worth. Nothing is taken from the source but what the target has taken.
fn transfer(from: &End<'_>, to: &End<'_>, most: usize, may_wait: bool, consumes: bool) -> Result<usize> {
    require(from.open.can_read() && to.open.can_write(), EBADF)?;
    require(!to.open.has_flag(O_APPEND), EINVAL)?;
    let offset = from.offset()?;
    to.offset()?;
    let mut bytes = alloc::vec![0; most.min(MAX_STEP)];
    let source_pipe = from.open.kind::<PipeEnd>();
    let mut attempt = || {
        from.open.file.notifier().inspect(|notifier| notifier.subscribe());
        let count = match (from.open.kind::<Regular>(), source_pipe, to.open.kind::<PipeEnd>()) {
            (Some(regular), _, _) => regular.read_at(from.open, offset, &mut bytes)?,
            (_, Some(pipe), _) => pipe.peek(&mut bytes)?,
            (_, _, Some(target)) => {
                require(target.room() > 0, EAGAIN)?;
                let room = target.room().min(bytes.len());
                from.open.file.read(from.open, &mut bytes[..room])?
            }
            _ => return Err(EINVAL),
        };
        if count == 0 { Ok(0) } else { to.write(&bytes[..count]) }
    };
    let waiting_on = if to.open.file.notifier().is_some() { to.open } else { from.open };
    let written = io::blocking(waiting_on, may_wait, NEVER, &mut attempt)?;
    match source_pipe {
        Some(pipe) if consumes => pipe.discard(written),
        None if from.open.kind::<Regular>().is_some() => from.move_to(offset + written as u64)?,
        _ => {}
    }
    Ok(written)
}

pub fn sendfile(to: i32, from: i32, offset_address: u64, most: usize) -> Result<usize> {
    let from = process::file(from)?;
    let to = process::file(to)?;
    require(from.kind::<PipeEnd>().is_none(), EINVAL)?;
    let source = End { open: &from, offset_address };
    let target = End { open: &to, offset_address: 0 };
    let mut done = transfer(&source, &target, most, true, true)?;
    while done < most
        && from.kind::<Regular>().is_some()
        && let Ok(count @ 1..) = transfer(&source, &target, most - done, false, true)
    {
        done += count;
    }
    Ok(done)
}

pub fn splice(
    from: i32,
    from_offset: u64,
    to: i32,
    to_offset: u64,
    most: usize,
    flags: u32,
) -> Result<usize> {
    let from = process::file(from)?;
    let to = process::file(to)?;
    require(from.kind::<PipeEnd>().is_some() || to.kind::<PipeEnd>().is_some(), EINVAL)?;
    let source = End { open: &from, offset_address: from_offset };
    transfer(
        &source,
        &End { open: &to, offset_address: to_offset },
        most,
        flags & SPLICE_F_NONBLOCK == 0,
        true,
    )
}

pub fn tee(from: i32, to: i32, most: usize, flags: u32) -> Result<usize> {
    let from = process::file(from)?;
    let to = process::file(to)?;
    require(from.kind::<PipeEnd>().is_some() && to.kind::<PipeEnd>().is_some(), EINVAL)?;
    require(!alloc::rc::Rc::ptr_eq(&from.node.inode, &to.node.inode), EINVAL)?;
    let source = End { open: &from, offset_address: 0 };
    transfer(&source, &End { open: &to, offset_address: 0 }, most, flags & SPLICE_F_NONBLOCK == 0, false)
}

pub fn vmsplice(fd: i32, vectors: u64, count: usize) -> Result<usize> {
    let open = process::file(fd)?;
    require(open.kind::<PipeEnd>().is_some(), EBADF)?;
    if open.can_write() {
        io::pwritev2(fd, vectors, count, -1, 0, 0)
    } else {
        io::preadv2(fd, vectors, count, -1, 0, 0)
    }
}

pub fn copy_file_range(
    from: i32,
    from_offset: u64,
    to: i32,
    to_offset: u64,
    most: usize,
    flags: u32,
) -> Result<usize> {
    let from = process::file(from)?;
    let to = process::file(to)?;
    require(flags == 0 && from.kind::<Regular>().is_some() && to.kind::<Regular>().is_some(), EINVAL)?;
    require(!to.has_flag(O_APPEND), EBADF)?;
    let source = End { open: &from, offset_address: from_offset };
    transfer(&source, &End { open: &to, offset_address: to_offset }, most, true, true)
}
