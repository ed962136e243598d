//! Who may send to whom.

use super::Coordinator;
use super::switch::{Peer, Role};
use crate::PortId;
use pico_abi::{Address, Error, Header, Service};

impl Peer {
    pub fn is_routed_to(&self, service: PortId) -> bool {
        self.routes.iter().any(|&(_, port)| port == service)
    }

    fn route_to(&self, address: Address) -> Option<PortId> {
        self.routes.iter().find(|(service, _)| service.address() == address).map(|&(_, port)| port)
    }

    fn is_on_the_network(&self) -> bool {
        matches!(self.role, Role::Container(_)) && self.route_to(Service::UPLINK.address()).is_some()
    }
}

impl Coordinator {
    /// A container reaches itself, its parent or children, its own services, and the network if it is on it. A service reaches only its own
    /// containers.
    pub(super) fn route(&mut self, from: PortId, header: &Header) -> Result<PortId, Error> {
        let (sender, uplink) = (self.peers.get(&from).ok_or(Error::Unreachable)?, Service::UPLINK.address());
        if header.source != sender.address && (sender.address != uplink || header.source.is_local()) {
            return Err(Error::Denied);
        }
        let destination = if header.destination.is_local() { header.destination } else { uplink };
        if let Some(service) = sender.route_to(destination) {
            return Ok(service);
        }
        let to = *self.tenants.get(&destination).ok_or(Error::Unreachable)?;
        let receiver = self.peers.get(&to).ok_or(Error::Unreachable)?;
        if sender.parent() == Some(to) || receiver.parent() == Some(from) {
            return Ok(to);
        } else if sender.is_on_the_network() && receiver.is_on_the_network() {
            for (one, other) in [(from, to), (to, from)] {
                self.peers.entry(one).and_modify(|peer| _ = peer.acquaintances.insert(other));
            }
        } else if from != to && !receiver.is_routed_to(from) {
            return Err(Error::Unreachable);
        }
        Ok(to)
    }

    pub fn reroute(&mut self, old: PortId, new: PortId) {
        // Containers must hear that the old service has gone, even if its channel is still open.
        self.detach(old);
        let routes = self.peers.values_mut().flat_map(|peer| &mut peer.routes);
        routes.filter(|(_, port)| *port == old).for_each(|(_, port)| *port = new);
    }

    pub fn set_route(&mut self, container: PortId, service: Service, port: Option<PortId>) {
        let Some(peer) = self.peers.get_mut(&container) else { return };
        let (old, address) = (peer.route_to(service.address()), peer.address);
        peer.routes.retain(|&(routed, _)| routed != service);
        peer.routes.extend(port.map(|port| (service, port)));
        let mut parted: Vec<_> =
            old.filter(|_| old != port).map(|old| (old, service.address())).into_iter().collect();
        if !peer.is_on_the_network() {
            let others = std::mem::take(&mut peer.acquaintances);
            parted.extend(
                others.into_iter().filter_map(|other| Some((other, self.peers.get(&other)?.address))),
            );
        }
        for other in parted {
            self.announce_gone(other, container, 0);
            self.announce_gone((container, address), other.0, 0);
        }
        if service == Service::UPLINK {
            self.children_on_the_network(container)
                .into_iter()
                .for_each(|child| self.set_route(child, service, port));
        }
    }
}
