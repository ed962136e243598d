//! smoltcp's view of the switch: one packet in, or one out.

use alloc::vec::Vec;
use pico_abi::Header;
use smoltcp::phy::{ChecksumCapabilities, Device, DeviceCapabilities, Medium, RxToken, TxToken};
use smoltcp::time::Instant;
use smoltcp::wire::TcpPacket;

/// Room for a packet that the switch has yet to take.
#[derive(Default)]
pub struct Slot {
    bytes: Vec<u8>,
    length: usize,
}

pub struct Wire<'a> {
    pub incoming: Option<&'a [u8]>,
    pub outgoing: &'a mut Slot,
}

pub struct Incoming<'a>(&'a [u8]);

impl Slot {
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Returns whether there was a packet. It stays if `send` fails.
    pub fn flush<E>(&mut self, send: &mut impl FnMut(&[u8]) -> Result<(), E>) -> Result<bool, E> {
        if !self.is_empty() {
            send(&self.bytes[..self.length])?;
        }
        Ok(core::mem::take(&mut self.length) > 0)
    }
}

impl Device for Wire<'_> {
    type RxToken<'a>
        = Incoming<'a>
    where
        Self: 'a;
    type TxToken<'a>
        = &'a mut Slot
    where
        Self: 'a;

    fn receive(&mut self, _: Instant) -> Option<(Incoming<'_>, &mut Slot)> {
        Some((Incoming(self.incoming.take()?), self.outgoing))
    }

    fn transmit(&mut self, _: Instant) -> Option<&mut Slot> {
        self.outgoing.is_empty().then_some(self.outgoing)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ip, u16::MAX.into());
        capabilities.checksum = ChecksumCapabilities::ignored();
        capabilities
    }
}

impl RxToken for Incoming<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(self.0)
    }
}

impl TxToken for &mut Slot {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        if self.bytes.len() < length {
            self.bytes.resize(length, 0);
        }
        self.length = length;
        let filled = fill(&mut self.bytes[..length]);
        // A scaled window is rounded down, so its edge can move back, and smoltcp drops what it had allowed. With
        // nothing ever sent twice, the peer must stay one unit short of that edge.
        if let Some(Ok(mut segment)) =
            self.bytes.get_mut(size_of::<Header>()..length).map(TcpPacket::new_checked)
            && !segment.syn()
        {
            segment.set_window_len(segment.window_len().saturating_sub(1));
        }
        filled
    }
}
