//! Memory that is shared with one client, for blocks that don't fit in a packet. A sealed buffer for each run would
//! cost more to make and free than its bytes do to decrypt.

use pico_abi::{Address, BufferId};
use pico_jail::{Port, Unsealed};
use pico_services::storage::MAX_BYTES;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use std::collections::{HashMap, VecDeque};
use std::ptr::NonNull;

/// For one client. Past this, its oldest goes.
const MAX_WINDOWS: usize = 4;

#[derive(Default)]
pub struct Windows(HashMap<Address, VecDeque<Window>>);

struct Window {
    id: BufferId,
    start: NonNull<u8>,
}

impl Windows {
    pub fn get(&mut self, client: Address, id: Option<[u8; 16]>) -> Option<&mut [u8]> {
        let window = self.0.get_mut(&client)?.iter_mut().find(|window| Some(window.id.0) == id)?;
        // SAFETY: it is mapped while this is borrowed, and its size is sealed. The client can write to it at any
        // time; the bytes are only ever copied, so that changes nothing but the client's own blocks.
        Some(unsafe { std::slice::from_raw_parts_mut(window.start.as_ptr(), MAX_BYTES) })
    }

    /// The caller sends the buffer, and releases it.
    pub fn open(&mut self, port: &Port, client: Address) -> Option<BufferId> {
        let windows = self.0.entry(client).or_default();
        windows.truncate(MAX_WINDOWS - 1);
        let Unsealed { id, file } = port.create_canvas(MAX_BYTES as u64).ok()?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: Linux chooses the address.
        let mapped = unsafe { mmap(std::ptr::null_mut(), MAX_BYTES, access, MapFlags::SHARED, file, 0) };
        let start = NonNull::new(mapped.inspect_err(|_| port.release(id)).ok()?.cast())?;
        windows.push_front(Window { id, start });
        Some(id)
    }

    pub fn close_all(&mut self, client: Address) {
        self.0.remove(&client);
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from it.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), MAX_BYTES) };
    }
}
