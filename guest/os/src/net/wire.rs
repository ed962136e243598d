//! The container's link to the switch: its address, its ports, and the packets that wait for room.

use super::loopback;
use crate::{Errno, Result};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use pico_abi::{Address, BufferId, Error, Header, Ready};
use pico_ip::{Cause, Packet};
use pico_services::network::Endpoint;
use pico_sys::calls;

/// The most refusals that wait for room.
const MAX_BACKLOG: usize = 256;
/// Ports from here up are given to sockets that ask for none.
pub const FIRST_EPHEMERAL_PORT: u16 = 49152;

#[derive(Default)]
pub struct Wire {
    address: Address,
    backlog: VecDeque<Vec<u8>>,
    /// What the container has sent to itself. The windows of its connections bound it.
    inside: VecDeque<Vec<u8>>,
    is_blocked: bool,
    last_port: u16,
}

impl Wire {
    /// Starts afresh at a new container's address.
    pub fn reset(&mut self, address: Address) {
        *self = Self { address, last_port: self.last_port, ..Self::default() };
    }

    /// Whether some packet waits for room on the switch.
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    /// Sends the backlog if room has come. Returns whether it has.
    pub fn try_unblock(&mut self) -> bool {
        if !self.is_blocked || calls::wait(Ready::ROOM, 0) == 0 {
            return false;
        }
        self.is_blocked = false;
        for packet in core::mem::take(&mut self.backlog) {
            self.send_or_queue(packet);
        }
        true
    }

    pub fn send(&mut self, packet: &[u8], buffer: BufferId) -> core::result::Result<(), Error> {
        if Header::parse(packet).is_some_and(|(header, _)| loopback::is_loopback(header.source.0)) {
            self.inside.push_back(packet.into());
            return Ok(());
        }
        let sent = calls::send(packet, buffer);
        if sent == Err(Error::Full) {
            self.is_blocked = true;
        }
        sent
    }

    /// Takes the next packet that the container has sent to itself.
    pub fn take_inside(&mut self) -> Option<Vec<u8>> {
        self.inside.pop_front()
    }

    /// For a packet that no connection would send again.
    pub fn send_or_queue(&mut self, packet: Vec<u8>) {
        if self.send(&packet, BufferId::NONE) == Err(Error::Full) && self.backlog.len() < MAX_BACKLOG {
            self.backlog.push_back(packet);
        }
    }

    pub fn refuse(&mut self, packet: &Packet<'_>, cause: Cause) {
        if let Some(refusal) = packet.refusal(cause) {
            self.send_or_queue(refusal);
        }
    }

    pub fn endpoint(&self, port: u16) -> Endpoint {
        Endpoint { address: self.address.0, port }
    }

    /// Returns this container's endpoint at the port asked for, or for 0 at any that `is_free`.
    pub fn claim(&mut self, port: u16, is_free: impl Fn(Endpoint) -> bool) -> Result<Endpoint> {
        if port != 0 {
            let endpoint = self.endpoint(port);
            return if is_free(endpoint) { Ok(endpoint) } else { Err(Errno::ADDRINUSE) };
        }
        for _ in FIRST_EPHEMERAL_PORT..=u16::MAX {
            self.last_port = self.last_port.wrapping_add(1).max(FIRST_EPHEMERAL_PORT);
            let endpoint = self.endpoint(self.last_port);
            if is_free(endpoint) {
                return Ok(endpoint);
            }
        }
        Err(Errno::ADDRINUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_for_a_port_wraps_within_the_ephemeral_range() {
        let mut wire = Wire { last_port: u16::MAX - 1, ..Wire::default() };
        let claimed = wire.claim(0, |endpoint| endpoint.port != u16::MAX);
        assert_eq!(claimed.map(|endpoint| endpoint.port), Ok(FIRST_EPHEMERAL_PORT));
    }

    #[test]
    fn no_port_is_given_when_all_are_taken() {
        for port in [0, 80] {
            assert_eq!(Wire::default().claim(port, |_| false).err(), Some(Errno::ADDRINUSE));
        }
    }
}
