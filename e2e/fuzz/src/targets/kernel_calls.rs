//! No run of calls ends a guest that does no harm to itself, or gets a packet out under another's name.
//!
//! An input is a script for the guest in `e2e/hostile/src/script.rs`.

use crate::kernel::Guest;
use pico_abi::{Access, Call, Header, MAX_PACKET, Source};
use pico_kernel::Exit;

const MAX_SCRIPT: usize = 16 << 10;

/// The kinds of argument that the guest knows.
const NUMBER: u8 = 0;
const PAGES: u8 = 1;
const PAGE_ADDRESS: u8 = 2;
const SLOT: u8 = 3;
const PACKET: u8 = 4;

pub fn seeds() -> Vec<Vec<u8>> {
    let call = |call: Call, arguments: &[[u8; 2]]| [&[call as u8], arguments.as_flattened()].concat();
    let map = |source: Source| {
        let (access, source) = ([NUMBER, Access::ReadWrite as u8], [NUMBER, source as u8]);
        call(Call::Map, &[[PAGE_ADDRESS, 0], [PAGES, 2], access, source, [NUMBER, 0], [SLOT, 0]])
    };
    let buffers = [
        map(Source::Zeroes),
        call(Call::Seal, &[[PAGE_ADDRESS, 0], [PAGES, 2], [SLOT, 0]]),
        map(Source::Buffer),
        call(Call::Send, &[[PACKET, 0], [NUMBER, 48], [SLOT, 0]]),
        call(Call::Release, &[[SLOT, 0], [NUMBER, 0], [NUMBER, 0]]),
    ];
    let others = [
        map(Source::Zeroes),
        call(Call::Send, &[[PACKET, 1], [NUMBER, 48], [NUMBER, 0]]),
        call(Call::Receive, &[[PAGE_ADDRESS, 0], [PAGES, 1], [PAGE_ADDRESS, 1]]),
        call(Call::Wait, &[[NUMBER, 3], [NUMBER, 0], [NUMBER, 0]]),
        call(Call::Random, &[[SLOT, 1], [NUMBER, 16], [NUMBER, 0]]),
        call(Call::AppKey, &[[NUMBER, 1], [SLOT, 2], [NUMBER, 0]]),
        call(Call::OnInterrupt, &[[PAGE_ADDRESS, 0], [PAGE_ADDRESS, 0], [PAGES, 2]]),
        call(Call::Protect, &[[PAGE_ADDRESS, 1], [PAGES, 1], [NUMBER, Access::Read as u8]]),
    ];
    vec![buffers.concat(), others.concat()]
}

/// Returns whether every call succeeded.
pub fn run(input: &[u8]) -> bool {
    let guest = Guest::start("script", &input[..input.len().min(MAX_SCRIPT)]);
    let exit = guest.exit();
    assert!(matches!(exit, Exit::Status(0 | 1)), "{exit:?}");
    let mut packet = vec![0; MAX_PACKET];
    while let Ok(received) = guest.shell.receive(&mut packet, false) {
        assert_eq!(Header::parse(&packet[..received.length]).unwrap().0.source, guest.container.address);
        assert!(
            received.file.is_none_or(|file| rustix::io::write(file, b"x").is_err()),
            "a buffer is not sealed"
        );
    }
    exit == Exit::Status(0)
}
