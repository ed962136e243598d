//! The IPv6 switch: its ports, and delivery in order.

use super::buffers::{Account, Buffer, Share, State};
use super::containers::Running;
use super::queue::{Parcel, Queue};
use super::{Coordinator, Source, event_data, random};
use crate::{Container, Limits, PortId, Rights};
use pico_abi::{Address, AppId, BufferId, Envelope, Error, Header, MAX_BUFFERS, Service};
use pico_jail::wire::Reply;
use pico_jail::{Channel, Port};
use rustix::event::epoll;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, IoSlice};
use std::os::fd::AsFd;
use std::rc::Rc;
use zerocopy::IntoBytes;

/// The most buffers that a service holds at once.
const SERVICE_BUFFERS: usize = 2048;

/// A port, from the coordinator's side.
pub(super) struct Peer {
    pub address: Address,
    pub link: Link,
    pub account: Account,
    pub role: Role,
    /// All zeroes for a service.
    pub app: AppId,
    pub routes: Vec<(Service, PortId)>,
    /// The containers that this one has sent to or heard from.
    pub acquaintances: HashSet<PortId>,
    pub queue: Queue,
    /// The bytes that it has exchanged with the outside.
    pub network_bytes: u64,
}

pub(super) enum Role {
    Service(Rights),
    Container(Box<Running>),
    /// The embedder, acting for an app.
    Deputy,
}

/// The coordinator's ends of a port's channels.
pub(super) struct Link {
    pub control: Channel,
    pub inbox: Channel,
}

impl Link {
    pub fn pair() -> io::Result<(Self, Port)> {
        let ((control, their_control), (inbox, their_inbox)) = (Channel::pair()?, Channel::pair()?);
        // Only the coordinator writes to an inbox.
        rustix::net::shutdown(&inbox, rustix::net::Shutdown::Read)?;
        Ok((Self { control, inbox }, Port::new(their_control, their_inbox)))
    }
}

impl Peer {
    pub fn new(address: Address, link: Link, account: Account, role: Role) -> Self {
        let (app, routes, acquaintances, queue) = Default::default();
        Self { address, link, account, role, app, routes, acquaintances, queue, network_bytes: 0 }
    }

    pub fn running(&mut self) -> Option<&mut Running> {
        let Role::Container(running) = &mut self.role else { return None };
        Some(running)
    }

    pub fn is_service(&self) -> bool {
        matches!(self.role, Role::Service(_))
    }
}

impl Coordinator {
    pub fn add_service(&mut self, service: Service, rights: Rights) -> io::Result<(PortId, Port)> {
        let ((link, port), id) = (Link::pair()?, PortId(self.next_serial()));
        let account = Account::new(SERVICE_BUFFERS, Limits::default().buffer_bytes);
        self.attach(id, Peer::new(service.address(), link, account, Role::Service(rights)))?;
        Ok((id, port))
    }

    pub fn add_deputy(
        &mut self,
        app: AppId,
        routes: Vec<(Service, PortId)>,
    ) -> io::Result<(Container, Port)> {
        let ((link, port), id) = (Link::pair()?, PortId(self.next_serial()));
        let address = Address::container(u64::from_ne_bytes(random()?));
        let account = Account::new(MAX_BUFFERS, Limits::default().buffer_bytes);
        self.attach(id, Peer { app, routes, ..Peer::new(address, link, account, Role::Deputy) })?;
        Ok((Container { port: id, address }, port))
    }

    pub fn lend_file(&mut self, service: PortId, file: File) -> io::Result<BufferId> {
        let (buffer, mark) = (Rc::new(Buffer::wrap(file, State::Sealed)?), self.next_serial());
        let peer = self.peers.get_mut(&service).ok_or(io::ErrorKind::NotFound)?;
        peer.account.hold(buffer.clone(), Share::FromService, mark).map_err(io::Error::other)?;
        Ok(buffer.id)
    }

    pub(super) fn attach(&mut self, id: PortId, peer: Peer) -> io::Result<()> {
        self.watch(&peer.link.control, id, Source::Control)?;
        self.watch(&peer.link.inbox, id, Source::Inbox)?;
        self.tenants.extend((!peer.is_service()).then_some((peer.address, id)));
        self.peers.insert(id, peer);
        Ok(())
    }

    /// Takes a port off the switch, and tells all that it had dealings with.
    pub(super) fn detach(&mut self, id: PortId) -> Option<Peer> {
        let gone = self.peers.remove(&id)?;
        // A helper that is being forked may hold copies of these descriptors, so closing isn't enough.
        let _ = epoll::delete(&self.epoll, &gone.link.control);
        let _ = epoll::delete(&self.epoll, &gone.link.inbox);
        self.tenants.remove(&gone.address);
        self.anchors.let_go(id, gone.app);
        gone.queue.refused_senders().for_each(|sender| self.announce_room(sender));
        let clients = self.peers.iter().filter(|(_, peer)| peer.is_routed_to(id)).map(|(&client, _)| client);
        let others = gone.routes.iter().map(|(_, service)| service).chain(&gone.acquaintances).copied();
        for other in clients.chain(others).collect::<Vec<_>>() {
            self.announce_gone((id, gone.address), other, 0);
        }
        self.bereave(id, &gone);
        Some(gone)
    }

    pub(super) fn announce_gone(&mut self, (gone, address): (PortId, Address), to: PortId, flags: u64) {
        if let Some(peer) = self.peers.get_mut(&to) {
            let packet = Header::new(address, peer.address, Header::NO_NEXT_HEADER, 0).as_bytes().to_vec();
            let envelope = Envelope { flags: Envelope::GONE | flags, ..Envelope::default() };
            peer.acquaintances.remove(&gone);
            peer.queue.push(gone, Parcel { envelope, packet, file: None });
            self.flush(to);
        }
    }

    pub(super) fn send(&mut self, from: PortId, packet: &[u8], buffer: BufferId) -> Result<(), Error> {
        let (header, _) = Header::parse(packet).ok_or(Error::Invalid)?;
        let (mark, to) = (self.next_serial(), self.route(from, &header)?);
        let sender = self.peers.get(&from).ok_or(Error::Unreachable)?;
        let (app, share) =
            (sender.app, if sender.is_service() { Share::FromService } else { Share::FromContainer });
        let buffer = (buffer != BufferId::NONE).then(|| sender.account.get(buffer).cloned()).transpose()?;
        let receiver = self.peers.get_mut(&to).ok_or(Error::Unreachable)?;
        if !receiver.queue.admits(from) {
            return Err(Error::Full);
        }
        let mut envelope = Envelope { sender: app, ..Envelope::default() };
        let mut file = None;
        if let Some(buffer) = buffer {
            envelope.flags = match (buffer.state.get(), share) {
                (State::Sealed, _) => 0,
                (State::Canvas, Share::FromService) => Envelope::CANVAS,
                _ => return Err(Error::Denied),
            };
            (envelope.buffer, envelope.buffer_length) = (buffer.id, buffer.length);
            file = Some(receiver.account.hold(buffer, share, mark)?);
        }
        receiver.queue.push(from, Parcel { envelope, packet: packet.to_vec(), file });
        if !header.source.is_local() || !header.destination.is_local() {
            for end in [from, to] {
                self.peers.entry(end).and_modify(|peer| peer.network_bytes += packet.len() as u64);
            }
        }
        self.flush(to);
        Ok(())
    }

    /// Moves waiting packets into a port's inbox until it has no room.
    pub(super) fn flush(&mut self, id: PortId) {
        while let Some(peer) = self.peers.get_mut(&id)
            && let Some(parcel) = peer.queue.front()
        {
            let pieces = [IoSlice::new(parcel.envelope.as_bytes()), IoSlice::new(&parcel.packet)];
            match peer.link.inbox.try_send(&pieces, parcel.file.as_ref().map(File::as_fd).as_slice()) {
                Ok(()) => peer.queue.pop().into_iter().for_each(|sender| self.announce_room(sender)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let flags = epoll::EventFlags::OUT | epoll::EventFlags::ONESHOT;
                    let _ =
                        epoll::modify(&self.epoll, &peer.link.inbox, event_data(id, Source::Inbox), flags);
                    return;
                }
                // No packet is silently lost: a port that can't take one ends, after its last requests are read.
                Err(_) => return peer.link.control.shut_down(),
            }
        }
    }

    fn announce_room(&self, sender: PortId) {
        if let Some(peer) = self.peers.get(&sender) {
            let notice = Reply { result: Reply::ROOM, ..Reply::default() };
            // A sender whose channel is clogged has unread notices already.
            let _ = peer.link.control.try_send(&[IoSlice::new(notice.as_bytes())], &[]);
        }
    }
}
