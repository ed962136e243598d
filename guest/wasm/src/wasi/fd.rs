//! The calls that ask about one descriptor, or change it.

use super::types::{Dirent, FdStat, FileStat, fdflags, rights};
use crate::app::App;
use pico_os::files::{Descriptor, File, VolumeId, Whence};
use pico_os::{Errno, Result, setup};
use pico_services::files::{Kind, Stat};
use zerocopy::IntoBytes;

/// WASI's `whence`.
const FROM_START: u32 = 0;
pub const FROM_CURRENT: u32 = 1;
const FROM_END: u32 = 2;

pub fn seek(app: &mut App, fd: u32, offset: i64, whence: u32) -> Result<u64> {
    match app.process.descriptors.get(fd)? {
        Descriptor::File(_) => {}
        Descriptor::Folder(_) => return Err(Errno::BADF),
        _ => return Err(Errno::SPIPE),
    }
    let whence = match whence {
        FROM_START => Whence::Start,
        FROM_CURRENT => Whence::Current,
        FROM_END => Whence::End,
        _ => return Err(Errno::INVAL),
    };
    app.process.descriptors.seek(fd, offset, whence)
}

pub fn status(app: &mut App, fd: u32) -> Result<FdStat> {
    let stream = |number: u32, rights: u64| {
        let kind = if setup::is_terminal(number) { Kind::CharacterDevice } else { Kind::Unknown };
        FdStat::new(kind, 0, rights, rights)
    };
    Ok(match app.process.descriptors.get(fd)? {
        Descriptor::Input => stream(0, rights::READ),
        Descriptor::Output(output) => stream(1 + *output as u32, rights::WRITE),
        Descriptor::Terminal(_) => stream(0, rights::READ | rights::WRITE),
        Descriptor::Events => FdStat::new(Kind::Unknown, 0, rights::READ, 0),
        Descriptor::Socket(socket) => {
            let kind = if socket.is_for_datagrams() { Kind::DatagramSocket } else { Kind::StreamSocket };
            let flags = if socket.blocks { 0 } else { fdflags::NONBLOCK };
            let rights = rights::ALL & !rights::SEEK;
            FdStat::new(kind, flags, rights, rights)
        }
        Descriptor::Folder(folder) if folder.given_as.is_some() => {
            FdStat::new(Kind::Folder, 0, rights::PREOPEN, rights::PREOPEN_INHERITS)
        }
        Descriptor::Folder(_) => {
            let rights = rights::ALL & !(rights::SEEK | rights::WRITE | rights::RESIZE);
            FdStat::new(Kind::Folder, 0, rights, rights)
        }
        Descriptor::File(file) => file_status(file),
    })
}

fn file_status(file: &File) -> FdStat {
    let mut rights = rights::ALL;
    if !file.can_read {
        rights &= !(rights::READ | rights::LIST);
    }
    if !file.can_write {
        rights &= !rights::WRITE;
    }
    let append = if file.appends { fdflags::APPEND } else { 0 };
    let nonblock = if file.is_nonblocking { fdflags::NONBLOCK } else { 0 };
    FdStat::new(Kind::File, append | nonblock, rights, rights)
}

pub fn set_flags(app: &mut App, fd: u32, flags: u32) -> Result {
    match app.process.descriptors.get(fd)? {
        Descriptor::Socket(socket) => socket.blocks = flags & fdflags::NONBLOCK == 0,
        Descriptor::File(_) if flags & !(fdflags::APPEND | fdflags::NONBLOCK) != 0 => {
            return Err(Errno::INVAL);
        }
        Descriptor::File(file) => set_file_flags(file, flags),
        _ => return Err(Errno::BADF),
    }
    Ok(())
}

pub fn set_file_flags(file: &mut File, flags: u32) {
    file.appends = flags & fdflags::APPEND != 0;
    file.is_nonblocking = flags & fdflags::NONBLOCK != 0;
}

pub fn preopen_name(app: &mut App, fd: u32) -> Result<&[u8]> {
    let folder = app.process.descriptors.folder(fd).map_err(|_| Errno::BADF)?;
    folder.given_as.as_deref().ok_or(Errno::BADF)
}

pub fn stat(app: &mut App, fd: u32) -> Result<FileStat> {
    if let Ok(opened) = app.process.descriptors.opened(fd) {
        return Ok(file_stat(opened.volume, app.process.descriptors.stat(fd)?));
    }
    Ok(FileStat { filetype: status(app, fd)?.filetype.into(), ..FileStat::default() })
}

pub fn file_stat(volume: VolumeId, stat: Stat) -> FileStat {
    let Stat { inode, kind, links, size, accessed, modified, changed } = stat;
    FileStat {
        device: volume as u64 + 1,
        inode,
        filetype: kind as u64,
        links,
        size,
        accessed,
        modified,
        changed,
    }
}

/// Fills `out` with a folder's entries, the last perhaps cut short, and returns how much it filled.
pub fn read_folder(app: &mut App, fd: u32, cookie: u64, out: &mut [u8]) -> Result<u32> {
    app.process.descriptors.folder(fd).map_err(not_a_folder)?;
    let most_names = out.len().div_ceil(size_of::<Dirent>());
    let names = app.process.descriptors.list(fd, cookie as usize, most_names)?;
    let mut filled = 0;
    for (index, name) in names.iter().enumerate() {
        let entry = Dirent {
            next_cookie: cookie + index as u64 + 1,
            inode: name.inode,
            name_length: name.bytes.len() as u32,
            filetype: name.kind as u32,
        };
        for piece in [entry.as_bytes(), &name.bytes] {
            let count = piece.len().min(out.len() - filled);
            out[filled..][..count].copy_from_slice(&piece[..count]);
            filled += count;
        }
        if filled == out.len() {
            break;
        }
    }
    Ok(filled as u32)
}

/// Wasmtime calls a file's descriptor bad wherever a folder's is wanted, except in `path_open`.
pub fn not_a_folder(errno: Errno) -> Errno {
    if errno == Errno::NOTDIR { Errno::BADF } else { errno }
}
