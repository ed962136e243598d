//! An accepted packet is IPv6, and exactly as long as its header says.

use pico_abi::{Address, Header, MAX_PACKET, Service};
use zerocopy::IntoBytes;

pub fn seeds() -> Vec<Vec<u8>> {
    let header = Header::new(Address::container(7), Service::SHELL.address(), Header::UDP, 4);
    vec![[header.as_bytes(), b"data"].concat()]
}

pub fn run(input: &[u8]) -> bool {
    let Some((header, payload)) = Header::parse(input) else { return false };
    assert_eq!([header.as_bytes(), payload].concat(), input);
    assert!(input[0] >> 4 == 6 && input.len() <= MAX_PACKET);
    assert_eq!(usize::from(u16::from_be_bytes([input[4], input[5]])), payload.len());
    assert_eq!(header.source.to_string().parse::<std::net::Ipv6Addr>().unwrap().octets(), header.source.0);
    true
}
