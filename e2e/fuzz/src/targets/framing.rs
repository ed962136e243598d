//! A datagram that is framed again says the same, and can be answered.

use pico_abi::{Address, Service};
use pico_services::session::{self, Request, Stream};
use pico_services::{Datagram, Exchange, Refusal, Reply};

pub fn seeds() -> Vec<Vec<u8>> {
    let exchange =
        Exchange { from: Address::container(7), to: Service::SHELL.address(), port: session::PORT, id: 9 };
    vec![exchange.encode(&mut [0; 128], &Request::Write(Stream::Output), b"tail").unwrap().to_vec()]
}

pub fn run(input: &[u8]) -> bool {
    let Some(datagram) = Datagram::parse(input) else { return false };
    let mut out = vec![0; input.len() + 2];
    let refusal =
        datagram.exchange.reversed().encode(&mut out, &Reply::<()>::Err(Refusal::Failed), &[]).unwrap();
    assert_eq!(Datagram::parse(refusal).unwrap().exchange.reversed(), datagram.exchange);

    let Ok((request, tail)) = datagram.decode::<Request>() else { return false };
    let packet = datagram.exchange.encode(&mut out, &request, tail).unwrap().to_vec();
    let again = Datagram::parse(&packet).unwrap();
    assert_eq!((again.exchange, again.decode()), (datagram.exchange, Ok((request, tail))));
    assert_eq!(datagram.exchange.encode(&mut out[..packet.len() - 1], &request, tail), None);
    true
}
