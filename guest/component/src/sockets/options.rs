//! A socket's options. They are remembered and have no effect, since the host's sockets are the uplink's.

use super::types::{ErrorCode, Result};
use core::cell::Cell;
use pico_os::time::SECOND;

/// Linux's bounds.
const MAX_KEEP_ALIVE_TIME: u64 = i16::MAX as u64 * SECOND;
const MAX_KEEP_ALIVE_COUNT: u32 = i8::MAX as u32;
const MAX_BUFFER: u64 = i32::MAX as u64;

#[derive(Clone)]
pub struct Options {
    pub keeps_alive: Cell<bool>,
    pub keep_alive_idle_time: Cell<u64>,
    pub keep_alive_interval: Cell<u64>,
    pub keep_alive_count: Cell<u32>,
    pub hop_limit: Cell<u8>,
    pub receive_buffer_size: Cell<u64>,
    pub send_buffer_size: Cell<u64>,
}

impl Default for Options {
    /// Linux's defaults.
    fn default() -> Self {
        Self {
            keeps_alive: Cell::new(false),
            keep_alive_idle_time: Cell::new(7200 * SECOND),
            keep_alive_interval: Cell::new(75 * SECOND),
            keep_alive_count: Cell::new(9),
            hop_limit: Cell::new(64),
            receive_buffer_size: Cell::new(64 << 10),
            send_buffer_size: Cell::new(64 << 10),
        }
    }
}

/// WASI refuses a zero, and lets any other value be clamped.
fn set<T: Copy + Default + Ord>(option: &Cell<T>, value: T, most: T) -> Result {
    if value == T::default() {
        return Err(ErrorCode::InvalidArgument);
    }
    option.set(value.min(most));
    Ok(())
}

pub fn set_time(option: &Cell<u64>, nanoseconds: u64) -> Result {
    set(option, nanoseconds.min(MAX_KEEP_ALIVE_TIME).next_multiple_of(SECOND), MAX_KEEP_ALIVE_TIME)
}

pub fn set_size(option: &Cell<u64>, size: u64) -> Result {
    set(option, size, MAX_BUFFER)
}

impl Options {
    pub fn set_keep_alive_count(&self, count: u32) -> Result {
        set(&self.keep_alive_count, count, MAX_KEEP_ALIVE_COUNT)
    }

    pub fn set_hop_limit(&self, limit: u8) -> Result {
        set(&self.hop_limit, limit, u8::MAX)
    }
}
