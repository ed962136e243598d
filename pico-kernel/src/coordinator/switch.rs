//! The IPv6 switch: who may send to whom, and delivery in order.

use super::buffers::{Account, Buffer, Share, State};
use super::containers::Running;
use super::queue::{Parcel, Queue};
use super::{Coordinator, Source, event_data};
use crate::{Limits, PortId, Rights};
use pico_abi::{Address, AppId, BufferId, Envelope, Error, Header, Service};
use pico_jail::wire::Reply;
use pico_jail::{Channel, Port};
use rustix::event::epoll;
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
    queue: Queue,
}

pub(super) enum Role {
    Service(Rights),
    Container(Box<Running>),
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
    pub fn running(&mut self) -> Option<&mut Running> {
        match &mut self.role {
            Role::Container(running) => Some(running),
            Role::Service(_) => None,
        }
    }

    fn routes(&self) -> &[(Service, PortId)] {
        match &self.role {
            Role::Container(running) => &running.routes,
            Role::Service(_) => &[],
        }
    }

    fn is_routed_to(&self, service: PortId) -> bool {
        self.routes().iter().any(|&(_, port)| port == service)
    }
}

impl Coordinator {
    pub fn add_service(&mut self, service: Service, rights: Rights) -> io::Result<(PortId, Port)> {
        let (link, port) = Link::pair()?;
        let id = PortId(self.next_serial());
        let account = Account::new(SERVICE_BUFFERS, Limits::default().buffer_bytes);
        self.attach(id, service.address(), link, account, Role::Service(rights))?;
        Ok((id, port))
    }

    pub fn reroute(&mut self, old: PortId, new: PortId) {
        // Containers must hear that the old service has gone, even if its channel is still open.
        self.detach(old);
        let routes =
            self.peers.values_mut().filter_map(Peer::running).flat_map(|running| &mut running.routes);
        routes.filter(|(_, port)| *port == old).for_each(|(_, port)| *port = new);
    }

    pub fn lend_file(&mut self, service: PortId, file: File) -> io::Result<BufferId> {
        let (buffer, mark) = (Rc::new(Buffer::wrap(file, State::Sealed)?), self.next_serial());
        let peer = self.peers.get_mut(&service).ok_or(io::ErrorKind::NotFound)?;
        peer.account.hold(buffer.clone(), Share::FromService, mark).map_err(io::Error::other)?;
        Ok(buffer.id)
    }

    pub(super) fn attach(
        &mut self,
        id: PortId,
        address: Address,
        link: Link,
        account: Account,
        role: Role,
    ) -> io::Result<()> {
        self.watch(&link.control, id, Source::Control)?;
        self.watch(&link.inbox, id, Source::Inbox)?;
        self.peers.insert(id, Peer { address, link, account, role, queue: Queue::default() });
        Ok(())
    }

    /// Takes a port off the switch, and tells those on the other end of its routes.
    pub(super) fn detach(&mut self, id: PortId) -> Option<Peer> {
        let gone = self.peers.remove(&id)?;
        // A helper that is being forked may hold copies of these descriptors, so closing isn't enough.
        let _ = epoll::delete(&self.epoll, &gone.link.control);
        let _ = epoll::delete(&self.epoll, &gone.link.inbox);
        self.containers.remove(&gone.address);
        gone.queue.refused_senders().for_each(|sender| self.announce_room(sender));
        let clients = self.peers.iter().filter(|(_, peer)| peer.is_routed_to(id)).map(|(&client, _)| client);
        for other in clients.chain(gone.routes().iter().map(|&(_, service)| service)).collect::<Vec<_>>() {
            if let Some(peer) = self.peers.get_mut(&other) {
                let packet =
                    Header::new(gone.address, peer.address, Header::NO_NEXT_HEADER, 0).as_bytes().to_vec();
                let envelope = Envelope { flags: Envelope::GONE, ..Envelope::default() };
                peer.queue.push(id, Parcel { envelope, packet, file: None });
                self.flush(other);
            }
        }
        Some(gone)
    }

    pub(super) fn send(&mut self, from: PortId, packet: &[u8], buffer: BufferId) -> Result<(), Error> {
        let (header, _) = Header::parse(packet).ok_or(Error::Invalid)?;
        let mark = self.next_serial();
        let sender = self.peers.get(&from).ok_or(Error::Unreachable)?;
        if header.source != sender.address {
            return Err(Error::Denied);
        }
        let to = self.route(from, sender, header.destination).ok_or(Error::Unreachable)?;
        let (app, share) = match &sender.role {
            Role::Container(running) => (running.app, Share::FromContainer),
            Role::Service(_) => (AppId::default(), Share::FromService),
        };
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
        self.flush(to);
        Ok(())
    }

    /// A container reaches its own services and any container; a service reaches only its own containers.
    fn route(&self, from: PortId, sender: &Peer, destination: Address) -> Option<PortId> {
        if let Some(&(_, service)) =
            sender.routes().iter().find(|(service, _)| service.address() == destination)
        {
            return Some(service);
        }
        let container = *self.containers.get(&destination)?;
        let allowed =
            matches!(sender.role, Role::Container(_)) || self.peers.get(&container)?.is_routed_to(from);
        allowed.then_some(container)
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
