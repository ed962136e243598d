//! No run of packets makes a connection panic, spin or hold more than its window; and a refusal is never answered.

use pico_ip::{Body, Cause, Connection, Flow, Packet, Protocol, WINDOW};
use std::net::SocketAddr;

fn flow() -> Flow {
    let [local, remote] = ["[fd70:6963:6f00:1::1]:50000", "192.0.2.1:443"];
    Flow {
        local: local.parse::<SocketAddr>().unwrap().into(),
        remote: remote.parse::<SocketAddr>().unwrap().into(),
    }
}

fn sent(connection: &mut Connection) -> Vec<Vec<u8>> {
    let mut packets = Vec::new();
    let flushed = connection.flush(|packet| {
        (packets.len() < 10_000).then(|| packets.push(packet.into())).ok_or("it never stops")
    });
    flushed.map(|()| packets).unwrap()
}

/// The receiver's part, after each packet.
fn respond(connection: &mut Connection) -> Vec<Vec<u8>> {
    assert!(connection.read(<[u8]>::len).unwrap_or(0) <= WINDOW);
    let _ = connection.write(|room| room.len().min(20));
    sent(connection)
}

/// One side of a whole conversation, packet after packet.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut caller = Connection::connect(flow()).unwrap();
    let mut script = sent(&mut caller);
    let mut answerer = Connection::accept(&Packet::parse(&script[0]).unwrap()).unwrap();
    for round in 0..6 {
        respond(&mut answerer).iter().for_each(|packet| caller.take(&Packet::parse(packet).unwrap()));
        if round == 4 {
            caller.finish();
        }
        for packet in respond(&mut caller) {
            answerer.take(&Packet::parse(&packet).unwrap());
            script.push(packet);
        }
    }
    vec![script.concat(), flow().datagram(b"hello").unwrap(), flow().refusal(Protocol::Tcp, Cause::Forbidden)]
}

pub fn run(mut input: &[u8]) -> bool {
    let mut connection = None::<Connection>;
    while let [_, _, _, _, high, low, ..] = *input {
        let bytes = input.split_off(..40 + usize::from(u16::from_be_bytes([high, low])));
        let Some(packet) = bytes.and_then(Packet::parse) else { return false };
        if let Some(refusal) = packet.refusal(Cause::TooMany) {
            let back = Packet::parse(&refusal).unwrap();
            assert_eq!(
                (back.flow.reversed(), back.body),
                (packet.flow, Body::Refusal(packet.protocol(), Cause::TooMany))
            );
            assert_eq!(back.refusal(Cause::TooMany), None);
        }
        match &mut connection {
            Some(connection) => connection.take(&packet),
            None => connection = Connection::accept(&packet),
        }
        connection.iter_mut().for_each(|connection| _ = respond(connection));
    }
    input.is_empty()
}
