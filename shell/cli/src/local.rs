//! Runs parts from this machine in a container, under a kernel of its own with a throwaway key.

use anyhow::{Context, Result};
use parking_lot::Mutex;
use pico_abi::{BufferId, MAX_PACKET, Service};
use pico_client::Outlet;
use pico_client::ending::Ending;
use pico_core::on_demand::OnDemand;
use pico_kernel::{HostKey, Isolation, Kernel, Launch, Limits, Options, PortId, Rights, Verified};
use pico_profile::Network;
use pico_profile::config::Settings;
use pico_profile::helpers::Helper;
use pico_services::cache::{Extent, Request};
use pico_services::{Datagram, Refusal};
use pico_shell_services::host::{self, LaunchConfig};
use pico_shell_services::observer::{Notice, Observer};
use std::fs::File;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub struct Local {
    kernel: Arc<Kernel>,
    uplink: Option<OnDemand>,
    isolation: Isolation,
    container: Mutex<Option<PortId>>,
}

/// An image whose parts are files of this machine, so that no cache is needed.
pub struct LocalImage {
    /// It names part `n` by a hash whose first byte is `n`.
    pub boot: Verified,
    /// The first is the runtime.
    pub parts: Vec<File>,
}

pub struct Run {
    /// What to call it in an error.
    pub name: String,
    pub image: LocalImage,
    pub config: LaunchConfig,
    pub limits: Limits,
    pub timeout: Option<Duration>,
}

impl Local {
    /// Starts the nursery, which gets ready while the caller finds the parts.
    pub fn new(isolation: Isolation) -> Result<Self> {
        let options = Options {
            nursery: Helper::Nursery.command()?,
            host_key: HostKey(pico_profile::profile::random()?),
            spares: (isolation, 0),
        };
        Ok(Self {
            kernel: Arc::new(Kernel::new(options).context("can't start the kernel")?),
            uplink: None,
            isolation,
            container: Mutex::default(),
        })
    }

    /// Gives what it runs a network.
    pub fn connect(&mut self, settings: &Settings, network: Network) -> Result<()> {
        let start = || OnDemand::nat(self.kernel.clone(), settings.nat_file()?, network == Network::Local);
        self.uplink = (network != Network::Off).then(start).transpose()?;
        Ok(())
    }

    /// Returns `None` if the app runs out of time. Its container then ends when this value is dropped.
    pub fn run(&self, mut run: Run, observer: Arc<dyn Observer>) -> Result<Option<Ending>> {
        let (cache, cache_port) = self.kernel.add_service(Service::CACHE, Rights::default())?;
        let (shell, shell_port) = self.kernel.add_service(Service::SHELL, Rights { canvases: true })?;
        let mut buffers = Vec::new();
        for file in run.image.parts {
            buffers.push(self.kernel.lend_file(cache, file)?);
        }
        // The thread that serves the app may outlast this value, and must not keep the kernel running.
        let kernel = Arc::downgrade(&self.kernel);
        run.config.lender = Some(Box::new(move |file| {
            kernel.upgrade().ok_or(io::ErrorKind::NotConnected)?.lend_file(shell, file)
        }));
        let mut routes = vec![(Service::CACHE, cache), (Service::SHELL, shell)];
        routes.extend(self.uplink.as_ref().map(|uplink| (Service::UPLINK, *uplink.port())));
        let (exit_sender, exit) = mpsc::channel();
        let isolation = self.isolation;
        let on_exit = Box::new(move |exit| _ = exit_sender.send(exit));
        let launch = Launch { imported: None, isolation, limits: run.limits, routes, on_exit };
        std::thread::spawn(move || serve_parts(&Outlet::new(cache_port), &buffers));
        let container = self.kernel.start(run.image.boot, launch).context("can't start a container")?;
        *self.container.lock() = Some(container.port);

        let serve = move || {
            let exit_report = host::serve(shell_port, run.config, &*observer);
            observer.notify(Notice::Ended);
            let exit = exit.recv().context("the kernel has stopped")?;
            pico_client::kvm::review(isolation, exit);
            anyhow::Ok(Ending::from(exit).explained(&run.name, &exit_report))
        };
        let Some(timeout) = run.timeout else { return serve().map(Some) };
        // A service may be held up, as by a full pipe, so the time is kept by another thread than theirs.
        let (sender, ending) = mpsc::channel();
        std::thread::spawn(move || _ = sender.send(serve()));
        ending.recv_timeout(timeout).ok().transpose()
    }

    /// Ends the container that `run` is waiting for.
    pub fn stop(&self) {
        if let Some(container) = *self.container.lock() {
            self.kernel.kill(container);
        }
    }
}

/// Stands in for the cache. Each part is always sent whole.
fn serve_parts(outlet: &Outlet, buffers: &[BufferId]) {
    let mut packet = vec![0; MAX_PACKET];
    while let Some(packet) = outlet.next_request(&mut packet) {
        let Some(datagram) = Datagram::parse(packet) else { continue };
        let sent = match datagram.decode() {
            Ok((Request::Read { part, .. }, _)) if let Some(&buffer) = buffers.get(usize::from(part[0])) => {
                outlet.send(datagram.exchange, &Ok(Extent { offset: 0, mac: None }), &[], buffer)
            }
            _ => Err(Refusal::Unsupported),
        };
        if let Err(refusal) = sent {
            outlet.refuse(datagram.exchange, refusal);
        }
    }
}
