//! The runtime's access to the current task's memory. A bad pointer gives `EFAULT`, and never a fault.

use super::Memory;
use super::frames::{bytes, bytes_mut};
use crate::errno::*;
use alloc::vec::Vec;
use core::ops::Range;
use pico_abi::{Access, PAGE};
use zerocopy::{FromBytes, Immutable, IntoBytes};

impl Memory {
    /// Makes a range present, and writable if that is needed.
    pub(super) fn prepare(&mut self, range: &Range<u64>, is_writing: bool) -> Result {
        let mut next = range.start;
        while next < range.end {
            match self.frames.map.get(next) {
                Some((loaded, frame))
                    if frame.access.writes() || !is_writing && frame.access != Access::None =>
                {
                    next = loaded.end;
                }
                _ => self.repair(next).map_err(|_| EFAULT)?,
            }
        }
        Ok(())
    }
}

fn prepare(address: u64, length: usize, is_writing: bool) -> Result<Range<u64>> {
    let range = address..address.checked_add(length as u64).ok_or(EFAULT)?;
    super::with(|memory| memory.prepare(&range, is_writing))?;
    Ok(range)
}

/// Lends a program's bytes to `read`, which must neither wait nor change a mapping.
pub fn with_bytes<R>(address: u64, length: usize, read: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
    if length == 0 {
        return read(&[]);
    }
    let range = prepare(address, length, false)?;
    // SAFETY: the range is readable until a mapping changes or another task runs.
    read(unsafe { bytes(&range) })
}

/// Lends a program's bytes to `write`, which must neither wait, nor change a mapping, nor use other bytes of its.
pub fn with_bytes_mut<R>(
    address: u64,
    length: usize,
    write: impl FnOnce(&mut [u8]) -> Result<R>,
) -> Result<R> {
    if length == 0 {
        return write(&mut []);
    }
    let range = prepare(address, length, true)?;
    // SAFETY: the range is writable until a mapping changes or another task runs.
    write(unsafe { bytes_mut(&range) })
}

pub fn read<T: FromBytes>(address: u64) -> Result<T> {
    with_bytes(address, size_of::<T>(), |bytes| T::read_from_bytes(bytes).map_err(|_| EFAULT))
}

/// Gives `None` for a null pointer.
pub fn read_optional<T: FromBytes>(address: u64) -> Result<Option<T>> {
    (address != 0).then(|| read(address)).transpose()
}

pub fn read_array<T: FromBytes>(address: u64, count: usize) -> Result<Vec<T>> {
    with_bytes(address, count.checked_mul(size_of::<T>()).ok_or(EFAULT)?, |bytes| {
        bytes.chunks_exact(size_of::<T>()).map(|one| T::read_from_bytes(one).map_err(|_| EFAULT)).collect()
    })
}

pub fn read_bytes(address: u64, length: usize) -> Result<Vec<u8>> {
    with_bytes(address, length, |bytes| Ok(bytes.into()))
}

pub fn write<T: IntoBytes + Immutable + ?Sized>(address: u64, value: &T) -> Result {
    with_bytes_mut(address, size_of_val(value), |bytes| {
        bytes.copy_from_slice(value.as_bytes());
        Ok(())
    })
}

/// Does nothing for a null pointer.
pub fn write_optional<T: IntoBytes + Immutable>(address: u64, value: &T) -> Result {
    if address == 0 { Ok(()) } else { write(address, value) }
}

/// Reads up to a NUL. Fails with `ENAMETOOLONG` if there is none within `limit` bytes.
pub fn read_string(mut address: u64, limit: usize) -> Result<Vec<u8>> {
    let mut string = Vec::new();
    while string.len() < limit {
        let length = ((PAGE - address % PAGE) as usize).min(limit - string.len());
        let has_ended = with_bytes(address, length, |bytes| {
            let end = bytes.iter().position(|&byte| byte == 0);
            string.extend_from_slice(&bytes[..end.unwrap_or(length)]);
            Ok(end.is_some())
        })?;
        if has_ended {
            return Ok(string);
        }
        address += length as u64;
    }
    Err(ENAMETOOLONG)
}
