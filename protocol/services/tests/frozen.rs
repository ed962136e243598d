//! Published images send these very bytes for ever.
#![allow(clippy::unwrap_used)]

use pico_abi::{Address, Service};
use pico_services::files::{self, At};
use pico_services::{Datagram, Exchange, Refusal, Reply, audio, cache, clipboard, display, documents};
use pico_services::{accessibility, links, network, printing, session, snapshots, storage, tab, terminal};

const EXCHANGE: Exchange =
    Exchange { from: Address::container(5), to: Service::SHELL.address(), port: 2, id: 0x0a0b_0c0d };

fn message(message: &impl serde::Serialize) -> Vec<u8> {
    EXCHANGE.encode(&mut [0; 256], message, &[]).unwrap()[56..].to_vec()
}

#[test]
fn a_request_is_a_udp_datagram_in_ipv6() {
    let mut out = [0; 256];
    let packet = EXCHANGE.encode(&mut out, &session::Request::Write(session::Stream::Error), b"hi").unwrap();
    let addresses = ["fd70:6963:6f00:1::5", "fd70:6963:6f00::2"]
        .map(|text| text.parse::<std::net::Ipv6Addr>().unwrap().octets());
    let udp = [0, 2, 0, 2, 0, 20, 0, 0, 0, 0, 0, 1, 0x0a, 0x0b, 0x0c, 0x0d, 2, 1, b'h', b'i'];
    assert_eq!(packet, [&[0x60, 0, 0, 0, 0, 20, 17, 64], addresses.as_flattened(), &udp].concat());
    assert_eq!(Datagram::parse(packet).unwrap().exchange, EXCHANGE);
    assert!((0..packet.len()).all(|length| Datagram::parse(&packet[..length]).is_none()));
    out[51] = 2;
    assert_eq!(Datagram::parse(&out[..60]).unwrap().decode::<session::Request>(), Err(Refusal::Unsupported));
}

#[test]
fn the_last_variant_of_each_message_keeps_its_number() {
    assert_eq!(message(&Reply::<()>::Err(Refusal::Needless)), [1, 4]);
    assert_eq!(message(&cache::Request::Reject { part: [7; 32] }), [&[2][..], &[7; 32]].concat());
    assert_eq!(message(&Reply::Ok(cache::Extent { offset: 128, mac: None })), [0, 0x80, 1, 0]);
    assert_eq!(message(&session::Request::Touched { code: true, page: 3 }), [4, 1, 3]);
    assert_eq!(message(&session::Request::Warn), [5]);
    assert_eq!(message(&session::Request::Report(session::Report::Resumed)), [3, 4]);
    assert_eq!(message(&Reply::<()>::Err(Refusal::Malformed)), [1, 8]);
    assert_eq!(message(&session::Report::BadData(session::BadData::Unavailable)), [5, 3]);
    assert_eq!(message(&session::Report::Finished(9)), [7, 9]);
    assert_eq!(message(&session::Report::Listening), [8]);
    assert_eq!(message(&session::Report::WrongCpu), [10]);
    assert_eq!(message(&snapshots::Request::Get(7)), [5, 7]);
    assert_eq!(message(&network::Request::LookUp), [0]);
    assert_eq!(message(&links::Request::Open), [2]);
    assert_eq!([size_of::<network::Endpoint>(), size_of::<network::Peer>()], [18, 50]);
    assert_eq!(
        message(&(storage::Request::Write { drops: 1, puts: 3, durable: true }, None::<u8>)),
        [2, 1, 3, 1, 0]
    );
    assert_eq!(message(&storage::Usage { used: 5, room: -1 }), [5, 1]);
    assert_eq!(message(&display::Request::Events), [2]);
    assert_eq!(message(&display::Request::AwaitShowing), [4]);
    assert_eq!(message(&display::Request::Drain), [5]);
    assert_eq!(message(&Refusal::Cancelled), [9]);
    assert_eq!(message(&tab::Request::Dismiss(3)), [9, 3]);
    assert_eq!(message(&tab::Request::Unsaved(true)), [10, 1]);
    assert_eq!(message(&tab::Request::Scancodes(true)), [11, 1]);
    assert_eq!(message(&tab::Request::LockPointer(true)), [12, 1]);
    assert_eq!(message(&tab::Request::TakeShortcuts(true)), [13, 1]);
    assert_eq!(message(&tab::Request::GrantPath(2)), [16, 2]);
    assert_eq!(message(&tab::Request::AskBeforeClosing), [14]);
    assert_eq!(tab::Cursor::Cell as u32, 14);
    assert_eq!(message(&clipboard::Request::Write { offset: 5, last: true }), [1, 5, 1]);
    assert_eq!(message(&tab::Request::EditMenu), [17]);
    let selection = clipboard::Format::Selection;
    assert_eq!(
        message(&clipboard::Request::WriteAs { format: selection, offset: 5, last: true }),
        [3, 3, 5, 1]
    );
    assert_eq!(message(&accessibility::Request::Write { offset: 5, last: true }), [0, 5, 1]);
    assert_eq!(size_of::<accessibility::Head>(), 48);
    assert_eq!(message(&printing::Request::Write { offset: 5, last: true }), [0, 5, 1]);
    assert_eq!(message(&documents::Request::Write { grant: 7, offset: 5, last: true }), [3, 7, 5, 1]);
    assert_eq!(message(&documents::Purpose::Save), [2]);
    assert_eq!(message(&terminal::Request::SetMode(terminal::InputMode::Raw)), [0, 2]);
    let size = Some(terminal::TerminalSize { columns: 80, rows: 24 });
    let state = terminal::TerminalState { size, tenure: 5 };
    assert_eq!(message(&terminal::Request::Watch(Some(state))), [1, 1, 1, 80, 24, 5]);
    assert_eq!(message(&terminal::Request::StopJob), [2]);
    assert_eq!(message(&audio::Request::Play), [0]);
    assert_eq!(message(&files::Request::ReadLink(At { folder: 1, path: "a" })), [18, 1, 1, b'a']);
    let lock = files::Request::Lock { file: 1, kind: files::LockKind::Unlock, range: Some((4, 5)) };
    assert_eq!(message(&lock), [28, 1, 2, 1, 4, 5]);
    assert_eq!(message(&files::Request::Map(1)), [29, 1]);
    assert_eq!(message(&files::Request::ListAll(At { folder: 1, path: "a" })), [31, 1, 1, b'a']);
    let status = files::Status { mode: 7, ..files::Status::default() };
    assert_eq!(message(&files::Outcome::Status(status)), [4, 0, 0, 0, 0, 0, 0, 0, 7]);
}
