//! Opens the host's sockets. Every one passes the policy here, by the very address that it is given.

use crate::Policy;
use pico_ip::{Cause, Protocol};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

/// It doesn't block, and for TCP it is still connecting.
pub fn connect(policy: &Policy, protocol: Protocol, to: SocketAddr) -> Result<OwnedFd, Cause> {
    policy.allows(to.ip()).then_some(()).ok_or(Cause::Forbidden)?;
    let family = if to.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let kind = if protocol == Protocol::Tcp { SocketType::STREAM } else { SocketType::DGRAM };
    let connected = net::socket_with(family, kind, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)
        .and_then(|socket| match net::connect(&socket, &to) {
            Ok(()) | Err(Errno::INPROGRESS) => Ok(socket),
            Err(errno) => Err(errno),
        });
    connected.map_err(|errno| cause(&errno.into()))
}

pub fn cause(error: &io::Error) -> Cause {
    match Errno::from_io_error(error) {
        Some(Errno::CONNREFUSED | Errno::CONNRESET) => Cause::NotListening,
        Some(Errno::ACCESS | Errno::PERM) => Cause::Forbidden,
        Some(Errno::HOSTUNREACH | Errno::TIMEDOUT) => Cause::NoAnswer,
        Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM) => Cause::TooMany,
        _ => Cause::NoRoute,
    }
}
