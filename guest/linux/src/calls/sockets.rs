//! Making and connecting sockets.

use super::descriptors::add_pair;
use super::io::{blocking, deadline_of};
use crate::errno::*;
use crate::fs::OpenFile;
use crate::memory::user;
use crate::net::{Address, Family, Kind, Socket, TCP, UDP};
use crate::process;
use alloc::rc::Rc;
use linux_raw_sys::general::{O_CLOEXEC, O_NONBLOCK};
use linux_raw_sys::net::{AF_UNIX, AF_UNSPEC, SHUT_RD, SHUT_RDWR, SHUT_WR, SOCK_RAW};

const KIND_MASK: u32 = 0xf;
const MAX_ADDRESS: usize = 128;
const MAX_OPTION: usize = 1024;

pub fn socket_of(fd: i32) -> Result<(Rc<OpenFile>, Rc<Socket>)> {
    let open = process::file(fd)?;
    let socket = open.shared_kind().ok_or(ENOTSOCK)?;
    Ok((open, socket))
}

pub fn read_address(family: Family, address: u64, length: u32) -> Result<Address> {
    require(length as usize <= MAX_ADDRESS, EINVAL)?;
    user::with_bytes(address, length as usize, |bytes| Address::decode(family, bytes))
}

/// Writes as much as there is room for. `length` leads to that room, and gets the full length.
pub fn write_sized(address: u64, length: u64, bytes: &[u8]) -> Result {
    let room = usize::try_from(user::read::<i32>(length)?).map_err(|_| EINVAL)?;
    user::write(address, &bytes[..bytes.len().min(room)])?;
    user::write(length, &(bytes.len() as u32))
}

fn parse(family: u32, kind: u32, protocol: u32) -> Result<(Family, Kind)> {
    require(kind & !(KIND_MASK | O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    let family = Family::from_number(family)?;
    require(kind & KIND_MASK != SOCK_RAW || family == Family::Unix, EPERM)?;
    let kind = Kind::from_number(kind & KIND_MASK)?;
    let own = match (family, kind) {
        (Family::Unix, _) => AF_UNIX,
        (_, Kind::Stream) => TCP,
        (_, Kind::Datagram) => UDP,
        (_, Kind::Packets) => return Err(ESOCKTNOSUPPORT),
    };
    require(protocol == 0 || protocol == own, EPROTONOSUPPORT)?;
    Ok((family, kind))
}

pub fn socket(family: u32, flags: u32, protocol: u32) -> Result<i32> {
    let (family, kind) = parse(family, flags, protocol)?;
    process::this().add_descriptor(Socket::new(family, kind).into_open_file(flags & O_NONBLOCK)?, flags)
}

pub fn socketpair(family: u32, flags: u32, protocol: u32, out: u64) -> Result {
    let (family, kind) = parse(family, flags, protocol)?;
    require(family == Family::Unix, EOPNOTSUPP)?;
    let [first, second] = Socket::pair(kind).map(|socket| socket.into_open_file(flags & O_NONBLOCK));
    add_pair([first?, second?], out, flags)
}

pub fn bind(fd: i32, address: u64, length: u32) -> Result {
    let (_, socket) = socket_of(fd)?;
    socket.bind(read_address(socket.family, address, length)?)
}

pub fn listen(fd: i32, backlog: u32) -> Result {
    socket_of(fd)?.1.listen(backlog as usize)
}

pub fn accept4(fd: i32, address: u64, length: u64, flags: u32) -> Result<i32> {
    require(flags & !(O_CLOEXEC | O_NONBLOCK) == 0, EINVAL)?;
    let (open, listener) = socket_of(fd)?;
    let process = process::this();
    process.free_descriptor(0)?;
    let accepted = blocking(&open, true, deadline_of(&open, true), || listener.accept())?;
    if address != 0 {
        write_sized(address, length, &accepted.remote_address()?.encode(accepted.family))?;
    }
    process.add_descriptor(accepted.into_open_file(flags & O_NONBLOCK)?, flags)
}

pub fn connect(fd: i32, address: u64, length: u32) -> Result {
    let (open, socket) = socket_of(fd)?;
    if length >= 2 && u32::from(user::read::<u16>(address)?) == AF_UNSPEC {
        return socket.disconnect();
    }
    let address = read_address(socket.family, address, length)?;
    let deadline = deadline_of(&open, false);
    let was_connecting = socket.is_connecting();
    if !was_connecting {
        blocking(&open, true, deadline, || socket.connect(&address))?;
        if !socket.is_connecting() {
            return Ok(());
        }
        require(!open.has_flag(O_NONBLOCK), EINPROGRESS)?;
    }
    let unfinished = if was_connecting { EALREADY } else { EINPROGRESS };
    blocking(&open, true, deadline, || socket.finish_connecting())
        .map_err(|errno| if errno == EAGAIN { unfinished } else { errno })
}

pub fn shutdown(fd: i32, how: u32) -> Result {
    let (_, socket) = socket_of(fd)?;
    require(how <= SHUT_RDWR, EINVAL)?;
    socket.shut_down(how != SHUT_WR, how != SHUT_RD)
}

pub fn getsockname(fd: i32, address: u64, length: u64) -> Result {
    let (_, socket) = socket_of(fd)?;
    write_sized(address, length, &socket.local_address().encode(socket.family))
}

pub fn getpeername(fd: i32, address: u64, length: u64) -> Result {
    let (_, socket) = socket_of(fd)?;
    write_sized(address, length, &socket.remote_address()?.encode(socket.family))
}

pub fn getsockopt(fd: i32, level: u32, name: u32, out: u64, length: u64) -> Result {
    let mut value = socket_of(fd)?.1.option(level, name)?;
    value.truncate(user::read::<u32>(length)? as usize);
    write_sized(out, length, &value)
}

pub fn setsockopt(fd: i32, level: u32, name: u32, value: u64, length: i32) -> Result {
    let (_, socket) = socket_of(fd)?;
    require(length >= 0, EINVAL)?;
    socket.set_option(level, name, &user::read_bytes(value, MAX_OPTION.min(length as usize))?)
}
