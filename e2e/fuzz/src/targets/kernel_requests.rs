//! No bytes on a port stop the coordinator, get a service a key or a canvas, or end the app that it serves.
//!
//! An input is messages, each after a byte with its length. A buffer id that starts with a small number
//! stands for one that the port has made, and a destination of zeroes for the app.

use crate::kernel::{Guest, KERNEL, PATIENCE};
use pico_abi::{Address, BufferId, Header, Service};
use pico_jail::wire::{Operation, Reply, Request};
use pico_kernel::Exit;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use std::io::{ErrorKind, IoSliceMut};
use std::mem::offset_of;
use zerocopy::{IntoBytes, TryFromBytes};

const BUFFER: usize = offset_of!(Request, buffer);
const DESTINATION: usize = size_of::<Request>() + offset_of!(Header, destination);

pub fn seeds() -> Vec<Vec<u8>> {
    let message = |operation, number, buffer: u8, packet: &[u8]| {
        let request = Request { operation, number, buffer: BufferId([buffer; 16]) };
        [&[(size_of::<Request>() + packet.len()) as u8], request.as_bytes(), packet].concat()
    };
    let header = Header::new(Service::SHELL.address(), Address::default(), Header::NO_NEXT_HEADER, 0);
    let messages = [
        message(Operation::Create, 5000, 0, &[]),
        message(Operation::Seal, 0, 1, &[]),
        message(Operation::Send, 0, 1, header.as_bytes()),
        message(Operation::Release, 0, 1, &[]),
        message(Operation::LetGo, 0, 0, &[]),
        message(Operation::Alarm, 1, 0, &[]),
        message(Operation::Send, 0, 0, header.as_bytes()),
    ];
    vec![messages.concat(), message(Operation::Create, 1, 0, &[])]
}

/// Returns whether every request succeeded.
pub fn run(mut input: &[u8]) -> bool {
    let guest = Guest::start("listen", &[]);
    let ([control, _], mut made, mut all_succeeded) = (guest.shell.channels(), vec![BufferId::NONE], true);
    set_socket_timeout(control, Timeout::Recv, Some(PATIENCE)).unwrap();
    while let Some(message) =
        input.split_off_first().and_then(|&length| input.split_off(..usize::from(length)))
    {
        let mut message = message.to_vec();
        if let Some(buffer) = message.get(BUFFER).and_then(|&number| made.get(usize::from(number))) {
            let _ = buffer.write_to_prefix(&mut message[BUFFER..]);
        }
        if let Some(destination) = message.get_mut(DESTINATION..).filter(|rest| rest.starts_with(&[0; 16])) {
            guest.container.address.write_to_prefix(destination).unwrap();
        }
        // The channel's own `send` would leave out a message that is empty.
        rustix::net::send(control, &message, rustix::net::SendFlags::NOSIGNAL).unwrap();
        let operation = Request::try_read_from_prefix(&message).ok().map(|(request, _)| request.operation);
        if matches!(
            operation,
            Some(Operation::Release | Operation::LetGo | Operation::Alarm | Operation::Kill)
        ) {
            continue;
        }
        let mut reply = Reply { result: Reply::ROOM, ..Reply::default() };
        let mut hung_up = false;
        while reply.result == Reply::ROOM && !hung_up {
            let failure = control.receive(&mut [IoSliceMut::new(reply.as_mut_bytes())]).err();
            assert!(
                failure.as_ref().is_none_or(|error| error.kind() != ErrorKind::WouldBlock),
                "no reply came"
            );
            hung_up = failure.is_some();
        }
        all_succeeded &= !hung_up && reply.result >= 0;
        if hung_up {
            assert!(matches!(operation, None | Some(Operation::Exit | Operation::Fault)), "{operation:?}");
            break;
        }
        assert!(
            reply.result < 0
                || !matches!(
                    operation,
                    None | Some(
                        Operation::AppKey | Operation::Attest | Operation::Spawn | Operation::CreateCanvas
                    )
                )
        );
        made.extend(Some(reply.buffer).filter(|&buffer| buffer != BufferId::NONE));
    }
    KERNEL.kill(guest.container.port);
    assert_eq!(guest.exit(), Exit::Killed);
    all_succeeded
}
