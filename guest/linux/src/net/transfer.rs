//! Sending and receiving.

use super::connections::{as_target, source_for};
use super::inbox::{CAPACITY, Envelope, IpHeader, Received};
use super::outside::Outside;
use super::{Address, Family, Kind, Socket, names, own_pid, resolver};
use crate::errno::*;
use core::net::SocketAddr;

const MAX_UDP: usize = 65_507;

impl Socket {
    /// Returns how many bytes it has sent: for a stream, perhaps not all.
    pub fn send(&self, bytes: &[u8], to: Option<&Address>, envelope: Envelope) -> Result<usize> {
        self.take_error()?;
        require(!self.is_done_writing.get(), EPIPE)?;
        let envelope = Envelope { sender: own_pid(), ..envelope };
        if self.kind == Kind::Datagram {
            self.send_datagram(bytes, to, envelope)?;
            return Ok(bytes.len());
        }
        require(self.is_connected(), if self.family == Family::Unix { ENOTCONN } else { EPIPE })?;
        if let Some(outside) = self.outside() {
            return outside.write(bytes);
        }
        let Some(peer) = self.peer() else {
            self.is_done_writing.set(true);
            self.notifier.notify();
            return Ok(bytes.len());
        };
        let room = peer.inbox.borrow().room();
        if self.kind == Kind::Packets {
            require(bytes.len() <= CAPACITY, EMSGSIZE)?;
            require(room > 0, EAGAIN)?;
            peer.deliver(bytes, envelope);
            return Ok(bytes.len());
        }
        if bytes.is_empty() {
            return Ok(0);
        }
        require(room > 0, EAGAIN)?;
        let count = room.min(bytes.len());
        peer.inbox.borrow_mut().push_stream(&bytes[..count], envelope);
        peer.notifier.notify();
        Ok(count)
    }

    pub(super) fn deliver(&self, bytes: &[u8], envelope: Envelope) {
        self.inbox.borrow_mut().push_message(bytes, envelope);
        self.notifier.notify();
    }

    fn send_datagram(&self, bytes: &[u8], to: Option<&Address>, mut envelope: Envelope) -> Result {
        let unconnected = if self.family == Family::Unix { ENOTCONN } else { EDESTADDRREQ };
        let target = as_target(&to.cloned().or_else(|| self.remote.borrow().clone()).ok_or(unconnected)?);
        if let Some(target) = target.ip() {
            return self.send_udp(bytes, target, envelope.ip_header);
        }
        require(bytes.len() <= CAPACITY, EMSGSIZE)?;
        let receiver =
            if to.is_some() { names::find(self.kind, &target)? } else { self.peer().ok_or(ECONNREFUSED)? };
        require(receiver.peer().is_none_or(|peer| core::ptr::eq(&*peer, self)), EPERM)?;
        if receiver.inbox.borrow().room() == 0 {
            receiver.notifier.subscribe();
            return Err(EAGAIN);
        }
        envelope.from = Some(self.local_address()).filter(|address| *address != Address::Unnamed);
        receiver.deliver(bytes, envelope);
        Ok(())
    }

    fn send_udp(&self, bytes: &[u8], target: SocketAddr, ip_header: IpHeader) -> Result {
        require(bytes.len() <= MAX_UDP, EMSGSIZE)?;
        require(target.port() != 0, EINVAL)?;
        self.bind_to_any_port()?;
        if target == resolver::ADDRESS {
            return resolver::ask(&self.shared()?, bytes);
        }
        if let Ok(receiver) = names::find(self.kind, &Address::Ip(target)) {
            let mut from = self.local_address().ip().ok_or(EINVAL)?;
            if from.ip().is_unspecified() {
                from.set_ip(source_for(target.ip()));
            }
            receiver.take_udp(bytes, from, ip_header);
            return Ok(());
        }
        if self.outside().is_none() {
            self.outside.replace(Some(Outside::datagrams(&self.shared()?)?));
        }
        match self.outside().ok_or(EIO)?.send_to(target, bytes) {
            // To the program, nothing listens there.
            Err(ENETUNREACH | EACCES) if target.ip().is_loopback() => {
                self.error.set(self.is_connected().then_some(ECONNREFUSED));
                self.notifier.notify();
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// A datagram that finds no room, or that a connected socket didn't ask for, is dropped.
    fn take_udp(&self, bytes: &[u8], from: SocketAddr, ip_header: IpHeader) {
        let from = Address::Ip(from);
        let is_wanted = self.remote.borrow().as_ref().is_none_or(|remote| *remote == from);
        if is_wanted && self.inbox.borrow().room() > 0 {
            self.deliver(bytes, Envelope { from: Some(from), ip_header, ..Envelope::default() });
        }
    }

    /// Moves datagrams from the network to the inbox, until that has one.
    fn fetch_udp(&self) -> Result {
        while let Some(outside) = self.outside().filter(|_| self.inbox.borrow().is_empty()) {
            match outside.receive() {
                Ok((from, bytes)) => self.take_udp(&bytes, from, IpHeader::default()),
                Err(EAGAIN) => break,
                // Only a connected socket hears of a refusal.
                Err(errno) => require(!self.is_connected(), errno)?,
            }
        }
        Ok(())
    }

    pub fn receive(&self, out: &mut [u8], is_peek: bool) -> Result<Received> {
        if self.kind == Kind::Datagram {
            self.fetch_udp()?;
        } else if let Some(outside) = self.outside() {
            self.take_error()?;
            let count = outside.read(out, is_peek)?;
            return Ok(Received { count, length: count, ..Received::default() });
        }
        let mut inbox = self.inbox.borrow_mut();
        let taken = if self.kind == Kind::Stream {
            inbox.take_stream(out, is_peek)
        } else {
            inbox.take_message(out, is_peek)
        };
        drop(inbox);
        if let Some(received) = taken {
            // A sender may be waiting for room.
            self.peer().inspect(|peer| peer.notifier.notify());
            if self.kind == Kind::Datagram {
                self.notifier.notify();
            }
            return Ok(received);
        }
        self.take_error()?;
        let is_unconnected = self.kind != Kind::Datagram && !self.is_connected();
        require(!is_unconnected, if self.family == Family::Unix { EINVAL } else { ENOTCONN })?;
        if self.is_done_reading.get() { Ok(Received::default()) } else { Err(EAGAIN) }
    }

    pub(super) fn unread(&self) -> Result<usize> {
        match self.outside() {
            _ if self.kind == Kind::Datagram => {
                self.fetch_udp()?;
                Ok(self.inbox.borrow().next_length())
            }
            Some(outside) => Ok(outside.read(&mut alloc::vec![0; MAX_UDP], true).unwrap_or(0)),
            None => Ok(self.inbox.borrow().unread()),
        }
    }
}
