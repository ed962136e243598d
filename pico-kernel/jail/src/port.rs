//! A place on the switch, as a monitor or a service uses it.

use crate::Channel;
use crate::wire::{Operation, Reply, Request};
use pico_abi::{Address, Anchor, Attestation, BufferId, Child, Envelope, Error, Ready};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use zerocopy::{FromZeros, IntoBytes};

/// Requests go over `control`, one at a time; the coordinator pushes packets into `inbox`.
///
/// No method that a monitor uses allocates. If the coordinator has gone, each answers [`Error::Unreachable`].
#[derive(Debug)]
pub struct Port {
    control: Channel,
    inbox: Channel,
    /// Its lock also keeps each reply with its request.
    room: Mutex<Room>,
}

/// Word of room at one receiver must outlast a refusal at another, so the two are kept apart until `wait` tells.
#[derive(Debug, Default)]
struct Room {
    refused: bool,
    announced: bool,
}

/// A packet that was taken from the inbox.
pub struct Received {
    pub length: usize,
    pub envelope: Envelope,
    pub file: Option<File>,
}

/// A buffer that its maker may still write.
pub struct Unsealed {
    pub id: BufferId,
    pub file: File,
}

impl Port {
    pub fn new(control: Channel, inbox: Channel) -> Self {
        Self { control, inbox, room: Mutex::default() }
    }

    /// The control channel and the inbox, to poll or to hand to another process.
    pub fn channels(&self) -> [&Channel; 2] {
        [&self.control, &self.inbox]
    }

    pub fn send(&self, packet: &[u8], buffer: BufferId) -> Result<(), Error> {
        self.call(Request { operation: Operation::Send, number: 0, buffer }, packet).map(drop)
    }

    /// Takes the next packet, waiting for one if `block`. `packet` must hold the longest.
    pub fn receive(&self, packet: &mut [u8], block: bool) -> Result<Received, Error> {
        let mut envelope = Envelope::default();
        let pieces = &mut [IoSliceMut::new(envelope.as_mut_bytes()), IoSliceMut::new(packet)];
        match if block { self.inbox.receive(pieces) } else { self.inbox.try_receive(pieces) } {
            Ok((length, [file, _])) => {
                let length = length.saturating_sub(size_of::<Envelope>());
                Ok(Received { length, envelope, file: file.map(File::from) })
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(Error::Empty),
            Err(_) => Err(Error::Unreachable),
        }
    }

    /// Waits for a packet, for a service that has no use for its clients' buffers.
    pub fn receive_request<'a>(&self, packet: &'a mut [u8]) -> Result<(&'a [u8], Envelope), Error> {
        let Received { length, envelope, file } = self.receive(packet, true)?;
        if file.map(drop).is_some() {
            self.release(envelope.buffer);
        }
        Ok((&packet[..length], envelope))
    }

    /// Waits until a packet has come that is no mere notice, and leaves it for another process to take.
    pub fn wait_for_request(&self) -> Result<(), Error> {
        loop {
            let mut envelope = Envelope::default();
            let peek =
                || rustix::net::recv(&self.inbox, envelope.as_mut_bytes(), rustix::net::RecvFlags::PEEK);
            match rustix::io::retry_on_intr(peek) {
                Ok((1.., _)) if envelope.is_gone() => {
                    _ = self.receive(&mut [0; size_of::<pico_abi::Header>()], true)?
                }
                Ok((1.., _)) => return Ok(()),
                _ => return Err(Error::Unreachable),
            }
        }
    }

    /// Waits for any of the [`Ready`] bits in `events`, and returns those that hold.
    pub fn wait(&self, events: u64, timeout: Option<Duration>) -> Result<u64, Error> {
        let mut room = (events & Ready::ROOM != 0).then(|| self.lock());
        let has_room = room.as_deref().is_some_and(|room| !room.refused || room.announced);
        let timeout = if has_room { Some(Duration::ZERO) } else { timeout };
        let interest = |bit: u64| if events & bit != 0 { PollFlags::IN } else { PollFlags::empty() };
        let mut waits = [
            PollFd::new(&self.inbox, interest(Ready::PACKET)),
            PollFd::new(&self.control, interest(Ready::ROOM)),
        ];
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        rustix::io::retry_on_intr(|| poll(&mut waits, timeout.as_ref())).map_err(|_| Error::Invalid)?;
        let [inbox, control] = waits.map(|wait| wait.revents());
        if inbox.contains(PollFlags::HUP) {
            return Err(Error::Unreachable);
        }
        let mut ready = if inbox.is_empty() { 0 } else { Ready::PACKET };
        if let Some(room) = room.as_deref_mut() {
            if !control.is_empty() {
                room.announced |= self.next_reply(&mut [])?.0.result == Reply::ROOM;
            }
            room.refused &= !std::mem::take(&mut room.announced);
            ready |= if room.refused { 0 } else { Ready::ROOM };
        }
        Ok(ready)
    }

    pub fn create(&self, length: u64) -> Result<Unsealed, Error> {
        self.create_as(Operation::Create, length, &[])
    }

    /// Only a service with the right may make a canvas, which is never sealed.
    pub fn create_canvas(&self, length: u64) -> Result<Unsealed, Error> {
        self.create_as(Operation::CreateCanvas, length, &[])
    }

    /// The same, of a memfd whose pages the service has made beforehand. The kernel seals its size.
    pub fn adopt_canvas(&self, memory: File) -> Result<Unsealed, Error> {
        self.create_as(Operation::CreateCanvas, 0, &[memory.as_fd()])
    }

    pub fn seal(&self, buffer: BufferId) -> Result<(), Error> {
        self.call(Request { operation: Operation::Seal, number: 0, buffer }, &[]).map(drop)
    }

    /// Gives up a buffer. It is charged to this port until its file and its mappings are gone too.
    pub fn release(&self, buffer: BufferId) {
        self.tell(Request { operation: Operation::Release, number: 0, buffer });
    }

    pub fn app_key(&self, scope: u64) -> Result<[u8; 32], Error> {
        let request = Request { operation: Operation::AppKey, number: scope, buffer: BufferId::NONE };
        Ok(self.call(request, &[])?.0.value)
    }

    pub fn attest(&self, data: &[u8; 64]) -> Result<Attestation, Error> {
        let (request, mut signed) = (
            Request { operation: Operation::Attest, number: 0, buffer: BufferId::NONE },
            Attestation::new_zeroed(),
        );
        self.exchange(request, data, &[], signed.as_mut_bytes()).map(|_| signed)
    }

    /// Returns what the anchor holds, after replacing the first of `swap` with the second.
    pub fn anchor(&self, swap: Option<[Anchor; 2]>) -> Result<Anchor, Error> {
        let request = Request { operation: Operation::Anchor, number: 0, buffer: BufferId::NONE };
        Ok(self.call(request, swap.as_slice().as_bytes())?.0.value)
    }

    pub fn spawn(&self, child: &Child) -> Result<Address, Error> {
        let request = Request { operation: Operation::Spawn, number: 0, buffer: BufferId::NONE };
        let mut address = Address::default();
        self.exchange(request, child.as_bytes(), &[], address.as_mut_bytes()).map(|_| address)
    }

    pub fn kill(&self, child: Address) {
        self.tell_with(Request { operation: Operation::Kill, number: 0, buffer: BufferId::NONE }, &child.0);
    }

    /// Sends a request that has no reply.
    pub fn tell(&self, request: Request) {
        self.tell_with(request, &[]);
    }

    fn tell_with(&self, request: Request, operands: &[u8]) {
        // With the coordinator gone there is nothing left to tell.
        let _ = self.control.send(&[request.as_bytes(), operands].map(IoSlice::new), &[]);
    }

    fn create_as(&self, operation: Operation, length: u64, files: &[BorrowedFd]) -> Result<Unsealed, Error> {
        let request = Request { operation, number: length, buffer: BufferId::NONE };
        let (reply, file) = self.exchange(request, &[], files, &mut [])?;
        Ok(Unsealed { id: reply.buffer, file: file.ok_or(Error::Limit)?.into() })
    }

    fn call(&self, request: Request, packet: &[u8]) -> Result<(Reply, Option<OwnedFd>), Error> {
        self.exchange(request, packet, &[], &mut [])
    }

    /// What follows the reply goes in `rest`.
    fn exchange(
        &self,
        request: Request,
        packet: &[u8],
        files: &[BorrowedFd],
        rest: &mut [u8],
    ) -> Result<(Reply, Option<OwnedFd>), Error> {
        let mut room = self.lock();
        let pieces = [IoSlice::new(request.as_bytes()), IoSlice::new(packet)];
        self.control.send(&pieces, files).map_err(|_| Error::Unreachable)?;
        loop {
            let (reply, file) = self.next_reply(rest)?;
            match Error::decode(reply.result) {
                Ok(_) if reply.result == Reply::ROOM => room.announced = true,
                Ok(_) => return Ok((reply, file)),
                Err(error) => {
                    room.refused |= error == Error::Full;
                    return Err(error);
                }
            }
        }
    }

    fn next_reply(&self, rest: &mut [u8]) -> Result<(Reply, Option<OwnedFd>), Error> {
        let mut reply = Reply::default();
        let received = self.control.receive(&mut [reply.as_mut_bytes(), rest].map(IoSliceMut::new));
        received.map(|(_, [file, _])| (reply, file)).map_err(|_| Error::Unreachable)
    }

    fn lock(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
