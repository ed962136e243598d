//! WASI's four calls on sockets. The `pico` imports make them.

use super::descriptors::Descriptor;
use super::fd::{self, NONBLOCK, Vectors};
use crate::app::App;
use crate::net::Socket;
use crate::wasm_memory::{Memory, Result};
use pico_services::files::Errno;

const PEEK: u32 = 1;
const WAIT_FOR_ALL: u32 = 2;

pub fn accept(app: &mut App, fd: u32, flags: u32) -> Result<u32> {
    let listener = app.descriptors.socket(fd)?;
    app.descriptors.add(|| {
        let mut accepted = listener.accept()?;
        accepted.blocks = flags & NONBLOCK == 0;
        Ok(Descriptor::Socket(accepted))
    })
}

pub fn receive(socket: Socket, memory: &mut Memory<'_>, (list, count): Vectors, flags: u32) -> Result<u32> {
    let (peek, wants_all, mut done) = (flags & PEEK != 0, flags & (PEEK | WAIT_FOR_ALL) == WAIT_FOR_ALL, 0);
    for index in 0..count {
        let [address, length]: [u32; 2] = memory.get(list, index)?;
        let mut out = memory.bytes_mut(address, length.min(u32::MAX - done))?;
        while !out.is_empty() {
            let more = match socket.read(out, peek) {
                Err(errno) if done == 0 => return Err(errno),
                more => more.unwrap_or(0),
            };
            (done, out) = (done + more as u32, &mut out[more..]);
            if more == 0 || !wants_all {
                return Ok(done);
            }
        }
    }
    Ok(done)
}

pub fn send(app: &mut App, memory: &Memory<'_>, fd: u32, vectors: Vectors) -> Result<u32> {
    app.descriptors.socket(fd)?;
    fd::write(app, memory, fd, vectors, None)
}

/// As on Linux, a socket that blocks takes all, unless it fails on the way.
pub fn write(socket: Socket, bytes: &[u8]) -> Result<u32> {
    let mut done = 0;
    while done < bytes.len() {
        match socket.write(&bytes[done..]) {
            Ok(more) => done += more,
            Err(errno) if done == 0 => return Err(errno),
            Err(_) => break,
        }
    }
    Ok(done as u32)
}

pub fn shut_down(socket: Socket, how: u32) -> Result {
    if (1..=3).contains(&how) { socket.shut_down(how & 1 != 0, how & 2 != 0) } else { Err(Errno::INVAL) }
}
