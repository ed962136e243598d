//! What has been sent to a socket from inside the container, and has yet to be read.

use super::Address;
use crate::contents::read_from;
use crate::fs::OpenFile;
use crate::process::Pid;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use alloc::vec::Vec;

pub const CAPACITY: usize = 208 << 10;
/// What each message counts for, beside its bytes.
const OVERHEAD: usize = 256;
/// A stream's writes are joined up to this size.
const MAX_JOINED: usize = 32 << 10;

/// What comes with some bytes.
#[derive(Clone, Default)]
pub struct Envelope {
    pub from: Option<Address>,
    pub files: Vec<Rc<OpenFile>>,
    pub sender: Pid,
    pub ip_header: IpHeader,
}

/// The fields of a datagram's IPv6 header that a program may set and read.
#[derive(Clone, Copy)]
pub struct IpHeader {
    pub hop_limit: i32,
    pub traffic_class: i32,
}

impl Default for IpHeader {
    fn default() -> Self {
        Self { hop_limit: 64, traffic_class: 0 }
    }
}

#[derive(Default)]
pub struct Received {
    /// How many bytes were copied, and how many the message had.
    pub count: usize,
    pub length: usize,
    pub envelope: Envelope,
}

struct Message {
    bytes: Vec<u8>,
    /// How many of them a stream has read.
    read: usize,
    envelope: Envelope,
}

#[derive(Default)]
pub struct Inbox {
    messages: VecDeque<Message>,
    unread: usize,
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    pub fn room(&self) -> usize {
        CAPACITY.saturating_sub(self.unread + self.messages.len() * OVERHEAD)
    }

    pub fn unread(&self) -> usize {
        self.unread
    }

    pub fn next_length(&self) -> usize {
        self.messages.front().map_or(0, |message| message.bytes.len())
    }

    pub fn push_message(&mut self, bytes: &[u8], envelope: Envelope) {
        self.unread += bytes.len();
        self.messages.push_back(Message { bytes: bytes.into(), read: 0, envelope });
    }

    pub fn push_stream(&mut self, bytes: &[u8], envelope: Envelope) {
        match self.messages.back_mut() {
            Some(last)
                if last.envelope.files.is_empty()
                    && envelope.files.is_empty()
                    && last.envelope.sender == envelope.sender
                    && last.bytes.len() + bytes.len() <= MAX_JOINED =>
            {
                last.bytes.extend_from_slice(bytes);
                self.unread += bytes.len();
            }
            _ => self.push_message(bytes, envelope),
        }
    }

    /// What doesn't fit of the message is lost, unless it is only peeked at.
    pub fn take_message(&mut self, out: &mut [u8], is_peek: bool) -> Option<Received> {
        let message = self.messages.front()?;
        let length = message.bytes.len();
        let received =
            Received { count: read_from(&message.bytes, 0, out), length, envelope: message.envelope.clone() };
        if !is_peek {
            self.messages.pop_front();
            self.unread -= length;
        }
        Some(received)
    }

    /// It stops after bytes that came with files, so that those can be told apart.
    pub fn take_stream(&mut self, out: &mut [u8], is_peek: bool) -> Option<Received> {
        let mut received = Received::default();
        received.envelope.sender = self.messages.front()?.envelope.sender;
        for message in &mut self.messages {
            if received.count == out.len() || !received.envelope.files.is_empty() {
                break;
            }
            let count = read_from(&message.bytes, message.read as u64, &mut out[received.count..]);
            received.count += count;
            received.envelope.files.clone_from(&message.envelope.files);
            if !is_peek {
                message.envelope.files.clear();
                message.read += count;
                self.unread -= count;
            }
        }
        while self.messages.pop_front_if(|message| message.read == message.bytes.len()).is_some() {}
        received.length = received.count;
        Some(received)
    }
}
