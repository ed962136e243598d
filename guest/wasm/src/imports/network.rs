//! Sockets, sealed buffers, and other apps.

use crate::app::{App, define};
use crate::memory::{Memory, OutBuffer};
use crate::wasi::{add_socket, socket};
use alloc::vec::Vec;
use pico_abi::BufferId;
use pico_os::files::{Descriptor, Descriptors, buffers};
use pico_os::net::{Attachment, Socket};
use pico_os::services::{hosts, links};
use pico_os::{Errno, Result};
use pico_sys::calls;
use wasmtime::Linker;

/// Stands in for the descriptor of a buffer.
const NO_BUFFER: u32 = u32::MAX;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        host_look_up(name: u32, length: u32, addresses: u32, capacity: u32, count: u32) => {
            let found = hosts::look_up(&app.process.services, memory.text(name, length)?)?;
            give_addresses(memory, found, addresses, capacity, count)
        };
        host_try_look_up(name: u32, length: u32, addresses: u32, capacity: u32, count: u32) => {
            let found = hosts::try_look_up(&app.process.services, memory.text(name, length)?)?;
            give_addresses(memory, found, addresses, capacity, count)
        };
        tcp_connect(to: u32, timeout: i64, out: u32) => {
            let to = memory.get(to)?;
            let fd = add_socket(app, || Socket::connect(to, timeout))?;
            memory.set(out, &fd)
        };
        tcp_listen(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::listen)?);
        udp_bind(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::bind)?);
        tcp_listen_private(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::listen_private)?);
        udp_bind_private(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::bind_private)?);
        udp_send(fd: u32, to: u32, bytes: u32, length: u32, buffer: u32) => {
            let buffer = buffer_to_send(&mut app.process.descriptors, buffer)?;
            socket(app, fd)?.send_to(memory.get(to)?, memory.bytes(bytes, length)?, buffer)
        };
        udp_receive(fd: u32, bytes: u32, capacity: u32, length: u32, from: u32, buffer: u32) => {
            let mut datagram = socket(app, fd)?.receive()?;
            memory.set(buffer, &hold_received(&mut app.process.descriptors, datagram.attachment)?)?;
            datagram.bytes.truncate(capacity as usize);
            memory.set(bytes, datagram.bytes.as_slice())?;
            memory.set(length, &(datagram.bytes.len() as u32))?;
            memory.set(from, &datagram.from)
        };
        socket_peer(fd: u32, out: u32) => memory.set(out, &socket(app, fd)?.peer()?);
        socket_port(fd: u32, out: u32) => memory.set(out, &u32::from(socket(app, fd)?.port()));
        socket_timeout_set(fd: u32, which: u32, timeout: i64) => {
            let Descriptor::Socket(socket) = app.process.descriptors.get(fd)? else { return Err(Errno::NOTSOCK) };
            match which {
                0 => socket.read_timeout = timeout,
                1 => socket.write_timeout = timeout,
                _ => return Err(Errno::INVAL),
            }
            Ok(())
        };
        buffer_seal(bytes: u32, length: u32, out: u32) => {
            let fd = app.process.descriptors.add(|| buffers::seal(memory.bytes(bytes, length)?))?;
            memory.set(out, &fd)
        };
        app_find(link: u32, length: u32, out: u32) => {
            let peer = links::find(&app.process.services, memory.text(link, length)?)?;
            memory.set(out, &peer)
        };
        app_link(peer: u32, address: u32, capacity: u32, length_out: u32) => {
            let link = links::name(&app.process.services, memory.get(peer)?)?;
            memory.give(OutBuffer { address, capacity, length_out }, &link)
        };
        link_open(link: u32, length: u32) => links::open(&app.process.services, memory.text(link, length)?);
    });
    Ok(())
}

fn give_addresses(
    memory: &mut Memory<'_>,
    mut found: Vec<[u8; 16]>,
    addresses: u32,
    capacity: u32,
    count: u32,
) -> Result {
    found.truncate(capacity as usize);
    memory.set(addresses, found.as_flattened())?;
    memory.set(count, &(found.len() as u32))
}

fn open_port(app: &mut App, port: u32, open: fn(u16) -> Result<Socket>) -> Result<u32> {
    let port = port.try_into().map_err(|_| Errno::INVAL)?;
    app.process.descriptors.add(|| open(port).map(Descriptor::Socket))
}

fn buffer_to_send(descriptors: &mut Descriptors, fd: u32) -> Result<BufferId> {
    if fd == NO_BUFFER { Ok(BufferId::NONE) } else { buffers::id_of(descriptors.opened(fd)?) }
}

/// Returns a descriptor for the buffer that came with a datagram.
fn hold_received(descriptors: &mut Descriptors, attachment: Option<Attachment>) -> Result<u32> {
    let Some(attachment) = attachment else { return Ok(NO_BUFFER) };
    if let Err(errno) = descriptors.check_room() {
        calls::release(attachment.buffer);
        return Err(errno);
    }
    descriptors.add(|| buffers::hold(attachment))
}
