//! Answers what ports ask. A guest may own its monitor, so every byte here is hostile.

use super::Coordinator;
use super::buffers::{Buffer, Share, State};
use super::switch::Role;
use crate::{Exit, PortId, Rights};
use pico_abi::{Error, MAX_PACKET};
use pico_jail::wire::{Operation, Reply, Request};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::AsFd;
use std::rc::Rc;
use zerocopy::{IntoBytes, TryFromBytes};

pub(super) const MAX_REQUEST: usize = size_of::<Request>() + MAX_PACKET;

type Answer = Result<(Reply, Option<File>), Error>;

impl Coordinator {
    /// Serves one request, so that a busy port gets no more turns than a quiet one. Returns whether it did.
    pub(super) fn serve(&mut self, id: PortId, scratch: &mut [u8]) -> bool {
        let Some(peer) = self.peers.get(&id) else { return false };
        match peer.link.control.try_receive(&mut [IoSliceMut::new(scratch)]) {
            Ok((length, [file, _])) => match Request::try_read_from_prefix(&scratch[..length]) {
                Ok((request, packet)) => {
                    self.dispatch(id, request, packet, file.map(File::from));
                    return true;
                }
                Err(_) => self.end(id, Exit::Misbehaved),
            },
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.hang_up(id),
            Err(_) => self.end(id, Exit::Misbehaved),
        }
        false
    }

    fn dispatch(&mut self, id: PortId, request: Request, packet: &[u8], file: Option<File>) {
        let Request { operation, number, buffer } = request;
        let Some(peer) = self.peers.get_mut(&id) else { return };
        let done = |()| (Reply::default(), None);
        let mut rest = Vec::new();
        let answer = match operation {
            Operation::Release => return peer.account.release(buffer),
            Operation::LetGo => return self.anchors.let_go(id, peer.app),
            Operation::Alarm => {
                return peer.running().into_iter().for_each(|running| running.alarms = number != 0);
            }
            Operation::Anchor => match self.anchors.ask(id, peer, packet) {
                // The reply comes from another thread, once the disk has done.
                Ok(()) => return,
                Err(error) => Err(error),
            },
            Operation::Spawn => self.spawn(id, packet).map(|address| rest = address.0.into()).map(done),
            Operation::Kill => return self.kill_child(id, packet),
            Operation::Exit => return self.exit(id, number as u8),
            Operation::Fault => return self.end(id, Exit::Fault(number)),
            Operation::Seal => peer.account.get(buffer).and_then(|buffer| buffer.seal()).map(done),
            Operation::Send => self.send(id, packet, buffer).map(done),
            Operation::Create => self.create(id, number, State::Unsealed, None),
            Operation::CreateCanvas => self.create(id, number, State::Canvas, file),
            Operation::AppKey => {
                self.host_key.app_key(peer, number).map(|value| (Reply { value, ..Reply::default() }, None))
            }
            Operation::Attest => {
                self.host_key.attest(peer, packet).map(|signed| rest = signed.as_bytes().into()).map(done)
            }
        };
        let (reply, file) = answer
            .unwrap_or_else(|error| (Reply { result: Error::encode(Err(error)), ..Reply::default() }, None));
        let Some(peer) = self.peers.get(&id) else { return };
        let sent = peer.link.control.try_send(
            &[reply.as_bytes(), &rest].map(IoSlice::new),
            file.as_ref().map(File::as_fd).as_slice(),
        );
        if sent.is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.end(id, Exit::Misbehaved);
        }
    }

    fn create(&mut self, id: PortId, length: u64, state: State, memory: Option<File>) -> Answer {
        let mark = self.next_serial();
        let peer = self.peers.get_mut(&id).ok_or(Error::Unreachable)?;
        match &peer.role {
            Role::Service(Rights { canvases: true }) => {}
            _ if state == State::Canvas => return Err(Error::Denied),
            Role::Container(running)
                if peer.account.made_bytes().saturating_add(length) > running.limits.memory =>
            {
                return Err(Error::Limit);
            }
            _ => {}
        }
        let buffer = match memory {
            Some(file) => Buffer::adopt(file, state).map_err(|_| Error::Invalid)?,
            None => Buffer::create(length, state).map_err(|_| Error::Limit)?,
        };
        if buffer.length == 0 {
            return Err(Error::Invalid);
        }
        let reply = Reply { buffer: buffer.id, ..Reply::default() };
        Ok((reply, Some(peer.account.hold(Rc::new(buffer), Share::Own, mark)?)))
    }
}
