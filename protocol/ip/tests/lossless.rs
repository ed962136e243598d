//! With no timers, one byte that is dropped would stall a connection for good.
#![allow(clippy::unwrap_used)]

use pico_ip::{Body, Cause, Connection, Flow, Halt, Packet, Protocol, WINDOW};
use std::collections::VecDeque;
use std::io::Write;
use std::net::SocketAddr;

fn flow() -> Flow {
    let [local, remote] = ["[fd70:6963:6f00:1::1]:50000", "192.0.2.1:443"]
        .map(|text| text.parse::<SocketAddr>().unwrap().into());
    Flow { local, remote }
}

struct End {
    connection: Connection,
    inbox: VecDeque<Vec<u8>>,
    unsent: usize,
    written: usize,
    read: usize,
}

fn byte(index: usize) -> u8 {
    (index % 251) as u8
}

#[test]
fn every_byte_arrives_whatever_the_order_of_reads_writes_and_deliveries() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut caller, mut call) = (Connection::connect(flow()).unwrap(), Vec::new());
        caller.flush(|packet| call.write_all(packet)).unwrap();
        let lengths = [(); 2].map(|()| if random.u8(..4) == 0 { 0 } else { random.usize(..3 * WINDOW) });
        let connections = [caller, Connection::accept(&Packet::parse(&call).unwrap()).unwrap()];
        let mut ends = connections.map(|connection| End {
            connection,
            inbox: VecDeque::new(),
            unsent: 0,
            written: 0,
            read: 0,
        });
        (ends[0].unsent, ends[1].unsent) = lengths.into();
        let (most, laziness) = (1 << random.u8(10..18), random.u8(1..30));
        for step in 0.. {
            assert!(step < 2_000_000, "seed {seed} stalled");
            let is_done =
                |end: &mut End| end.connection.is_over() && end.connection.readiness() == Err(Halt::End);
            if ends.iter_mut().all(is_done) {
                break;
            }
            let side = random.usize(..2);
            let [end, other] = ends.get_disjoint_mut([side, 1 - side]).unwrap();
            let size = random.usize(1..most);
            match random.u8(..4) {
                0 if end.unsent == 0 => end.connection.finish(),
                0 => {
                    let fill = |room: &mut [u8]| {
                        let places = room.iter_mut().zip(end.written..).take(size.min(end.unsent));
                        places.map(|(place, index)| *place = byte(index)).count()
                    };
                    let count = end.connection.write(fill).unwrap_or(0);
                    (end.unsent, end.written) = (end.unsent - count, end.written + count);
                }
                1 if random.u8(..laziness) == 0 => {
                    let check = |bytes: &[u8]| {
                        bytes
                            .iter()
                            .zip(end.read..)
                            .take(size)
                            .map(|(&got, index)| assert_eq!(got, byte(index)))
                            .count()
                    };
                    end.read += end.connection.read(check).unwrap_or(0);
                }
                2 => {
                    let send = |packet: &[u8]| {
                        (other.inbox.len() < 6).then(|| other.inbox.push_back(packet.into())).ok_or(())
                    };
                    let _ = end.connection.flush(send);
                }
                _ => end
                    .inbox
                    .pop_front()
                    .iter()
                    .for_each(|packet| end.connection.take(&Packet::parse(packet).unwrap())),
            }
        }
        assert_eq!([ends[1].read, ends[0].read], lengths, "seed {seed}");
    }
}

#[test]
fn a_refusal_names_its_flow_and_is_never_refused_itself() {
    let datagram = flow().datagram(b"hello").unwrap();
    let packet = Packet::parse(&datagram).unwrap();
    assert_eq!((packet.flow, packet.body), (flow().reversed(), Body::Datagram(b"hello")));
    let refusal = packet.refusal(Cause::Forbidden).unwrap();
    assert_eq!(refusal[40..42], [1, 1], "ICMPv6: administratively prohibited");
    let back = Packet::parse(&refusal).unwrap();
    assert_eq!((back.flow, back.body), (flow(), Body::Refusal(Protocol::Udp, Cause::Forbidden)));
    assert_eq!(back.refusal(Cause::NotListening), None);
}
