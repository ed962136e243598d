//! File operations. The shell answers them for shared folders, and the runtime for `/app` and `/tmp`.

use core::iter::repeat_n;
use serde::{Deserialize, Serialize};

pub const PORT: u16 = 4;
pub const MAX_NAME: usize = 255;
pub const MAX_PATH: usize = 4095;
/// The bits of a mode: the nine permissions, the sticky bit and the two set-ID bits.
pub const MODE_BITS: u16 = 0o7777;

/// Marks the next character of a path as standing for one byte. No real name holds this character.
const ESCAPE: char = '\0';

/// Spells a name or a path of any bytes as text, which is what the messages carry.
///
/// UTF-8 stays as it is. Every other byte, and NUL itself, becomes a NUL and then the character with that number.
pub fn escape(bytes: &[u8]) -> impl Iterator<Item = char> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let valid =
            chunk.valid().chars().flat_map(|letter| repeat_n(letter, 1 + usize::from(letter == ESCAPE)));
        let invalid = chunk.invalid().iter().flat_map(|&byte| [ESCAPE, char::from(byte)]);
        valid.chain(invalid)
    })
}

/// Gives back the bytes that [`escape`] was given. A NUL that escapes nothing stays, so it can't hide a slash or a dot.
pub fn unescape(text: &str) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    core::iter::from_fn(move || {
        let (byte, length) = match *rest {
            [0, 0, ..] => (0, 2),
            // These two patterns are U+0080 to U+00FF, in UTF-8.
            [0, 0xc2, low, ..] => (low, 3),
            [0, 0xc3, low, ..] => (low + 0x40, 3),
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        rest = &rest[length..];
        Some(byte)
    })
}

/// An open file or folder. The folders that a volume starts with are 0, 1 and so on.
pub type Handle = u64;

/// Something that holds files.
pub trait Volume {
    /// `input` is a request's tail. Bytes that it asks for go in `out`, and [`Outcome::Count`] counts them.
    fn call(&mut self, request: Request<'_>, input: &[u8], out: &mut [u8]) -> Result<Outcome, Errno>;
}

/// A path from a folder, which it may not leave by `..` or by a symbolic link.
///
/// Paths, listed names and the targets of new links are spelt by [`escape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct At<'a> {
    pub folder: Handle,
    pub path: &'a str,
}

/// The reply is `Result<Outcome, Errno>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request<'a> {
    /// The name that the app sees for a shared folder; `BADF` if it has been revoked, and `NOENT` past the last.
    Shared(Handle),
    Open(#[serde(borrow)] At<'a>, Open),
    Close(Handle),
    Read {
        file: Handle,
        offset: u64,
        most: u32,
    },
    /// With no offset, appends. The count is the offset at which the write ended.
    Write {
        file: Handle,
        offset: Option<u64>,
    },
    Resize(Handle, u64),
    Sync(Handle),
    Stat(Handle),
    StatAt {
        at: At<'a>,
        follow: bool,
    },
    SetTimes(Handle, Times),
    SetTimesAt {
        at: At<'a>,
        follow: bool,
        times: Times,
    },
    /// As many [`Entry`] values as fit, after the first `skip`; none at the end. Skipping none starts afresh.
    List {
        folder: Handle,
        skip: u64,
    },
    MakeFolder(At<'a>),
    RemoveFolder(At<'a>),
    RemoveFile(At<'a>),
    Rename {
        from: At<'a>,
        to: At<'a>,
    },
    Link {
        from: At<'a>,
        to: At<'a>,
    },
    Symlink {
        target: &'a str,
        at: At<'a>,
    },
    /// Refuses an absolute target, as [`Request::Symlink`] does.
    ReadLink(At<'a>),

    // The rest are for Linux programs. None follows a symbolic link at the end of its path.
    Status(Handle),
    StatusAt(At<'a>),
    /// As [`Request::List`], with [`StatusEntry`] values.
    ListStatus {
        folder: Handle,
        skip: u64,
    },
    /// Makes a file, which is then open to read and write whatever its mode. `EXIST` if the name is taken.
    Create {
        at: At<'a>,
        mode: u16,
    },
    CreateFolder {
        at: At<'a>,
        mode: u16,
    },
    /// The target may be absolute. No request follows such a link.
    CreateSymlink {
        target: &'a str,
        at: At<'a>,
    },
    /// Gives the bytes of a link's target, absolute or not.
    ReadTarget(At<'a>),
    /// A shared folder leaves out the set-ID bits.
    SetMode(Handle, u16),
    SetModeAt {
        at: At<'a>,
        mode: u16,
    },
    /// A shared folder takes the lock on the host, for this handle, or answers `AGAIN`. No other volume has a user
    /// outside the container, so each answers `Done`.
    Lock {
        file: Handle,
        kind: LockKind,
        /// A start and a length, where 0 means all the rest. With none, it is the lock of `flock`.
        range: Option<(u64, u64)>,
    },
    /// For a file of a read-only root, the reply's packet carries the file as a sealed buffer. Else `NOTSUP`.
    Map(Handle),

    // The rest each save a shared folder several round trips. Other volumes answer `NOTSUP`.
    /// Closes `done_with`, opens a file for reading, and answers [`Outcome::Loaded`].
    Load {
        at: At<'a>,
        /// A longer file's bytes are not sent.
        most: u32,
        done_with: Option<Handle>,
    },
    /// Gives a [`StatusEntry`] for each name in a folder, or `NOBUFS` if they don't all fit.
    ListAll(At<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LockKind {
    Shared,
    Exclusive,
    Unlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Done,
    Opened(Handle, Kind),
    Stat(Stat),
    Count(u64),
    Status(Status),
    Loaded {
        file: Handle,
        status: Status,
        /// Whether all of the file's bytes have come too. The status counts them.
        has_bytes: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Open {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub folder: bool,
    pub follow: bool,
}

/// In WASI's order, so that a cast gives its `filetype`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Unknown,
    BlockDevice,
    CharacterDevice,
    Folder,
    File,
    DatagramSocket,
    StreamSocket,
    Symlink,
}

/// Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub inode: u64,
    pub kind: Kind,
    pub links: u64,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
    pub changed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub stat: Stat,
    /// Within [`MODE_BITS`].
    pub mode: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    pub accessed: Option<u64>,
    pub modified: Option<u64>,
}

/// A name in a folder. `.` and `..` are not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub inode: u64,
    pub kind: Kind,
}

impl<'a> Entry<'a> {
    /// Answers [`Request::List`] with as many as fit.
    pub fn encode(entries: impl Iterator<Item = Self>, out: &mut [u8]) -> Outcome {
        encode_entries(entries, out)
    }

    /// Stops at the first that is damaged.
    pub fn decode(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        decode_entries(bytes)
    }
}

/// A name in a folder, with its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusEntry<'a> {
    pub name: &'a str,
    pub status: Status,
}

impl<'a> StatusEntry<'a> {
    /// Answers [`Request::ListStatus`] with as many as fit.
    pub fn encode(entries: impl Iterator<Item = Self>, out: &mut [u8]) -> Outcome {
        encode_entries(entries, out)
    }

    /// Stops at the first that is damaged.
    pub fn decode(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        decode_entries(bytes)
    }
}

/// Which kind of entry a listing is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// [`Entry`]
    Names,
    /// [`StatusEntry`]
    Status,
}

impl Detail {
    /// Encodes one entry, and returns its length. `None` if it doesn't fit.
    pub fn encode(self, name: &str, status: Status, out: &mut [u8]) -> Option<usize> {
        let Stat { inode, kind, .. } = status.stat;
        let encoded = match self {
            Self::Names => postcard::to_slice(&Entry { name, inode, kind }, out),
            Self::Status => postcard::to_slice(&StatusEntry { name, status }, out),
        };
        Some(encoded.ok()?.len())
    }
}

fn encode_entries(entries: impl Iterator<Item = impl Serialize>, out: &mut [u8]) -> Outcome {
    let mut length = 0;
    for entry in entries {
        let Ok(encoded) = postcard::to_slice(&entry, &mut out[length..]) else { break };
        length += encoded.len();
    }
    Outcome::Count(length as u64)
}

fn decode_entries<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = T> {
    core::iter::from_fn(move || {
        let entry;
        (entry, bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(entry)
    })
}

/// An error, by its number in WASI preview 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Errno(pub u16);

impl Errno {
    pub const ACCES: Self = Self(2);
    pub const ADDRINUSE: Self = Self(3);
    pub const AGAIN: Self = Self(6);
    pub const BADF: Self = Self(8);
    pub const BUSY: Self = Self(10);
    pub const CANCELED: Self = Self(11);
    pub const CONNREFUSED: Self = Self(14);
    pub const CONNRESET: Self = Self(15);
    pub const DQUOT: Self = Self(19);
    pub const EXIST: Self = Self(20);
    pub const FAULT: Self = Self(21);
    pub const FBIG: Self = Self(22);
    pub const HOSTUNREACH: Self = Self(23);
    pub const ILSEQ: Self = Self(25);
    pub const INVAL: Self = Self(28);
    pub const IO: Self = Self(29);
    pub const ISDIR: Self = Self(31);
    pub const LOOP: Self = Self(32);
    pub const MFILE: Self = Self(33);
    pub const MLINK: Self = Self(34);
    pub const MSGSIZE: Self = Self(35);
    pub const NAMETOOLONG: Self = Self(37);
    pub const NETUNREACH: Self = Self(40);
    pub const NOBUFS: Self = Self(42);
    pub const NOENT: Self = Self(44);
    pub const NOMEM: Self = Self(48);
    pub const NOSPC: Self = Self(51);
    pub const NOTCONN: Self = Self(53);
    pub const NOTDIR: Self = Self(54);
    pub const NOTEMPTY: Self = Self(55);
    pub const NOTSOCK: Self = Self(57);
    pub const NOTSUP: Self = Self(58);
    pub const PERM: Self = Self(63);
    pub const PIPE: Self = Self(64);
    pub const ROFS: Self = Self(69);
    pub const SPIPE: Self = Self(70);
    pub const STALE: Self = Self(72);
    pub const TIMEDOUT: Self = Self(73);
    pub const XDEV: Self = Self(75);
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::{escape, unescape};
    use std::string::String;

    #[test]
    fn any_two_bytes_survive_escaping() {
        for pair in (0..=u16::MAX).map(u16::to_be_bytes) {
            let name = [&pair[..], "é".as_bytes()].concat();
            let text: String = escape(&name).collect();
            assert!(unescape(&text).eq(name), "{pair:?}");
        }
    }

    #[test]
    fn an_escape_can_not_spell_a_slash() {
        assert!(unescape("a\0/b").eq(*b"a\0/b"));
    }
}
