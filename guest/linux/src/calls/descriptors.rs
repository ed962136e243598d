//! Making, copying, closing and controlling descriptors.

use super::locks;
use crate::devices::counters::EventFile;
use crate::devices::pipe::{self, PipeEnd};
use crate::errno::*;
use crate::fs::{self, File, OpenFile, Regular};
use crate::memory::user;
use crate::process::{self, Descriptor};
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use linux_raw_sys::general::*;
use linux_raw_sys::ioctl::{FIOASYNC, FIOCLEX, FIONBIO, FIONCLEX, FIONREAD};

/// The flags that `F_SETFL` changes.
const CHANGEABLE: u32 = O_APPEND | O_NONBLOCK | O_DIRECT | O_NOATIME | FASYNC;
const CLOSE_RANGE_UNSHARE: u32 = 2;
const CLOSE_RANGE_CLOEXEC: u32 = 4;
const MAX_MEMFD_NAME: usize = 250;

/// Gives a descriptor to a file that has no name. `flags` may have `O_CLOEXEC` and `O_NONBLOCK`.
pub fn add_anonymous(kind: &str, file: Rc<dyn File>, flags: u32) -> Result<i32> {
    require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    let open = OpenFile::anonymous(&format!("anon_inode:[{kind}]"), 0, file, O_RDWR | flags)?;
    process::this().add_descriptor(open, flags)
}

/// Gives two files descriptors, and writes those at `address`.
pub fn add_pair([first, second]: [Rc<OpenFile>; 2], address: u64, flags: u32) -> Result {
    user::write(address, &[-1i32; 2])?;
    let process = process::this();
    let first = process.add_descriptor(first, flags)?;
    match process.add_descriptor(second, flags) {
        Ok(second) => user::write(address, &[first, second]),
        Err(errno) => process.close(first).and(Err(errno)),
    }
}

pub fn close(fd: i32) -> Result {
    process::this().close(fd)
}

pub fn close_range(first: u32, last: u32, flags: u32) -> Result {
    require(first <= last && flags & !(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) == 0, EINVAL)?;
    let process = process::this();
    if flags & CLOSE_RANGE_UNSHARE != 0 {
        let own = Rc::new((*process.descriptors()).clone());
        process.descriptors.replace(own);
    }
    for fd in process.descriptors().numbers().into_iter().filter(|&fd| (first..=last).contains(&(fd as u32)))
    {
        if flags & CLOSE_RANGE_CLOEXEC != 0 {
            process.descriptors().set_closes_on_exec(fd, true)?
        } else {
            process.close(fd)?
        }
    }
    Ok(())
}

pub fn dup(fd: i32) -> Result<i32> {
    process::this().add_descriptor(process::any_file(fd)?, 0)
}

pub fn dup2(fd: i32, new: i32) -> Result<i32> {
    if fd == new { process::any_file(fd).and(Ok(fd)) } else { dup3(fd, new, 0) }
}

pub fn dup3(fd: i32, new: i32, flags: u32) -> Result<i32> {
    require(fd != new && flags & !O_CLOEXEC == 0, EINVAL)?;
    let process = process::this();
    require((new as u64) < process.limit(RLIMIT_NOFILE), EBADF)?;
    let descriptor = Descriptor { open: process::any_file(fd)?, closes_on_exec: flags != 0 };
    if let Some(replaced) = process.descriptors().set(new, descriptor) {
        process.discard(replaced);
    }
    Ok(new)
}

pub fn fcntl(fd: i32, command: u32, argument: u64) -> Result<u64> {
    let process = process::this();
    let descriptor = process.descriptors().get(fd)?;
    let open = descriptor.open;
    let number = argument as u32;
    match command {
        F_DUPFD | F_DUPFD_CLOEXEC => {
            require(u64::from(number) < process.limit(RLIMIT_NOFILE), EINVAL)?;
            let new = process.free_descriptor(number as usize)?;
            process.descriptors().set(new, Descriptor { open, closes_on_exec: command == F_DUPFD_CLOEXEC });
            return Ok(new as u64);
        }
        F_GETFD => return Ok(descriptor.closes_on_exec.into()),
        F_SETFD => process.descriptors().set_closes_on_exec(fd, number & FD_CLOEXEC != 0)?,
        F_GETFL => return Ok(open.flags.get().into()),
        _ if open.has_flag(O_PATH) => return Err(EBADF),
        F_SETFL => open.flags.update(|flags| flags & !CHANGEABLE | number & CHANGEABLE),
        F_GETLK | F_SETLK | F_SETLKW | F_OFD_GETLK | F_OFD_SETLK | F_OFD_SETLKW => {
            locks::control(&open, command, argument)?
        }
        F_GETPIPE_SZ => return Ok(open.kind::<PipeEnd>().ok_or(EBADF)?.capacity() as u64),
        F_SETPIPE_SZ => return Ok(open.kind::<PipeEnd>().ok_or(EBADF)?.set_capacity(number as usize)? as u64),
        F_GET_SEALS => return Ok(open.node.inode.seals.get().ok_or(EINVAL)?.into()),
        F_ADD_SEALS => add_seals(&open, number)?,
        // No file sends `SIGIO`, so none has an owner.
        F_GETOWN | F_GETSIG => {}
        F_GETLEASE => return Ok(F_UNLCK.into()),
        _ => return Err(EINVAL),
    }
    Ok(0)
}

fn add_seals(open: &OpenFile, seals: u32) -> Result {
    let inode = &open.node.inode;
    let old = inode.seals.get().ok_or(EINVAL)?;
    require(
        seals & !(F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE) == 0,
        EINVAL,
    )?;
    require(open.can_write() && old & F_SEAL_SEAL == 0, EPERM)?;
    require(seals & F_SEAL_WRITE == 0 || inode.shared.borrow().strong_count() == 0, EBUSY)?;
    inode.seals.set(Some(old | seals));
    Ok(())
}

pub fn ioctl(fd: i32, request: u32, argument: u64) -> Result<u64> {
    let open = process::file(fd)?;
    match request {
        FIOCLEX | FIONCLEX => process::this().descriptors().set_closes_on_exec(fd, request == FIOCLEX)?,
        FIONBIO | FIOASYNC => {
            let flag = if request == FIONBIO { O_NONBLOCK } else { FASYNC };
            let is_on = user::read::<i32>(argument)? != 0;
            open.flags.update(|flags| if is_on { flags | flag } else { flags & !flag });
        }
        FIONREAD => user::write(argument, &(open.file.available(&open)?.min(i32::MAX as usize) as i32))?,
        _ => return open.file.control(request, argument),
    }
    Ok(0)
}

pub fn pipe2(address: u64, flags: u32) -> Result {
    require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    add_pair(pipe::pair(flags)?, address, flags)
}

pub fn eventfd2(count: u32, flags: u32) -> Result<i32> {
    add_anonymous(
        "eventfd",
        Rc::new(EventFile::new(count.into(), flags & EFD_SEMAPHORE != 0)),
        flags & !EFD_SEMAPHORE,
    )
}

pub fn memfd_create(name: u64, flags: u32) -> Result<i32> {
    require(flags & !(MFD_CLOEXEC | MFD_ALLOW_SEALING) == 0, EINVAL)?;
    let name = user::read_string(name, MAX_MEMFD_NAME)
        .map_err(|errno| if errno == EFAULT { errno } else { EINVAL })?;
    let place = fs::lookup::place(&fs::hidden_folder()?, b"memfd")?;
    let (made, contents) = fs::names::create_file(&place, 0o777)?;
    fs::names::remove_file(&place)?;
    made.inode.seals.set(Some(if flags & MFD_ALLOW_SEALING != 0 { 0 } else { F_SEAL_SEAL }));
    // With no name, it can be opened again only through this.
    made.inode.constant.replace(Some(contents.clone()));
    let label = format!("/memfd:{} (deleted)", String::from_utf8_lossy(&name));
    let open =
        OpenFile::new(fs::anonymous_node(&label, made.inode.clone())?, Rc::new(Regular { contents }), O_RDWR);
    process::this().add_descriptor(open, if flags & MFD_CLOEXEC != 0 { O_CLOEXEC } else { 0 })
}
