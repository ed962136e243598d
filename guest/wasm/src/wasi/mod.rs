//! WASI 0.1, behaving as Wasmtime's does.

mod clocks;
mod fd;
mod io;
mod paths;
mod poll;
mod sockets;
pub mod tty;
mod types;

pub use sockets::{add_socket, socket};

use crate::app::{App, define};
use crate::memory::Memory;
use paths::Path;
use pico_os::{Errno, Result, keys, setup, tasks};
use pico_services::files::Request;
use pico_wasm_base::environment;
use types::{IoVecs, Prestat};
use wasmtime::Linker;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    if wanted.contains(&"proc_exit") {
        linker.func_wrap("wasi_snapshot_preview1", "proc_exit", |status: u32| -> () {
            // Cut to a byte, a failure could read as success. Wasmtime gives 1.
            pico_os::exit(u8::try_from(status).unwrap_or(1))
        })?;
    }
    define!(linker, wanted, "wasi_snapshot_preview1", |app, memory| {
        args_get(pointers: u32, text: u32) => put_strings(memory, setup::arguments(), pointers, text);
        args_sizes_get(count: u32, size: u32) => count_strings(memory, setup::arguments(), count, size);
        environ_get(pointers: u32, text: u32) => put_strings(memory, environment(), pointers, text);
        environ_sizes_get(count: u32, size: u32) => {
            pico_os::stdio::export_size();
            count_strings(memory, environment(), count, size)
        };
        clock_res_get(id: u32, out: u32) => {
            clocks::by_id(id)?;
            memory.set(out, &1u64)
        };
        clock_time_get(id: u32, _precision: u64, out: u32) => memory.set(out, &clocks::read(clocks::by_id(id)?)?);
        random_get(out: u32, length: u32) => keys::fill_random(memory.bytes_mut(out, length)?);
        poll_oneoff(subscriptions: u32, events: u32, count: u32, out: u32) => {
            let fired = poll::wait(app, memory, subscriptions, events, count)?;
            memory.set(out, &fired)
        };
        sched_yield() => {
            tasks::yield_now();
            Ok(())
        };
        proc_raise(_signal: u32) => Err(Errno::NOTSUP);

        fd_read(fd: u32, list: u32, count: u32, out: u32) => {
            let done = io::read(app, memory, fd, IoVecs { list, count }, None)?;
            memory.set(out, &done)
        };
        fd_pread(fd: u32, list: u32, count: u32, offset: u64, out: u32) => {
            let done = io::read(app, memory, fd, IoVecs { list, count }, Some(offset))?;
            memory.set(out, &done)
        };
        fd_write(fd: u32, list: u32, count: u32, out: u32) =>
            memory.set(out, &io::write(app, memory, fd, IoVecs { list, count }, None)?);
        fd_pwrite(fd: u32, list: u32, count: u32, offset: u64, out: u32) =>
            memory.set(out, &io::write(app, memory, fd, IoVecs { list, count }, Some(offset))?);
        fd_seek(fd: u32, offset: i64, whence: u32, out: u32) => memory.set(out, &fd::seek(app, fd, offset, whence)?);
        fd_tell(fd: u32, out: u32) => memory.set(out, &fd::seek(app, fd, 0, fd::FROM_CURRENT)?);
        fd_close(fd: u32) => app.process.descriptors.close(fd);
        fd_renumber(from: u32, to: u32) => app.process.descriptors.renumber(from, to);
        fd_advise(fd: u32, _offset: u64, _length: u64, _advice: u32) => app.process.descriptors.file(fd).map(drop);
        fd_allocate(fd: u32, _offset: u64, _length: u64) => app.process.descriptors.file(fd).and(Err(Errno::NOTSUP));
        fd_sync(fd: u32) => app.process.descriptors.request_on(fd, Request::Sync);
        fd_datasync(fd: u32) => app.process.descriptors.request_on(fd, Request::Sync);
        fd_fdstat_get(fd: u32, out: u32) => memory.set(out, &fd::status(app, fd)?);
        fd_fdstat_set_flags(fd: u32, flags: u32) => fd::set_flags(app, fd, flags);
        fd_fdstat_set_rights(fd: u32, _base: u64, _inherited: u64) =>
            app.process.descriptors.get(fd).and(Err(Errno::NOTSUP));
        fd_filestat_get(fd: u32, out: u32) => memory.set(out, &fd::stat(app, fd)?);
        fd_filestat_set_size(fd: u32, size: u64) => app.process.descriptors.resize(fd, size);
        fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, flags: u32) => {
            let times = clocks::file_times(accessed, modified, flags)?;
            app.process.descriptors.request_on(fd, |handle| Request::SetTimes(handle, times))
        };
        fd_prestat_get(fd: u32, out: u32) => {
            let name_length = fd::preopen_name(app, fd)?.len() as u32;
            memory.set(out, &Prestat { tag: 0, name_length })
        };
        fd_prestat_dir_name(fd: u32, out: u32, length: u32) => {
            let name = fd::preopen_name(app, fd).map_err(|_| Errno::NOTDIR)?;
            if name.len() > length as usize { Err(Errno::NAMETOOLONG) } else { memory.set(out, name) }
        };
        fd_readdir(fd: u32, buffer: u32, length: u32, cookie: u64, out: u32) => {
            let filled = fd::read_folder(app, fd, cookie, memory.bytes_mut(buffer, length)?)?;
            memory.set(out, &filled)
        };

        path_open(fd: u32, lookup: u32, path: u32, length: u32, how: u32, rights: u64, _inherited: u64, flags: u32, out: u32) => {
            let how = paths::open_options(lookup, how, rights);
            let opened = paths::open(app, &Path::read(memory, fd, path, length)?, how, flags)?;
            memory.set(out, &opened)
        };
        path_filestat_get(fd: u32, lookup: u32, path: u32, length: u32, out: u32) => {
            let stat = paths::stat(app, &Path::read(memory, fd, path, length)?, lookup)?;
            memory.set(out, &stat)
        };
        path_filestat_set_times(fd: u32, lookup: u32, path: u32, length: u32, accessed: u64, modified: u64, flags: u32) => {
            let follow = paths::follows(lookup);
            let times = clocks::file_times(accessed, modified, flags)?;
            let path = Path::read(memory, fd, path, length)?;
            paths::change_one(app, &path, |at| Request::SetTimesAt { at, follow, times })
        };
        path_create_directory(fd: u32, path: u32, length: u32) =>
            paths::change_one(app, &Path::read(memory, fd, path, length)?, Request::MakeFolder);
        path_remove_directory(fd: u32, path: u32, length: u32) =>
            paths::change_one(app, &Path::read(memory, fd, path, length)?, Request::RemoveFolder);
        path_unlink_file(fd: u32, path: u32, length: u32) =>
            paths::change_one(app, &Path::read(memory, fd, path, length)?, Request::RemoveFile);
        path_symlink(target: u32, target_length: u32, fd: u32, path: u32, length: u32) => {
            let target = paths::read_escaped(memory, target, target_length)?;
            paths::symlink(app, &target, &Path::read(memory, fd, path, length)?)
        };
        path_readlink(fd: u32, path: u32, length: u32, buffer: u32, capacity: u32, out: u32) => {
            let mut target = paths::read_link(app, &Path::read(memory, fd, path, length)?)?;
            target.truncate(capacity as usize);
            memory.set(buffer, target.as_slice())?;
            memory.set(out, &(target.len() as u32))
        };
        path_rename(fd: u32, path: u32, length: u32, new_fd: u32, new_path: u32, new_length: u32) => {
            let from = Path::read(memory, fd, path, length)?;
            let to = Path::read(memory, new_fd, new_path, new_length)?;
            paths::change_two(app, &from, &to, |from, to| Request::Rename { from, to })
        };
        path_link(fd: u32, lookup: u32, path: u32, length: u32, new_fd: u32, new_path: u32, new_length: u32) => {
            let from = Path::read(memory, fd, path, length)?;
            let to = Path::read(memory, new_fd, new_path, new_length)?;
            if paths::follows(lookup) {
                return Err(Errno::INVAL);
            }
            paths::change_two(app, &from, &to, |from, to| Request::Link { from, to })
        };

        sock_accept(fd: u32, flags: u32, out: u32) => memory.set(out, &sockets::accept(app, fd, flags)?);
        sock_recv(fd: u32, list: u32, count: u32, flags: u32, out: u32, out_flags: u32) => {
            let done = io::receive(socket(app, fd)?, memory, IoVecs { list, count }, flags)?;
            memory.set(out, &done)?;
            memory.set(out_flags, &0u16)
        };
        sock_send(fd: u32, list: u32, count: u32, _flags: u32, out: u32) => {
            socket(app, fd)?;
            memory.set(out, &io::write(app, memory, fd, IoVecs { list, count }, None)?)
        };
        sock_shutdown(fd: u32, how: u32) => sockets::shut_down(socket(app, fd)?, how);
    });
    Ok(())
}

/// Writes strings one after another at `text`, and the address of each in the array at `pointers`.
fn put_strings<'a>(
    memory: &mut Memory<'_>,
    strings: impl Iterator<Item = &'a [u8]>,
    pointers: u32,
    mut text: u32,
) -> Result {
    for (index, string) in (0..).zip(strings) {
        memory.set_at(pointers, index, &text)?;
        memory.set(text, string)?;
        text = text.wrapping_add(string.len() as u32);
    }
    Ok(())
}

/// Writes how many strings there are, and their size in all.
fn count_strings<'a>(
    memory: &mut Memory<'_>,
    strings: impl Iterator<Item = &'a [u8]>,
    count_out: u32,
    size_out: u32,
) -> Result {
    let mut count = 0u32;
    let mut size = 0u32;
    for string in strings {
        count += 1;
        size += string.len() as u32;
    }
    memory.set(count_out, &count)?;
    memory.set(size_out, &size)
}
