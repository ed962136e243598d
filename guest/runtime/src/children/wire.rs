//! What a parent and its child say to each other: bare packets, each with two numbers and some bytes.

use crate::space;
use alloc::vec::Vec;
use pico_abi::{Access, Address, BufferId, Envelope, Error, Header, Source};
use pico_services::MAX_TAIL;
use pico_sys::calls;
use zerocopy::{FromBytes, IntoBytes};

/// For experiments and private use (RFC 4727).
const PROTOCOL: u8 = 253;

/// To a child, the numbers are a function and a limit on memory. From it, the first is an outcome.
pub type Numbers = [u64; 2];

pub enum Bytes {
    Inline(Vec<u8>),
    /// A buffer that is held, and its length.
    Sealed(BufferId, u64),
}

pub fn send(to: Address, numbers: Numbers, bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() <= MAX_TAIL {
        return send_with(to, numbers, bytes, BufferId::NONE);
    }
    crate::net::page_in(bytes);
    let buffer = calls::seal(bytes)?;
    let sent = send_with(to, numbers, &[], buffer);
    calls::release(buffer);
    sent
}

pub fn send_with(to: Address, numbers: Numbers, bytes: &[u8], buffer: BufferId) -> Result<(), Error> {
    let header = Header::new(super::address(), to, PROTOCOL, (size_of::<Numbers>() + bytes.len()) as u16);
    pico_sys::send_patiently(&[header.as_bytes(), numbers.as_bytes(), bytes].concat(), buffer)
}

/// The result owns the packet's buffer.
pub fn parse(packet: &[u8], envelope: &Envelope) -> Option<(Numbers, Bytes)> {
    let (_, payload) = Header::parse(packet).filter(|(header, _)| header.next_header == PROTOCOL)?;
    let (numbers, bytes) = Numbers::read_from_prefix(payload).ok()?;
    let sealed = envelope.sealed().map(|buffer| Bytes::Sealed(buffer, envelope.buffer_length));
    Some((numbers, sealed.unwrap_or_else(|| Bytes::Inline(bytes.into()))))
}

impl Bytes {
    pub fn len(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Sealed(_, length) => *length,
        }
    }

    /// `out` is as long as they are.
    pub fn copy_to(&self, out: &mut [u8]) -> Result<(), Error> {
        match *self {
            Self::Inline(ref bytes) => out.copy_from_slice(bytes),
            Self::Sealed(buffer, length) => {
                let address = space::reserve(length)?;
                // SAFETY: the range was just reserved, and is given back once the copy is made.
                unsafe {
                    let mapped =
                        calls::map(address, length, Access::Read, (Source::Buffer, buffer, 0)).map(|()| {
                            out.copy_from_slice(core::slice::from_raw_parts(
                                address as *const u8,
                                length as usize,
                            ))
                        });
                    space::unmap(address, length).and(mapped)?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Sealed(buffer, _) = *self {
            calls::release(buffer);
        }
    }
}
