//! What a packet is for, and the two kinds that need no connection.

use alloc::vec::Vec;
use pico_abi::{Address, Header};
use pico_services::network::Endpoint;
use smoltcp::wire::{TcpPacket, UdpPacket};
use zerocopy::{FromBytes, IntoBytes};

const TCP: u8 = 6;
const ICMP: u8 = 58;
/// ICMPv6's "destination unreachable" (RFC 4443, section 3.1).
const UNREACHABLE: u8 = 1;
/// How much of a refused packet goes back: its header and its ports.
const QUOTED: usize = size_of::<Header>() + 8;

/// Two ends, as one of them sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow {
    pub local: Endpoint,
    pub remote: Endpoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Tcp,
    Udp,
}

/// Each is its ICMPv6 code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NoRoute = 0,
    Forbidden = 1,
    NoAnswer = 3,
    NotListening = 4,
    TooMany = 5,
}

/// A packet, as its receiver sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    pub flow: Flow,
    pub body: Body<'a>,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    /// A TCP segment that asks for a connection.
    Call,
    Reset,
    /// Any other TCP segment.
    Segment,
    Datagram(&'a [u8]),
    /// Something that the receiver sent was refused.
    Refusal(Protocol, Cause),
}

impl Flow {
    pub fn reversed(self) -> Self {
        Self { local: self.remote, remote: self.local }
    }

    /// `None` if the payload is too long.
    pub fn datagram(self, payload: &[u8]) -> Option<Vec<u8>> {
        let length = u16::try_from(payload.len() + 8).ok()?;
        let udp = [self.local.port, self.remote.port, length, 0].map(u16::to_be_bytes);
        Some([self.header(Header::UDP, length).as_bytes(), udp.as_flattened(), payload].concat())
    }

    /// Refuses what the remote end sent.
    pub fn refusal(self, protocol: Protocol, cause: Cause) -> Vec<u8> {
        let quoted = self.reversed().header(if protocol == Protocol::Tcp { TCP } else { Header::UDP }, 8);
        let ports = [self.remote.port, self.local.port, 0, 0].map(u16::to_be_bytes);
        let icmp = [UNREACHABLE, cause as u8, 0, 0, 0, 0, 0, 0];
        let header = self.header(ICMP, (icmp.len() + QUOTED) as u16);
        [header.as_bytes(), &icmp, quoted.as_bytes(), ports.as_flattened()].concat()
    }

    fn header(self, protocol: u8, length: u16) -> Header {
        Header::new(Address(self.local.address), Address(self.remote.address), protocol, length)
    }
}

impl<'a> Packet<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, payload) = Header::parse(bytes)?;
        let ((remote, local), body) = match header.next_header {
            TCP => {
                let segment = TcpPacket::new_checked(payload).ok()?;
                let body = match (segment.rst(), segment.syn() && !segment.ack()) {
                    (true, _) => Body::Reset,
                    (_, true) => Body::Call,
                    _ => Body::Segment,
                };
                ((segment.src_port(), segment.dst_port()), body)
            }
            Header::UDP => {
                let datagram = UdpPacket::new_checked(payload).ok()?;
                ((datagram.src_port(), datagram.dst_port()), Body::Datagram(datagram.payload()))
            }
            ICMP => parse_refusal(payload)?,
            _ => return None,
        };
        // Even for a refusal, the addresses are those that the switch checked: nobody can end another's flow.
        let flow = Flow {
            local: Endpoint { address: header.destination.0, port: local },
            remote: Endpoint { address: header.source.0, port: remote },
        };
        (local != 0 && remote != 0).then_some(Self { flow, body, bytes })
    }

    pub fn protocol(&self) -> Protocol {
        match self.body {
            Body::Call | Body::Reset | Body::Segment => Protocol::Tcp,
            Body::Datagram(_) => Protocol::Udp,
            Body::Refusal(protocol, _) => protocol,
        }
    }

    /// `None` for a packet that is itself a refusal, or two ends could trade them for ever.
    pub fn refusal(&self, cause: Cause) -> Option<Vec<u8>> {
        (!matches!(self.body, Body::Reset | Body::Refusal(..)))
            .then(|| self.flow.refusal(self.protocol(), cause))
    }
}

fn parse_refusal(message: &[u8]) -> Option<((u16, u16), Body<'static>)> {
    let (&[UNREACHABLE, code, ..], quoted) = message.split_first_chunk::<8>()? else { return None };
    let (header, ports) = Header::read_from_prefix(quoted).ok()?;
    let [local, remote] = <[[u8; 2]; 2]>::read_from_prefix(ports).ok()?.0.map(u16::from_be_bytes);
    let protocol = match header.next_header {
        TCP => Protocol::Tcp,
        Header::UDP => Protocol::Udp,
        _ => return None,
    };
    let known = [Cause::Forbidden, Cause::NoAnswer, Cause::NotListening, Cause::TooMany];
    let cause = known.into_iter().find(|&cause| cause as u8 == code).unwrap_or(Cause::NoRoute);
    Some(((remote, local), Body::Refusal(protocol, cause)))
}
