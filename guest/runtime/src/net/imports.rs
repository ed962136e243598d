//! The `pico` imports for sockets, other apps and links. `docs/imports.md` describes them.

use super::{Buffers, Socket};
use crate::app::App;
use crate::display;
use crate::services::{ask, limited};
use crate::wasi::Descriptor;
use crate::wasm_memory::{Memory, Result, define};
use pico_abi::{AppId, BufferId, Service};
use pico_services::files::Errno;
use pico_services::links::{self, Found, MAX_LINK};
use pico_services::network::{self, Endpoint, MAX_HOST, Peer};
use pico_services::session::Report;
use wasmtime::Linker;

/// In place of a buffer's descriptor.
const NONE: u32 = u32::MAX;

pub fn link(linker: &mut Linker<App>, wanted: &[&str]) -> wasmtime::Result<()> {
    define!(linker, wanted, "pico", |app, memory| {
        host_look_up(name: u32, length: u32, addresses: u32, capacity: u32, count: u32) => {
            let name = limited(memory.text(name, length)?, MAX_HOST)?;
            let ((), found) = ask(app, Service::UPLINK, network::PORT, &network::Request::LookUp, name)?;
            let found = &found[..(found.len() / 16).min(capacity as usize) * 16];
            memory.set(addresses, found).and_then(|()| memory.set(count, &(found.len() as u32 / 16)))
        };
        tcp_connect(to: u32, timeout: i64, out: u32) => {
            let to = memory.get(to, 0)?;
            memory.set(out, &app.descriptors.add(|| Socket::connect(to, timeout).map(Descriptor::Socket))?)
        };
        tcp_listen(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::listen)?);
        udp_bind(port: u32, out: u32) => memory.set(out, &open_port(app, port, Socket::bind)?);
        udp_send(fd: u32, to: u32, bytes: u32, length: u32, buffer: u32) => {
            let buffer = if buffer == NONE { BufferId::NONE } else { Buffers::get(app.descriptors.buffer(buffer)?)?.0 };
            app.descriptors.socket(fd)?.send_to(memory.get(to, 0)?, memory.bytes(bytes, length)?, buffer)
        };
        udp_receive(fd: u32, bytes: u32, capacity: u32, length: u32, from: u32, buffer: u32) =>
            receive(app, memory, fd, (bytes, capacity), [length, from, buffer]);
        socket_peer(fd: u32, out: u32) => memory.set(out, &app.descriptors.socket(fd)?.peer()?);
        socket_port(fd: u32, out: u32) => memory.set(out, &u32::from(app.descriptors.socket(fd)?.port()));
        buffer_seal(bytes: u32, length: u32, out: u32) => {
            let fd = app.descriptors.add(|| Buffers::seal(memory.bytes(bytes, length)?).map(Descriptor::buffer))?;
            memory.set(out, &fd)
        };
        app_find(link: u32, length: u32, out: u32) => {
            let link = limited(memory.text(link, length)?, MAX_LINK)?;
            let (Found { address, app }, _) = ask(app, Service::SHELL, links::PORT, &links::Request::Find, link)?;
            memory.set(out, &Peer { endpoint: Endpoint { address, port: 0 }, app: AppId(app) })
        };
        app_link(address: u32, link: u32, capacity: u32, length: u32) => {
            let ((), text) = ask(app, Service::SHELL, links::PORT, &links::Request::Name(memory.get(address, 0)?), &[])?;
            memory.give(&text, link, capacity, length)
        };
        link_open(link: u32, length: u32) => {
            let link = limited(memory.text(link, length)?, MAX_LINK)?;
            ask::<()>(app, Service::SHELL, links::PORT, &links::Request::Open, link).map(drop)
        };
        event_descriptor(out: u32) => {
            display::display(app)?;
            memory.set(out, &app.descriptors.add(|| Ok(Descriptor::Events))?)
        };
    });
    Ok(())
}

fn open_port(app: &mut App, port: u32, open: fn(u16) -> Result<Socket>) -> Result<u32> {
    let port = port.try_into().map_err(|_| Errno::INVAL)?;
    let fd = app.descriptors.add(|| open(port).map(Descriptor::Socket))?;
    if port != 0 {
        crate::report(Report::Listening);
    }
    Ok(fd)
}

fn receive(
    app: &mut App,
    memory: &mut Memory<'_>,
    fd: u32,
    (bytes, capacity): (u32, u32),
    [length, from, buffer]: [u32; 3],
) -> Result {
    let letter = app.descriptors.socket(fd)?.receive()?;
    let hold = |(id, length): (BufferId, u64)| {
        app.descriptors.vacancy().inspect_err(|_| pico_sys::calls::release(id))?;
        app.descriptors.add(|| Buffers::hold(id, length).map(Descriptor::buffer))
    };
    memory.set(buffer, &letter.buffer.map_or(Ok(NONE), hold)?)?;
    let kept = &letter.bytes[..letter.bytes.len().min(capacity as usize)];
    memory.set(bytes, kept)?;
    memory.set(length, &(kept.len() as u32))?;
    memory.set(from, &letter.from)
}
