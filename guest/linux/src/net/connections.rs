//! Binding, listening, connecting and shutting down.

use super::outside::Outside;
use super::{Address, Backlog, Family, Kind, Socket, names, own_pid};
use crate::errno::*;
use crate::repeatable;
use alloc::collections::VecDeque;
use alloc::rc::{Rc, Weak};
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

pub const MAX_BACKLOG: usize = 4096;
/// What a socket that is connected to the network gives as its own address. The real one is the host's secret.
const OWN_IPV4: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);
const OWN_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 0x15);

/// Returns the address from which this container reaches another.
pub(super) fn source_for(target: IpAddr) -> IpAddr {
    match (target.is_ipv4(), names::is_own(target)) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (true, false) => OWN_IPV4.into(),
        (false, false) => OWN_IPV6.into(),
    }
}

/// To send to the unspecified address is to send to this machine.
pub(super) fn as_target(address: &Address) -> Address {
    match address.ip() {
        Some(to) if to.ip().is_unspecified() => Address::Ip(SocketAddr::new(source_for(to.ip()), to.port())),
        _ => address.clone(),
    }
}

impl Socket {
    pub fn pair(kind: Kind) -> [Rc<Self>; 2] {
        let pair = [Self::new(Family::Unix, kind), Self::new(Family::Unix, kind)];
        pair[0].join(&pair[1], own_pid());
        pair[1].join(&pair[0], own_pid());
        pair
    }

    fn join(&self, peer: &Rc<Self>, peer_pid: i32) {
        self.remote.replace(Some(peer.local_address()));
        self.peer.replace(Rc::downgrade(peer));
        self.peer_pid.set(peer_pid);
    }

    pub fn bind(&self, address: Address) -> Result {
        require(!self.is_bound.get() && (self.family == Family::Unix || !self.is_connected()), EINVAL)?;
        let address = names::bind(&self.shared()?, address)?;
        self.bound.replace(address.clone());
        self.local.replace(address);
        self.is_bound.set(true);
        Ok(())
    }

    pub(super) fn bind_to_any_port(&self) -> Result {
        if self.is_bound.get() || self.family == Family::Unix {
            Ok(())
        } else {
            self.bind(self.family.unbound())
        }
    }

    pub fn listen(&self, limit: usize) -> Result {
        require(self.kind != Kind::Datagram, EOPNOTSUPP)?;
        require(!self.is_connected(), EINVAL)?;
        self.bind_to_any_port()?;
        require(self.is_bound.get(), EINVAL)?;
        if !self.is_listening()
            && !self.has_option(linux_raw_sys::net::SO_REUSEPORT)
            && self.family != Family::Unix
        {
            require(names::find(self.kind, &self.local_address()).is_err(), EADDRINUSE)?;
        }
        let mut backlog = self.backlog.borrow_mut();
        let backlog = backlog.get_or_insert_with(|| Backlog {
            waiting: VecDeque::new(),
            limit: 0,
            listener: own_pid(),
        });
        // TCP would try again until there was room, so here there always is.
        backlog.limit = if self.family == Family::Unix { limit.min(MAX_BACKLOG) } else { MAX_BACKLOG };
        Ok(())
    }

    pub fn accept(&self) -> Result<Rc<Self>> {
        require(self.kind != Kind::Datagram, EOPNOTSUPP)?;
        let accepted = self.backlog.borrow_mut().as_mut().ok_or(EINVAL)?.waiting.pop_front().ok_or(EAGAIN)?;
        self.notifier.notify();
        Ok(accepted)
    }

    /// Starts to connect. For TCP, [`finish_connecting`](Self::finish_connecting) then tells how that has gone.
    pub fn connect(&self, address: &Address) -> Result {
        let address = as_target(address);
        if self.kind == Kind::Datagram {
            return self.set_destination(address);
        }
        require(!self.is_listening(), if self.family == Family::Unix { EINVAL } else { EISCONN })?;
        require(!self.is_connected(), EISCONN)?;
        if let Some(to) = address.ip() {
            self.take_source_for(to)?;
        }
        let listener = names::find(self.kind, &address);
        if listener.is_err() && address.ip().is_some() {
            repeatable::before_unrepeatable()?;
        }
        match (listener, address.ip()) {
            (Ok(listener), _) => self.connect_inside(&listener, address)?,
            (Err(errno), None) => return Err(errno),
            (Err(_), Some(to)) => match Outside::stream(&self.shared()?, to) {
                Ok(outside) => {
                    self.outside.replace(Some(outside));
                    self.remote.replace(Some(address));
                }
                Err(errno) => self.error.set(Some(refusal(to, errno))),
            },
        }
        self.is_connecting.set(self.family != Family::Unix);
        self.notifier.notify();
        Ok(())
    }

    pub fn is_connecting(&self) -> bool {
        self.is_connecting.get()
    }

    /// Fails with `EAGAIN` while the connection is on its way.
    pub fn finish_connecting(&self) -> Result {
        if self.outside().is_some_and(|outside| outside.outcome() == Err(EAGAIN)) {
            return Err(EAGAIN);
        }
        let outcome = self.take_error();
        self.is_connecting.set(false);
        outcome.and(require(self.is_connected(), ECONNABORTED))
    }

    /// Gives the error that the program has yet to hear of, once.
    pub(super) fn take_error(&self) -> Result {
        if self.is_connecting.get()
            && let Some(outside) = self.outside()
            && let Err(errno) = outside.outcome()
            && errno != EAGAIN
        {
            self.outside.take();
            self.is_connecting.set(false);
            let to = self.remote.take().and_then(|address| address.ip());
            return Err(to.map_or(errno, |to| refusal(to, errno)));
        }
        self.error.take().map_or(Ok(()), Err)
    }

    fn take_source_for(&self, to: SocketAddr) -> Result {
        self.bind_to_any_port()?;
        if let Address::Ip(local) = &mut *self.local.borrow_mut()
            && local.ip().is_unspecified()
        {
            local.set_ip(source_for(to.ip()));
        }
        Ok(())
    }

    fn connect_inside(&self, listener: &Self, address: Address) -> Result {
        let mut backlog = listener.backlog.borrow_mut();
        let backlog = backlog.as_mut().ok_or(ECONNREFUSED)?;
        if backlog.waiting.len() > backlog.limit {
            listener.notifier.subscribe();
            return Err(EAGAIN);
        }
        let server = Self::new(listener.family, self.kind);
        server.local.replace(if self.family == Family::Unix { listener.local_address() } else { address });
        server.options.replace(listener.options.borrow().clone());
        server.join(&self.shared()?, own_pid());
        self.join(&server, backlog.listener);
        backlog.waiting.push_back(server);
        listener.notifier.notify();
        Ok(())
    }

    fn set_destination(&self, address: Address) -> Result {
        match address.ip() {
            Some(to) => {
                self.take_source_for(to)?;
                self.remote.replace(Some(address));
            }
            None => self.join(&names::find(self.kind, &address)?, 0),
        }
        Ok(())
    }

    /// Lets a datagram socket hear from anyone again.
    pub fn disconnect(&self) -> Result {
        require(self.kind == Kind::Datagram, EAFNOSUPPORT)?;
        self.remote.take();
        self.local.replace(self.bound.borrow().clone());
        self.peer.replace(Weak::new());
        Ok(())
    }

    pub fn shut_down(&self, reading: bool, writing: bool) -> Result {
        if self.family != Family::Unix && reading && self.backlog.take().is_some() {
            self.notifier.notify();
            return Ok(());
        }
        require(self.is_connected() || self.family == Family::Unix, ENOTCONN)?;
        self.is_done_reading.update(|is_done| is_done || reading);
        self.is_done_writing.update(|is_done| is_done || writing);
        self.notifier.notify();
        if self.kind == Kind::Datagram {
            return Ok(());
        }
        if let Some(peer) = self.peer() {
            peer.is_done_reading.update(|is_done| is_done || writing);
            peer.is_done_writing.update(|is_done| is_done || reading && self.family == Family::Unix);
            peer.notifier.notify();
        }
        self.outside().map_or(Ok(()), |outside| outside.shut_down(reading, writing))
    }

    /// Tells the other end of a connection that this one has closed.
    pub(super) fn leave_peer(&self) {
        let Some(peer) = self.peer().filter(|_| self.kind != Kind::Datagram) else { return };
        let is_reset =
            !self.inbox.borrow().is_empty() || self.family != Family::Unix && self.lingers_for_no_time();
        peer.is_done_reading.set(true);
        if is_reset {
            peer.error.set(Some(ECONNRESET));
        }
        // Over TCP, the other end learns only from its next write that nobody is reading.
        if is_reset || self.family == Family::Unix {
            peer.is_done_writing.set(true);
        }
        peer.notifier.notify();
    }
}

/// A loopback port that the app may not reach on the host is, to the program, one where nothing listens.
fn refusal(to: SocketAddr, errno: Errno) -> Errno {
    if to.ip().is_loopback() && matches!(errno, ENETUNREACH | EACCES) { ECONNREFUSED } else { errno }
}
