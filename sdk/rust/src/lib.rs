//! What a Picodesk app can do beyond WASI: safe functions over the `pico` imports.

pub mod accessibility;
pub mod audio;
mod canvas;
pub mod child;
pub mod clipboard;
pub mod documents;
pub mod files;
mod frame;
pub mod keys;
pub mod life;
pub mod links;
pub mod net;
pub mod poll;
pub mod tab;
pub mod terminal;

pub use canvas::{Canvas, event_descriptor, wait_for_events};
pub use frame::Frame;
pub use pico_macros::child;
pub use pico_services::display::{Event, Rect, Size, key};

use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::time::Duration;

fn check(errno: i32) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}

/// What an import writes, if it succeeds.
fn output<T: Default>(import: impl FnOnce(*mut T) -> i32) -> io::Result<T> {
    let mut value = T::default();
    check(import(&raw mut value)).map(|()| value)
}

/// For an import that writes a new descriptor.
fn descriptor<T: FromRawFd>(import: impl FnOnce(*mut RawFd) -> i32) -> io::Result<T> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    output(import).map(|fd| unsafe { T::from_raw_fd(fd) })
}

/// For an import that takes a buffer and its capacity, and writes the length that it needs.
fn bytes(import: impl Fn(*mut u8, usize, *mut usize) -> i32) -> io::Result<Vec<u8>> {
    let (mut bytes, mut length) = (vec![0; 1024], 0);
    loop {
        match import(bytes.as_mut_ptr(), bytes.len(), &raw mut length) {
            libc::ENOBUFS if length > bytes.len() => bytes = vec![0; length],
            errno => {
                bytes.truncate(length);
                return check(errno).map(|()| bytes);
            }
        }
    }
}

fn text(import: impl Fn(*mut u8, usize, *mut usize) -> i32) -> io::Result<String> {
    bytes(import).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

fn nanoseconds(timeout: Option<Duration>) -> i64 {
    timeout.map_or(-1, |timeout| timeout.as_nanos().try_into().unwrap_or(i64::MAX))
}
