//! The packets that wait for one receiver: a bounded queue for each sender, served in turn.

use crate::PortId;
use pico_abi::Envelope;
use std::collections::VecDeque;
use std::fs::File;

/// What one sender may have waiting at one receiver.
const MAX_PACKETS: usize = 64;
const MAX_BYTES: usize = 256 << 10;

pub struct Parcel {
    pub envelope: Envelope,
    pub packet: Vec<u8>,
    pub file: Option<File>,
}

struct Lane {
    sender: PortId,
    parcels: VecDeque<Parcel>,
    bytes: usize,
    /// Whether the sender was refused, and waits to hear of room.
    refused: bool,
}

impl Lane {
    fn is_full(&self) -> bool {
        self.parcels.len() >= MAX_PACKETS || self.bytes >= MAX_BYTES
    }
}

/// Holds only lanes that are not empty; the front one goes next.
#[derive(Default)]
pub struct Queue(VecDeque<Lane>);

impl Queue {
    /// Whether `sender` may add a parcel. If not, `pop` will name it when it may.
    pub fn admits(&mut self, sender: PortId) -> bool {
        let Some(lane) = self.0.iter_mut().find(|lane| lane.sender == sender) else { return true };
        lane.refused = lane.is_full();
        !lane.refused
    }

    pub fn push(&mut self, sender: PortId, parcel: Parcel) {
        let index = self.0.iter().position(|lane| lane.sender == sender).unwrap_or_else(|| {
            self.0.push_back(Lane { sender, parcels: VecDeque::new(), bytes: 0, refused: false });
            self.0.len() - 1
        });
        self.0[index].bytes += parcel.packet.len();
        self.0[index].parcels.push_back(parcel);
    }

    pub fn front(&self) -> Option<&Parcel> {
        self.0.front()?.parcels.front()
    }

    /// Drops the front parcel, and returns its sender if that should now be told of room.
    pub fn pop(&mut self) -> Option<PortId> {
        let mut lane = self.0.pop_front()?;
        lane.bytes -= lane.parcels.pop_front()?.packet.len();
        let wake = (lane.refused && !lane.is_full()).then_some(lane.sender);
        lane.refused &= wake.is_none();
        if !lane.parcels.is_empty() {
            self.0.push_back(lane);
        }
        wake
    }

    pub fn refused_senders(&self) -> impl Iterator<Item = PortId> {
        self.0.iter().filter(|lane| lane.refused).map(|lane| lane.sender)
    }
}
