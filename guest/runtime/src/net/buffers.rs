//! Sealed buffers, which the app holds as files that it can only read.

use crate::local::Local;
use crate::regions;
use crate::space;
use crate::wasm_memory::Result;
use alloc::collections::BTreeMap;
use pico_abi::{Access, BufferId, Source};
use pico_services::files::{Errno, Handle, Kind, Outcome, Request, Stat, Volume};
use pico_sys::calls;

/// By the address at which each is mapped, which is also its handle.
static HELD: Local<BTreeMap<Handle, (BufferId, u64)>> = Local::new(BTreeMap::new());

pub struct Buffers;

impl Buffers {
    pub fn seal(bytes: &[u8]) -> Result<Handle> {
        super::page_in(bytes);
        let refusal = if bytes.is_empty() { Errno::INVAL } else { Errno::NOMEM };
        Self::hold(calls::seal(bytes).map_err(|_| refusal)?, bytes.len() as u64)
    }

    /// It is released if this fails.
    pub fn hold(buffer: BufferId, length: u64) -> Result<Handle> {
        let mapped = space::reserve(length).and_then(|address| {
            // SAFETY: the range was just reserved.
            unsafe { calls::map(address, length, Access::Read, (Source::Buffer, buffer, 0)) }
                .map(|()| address)
        });
        let address = mapped.inspect_err(|_| calls::release(buffer)).map_err(|_| Errno::NOMEM)?;
        regions::note(address, length, Some(regions::Kind::Eager));
        HELD.with(|held| held.insert(address, (buffer, length)));
        Ok(address)
    }

    /// A snapshot brings their bytes, but not the buffers. One that can't be sealed can still be read.
    pub fn seal_again() {
        HELD.with(|held| {
            for (&address, (buffer, length)) in held {
                // SAFETY: that much is mapped there until the handle is closed.
                let bytes = unsafe { core::slice::from_raw_parts(address as *const u8, *length as usize) };
                *buffer = calls::seal(bytes).unwrap_or(BufferId::NONE);
            }
        });
    }

    pub fn get(handle: Handle) -> Result<(BufferId, u64)> {
        HELD.with(|held| held.get(&handle).copied()).ok_or(Errno::BADF)
    }
}

impl Volume for Buffers {
    fn call(&mut self, request: Request<'_>, _: &[u8], out: &mut [u8]) -> Result<Outcome> {
        match request {
            Request::Read { file, offset, .. } => {
                // SAFETY: a sealed buffer of that length is mapped there until the handle is closed.
                let bytes =
                    unsafe { core::slice::from_raw_parts(file as *const u8, Self::get(file)?.1 as usize) };
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                let count = rest.len().min(out.len());
                out[..count].copy_from_slice(&rest[..count]);
                Ok(Outcome::Count(count as u64))
            }
            Request::Stat(file) => {
                Ok(Outcome::Stat(Stat { kind: Kind::File, size: Self::get(file)?.1, ..Stat::default() }))
            }
            Request::Close(file) => {
                let (buffer, length) = HELD.with(|held| held.remove(&file)).ok_or(Errno::BADF)?;
                // SAFETY: nothing else knows the range.
                let _ = unsafe { space::unmap(file, length) };
                calls::release(buffer);
                Ok(Outcome::Done)
            }
            _ => Err(Errno::ROFS),
        }
    }
}
