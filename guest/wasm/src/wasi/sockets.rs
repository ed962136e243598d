//! WASI's calls on sockets. Only the `pico` imports make a socket.

use super::types::fdflags;
use crate::app::App;
use pico_os::files::{Descriptor, VolumeId};
use pico_os::net::Socket;
use pico_os::{Errno, Result, tasks};

/// WASI's `sdflags`.
const SHUT_READ: u32 = 1;
const SHUT_WRITE: u32 = 2;

/// Releases the descriptors, so that other threads can use them while this one waits on the socket.
pub fn socket(app: &mut App, fd: u32) -> Result<Socket> {
    let socket = match app.process.descriptors.get(fd)? {
        Descriptor::Socket(socket) => Ok(*socket),
        // Under Wasmtime, a program has no descriptor where the runtime puts a preopen of its own.
        Descriptor::Folder(folder)
            if folder.given_as.is_some() && folder.opened.volume != VolumeId::Shared =>
        {
            Err(Errno::BADF)
        }
        _ => Err(Errno::NOTSOCK),
    };
    app.process.release();
    socket
}

/// Returns a descriptor for the socket that `open` makes. Other threads can use the descriptors while it waits.
pub fn add_socket(app: &mut App, open: impl FnOnce() -> Result<Socket>) -> Result<u32> {
    app.process.descriptors.check_room()?;
    app.process.release();
    let socket = open()?;
    app.process.descriptors.add(|| Ok(Descriptor::Socket(socket))).inspect_err(|_| socket.close())
}

pub fn accept(app: &mut App, fd: u32, flags: u32) -> Result<u32> {
    let listener = socket(app, fd)?;
    add_socket(app, || {
        let mut accepted = listener.accept()?;
        accepted.blocks = flags & fdflags::NONBLOCK == 0;
        Ok(accepted)
    })
}

pub fn shut_down(socket: Socket, how: u32) -> Result {
    if how == 0 || how & !(SHUT_READ | SHUT_WRITE) != 0 {
        return Err(Errno::INVAL);
    }
    socket.shut_down(how & SHUT_READ != 0, how & SHUT_WRITE != 0)?;
    // Another thread may be waiting on the socket.
    tasks::notify_waiters();
    Ok(())
}
