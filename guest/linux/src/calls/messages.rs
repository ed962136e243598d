//! Sending and receiving on sockets, with addresses, descriptors and credentials.

use super::io::{self, Buffer};
use super::sockets::{read_address, socket_of, write_sized};
use crate::devices::pipe;
use crate::errno::*;
use crate::fs::{OpenFile, USER};
use crate::memory::user;
use crate::net::{Address, Envelope, Family, IPV6, Kind, Received, Socket};
use crate::process;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::mem::offset_of;
use linux_raw_sys::general::{O_CLOEXEC, UIO_MAXIOV};
use linux_raw_sys::net::*;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const MAX_FILES: usize = 253;
const MAX_CONTROL: u64 = 20 << 10;
/// The most that is copied for one attempt. It is more than any message may have.
const MAX_STEP: usize = 256 << 10;
const MSG_WAITFORONE: u32 = 0x10000;

/// Linux's `msghdr`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    address: u64,
    address_length: u32,
    padding: u32,
    buffers: u64,
    buffer_count: u64,
    control: u64,
    control_length: u64,
    flags: u32,
    more_padding: u32,
}

/// The size of `mmsghdr`: a header, and then a count.
const ENTRY_SIZE: u64 = size_of::<Header>() as u64 + 8;

/// Linux's `cmsghdr`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct ControlHeader {
    length: u64,
    level: u32,
    kind: u32,
}

fn send(
    fd: i32,
    buffers: &[Buffer],
    to: Option<(u64, u32)>,
    mut envelope: Envelope,
    flags: u32,
) -> Result<usize> {
    let (open, socket) = socket_of(fd)?;
    require(flags & MSG_OOB == 0, EOPNOTSUPP)?;
    let to = to.filter(|_| socket.kind == Kind::Datagram);
    let to: Option<Address> =
        to.map(|(address, length)| read_address(socket.family, address, length)).transpose()?;
    let sent = io::write_with(&open, flags & MSG_DONTWAIT == 0, io::total_length(buffers), |done| {
        let count = match buffers {
            [only] => user::with_bytes(only.address + done as u64, only.length - done, |bytes| {
                socket.send(bytes, to.as_ref(), envelope.clone())
            }),
            _ => socket.send(&io::gather(buffers, done, MAX_STEP)?, to.as_ref(), envelope.clone()),
        }?;
        envelope.files.clear();
        Ok(count)
    });
    if sent == Err(EPIPE) && flags & MSG_NOSIGNAL == 0 && socket.kind == Kind::Stream {
        Err(pipe::broken())
    } else {
        sent
    }
}

pub fn sendto(fd: i32, address: u64, length: usize, flags: u32, to: u64, to_length: u32) -> Result<usize> {
    send(fd, &[Buffer { address, length }], (to != 0).then_some((to, to_length)), Envelope::default(), flags)
}

pub fn sendmsg(fd: i32, header: u64, flags: u32) -> Result<usize> {
    let header: Header = user::read(header)?;
    let (_, socket) = socket_of(fd)?;
    require(header.buffer_count <= UIO_MAXIOV.into(), EMSGSIZE)?;
    require(header.control_length <= MAX_CONTROL, ENOBUFS)?;
    let envelope =
        envelope_of(&user::read_bytes(header.control, header.control_length as usize)?, socket.family)?;
    let to =
        (header.address != 0 && header.address_length > 0).then_some((header.address, header.address_length));
    send(fd, &io::read_buffers(header.buffers, header.buffer_count as usize)?, to, envelope, flags)
}

fn envelope_of(mut control: &[u8], family: Family) -> Result<Envelope> {
    let mut envelope = Envelope::default();
    let byte_in =
        |data: &[u8]| i32::read_from_bytes(data).ok().filter(|value| (0..256).contains(value)).ok_or(EINVAL);
    while let Ok((header, _)) = ControlHeader::read_from_prefix(control) {
        let data = control.get(size_of::<ControlHeader>()..header.length as usize).ok_or(EINVAL)?;
        match (header.level, header.kind) {
            (SOL_SOCKET, SCM_RIGHTS) if family == Family::Unix => {
                for fd in data.as_chunks().0 {
                    envelope.files.push(process::any_file(i32::from_le_bytes(*fd))?);
                }
            }
            // The receiver is always given the sender's true credentials.
            (SOL_SOCKET, SCM_CREDENTIALS | SCM_RIGHTS) => {}
            (SOL_SOCKET, _) => return Err(EINVAL),
            (IPV6, IPV6_HOPLIMIT) => envelope.ip_header.hop_limit = byte_in(data)?,
            (IPV6, IPV6_TCLASS) => envelope.ip_header.traffic_class = byte_in(data)?,
            _ => {}
        }
        control = control.get((header.length as usize).next_multiple_of(8)..).unwrap_or_default();
    }
    require(envelope.files.len() <= MAX_FILES, EINVAL)?;
    Ok(envelope)
}

fn receive(open: &OpenFile, socket: &Socket, buffers: &[Buffer], flags: u32) -> Result<Received> {
    require(flags & MSG_OOB == 0, EINVAL)?;
    require(flags & MSG_ERRQUEUE == 0, EAGAIN)?;
    let is_peek = flags & MSG_PEEK != 0;
    let wanted = io::total_length(buffers);
    let deadline = io::deadline_of(open, true);
    let step = |done: usize| {
        io::blocking(open, flags & MSG_DONTWAIT == 0, deadline, || match buffers {
            [only] => user::with_bytes_mut(only.address + done as u64, wanted - done, |out| {
                socket.receive(out, is_peek)
            }),
            _ => {
                let mut bytes = alloc::vec![0; MAX_STEP.min(wanted - done)];
                let received = socket.receive(&mut bytes, is_peek)?;
                io::scatter(buffers, done, &bytes[..received.count]).and(Ok(received))
            }
        })
    };
    let mut received = step(0)?;
    let waits_for_all = flags & MSG_WAITALL != 0 && socket.kind == Kind::Stream && !is_peek;
    while waits_for_all
        && (1..wanted).contains(&received.count)
        && received.envelope.files.is_empty()
        && let Ok(more @ Received { count: 1.., .. }) = step(received.count)
    {
        let count = received.count + more.count;
        received = Received { count, length: count, ..more };
    }
    Ok(received)
}

fn sender_of(socket: &Socket, envelope: &Envelope) -> Vec<u8> {
    envelope.from.as_ref().map(|from| from.encode(socket.family)).unwrap_or_default()
}

fn count_of(received: &Received, flags: u32) -> usize {
    if flags & MSG_TRUNC != 0 { received.length } else { received.count }
}

pub fn recvfrom(
    fd: i32,
    address: u64,
    length: usize,
    flags: u32,
    from: u64,
    from_length: u64,
) -> Result<usize> {
    let (open, socket) = socket_of(fd)?;
    let received = receive(&open, &socket, &[Buffer { address, length }], flags)?;
    if from != 0 {
        write_sized(from, from_length, &sender_of(&socket, &received.envelope))?;
    }
    Ok(count_of(&received, flags))
}

pub fn recvmsg(fd: i32, address: u64, flags: u32) -> Result<usize> {
    let mut header: Header = user::read(address)?;
    let (open, socket) = socket_of(fd)?;
    require(header.buffer_count <= UIO_MAXIOV.into(), EMSGSIZE)?;
    let received =
        receive(&open, &socket, &io::read_buffers(header.buffers, header.buffer_count as usize)?, flags)?;
    let count = count_of(&received, flags);
    let mut control = Control { bytes: Vec::new(), room: header.control_length as usize, is_cut: false };
    if socket.family == Family::Unix && socket.has_option(SO_PASSCRED) {
        control.add(SOL_SOCKET, SCM_CREDENTIALS, [received.envelope.sender as u32, USER, USER].as_bytes());
    }
    let ip_header = received.envelope.ip_header;
    if socket.has_ipv6_option(IPV6_RECVHOPLIMIT) {
        control.add(IPV6, IPV6_HOPLIMIT, ip_header.hop_limit.as_bytes());
    }
    if socket.has_ipv6_option(IPV6_RECVTCLASS) {
        control.add(IPV6, IPV6_TCLASS, ip_header.traffic_class.as_bytes());
    }
    control.add_files(&received.envelope.files, flags);
    user::write(header.control, &control.bytes[..])?;
    header.control_length = control.bytes.len() as u64;
    header.flags =
        crate::devices::bits([(received.length > received.count, MSG_TRUNC), (control.is_cut, MSG_CTRUNC)]);
    user::write(address, &header)?;
    if header.address != 0 {
        let length = address + offset_of!(Header, address_length) as u64;
        write_sized(header.address, length, &sender_of(&socket, &received.envelope))?;
    }
    Ok(count)
}

/// The control messages for a program, as far as it has room for them.
struct Control {
    bytes: Vec<u8>,
    room: usize,
    is_cut: bool,
}

impl Control {
    fn room_for_data(&self) -> Option<usize> {
        self.room.checked_sub(self.bytes.len() + size_of::<ControlHeader>())
    }

    fn add(&mut self, level: u32, kind: u32, data: &[u8]) {
        let room = self.room_for_data();
        self.is_cut |= room.is_none_or(|room| room < data.len());
        let Some(room) = room else { return };
        let data = &data[..data.len().min(room)];
        let header = ControlHeader { length: (size_of::<ControlHeader>() + data.len()) as u64, level, kind };
        self.bytes.extend(header.as_bytes().iter().chain(data));
        self.bytes.resize(self.bytes.len().next_multiple_of(8).min(self.room), 0);
    }

    /// The files that find no room, or no descriptor, are closed.
    fn add_files(&mut self, files: &[Rc<OpenFile>], flags: u32) {
        let process = process::this();
        let flags = if flags & MSG_CMSG_CLOEXEC != 0 { O_CLOEXEC } else { 0 };
        let fitting = files.iter().take(self.room_for_data().unwrap_or(0) / size_of::<i32>());
        let numbers: Vec<i32> =
            fitting.map_while(|open| process.add_descriptor(open.clone(), flags).ok()).collect();
        self.is_cut |= numbers.len() < files.len();
        if !numbers.is_empty() {
            self.add(SOL_SOCKET, SCM_RIGHTS, numbers.as_bytes());
        }
    }
}

/// Calls `transfer` on each header in turn, with its index. An error after the first is kept back.
fn for_each_entry(
    entries: u64,
    count: u32,
    mut transfer: impl FnMut(u32, u64) -> Result<usize>,
) -> Result<u32> {
    let count = count.min(UIO_MAXIOV);
    for index in 0..count {
        let header = entries + u64::from(index) * ENTRY_SIZE;
        match transfer(index, header) {
            Ok(length) => user::write(header + size_of::<Header>() as u64, &(length as u32))?,
            Err(errno) => return if index == 0 { Err(errno) } else { Ok(index) },
        }
    }
    Ok(count)
}

pub fn sendmmsg(fd: i32, entries: u64, count: u32, flags: u32) -> Result<u32> {
    for_each_entry(entries, count, |_, header| sendmsg(fd, header, flags))
}

/// With a timeout, it waits only for the first message. Linux, too, looks at that only between messages.
pub fn recvmmsg(fd: i32, entries: u64, count: u32, flags: u32, timeout: u64) -> Result<u32> {
    let waits_once = flags & MSG_WAITFORONE != 0 || timeout != 0;
    for_each_entry(entries, count, |index, header| {
        recvmsg(fd, header, if index > 0 && waits_once { flags | MSG_DONTWAIT } else { flags })
    })
}
