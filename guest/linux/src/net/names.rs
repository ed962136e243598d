//! Which socket has which address. All of these are private to the container.

use super::{Address, Family, Kind, Socket};
use crate::errno::*;
use crate::fs::{self, Follow, Node};
use crate::process::table;
use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::net::{IpAddr, SocketAddr};
use core::ops::Range;
use linux_raw_sys::general::{S_IFSOCK, W_OK};
use pico_os::Local;

const EPHEMERAL: Range<u16> = 32768..61000;

static NAMES: Local<Names> =
    Local::new(Names { abstract_names: BTreeMap::new(), ports: BTreeMap::new(), next_port: EPHEMERAL.start });

struct Names {
    abstract_names: BTreeMap<(Kind, Vec<u8>), Weak<Socket>>,
    ports: BTreeMap<(Kind, u16), Vec<Weak<Socket>>>,
    next_port: u16,
}

/// Whether an address means this container.
pub fn is_own(ip: IpAddr) -> bool {
    ip.is_loopback() || ip.is_unspecified()
}

fn working_folder() -> Result<Rc<Node>> {
    table::try_current()
        .map_or_else(fs::lookup::root, |thread| Ok(thread.process.folders.working.borrow().clone()))
}

/// Returns the address that the socket has been given.
pub fn bind(socket: &Rc<Socket>, address: Address) -> Result<Address> {
    match address {
        Address::Path(path) => {
            let umask = table::try_current().map_or(0, |thread| thread.process.folders.umask.get());
            let place = fs::lookup::place(&working_folder()?, &path)?;
            let node = fs::names::create_special(&place, S_IFSOCK | 0o777 & !umask);
            node.map_err(|errno| if errno == EEXIST { EADDRINUSE } else { errno })?.inode.attach(socket);
            Ok(Address::Path(path))
        }
        Address::Unnamed => loop {
            let number = u32::from_le_bytes(crate::random::bytes()) >> 12;
            if let Ok(address) = bind(socket, Address::Abstract(alloc::format!("{number:05x}").into())) {
                return Ok(address);
            }
        },
        Address::Abstract(name) => NAMES.with(|names| {
            let key = (socket.kind, name.clone());
            require(!names.abstract_names.contains_key(&key), EADDRINUSE)?;
            names.abstract_names.insert(key, Rc::downgrade(socket));
            Ok(Address::Abstract(name))
        }),
        Address::Ip(mut address) => {
            require(is_own(address.ip()), EADDRNOTAVAIL)?;
            if address.port() == 0 {
                address.set_port(free_port(socket.kind)?);
            }
            let clashes = |other: &Rc<Socket>| {
                let overlaps =
                    other.takes(address.ip()) || other.ip().is_some_and(|ip| takes(socket, address.ip(), ip));
                overlaps && !socket.may_share_port_with(other)
            };
            require(!on_port(socket.kind, address.port()).iter().any(clashes), EADDRINUSE)?;
            NAMES.with(|names| {
                names.ports.entry((socket.kind, address.port())).or_default().push(Rc::downgrade(socket))
            });
            Ok(Address::Ip(address))
        }
    }
}

/// Call it as a socket that was bound is dropped.
pub fn unbind(kind: Kind, address: &Address) {
    NAMES.with(|names| match address {
        Address::Abstract(name) => _ = names.abstract_names.remove(&(kind, name.clone())),
        Address::Ip(address) => {
            let key = (kind, address.port());
            let sockets = names.ports.entry(key).or_default();
            sockets.retain(|socket| socket.strong_count() > 0);
            if sockets.is_empty() {
                names.ports.remove(&key);
            }
        }
        Address::Unnamed | Address::Path(_) => {}
    });
}

fn free_port(kind: Kind) -> Result<u16> {
    NAMES.with(|names| {
        for _ in EPHEMERAL {
            let port = names.next_port;
            names.next_port = if port + 1 < EPHEMERAL.end { port + 1 } else { EPHEMERAL.start };
            if !names.ports.contains_key(&(kind, port)) {
                return Ok(port);
            }
        }
        Err(EADDRINUSE)
    })
}

fn on_port(kind: Kind, port: u16) -> Vec<Rc<Socket>> {
    NAMES.with(|names| {
        names.ports.get(&(kind, port)).into_iter().flatten().filter_map(Weak::upgrade).collect()
    })
}

/// Whether a socket that is bound to `bound` takes what is sent to `target`.
fn takes(socket: &Socket, bound: IpAddr, target: IpAddr) -> bool {
    let has_family = bound.is_ipv4() == target.is_ipv4()
        || socket.family == Family::Ipv6 && bound.is_ipv6() && !socket.is_ipv6_only();
    bound == target || bound.is_unspecified() && has_family
}

impl Socket {
    fn ip(&self) -> Option<IpAddr> {
        Some(self.local_address().ip()?.ip())
    }

    fn takes(&self, target: IpAddr) -> bool {
        self.ip().is_some_and(|bound| takes(self, bound, target))
    }
}

/// Returns the socket in the container that takes what is sent to an address.
pub fn find(kind: Kind, address: &Address) -> Result<Rc<Socket>> {
    let found = match address {
        Address::Unnamed => return Err(EINVAL),
        Address::Path(path) => {
            let node = fs::lookup::find(&working_folder()?, path, Follow::Yes)?;
            node.inode.check_access(W_OK)?;
            node.inode.attached::<Socket>()
        }
        Address::Abstract(name) => {
            NAMES.with(|names| names.abstract_names.get(&(kind, name.clone()))?.upgrade())
        }
        Address::Ip(address) => find_port(kind, *address),
    };
    let socket = found.ok_or(ECONNREFUSED)?;
    require(socket.kind == kind, EPROTOTYPE)?;
    Ok(socket)
}

fn find_port(kind: Kind, address: SocketAddr) -> Option<Rc<Socket>> {
    let is_it =
        |socket: &Rc<Socket>| socket.takes(address.ip()) && (kind == Kind::Datagram || socket.is_listening());
    on_port(kind, address.port()).into_iter().rfind(is_it).filter(|_| is_own(address.ip()))
}
