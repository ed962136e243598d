//! `wasi:sockets/ip-name-lookup`

use super::types::{ErrorCode, IpAddress, Result};
use crate::app::{App, Handle, Interface, Kind, Resource, define};
use crate::poll::Pollable;
use alloc::collections::VecDeque;
use alloc::string::String;
use core::cell::RefCell;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use pico_os::Errno;
use pico_os::services::hosts;
use wasmtime::component::Linker;

/// What the URL standard forbids in a host's name, beside spaces and control characters.
const FORBIDDEN: &str = "#%/:<>?@[\\]^|";

/// The outcome of a lookup, which is over before the app has its handle.
struct Addresses(RefCell<Result<VecDeque<IpAddr>>>);

impl Resource for Addresses {
    const KIND: Kind = Kind::Addresses;
}

pub fn link(linker: &mut Linker<App>) -> wasmtime::Result<()> {
    let mut names = Interface::new(linker, "wasi:sockets/ip-name-lookup")?;
    define!(names, |app| {
        "resolve-addresses"(_network: Handle, name: String) -> Result<Handle> => match look_up(app, &name) {
            Err(ErrorCode::InvalidArgument) => Err(ErrorCode::InvalidArgument),
            outcome => Ok(app.add(Addresses(RefCell::new(outcome)))),
        };
    });
    names.resource("resolve-address-stream", Kind::Addresses)?;
    define!(names, |app| {
        "resolve-next-address"(this: Handle) -> Result<Option<IpAddress>> =>
            match &mut *app.get::<Addresses>(&this).0.borrow_mut() {
                Ok(addresses) => Ok(addresses.pop_front().map(IpAddress::from)),
                Err(error) => Err(*error),
            };
        "subscribe"(_this: Handle) -> Handle => app.add(Pollable::Deadline(0));
    });
    Ok(())
}

fn look_up(app: &mut App, name: &str) -> Result<VecDeque<IpAddr>> {
    let bracketed = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    if let Ok(address) = bracketed.unwrap_or(name).parse::<IpAddr>() {
        return Ok([address].into());
    }
    // It may mean a listener in the container, which needs no network.
    if name.eq_ignore_ascii_case("localhost") {
        return Ok([Ipv4Addr::LOCALHOST.into()].into());
    }
    if name.is_empty() || name.contains(|letter: char| letter <= ' ' || FORBIDDEN.contains(letter)) {
        return Err(ErrorCode::InvalidArgument);
    }
    match hosts::look_up(&app.process.services, name) {
        Ok(addresses) => {
            Ok(addresses.into_iter().map(|address| Ipv6Addr::from(address).to_canonical()).collect())
        }
        Err(Errno::NOENT) => Err(ErrorCode::NameUnresolvable),
        Err(Errno::INVAL | Errno::NAMETOOLONG) => Err(ErrorCode::InvalidArgument),
        Err(Errno::ACCES) => Err(ErrorCode::AccessDenied),
        Err(Errno::NETUNREACH) => Err(ErrorCode::PermanentResolverFailure),
        Err(_) => Err(ErrorCode::TemporaryResolverFailure),
    }
}
