//! `wasi:filesystem`

mod descriptor;
mod paths;
mod types;

use crate::app::{App, Handle, Interface, Kind, Resource, define};
use crate::streams::{self, MAX_READ};
use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use descriptor::{Descriptor, FileStream};
use pico_os::files::Name;
use pico_services::files::Request;
use types::{
    Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode, MetadataHash,
    NewTimestamp, Result,
};
use wasmtime::component::Linker;

/// The library OS begins each listing with `.` and `..`, which WASI 0.2 leaves out.
const DOTS: usize = 2;

/// What a folder held when the app began to read it.
struct DirectoryEntries(RefCell<VecDeque<Result<DirectoryEntry>>>);

impl Resource for DirectoryEntries {
    const KIND: Kind = Kind::DirectoryEntries;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut preopens = Interface::new(linker, "wasi:filesystem/preopens")?;
    define!(preopens, |app| {
        "get-directories"() -> Vec<(Handle, String)> =>
            app.preopens.clone().into_iter().filter_map(|fd| preopen(app, fd)).collect();
    });

    let mut files = Interface::new(linker, "wasi:filesystem/types")?;
    define!(files, |app| {
        "filesystem-error-code"(error: Handle) -> Option<ErrorCode> => Some(app.get::<streams::Error>(&error).0.into());
    });
    files.resource("directory-entry-stream", Kind::DirectoryEntries)?;
    define!(files, |app| {
        "read-directory-entry"(this: Handle) -> Result<Option<DirectoryEntry>> =>
            app.get::<DirectoryEntries>(&this).0.borrow_mut().pop_front().transpose();
    });
    files.resource("descriptor", Kind::Descriptor)?;
    link_contents(&mut files)?;
    link_metadata(&mut files)?;
    paths::link(&mut files)
}

fn link_contents(descriptor: &mut Interface<'_>) -> wasmtime::Result<()> {
    define!(descriptor, |app| {
        "read-via-stream"(this: Handle, offset: u64) -> Result<Handle> => {
            let stream = file_stream(app, &this, Some(offset)).map_err(|_| ErrorCode::IsDirectory)?;
            Ok(streams::add_input(app, stream))
        };
        "write-via-stream"(this: Handle, offset: u64) -> Result<Handle> =>
            file_stream(app, &this, Some(offset)).map(|stream| streams::add_output(app, stream));
        "append-via-stream"(this: Handle) -> Result<Handle> =>
            file_stream(app, &this, None).map(|stream| streams::add_output(app, stream));
        "read"(this: Handle, most: u64, offset: u64) -> Result<(Vec<u8>, bool)> => {
            let mut bytes = alloc::vec![0; most.min(MAX_READ) as usize];
            let count = app.get::<Descriptor>(&this).read(&mut app.process.descriptors, offset, &mut bytes)?;
            bytes.truncate(count);
            Ok((bytes, count == 0))
        };
        "write"(this: Handle, bytes: Vec<u8>, offset: u64) -> Result<u64> => {
            app.get::<Descriptor>(&this).write(&mut app.process.descriptors, Some(offset), &bytes)?;
            Ok(bytes.len() as u64)
        };
        "advise"(this: Handle, _offset: u64, _length: u64, _advice: Advice) -> Result => file_stream(app, &this, None).map(drop);
        "set-size"(this: Handle, size: u64) -> Result => {
            let fd = fd_of(app, &this);
            Ok(app.process.descriptors.resize(fd, size)?)
        };
        "sync"(this: Handle) -> Result => sync(app, &this);
        "sync-data"(this: Handle) -> Result => sync(app, &this);
        "read-directory"(this: Handle) -> Result<Handle> => {
            let fd = fd_of(app, &this);
            let entries = app.process.descriptors.list(fd, 0, usize::MAX)?.iter().skip(DOTS).map(entry).collect();
            Ok(app.add(DirectoryEntries(RefCell::new(entries))))
        };
    });
    Ok(())
}

fn link_metadata(descriptor: &mut Interface<'_>) -> wasmtime::Result<()> {
    define!(descriptor, |app| {
        "get-flags"(this: Handle) -> Result<DescriptorFlags> => flags(app, &this);
        "get-type"(this: Handle) -> Result<DescriptorType> => {
            let fd = fd_of(app, &this);
            if app.process.descriptors.folder(fd).is_ok() {
                return Ok(DescriptorType::Directory);
            }
            Ok(app.process.descriptors.stat(fd)?.kind.into())
        };
        "stat"(this: Handle) -> Result<DescriptorStat> => {
            let fd = fd_of(app, &this);
            Ok(app.process.descriptors.stat(fd)?.into())
        };
        "set-times"(this: Handle, accessed: NewTimestamp, modified: NewTimestamp) -> Result => {
            let fd = fd_of(app, &this);
            let times = types::times(accessed, modified)?;
            Ok(app.process.descriptors.request_on(fd, |handle| Request::SetTimes(handle, times))?)
        };
        "metadata-hash"(this: Handle) -> Result<MetadataHash> => metadata_hash(app, &this);
        "is-same-object"(this: Handle, other: Handle) -> bool => {
            let hash = metadata_hash(app, &this);
            hash.is_ok() && hash == metadata_hash(app, &other)
        };
    });
    Ok(())
}

fn fd_of(app: &mut App, handle: &Handle) -> u32 {
    app.get::<Descriptor>(handle).fd
}

fn preopen(app: &mut App, fd: u32) -> Option<(Handle, String)> {
    let name = String::from_utf8_lossy(app.process.descriptors.folder(fd).ok()?.given_as.as_ref()?).into();
    Some((app.add(Descriptor { fd, owner: None }), name))
}

/// Fails for a folder.
fn file_stream(app: &mut App, handle: &Handle, position: Option<u64>) -> Result<FileStream> {
    let file = app.get::<Descriptor>(handle);
    app.process.descriptors.file(file.fd)?;
    Ok(FileStream { file, position: Cell::new(position) })
}

fn sync(app: &mut App, handle: &Handle) -> Result {
    let fd = fd_of(app, handle);
    Ok(app.process.descriptors.request_on(fd, Request::Sync)?)
}

fn entry(name: &Name) -> Result<DirectoryEntry> {
    let text = str::from_utf8(&name.bytes).map_err(|_| ErrorCode::IllegalByteSequence)?;
    Ok(DirectoryEntry { kind: name.kind.into(), name: text.into() })
}

fn flags(app: &mut App, handle: &Handle) -> Result<DescriptorFlags> {
    let descriptor = app.get::<Descriptor>(handle);
    let only_if = |condition, flag| if condition { flag } else { DescriptorFlags::empty() };
    Ok(match app.process.descriptors.file(descriptor.fd) {
        Ok(file) => {
            only_if(file.can_read, DescriptorFlags::READ) | only_if(file.can_write, DescriptorFlags::WRITE)
        }
        Err(_) => {
            DescriptorFlags::READ | only_if(descriptor.owner.is_none(), DescriptorFlags::MUTATE_DIRECTORY)
        }
    })
}

fn metadata_hash(app: &mut App, handle: &Handle) -> Result<MetadataHash> {
    let fd = fd_of(app, handle);
    let volume = app.process.descriptors.opened(fd)?.volume;
    Ok(MetadataHash::of(volume, app.process.descriptors.stat(fd)?))
}
