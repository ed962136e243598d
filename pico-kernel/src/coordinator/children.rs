//! Containers that a container starts. A child can't outlast its parent, or do what that can't.

use super::Coordinator;
use super::containers::{Identity, MAX_CONTAINERS, Running};
use super::switch::{Peer, Role};
use crate::{Exit, Launch, Limits, PortId};
use pico_abi::{Address, Call, Child, Envelope, Error, Service, boot};
use zerocopy::FromBytes;

/// Past this many containers no child starts, so that the user can still open an app.
const CROWD: usize = MAX_CONTAINERS * 3 / 4;

impl Peer {
    /// A guest may own its monitor, so the mask is checked again for all that the coordinator does.
    pub fn allowed(&self, call: Call) -> Result<&Identity, Error> {
        self.as_running().map(|it| &it.identity).filter(|it| it.calls & call.bit() != 0).ok_or(Error::Denied)
    }

    pub fn parent(&self) -> Option<PortId> {
        self.as_running()?.identity.parent
    }

    pub fn as_running(&self) -> Option<&Running> {
        let Role::Container(running) = &self.role else { return None };
        Some(running)
    }
}

impl Coordinator {
    pub(super) fn spawn(&mut self, id: PortId, operands: &[u8]) -> Result<Address, Error> {
        let Child { code, calls, memory } = Child::read_from_bytes(operands).map_err(|_| Error::Invalid)?;
        let parent = self.peers.get(&id).ok_or(Error::Unreachable)?;
        let identity =
            Identity { calls: calls | Child::OWN, parent: Some(id), ..*parent.allowed(Call::Spawn)? };
        let running = parent.as_running().filter(|_| calls & !Child::GRANTS == 0).ok_or(Error::Denied)?;
        if running.children.len() >= Child::MAX || self.tenants.len() >= CROWD {
            return Err(Error::Limit);
        }
        let code = parent.account.get(code)?.contents(boot::MAX_SIZE)?;
        let is_granted =
            |route: &(Service, PortId)| route.0 == Service::UPLINK && calls & Child::NETWORK != 0;
        let launch = Launch {
            isolation: identity.isolation,
            imported: identity.imported,
            limits: Limits { memory: memory.min(running.limits.memory), ..running.limits },
            routes: parent.routes.iter().copied().filter(is_granted).collect(),
            on_exit: Box::new(drop),
        };
        let child = self.boot(&code, 0, identity, launch).map_err(|_| Error::Limit)?;
        self.peers
            .get_mut(&id)
            .and_then(Peer::running)
            .into_iter()
            .for_each(|it| it.children.push(child.port));
        Ok(child.address)
    }

    pub(super) fn kill_child(&mut self, id: PortId, operands: &[u8]) {
        let child =
            Address::read_from_bytes(operands).ok().and_then(|address| self.tenants.get(&address).copied());
        if let Some(child) = child.filter(|child| self.peers.get(child).and_then(Peer::parent) == Some(id)) {
            self.end(child, Exit::Killed);
        }
    }

    /// Tells a parent of a child that has left the switch.
    pub(super) fn bereave(&mut self, id: PortId, child: &Peer) {
        let (Some(parent), Some(running)) = (child.parent(), child.as_running()) else { return };
        self.peers
            .get_mut(&parent)
            .and_then(Peer::running)
            .into_iter()
            .for_each(|it| it.children.retain(|&it| it != id));
        let flags = if running.verdict == Some(Exit::OutOfMemory) { Envelope::OUT_OF_MEMORY } else { 0 };
        self.announce_gone((id, child.address), parent, flags);
    }

    /// Ends the largest child of a family that has gone past the parent's limit.
    pub(super) fn limit_family(&mut self, parent: PortId) {
        let Some(head) = self.peers.get(&parent).and_then(Peer::as_running) else { return };
        let sizes = head.children.iter().filter_map(|id| {
            let child = self.peers.get(id)?.as_running()?;
            child.verdict.is_none().then_some((child.used, *id))
        });
        if head.used + sizes.clone().map(|(used, _)| used).sum::<u64>() > head.limits.memory
            && let Some((_, largest)) = sizes.max_by_key(|&(used, _)| used)
        {
            self.end(largest, Exit::OutOfMemory);
        }
    }

    /// Those that share its network.
    pub(super) fn children_on_the_network(&self, parent: PortId) -> Vec<PortId> {
        let children =
            self.peers.get(&parent).and_then(Peer::as_running).into_iter().flat_map(|it| &it.children);
        let is_granted = |id: &PortId| {
            self.peers
                .get(id)
                .and_then(Peer::as_running)
                .is_some_and(|it| it.identity.calls & Child::NETWORK != 0)
        };
        children.copied().filter(is_granted).collect()
    }
}
