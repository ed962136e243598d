//! The embedder's handle on the coordinator thread.

use crate::coordinator::{Coordinator, Job};
use crate::{Container, Launch, Options, PortId, Rights, Usage, Verified};
use pico_abi::{Address, AppId, BufferId, Service};
use pico_jail::Port;
use rustix::event::{EventfdFlags, eventfd};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::mpsc;

/// A running kernel. Dropping it ends every container.
pub struct Kernel {
    jobs: mpsc::Sender<Option<Job>>,
    doorbell: OwnedFd,
}

impl Kernel {
    pub fn new(options: Options) -> io::Result<Self> {
        // Each container costs a few descriptors, and each buffer one.
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?;
        let doorbell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let (jobs, queue) = mpsc::channel();
        let (report, started) = mpsc::channel();
        let bell = doorbell.try_clone()?;
        std::thread::Builder::new().name("coordinator".into()).spawn(move || {
            match Coordinator::new(options, bell, queue) {
                Ok(coordinator) => {
                    drop(report);
                    coordinator.run();
                }
                Err(error) => drop(report.send(error)),
            }
        })?;
        started.recv().map_or(Ok(Self { jobs, doorbell }), Err)
    }

    /// Makes a port for a service. It hears only from containers that are routed to it.
    pub fn add_service(&self, service: Service, rights: Rights) -> io::Result<(PortId, Port)> {
        self.ask(move |coordinator| coordinator.add_service(service, rights))
    }

    /// Sends the containers that were routed to `old` to `new`, which takes over from a dead service.
    pub fn reroute(&self, old: PortId, new: PortId) -> io::Result<()> {
        self.ask(move |coordinator| {
            coordinator.reroute(old, new);
            Ok(())
        })
    }

    /// Changes who answers a container at one address. It and the last to do so each hear that the other has gone.
    pub fn set_route(&self, container: PortId, service: Service, port: Option<PortId>) -> io::Result<()> {
        self.ask(move |coordinator| {
            coordinator.set_route(container, service, port);
            Ok(())
        })
    }

    /// Gives each app an anchor, as a file in this folder. Until then, that call is denied.
    pub fn keep_anchors_in(&self, folder: PathBuf) {
        self.post(Some(Box::new(|coordinator| coordinator.anchors.folder = Some(folder))));
    }

    /// Whether a container holds its app's anchor, and so may have data to save.
    pub fn holds_anchor(&self, container: PortId) -> bool {
        self.ask(move |coordinator| Ok(coordinator.anchors.is_held_by(container))).unwrap_or(false)
    }

    /// Makes a port with an app's name and anchor, for the embedder to act on its data.
    pub fn add_deputy(&self, app: AppId, routes: Vec<(Service, PortId)>) -> io::Result<(Container, Port)> {
        self.ask(move |coordinator| coordinator.add_deputy(app, routes))
    }

    /// Lets a service pass a file as a sealed buffer. The caller vouches that nothing changes the file.
    pub fn lend_file(&self, service: PortId, file: File) -> io::Result<BufferId> {
        self.ask(move |coordinator| coordinator.lend_file(service, file))
    }

    pub fn start(&self, boot: Verified, launch: Launch) -> io::Result<Container> {
        self.ask(move |coordinator| coordinator.start(&boot, launch))
    }

    pub fn usage(&self, container: Address) -> io::Result<Usage> {
        self.ask(move |coordinator| coordinator.usage(container).ok_or(io::ErrorKind::NotFound.into()))
    }

    /// Ends a container, or takes any other port off the switch.
    pub fn kill(&self, container: PortId) {
        self.post(Some(Box::new(move |coordinator| coordinator.end(container, crate::Exit::Killed))));
    }

    fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Coordinator) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (answer, answered) = mpsc::channel();
        self.post(Some(Box::new(move |coordinator| drop(answer.send(job(coordinator))))));
        answered.recv().map_err(|_| io::Error::other("the coordinator has stopped"))?
    }

    /// If the coordinator has stopped, the job is dropped, which its asker notices.
    fn post(&self, job: Option<Job>) {
        let _ = self.jobs.send(job);
        let _ = rustix::io::write(&self.doorbell, &1u64.to_ne_bytes());
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.post(None);
    }
}
