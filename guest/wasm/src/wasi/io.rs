//! Reading and writing, with lists of buffers.

use super::types::{IoVec, IoVecs};
use super::{socket, tty};
use crate::app::App;
use crate::children::child;
use crate::memory::Memory;
use alloc::borrow::Cow;
use alloc::vec::Vec;
use pico_os::files::{Descriptor, Descriptors, Opened};
use pico_os::net::Socket;
use pico_os::{Errno, Result, SharedProcess};
use pico_services::MAX_TAIL;

/// WASI's `riflags`.
const PEEK: u32 = 1;
const WAIT_FOR_ALL: u32 = 2;

/// Reads at `offset`, or else at the descriptor's position. Returns how many bytes it read.
pub fn read(
    app: &mut App,
    memory: &mut Memory<'_>,
    fd: u32,
    buffers: IoVecs,
    offset: Option<u64>,
) -> Result<u32> {
    let descriptors = &mut app.process.descriptors;
    match *descriptors.get(fd)? {
        Descriptor::Input | Descriptor::Terminal(_) | Descriptor::Socket(_) if offset.is_some() => {
            Err(Errno::SPIPE)
        }
        Descriptor::Input => read_input(&mut app.process, memory, buffers, usize::MAX),
        Descriptor::Terminal(_) => read_input(&mut app.process, memory, buffers, tty::READ_SIZE),
        Descriptor::Socket(_) => receive(socket(app, fd)?, memory, buffers, 0),
        Descriptor::File(file) if file.can_read => {
            let done = read_file(descriptors, file.opened, offset.unwrap_or(file.position), memory, buffers)?;
            if offset.is_none() {
                descriptors.file(fd)?.position += u64::from(done);
            }
            Ok(done)
        }
        _ => Err(Errno::BADF),
    }
}

/// Writes at `offset`, or else at the descriptor's position. Returns how many bytes it wrote.
pub fn write(
    app: &mut App,
    memory: &Memory<'_>,
    fd: u32,
    buffers: IoVecs,
    offset: Option<u64>,
) -> Result<u32> {
    let bytes = gather(memory, buffers)?;
    match *app.process.descriptors.get(fd)? {
        Descriptor::Output(_) | Descriptor::Terminal(_) | Descriptor::Socket(_) if offset.is_some() => {
            return Err(Errno::SPIPE);
        }
        Descriptor::Socket(_) => return Ok(socket(app, fd)?.write(&bytes)? as u32),
        Descriptor::Output(_) if child::is_child() => child::print(&bytes),
        Descriptor::Output(stream) | Descriptor::Terminal(stream) => {
            app.process.write_output(stream, &bytes)?
        }
        _ => app.process.descriptors.write(fd, offset, &bytes)?,
    }
    Ok(bytes.len() as u32)
}

pub fn receive(socket: Socket, memory: &mut Memory<'_>, buffers: IoVecs, flags: u32) -> Result<u32> {
    let peek = flags & PEEK != 0;
    let wants_all = flags & WAIT_FOR_ALL != 0 && !peek;
    let mut done = 0;
    for index in 0..buffers.count {
        let mut out = buffer_to_fill(memory, buffers, index, done)?;
        while !out.is_empty() {
            let count = match socket.read(out, peek) {
                Ok(count) => count,
                Err(errno) if done == 0 => return Err(errno),
                Err(_) => 0,
            };
            done += count as u32;
            out = &mut out[count..];
            if count == 0 || !wants_all {
                return Ok(done);
            }
        }
    }
    Ok(done)
}

/// Fills only the first buffer that has room, since a second read could wait. A child has no input.
fn read_input(
    process: &mut SharedProcess,
    memory: &mut Memory<'_>,
    buffers: IoVecs,
    most: usize,
) -> Result<u32> {
    for index in 0..buffers.count {
        let out = buffer_to_fill(memory, buffers, index, 0)?;
        let length = out.len().min(most);
        if !out.is_empty() {
            return if child::is_child() {
                Ok(0)
            } else {
                Ok(process.read_input(&mut out[..length])? as u32)
            };
        }
    }
    Ok(0)
}

fn read_file(
    descriptors: &mut Descriptors,
    file: Opened,
    offset: u64,
    memory: &mut Memory<'_>,
    buffers: IoVecs,
) -> Result<u32> {
    let mut done = 0;
    for index in 0..buffers.count {
        let out = buffer_to_fill(memory, buffers, index, done)?;
        let count = descriptors.read_at(file, offset.saturating_add(done.into()), out)?;
        done += count as u32;
        if count < out.len() || done == u32::MAX {
            break;
        }
    }
    Ok(done)
}

/// Returns one of the buffers, cut so that with the `done` bytes before it, the count still fits its type.
fn buffer_to_fill<'a>(
    memory: &'a mut Memory<'_>,
    buffers: IoVecs,
    index: u32,
    done: u32,
) -> Result<&'a mut [u8]> {
    let IoVec { address, length } = memory.get_at(buffers.list, index)?;
    memory.bytes_mut(address, length.min(u32::MAX - done))
}

/// Joins the first buffers: as many as fit in one packet, or one alone of any length. So a write may be short.
fn gather<'a>(memory: &'a Memory<'_>, buffers: IoVecs) -> Result<Cow<'a, [u8]>> {
    let mut joined = Vec::new();
    for index in 0..buffers.count {
        let IoVec { address, length } = memory.get_at(buffers.list, index)?;
        let bytes = memory.bytes(address, length)?;
        if joined.is_empty() && (index + 1 == buffers.count || bytes.len() > MAX_TAIL) {
            return Ok(Cow::Borrowed(bytes));
        }
        if joined.len() + bytes.len() > MAX_TAIL {
            break;
        }
        joined.extend_from_slice(bytes);
    }
    Ok(Cow::Owned(joined))
}
