//! A container's life, from a spare monitor to its exit status.

use super::buffers::Account;
use super::switch::{Link, Peer, Role};
use super::watchdog::Meter;
use super::{Coordinator, Source, random};
use crate::{AppKeys, Container, Exit, Isolation, Launch, Limits, PortId, Usage, Verified};
use pico_abi::{Address, AppId, CLEARED_AHEAD, MAX_BUFFERS, boot};
use pico_jail::wire::Boot;
use rustix::event::epoll;
use rustix::process::{self, Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, WaitIdStatus};
use std::io::{self, IoSlice};
use std::os::fd::{AsFd, OwnedFd};
use zerocopy::IntoBytes;

/// The most containers that run at once.
pub(super) const MAX_CONTAINERS: usize = 1024;

/// A monitor that is jailed and waits for its one boot block.
pub(super) struct Spare {
    link: Link,
    process: Process,
}

/// Who a container is, and what it may do. A child has its parent's, but for the last two.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub app: AppId,
    pub digest: [u8; 32],
    pub isolation: Isolation,
    pub imported: Option<AppKeys>,
    pub calls: u64,
    pub parent: Option<PortId>,
}

pub(super) struct Running {
    pub identity: Identity,
    pub limits: Limits,
    /// Its memory, when that was last measured.
    pub used: u64,
    /// The memory that it cleared while it was a spare, which its guest never asked for.
    uncharged: u64,
    pub children: Vec<PortId>,
    pub alarms: bool,
    meter: Meter,
    process: Process,
    /// Why the coordinator ended it, if it did.
    pub verdict: Option<Exit>,
    on_exit: Box<dyn FnOnce(Exit) + Send>,
}

/// A child of this thread. Dropping it leaves neither a process nor a zombie.
pub(super) struct Process {
    pid: Pid,
    handle: OwnedFd,
}

impl Process {
    fn signal(&self, signal: Signal) {
        // It fails only if the process has gone already.
        let _ = process::pidfd_send_signal(&self.handle, signal);
    }

    fn wait(&self) -> Option<WaitIdStatus> {
        let wait = || process::waitid(WaitId::PidFd(self.handle.as_fd()), WaitIdOptions::EXITED);
        rustix::io::retry_on_intr(wait).ok()?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        self.wait();
    }
}

impl Coordinator {
    pub fn start(&mut self, program: &Verified, launch: Launch) -> io::Result<Container> {
        let Launch { isolation, imported, .. } = launch;
        let (app, digest) = (program.app_id(), program.digest());
        let entry = boot::CODE_OFFSET as u64 + u64::from(program.block().entry);
        self.boot(
            program.bytes(),
            entry,
            Identity { app, digest, isolation, imported, calls: !0, parent: None },
            launch,
        )
    }

    pub(super) fn boot(
        &mut self,
        code: &[u8],
        entry: u64,
        identity: Identity,
        launch: Launch,
    ) -> io::Result<Container> {
        if self.tenants.len() + self.exited.len() >= MAX_CONTAINERS {
            return Err(io::Error::other(format!(
                "{MAX_CONTAINERS} apps are running already, which is the limit"
            )));
        }
        let address = Address::container(u64::from_ne_bytes(random()?));
        let boot = Boot { address, entry, calls: identity.calls };
        let pieces = [boot.as_bytes(), code].map(IoSlice::new);
        let ready = if launch.isolation == self.spares_wanted.0 { self.spares.pop() } else { None };
        // A spare may have died while it waited.
        let ready = ready.filter(|spare| spare.link.inbox.try_send(&pieces, &[]).is_ok());
        let uncharged = if ready.is_some() { CLEARED_AHEAD.end - CLEARED_AHEAD.start } else { 0 };
        let Spare { link, process } = match ready {
            Some(spare) => spare,
            None => self.fork(launch.isolation, &pieces)?,
        };
        let port = PortId(self.next_serial());
        self.watch(&process.handle, port, Source::Process)?;
        let running = Running {
            identity,
            limits: launch.limits,
            used: 0,
            uncharged,
            children: Vec::new(),
            alarms: false,
            meter: Meter::new(process.pid, port)?,
            process,
            verdict: None,
            on_exit: launch.on_exit,
        };
        let account = Account::new(MAX_BUFFERS, launch.limits.buffer_bytes);
        let peer = Peer::new(address, link, account, Role::Container(Box::new(running)));
        self.attach(port, Peer { app: identity.app, routes: launch.routes, ..peer })?;
        Ok(Container { port, address })
    }

    /// Counts the container's children too.
    pub fn usage(&mut self, address: Address) -> Option<Usage> {
        let port = *self.tenants.get(&address)?;
        let children = self.peers.get_mut(&port)?.running()?.children.clone();
        let mut usage = Usage { processes: Vec::new(), network_bytes: 0 };
        for member in children.into_iter().chain([port]) {
            let Some(peer) = self.peers.get_mut(&member) else { continue };
            usage.network_bytes += peer.network_bytes;
            usage.processes.extend(peer.running().map(|running| running.process.pid.as_raw_pid()));
        }
        Some(usage)
    }

    /// Ends a port. A container stays on the switch until its process has gone.
    pub fn end(&mut self, id: PortId, verdict: Exit) {
        if let Some(running) = self.peers.get_mut(&id).and_then(|peer| peer.running()) {
            running.verdict.get_or_insert(verdict);
        }
        self.hang_up(id);
    }

    /// Ends a container at its own request. Linux takes milliseconds to take a virtual machine apart, and nobody need
    /// wait for that. A child stays until its process has gone, so that it counts against its parent's limits.
    pub(super) fn exit(&mut self, id: PortId, status: u8) {
        let Some(running) = self.peers.get_mut(&id).and_then(|peer| peer.running()) else {
            return self.hang_up(id);
        };
        let is_child = running.identity.parent.is_some();
        if !is_child && running.identity.isolation.is_kvm() {
            // The process is an unreaped child, so the number is still its own.
            crate::nursery::give_way(running.process.pid);
        }
        self.end(id, Exit::Status(status));
        if !is_child && let Some(running) = self.take_off_switch(id) {
            (running.on_exit)(running.verdict.unwrap_or(Exit::Status(status)));
            self.exited.insert(id, running.process);
        }
    }

    /// Like `end`, but leaves the process's own status to say why.
    pub(super) fn hang_up(&mut self, id: PortId) {
        let Some(peer) = self.peers.get_mut(&id) else { return };
        let _ = epoll::delete(&self.epoll, &peer.link.control);
        match peer.running() {
            Some(running) => running.process.signal(Signal::KILL),
            None => drop(self.detach(id)),
        }
    }

    pub(super) fn reap(&mut self, id: PortId, scratch: &mut [u8]) {
        // Its last requests, the exit status among them, may still be unread.
        let undecided = |this: &mut Self| {
            this.peers
                .get_mut(&id)
                .and_then(|peer| peer.running())
                .is_some_and(|running| running.verdict.is_none())
        };
        while undecided(self) && self.serve(id, scratch) {}
        if let Some(process) = self.exited.remove(&id) {
            let _ = epoll::delete(&self.epoll, &process.handle);
            return;
        }
        let Some(running) = self.take_off_switch(id) else { return };
        let _ = epoll::delete(&self.epoll, &running.process.handle);
        let status = running.process.wait();
        let observed = match status.and_then(|status| status.terminating_signal()) {
            Some(libc::SIGSYS) => Exit::ForbiddenCall,
            Some(signal) => Exit::Signal(signal),
            None => {
                Exit::MonitorFailed(status.and_then(|status| status.exit_status()).unwrap_or(libc::ECHILD))
            }
        };
        (running.on_exit)(running.verdict.unwrap_or(observed));
    }

    /// Detaches a container, and ends its children.
    fn take_off_switch(&mut self, id: PortId) -> Option<Box<Running>> {
        let Role::Container(running) = self.detach(id)?.role else { return None };
        running.children.iter().for_each(|&child| self.end(child, Exit::Killed));
        Some(running)
    }

    pub(super) fn check_busy_containers(&mut self) {
        while let Some(id) = self.watchdog.next_due() {
            let Some(peer) = self.peers.get_mut(&id) else { continue };
            let sealed = peer.account.made_bytes();
            let Some(running) = peer.running() else { continue };
            running.used = running.meter.private_bytes().saturating_sub(running.uncharged) + sealed;
            let head = running.identity.parent.unwrap_or(id);
            if running.used > running.limits.memory {
                self.end(id, Exit::OutOfMemory);
            } else if running.alarms {
                running.process.signal(Signal::ALARM);
            }
            self.limit_family(head);
        }
    }

    pub(super) fn add_spare(&mut self) {
        match self.fork(self.spares_wanted.0, &[]) {
            Ok(spare) => self.spares.push(spare),
            // Stop trying; the next launch forks for itself, and reports the cause.
            Err(_) => self.spares_wanted.1 = 0,
        }
    }

    /// Forks a monitor, with `boot` waiting in its inbox unless that is empty.
    fn fork(&mut self, isolation: Isolation, boot: &[IoSlice<'_>]) -> io::Result<Spare> {
        let (link, port) = Link::pair()?;
        if !boot.is_empty() {
            link.inbox.try_send(boot, &[])?;
        }
        let pid = self.nursery.fork(isolation, &port)?;
        let handle = process::pidfd_open(pid, PidfdFlags::empty())?;
        Ok(Spare { link, process: Process { pid, handle } })
    }
}
