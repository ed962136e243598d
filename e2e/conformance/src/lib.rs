//! The calls of WASI preview 1, each made safe and nothing more.

use std::fmt;
use wasi::{Ciovec, Clockid, Fdstat, Filestat, Iovec, Subscription, Whence};

pub type Result<T = ()> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, PartialEq)]
pub struct Errno(wasi::Errno);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Fd(pub u32);

/// The arguments of `path_open`.
#[derive(Clone, Copy, Default)]
pub struct How {
    pub lookup: u32,
    pub open: u16,
    pub rights: u64,
    pub flags: u16,
}

pub struct Entry {
    pub name: String,
    pub next: u64,
    pub inode: u64,
    pub kind: u8,
}

macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: every pointer is to a live buffer of the length that goes with it. Rust's own library is given
        // none of these descriptors but the standard streams, whose loss it tolerates.
        unsafe { wasi::$name($($argument),*) }.map_err(Errno)
    };
}

/// Defines methods that pass the descriptor and their arguments straight on.
macro_rules! forward {
    ($($method:ident = $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        pub fn $method(self, $($argument: $kind),*) -> Result<$result> {
            call!($name(self.0 $(, $argument)*))
        }
    )*};
}

impl Fd {
    forward! {
        close = fd_close() -> ();
        seek = fd_seek(offset: i64, whence: Whence) -> u64;
        tell = fd_tell() -> u64;
        sync = fd_sync() -> ();
        sync_data = fd_datasync() -> ();
        advise = fd_advise(offset: u64, length: u64, advice: wasi::Advice) -> ();
        allocate = fd_allocate(offset: u64, length: u64) -> ();
        status = fd_fdstat_get() -> Fdstat;
        set_flags = fd_fdstat_set_flags(flags: u16) -> ();
        set_rights = fd_fdstat_set_rights(base: u64, inherited: u64) -> ();
        stat = fd_filestat_get() -> Filestat;
        resize = fd_filestat_set_size(size: u64) -> ();
        set_times = fd_filestat_set_times(accessed: u64, modified: u64, flags: u16) -> ();
        make_folder = path_create_directory(path: &str) -> ();
        remove_folder = path_remove_directory(path: &str) -> ();
        remove_file = path_unlink_file(path: &str) -> ();
        stat_at = path_filestat_get(lookup: u32, path: &str) -> Filestat;
        set_times_at = path_filestat_set_times(lookup: u32, path: &str, accessed: u64, modified: u64, flags: u16) -> ();
        shut_down = sock_shutdown(how: u8) -> ();
        accept = sock_accept(flags: u16) -> u32;
    }

    pub fn open(self, path: &str, how: How) -> Result<Self> {
        call!(path_open(self.0, how.lookup, path, how.open, how.rights, how.rights, how.flags)).map(Self)
    }

    pub fn renumber(self, to: Self) -> Result {
        call!(fd_renumber(self.0, to.0))
    }

    pub fn rename(self, from: &str, folder: Self, to: &str) -> Result {
        call!(path_rename(self.0, from, folder.0, to))
    }

    pub fn link(self, lookup: u32, from: &str, folder: Self, to: &str) -> Result {
        call!(path_link(self.0, lookup, from, folder.0, to))
    }

    pub fn symlink(self, target: &str, path: &str) -> Result {
        call!(path_symlink(target, self.0, path))
    }

    /// The count, and the whole buffer, in which `?` is a byte left alone.
    pub fn read_link(self, path: &str, room: usize) -> Result<(usize, String)> {
        let mut out = vec![b'?'; room];
        Ok((call!(path_readlink(self.0, path, out.as_mut_ptr(), room))?, text(&out)))
    }

    /// One call, with a vector of each length.
    pub fn read(self, lengths: &[usize], at: Option<u64>) -> Result<String> {
        let mut buffers: Vec<_> = lengths.iter().map(|&length| vec![0; length]).collect();
        let vectors: Vec<_> = buffers
            .iter_mut()
            .map(|buffer| Iovec { buf: buffer.as_mut_ptr(), buf_len: buffer.len() })
            .collect();
        let count = match at {
            Some(offset) => call!(fd_pread(self.0, &vectors, offset)),
            None => call!(fd_read(self.0, &vectors)),
        }?;
        Ok(text(&buffers.concat()[..count]))
    }

    /// One call, with a vector for each piece.
    pub fn write(self, pieces: &[&str], at: Option<u64>) -> Result<usize> {
        let vectors: Vec<_> =
            pieces.iter().map(|piece| Ciovec { buf: piece.as_ptr(), buf_len: piece.len() }).collect();
        match at {
            Some(offset) => call!(fd_pwrite(self.0, &vectors, offset)),
            None => call!(fd_write(self.0, &vectors)),
        }
    }

    /// How many bytes one call filled, and the entries that are whole.
    pub fn list(self, cookie: u64, room: usize) -> Result<(usize, Vec<Entry>)> {
        let mut out = vec![0; room];
        let used = call!(fd_readdir(self.0, out.as_mut_ptr(), room, cookie))?;
        let (mut rest, mut entries) = (&out[..used], Vec::new());
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        while let Some((head, tail)) = rest.split_at_checked(24)
            && let Some((name, tail)) = tail.split_at_checked(number(&head[16..20]) as usize)
        {
            let (next, inode) = (number(&head[..8]), number(&head[8..16]));
            entries.push(Entry { name: text(name), next, inode, kind: head[20] });
            rest = tail;
        }
        Ok((used, entries))
    }

    /// The name that it was preopened under, read into a buffer that is `spare` bytes longer than that.
    pub fn preopened(self, spare: isize) -> Result<String> {
        let about = call!(fd_prestat_get(self.0))?;
        // SAFETY: a folder is the only kind of preopen.
        let mut name = vec![b'?'; unsafe { about.u.dir.pr_name_len }.saturating_add_signed(spare)];
        call!(fd_prestat_dir_name(self.0, name.as_mut_ptr(), name.len())).map(|()| text(&name))
    }
}

/// As libc finds them: from 3, up to the first descriptor that is not one.
pub fn preopens() -> impl Iterator<Item = (Fd, String)> {
    (3..).map_while(|fd| Some((Fd(fd), Fd(fd).preopened(0).ok()?)))
}

pub fn time(clock: Clockid, precision: u64) -> Result<u64> {
    call!(clock_time_get(clock, precision))
}

pub fn resolution(clock: Clockid) -> Result<u64> {
    call!(clock_res_get(clock))
}

pub fn random(length: usize) -> Result<Vec<u8>> {
    let mut out = vec![0; length];
    call!(random_get(out.as_mut_ptr(), length)).map(|()| out)
}

pub fn give_way() -> Result {
    call!(sched_yield())
}

/// The user data, kind and error of each event.
pub fn poll(subscriptions: &[Subscription]) -> Result<Vec<(u64, u8, u16)>> {
    let fd_readwrite = wasi::EventFdReadwrite { nbytes: 0, flags: 0 };
    let unset =
        wasi::Event { userdata: 0, error: wasi::ERRNO_IO, type_: wasi::EVENTTYPE_CLOCK, fd_readwrite };
    let mut events = vec![unset; subscriptions.len()];
    let count = call!(poll_oneoff(subscriptions.as_ptr(), events.as_mut_ptr(), subscriptions.len()))?;
    Ok(events[..count].iter().map(|event| (event.userdata, event.type_.raw(), event.error.raw())).collect())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

impl fmt::Debug for Errno {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.name())
    }
}

/// Not the number, which depends on how many folders were preopened.
impl fmt::Debug for Fd {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.0 > 2 { "a descriptor" } else { "a standard stream's descriptor" })
    }
}
