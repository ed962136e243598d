//! The types of `wasi:filesystem`.

use crate::app::wit_enum;
use crate::clocks::Datetime;
use alloc::string::String;
use pico_os::Errno;
use pico_os::files::VolumeId;
use pico_services::files::{Kind, Stat, Times};
use wasmtime::component::{ComponentType, Lift, Lower, flags};

pub type Result<T = ()> = core::result::Result<T, ErrorCode>;

wit_enum!(ErrorCode {
    "access" Access,
    "would-block" WouldBlock,
    "already" Already,
    "bad-descriptor" BadDescriptor,
    "busy" Busy,
    "deadlock" Deadlock,
    "quota" Quota,
    "exist" Exist,
    "file-too-large" FileTooLarge,
    "illegal-byte-sequence" IllegalByteSequence,
    "in-progress" InProgress,
    "interrupted" Interrupted,
    "invalid" Invalid,
    "io" Io,
    "is-directory" IsDirectory,
    "loop" Loop,
    "too-many-links" TooManyLinks,
    "message-size" MessageSize,
    "name-too-long" NameTooLong,
    "no-device" NoDevice,
    "no-entry" NoEntry,
    "no-lock" NoLock,
    "insufficient-memory" InsufficientMemory,
    "insufficient-space" InsufficientSpace,
    "not-directory" NotDirectory,
    "not-empty" NotEmpty,
    "not-recoverable" NotRecoverable,
    "unsupported" Unsupported,
    "no-tty" NoTty,
    "no-such-device" NoSuchDevice,
    "overflow" Overflow,
    "not-permitted" NotPermitted,
    "pipe" Pipe,
    "read-only" ReadOnly,
    "invalid-seek" InvalidSeek,
    "text-file-busy" TextFileBusy,
    "cross-device" CrossDevice,
});

wit_enum!(DescriptorType {
    "unknown" Unknown,
    "block-device" BlockDevice,
    "character-device" CharacterDevice,
    "directory" Directory,
    "fifo" Fifo,
    "symbolic-link" SymbolicLink,
    "regular-file" RegularFile,
    "socket" Socket,
});

wit_enum!(Advice {
    "normal" Normal,
    "sequential" Sequential,
    "random" Random,
    "will-need" WillNeed,
    "dont-need" DontNeed,
    "no-reuse" NoReuse,
});

flags!(DescriptorFlags {
    #[component(name = "read")] const READ;
    #[component(name = "write")] const WRITE;
    #[component(name = "file-integrity-sync")] const FILE_INTEGRITY_SYNC;
    #[component(name = "data-integrity-sync")] const DATA_INTEGRITY_SYNC;
    #[component(name = "requested-write-sync")] const REQUESTED_WRITE_SYNC;
    #[component(name = "mutate-directory")] const MUTATE_DIRECTORY;
});

flags!(PathFlags {
    #[component(name = "symlink-follow")] const SYMLINK_FOLLOW;
});

flags!(OpenFlags {
    #[component(name = "create")] const CREATE;
    #[component(name = "directory")] const DIRECTORY;
    #[component(name = "exclusive")] const EXCLUSIVE;
    #[component(name = "truncate")] const TRUNCATE;
});

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct DescriptorStat {
    #[component(name = "type")]
    kind: DescriptorType,
    #[component(name = "link-count")]
    links: u64,
    size: u64,
    #[component(name = "data-access-timestamp")]
    accessed: Option<Datetime>,
    #[component(name = "data-modification-timestamp")]
    modified: Option<Datetime>,
    #[component(name = "status-change-timestamp")]
    changed: Option<Datetime>,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub enum NewTimestamp {
    #[component(name = "no-change")]
    NoChange,
    #[component(name = "now")]
    Now,
    #[component(name = "timestamp")]
    At(Datetime),
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct DirectoryEntry {
    #[component(name = "type")]
    pub kind: DescriptorType,
    pub name: String,
}

/// Tells one file from another. WASI's C library takes `lower` for the inode.
#[derive(PartialEq, Eq, ComponentType, Lower)]
#[component(record)]
pub struct MetadataHash {
    lower: u64,
    upper: u64,
}

impl From<Errno> for ErrorCode {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::ACCES => Self::Access,
            Errno::AGAIN => Self::WouldBlock,
            Errno::BADF => Self::BadDescriptor,
            Errno::BUSY => Self::Busy,
            Errno::DQUOT => Self::Quota,
            Errno::EXIST => Self::Exist,
            Errno::FBIG => Self::FileTooLarge,
            Errno::ILSEQ => Self::IllegalByteSequence,
            Errno::INVAL => Self::Invalid,
            Errno::ISDIR => Self::IsDirectory,
            Errno::LOOP => Self::Loop,
            Errno::MLINK => Self::TooManyLinks,
            Errno::NAMETOOLONG => Self::NameTooLong,
            Errno::NOENT => Self::NoEntry,
            Errno::NOMEM => Self::InsufficientMemory,
            Errno::NOSPC => Self::InsufficientSpace,
            Errno::NOTDIR => Self::NotDirectory,
            Errno::NOTEMPTY => Self::NotEmpty,
            Errno::NOTSUP => Self::Unsupported,
            Errno::PERM => Self::NotPermitted,
            Errno::PIPE => Self::Pipe,
            Errno::ROFS => Self::ReadOnly,
            Errno::SPIPE => Self::InvalidSeek,
            Errno::XDEV => Self::CrossDevice,
            _ => Self::Io,
        }
    }
}

impl From<Kind> for DescriptorType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::BlockDevice => Self::BlockDevice,
            Kind::CharacterDevice => Self::CharacterDevice,
            Kind::Folder => Self::Directory,
            Kind::File => Self::RegularFile,
            Kind::Symlink => Self::SymbolicLink,
            _ => Self::Unknown,
        }
    }
}

impl From<Stat> for DescriptorStat {
    fn from(stat: Stat) -> Self {
        let time = |nanoseconds| Some(Datetime::from_nanoseconds(nanoseconds));
        Self {
            kind: stat.kind.into(),
            links: stat.links,
            size: stat.size,
            accessed: time(stat.accessed),
            modified: time(stat.modified),
            changed: time(stat.changed),
        }
    }
}

impl MetadataHash {
    pub fn of(volume: VolumeId, stat: Stat) -> Self {
        // Each volume numbers its own inodes, and a component sees no device.
        Self { lower: stat.inode ^ ((volume as u64) << 56), upper: volume as u64 }
    }
}

impl PathFlags {
    pub fn follows(self) -> bool {
        self.contains(Self::SYMLINK_FOLLOW)
    }
}

pub fn times(accessed: NewTimestamp, modified: NewTimestamp) -> Result<Times> {
    let choose = |timestamp| match timestamp {
        NewTimestamp::NoChange => Ok(None),
        NewTimestamp::Now => Ok(Datetime::now().to_nanoseconds()),
        NewTimestamp::At(time) => time.to_nanoseconds().map(Some).ok_or(ErrorCode::Overflow),
    };
    Ok(Times { accessed: choose(accessed)?, modified: choose(modified)? })
}
