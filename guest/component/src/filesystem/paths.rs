//! The methods of a folder that work on a path.

use super::descriptor::Descriptor;
use super::types::{
    self, DescriptorFlags, DescriptorStat, ErrorCode, MetadataHash, NewTimestamp, OpenFlags, PathFlags,
    Result,
};
use crate::app::{App, Handle, Interface, define};
use alloc::string::String;
use pico_os::files::Place;
use pico_services::files::{At, Open, Request};
use pico_wasm_base::files;

pub fn link(descriptor: &mut Interface<'_>) -> wasmtime::Result<()> {
    define!(descriptor, |app| {
        "open-at"(this: Handle, lookup: PathFlags, path: String, how: OpenFlags, flags: DescriptorFlags) -> Result<Handle> => {
            let how = open_options(lookup, how, flags)?;
            let place = resolve(app, &this, &path)?;
            let fd = files::open(&mut app.process.descriptors, place, how)?;
            Ok(app.add(Descriptor { fd, owner: Some(app.process.clone()) }))
        };
        "stat-at"(this: Handle, lookup: PathFlags, path: String) -> Result<DescriptorStat> => {
            let place = resolve(app, &this, &path)?;
            Ok(app.process.descriptors.stat_at(place, lookup.follows())?.into())
        };
        "metadata-hash-at"(this: Handle, lookup: PathFlags, path: String) -> Result<MetadataHash> => {
            let place = resolve(app, &this, &path)?;
            Ok(MetadataHash::of(place.volume, app.process.descriptors.stat_at(place, lookup.follows())?))
        };
        "readlink-at"(this: Handle, path: String) -> Result<String> => {
            let place = resolve(app, &this, &path)?;
            String::from_utf8(app.process.descriptors.read_link(place)?).map_err(|_| ErrorCode::IllegalByteSequence)
        };
        "set-times-at"(this: Handle, lookup: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp) -> Result => {
            let times = types::times(accessed, modified)?;
            change_one(app, &this, &path, |at| Request::SetTimesAt { at, follow: lookup.follows(), times })
        };
        "create-directory-at"(this: Handle, path: String) -> Result => change_one(app, &this, &path, Request::MakeFolder);
        "remove-directory-at"(this: Handle, path: String) -> Result => change_one(app, &this, &path, Request::RemoveFolder);
        "unlink-file-at"(this: Handle, path: String) -> Result => change_one(app, &this, &path, Request::RemoveFile);
        "symlink-at"(this: Handle, target: String, path: String) -> Result => {
            check_text(&target)?;
            change_one(app, &this, &path, |at| Request::Symlink { target: &target, at })
        };
        "rename-at"(this: Handle, path: String, other: Handle, new_path: String) -> Result => {
            let from = resolve(app, &this, &path)?;
            let to = resolve(app, &other, &new_path)?;
            Ok(files::change_two(&mut app.process.descriptors, from, to, |from, to| Request::Rename { from, to })?)
        };
        "link-at"(this: Handle, lookup: PathFlags, path: String, other: Handle, new_path: String) -> Result => {
            let from = resolve(app, &this, &path)?;
            let to = resolve(app, &other, &new_path)?;
            if lookup.follows() {
                return Err(ErrorCode::Invalid);
            }
            Ok(files::change_two(&mut app.process.descriptors, from, to, |from, to| Request::Link { from, to })?)
        };
    });
    Ok(())
}

fn resolve<'a>(app: &mut App, folder: &Handle, path: &'a str) -> Result<Place<'a>> {
    let fd = app.get::<Descriptor>(folder).fd;
    check_text(path)?;
    Ok(app.process.descriptors.resolve(fd, path)?)
}

/// To a volume, a NUL would begin an escape.
fn check_text(path: &str) -> Result {
    if path.contains('\0') { Err(ErrorCode::Invalid) } else { Ok(()) }
}

fn change_one<'a>(
    app: &mut App,
    folder: &Handle,
    path: &'a str,
    request: impl FnOnce(At<'a>) -> Request<'a>,
) -> Result {
    let Place { volume, at } = resolve(app, folder, path)?;
    Ok(files::change(&mut app.process.descriptors, volume, request(at))?)
}

fn open_options(lookup: PathFlags, how: OpenFlags, flags: DescriptorFlags) -> Result<Open> {
    let any_sync = DescriptorFlags::FILE_INTEGRITY_SYNC
        | DescriptorFlags::DATA_INTEGRITY_SYNC
        | DescriptorFlags::REQUESTED_WRITE_SYNC;
    if flags.intersects(any_sync) {
        return Err(ErrorCode::Unsupported);
    }
    let write = flags.contains(DescriptorFlags::WRITE);
    Ok(Open {
        read: flags.contains(DescriptorFlags::READ) || !write,
        write,
        create: how.contains(OpenFlags::CREATE),
        exclusive: how.contains(OpenFlags::EXCLUSIVE),
        truncate: how.contains(OpenFlags::TRUNCATE),
        folder: how.contains(OpenFlags::DIRECTORY),
        follow: lookup.follows(),
    })
}
