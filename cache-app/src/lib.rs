//! The cache: a jailed process that fetches, deduplicates, assembles and evicts images.
//!
//! Nothing trusts it, since each app checks what it gets. It checks what origins send for its own sake, so that
//! one publisher can't spoil another's bytes.

mod buffers;
mod commands;
mod core_link;
mod download;
mod fault;
mod meter;
mod offline;
mod origin;
mod plan;
mod release;
mod server;
mod store;

pub use fault::Fault;
pub use origin::{Client, Network};

use buffers::Buffers;
use core_link::CoreLink;
use download::InFlight;
use meter::Meter;
use parking_lot::Mutex;
use pico_control::cache::{FromCache, Settings, Ticket, ToCache};
use pico_jail::{Filter, Port};
use release::Release;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use server::Server;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use store::Store;

/// What the main thread shares with the threads that do slow work. It lives as long as the process.
struct Cache {
    settings: Settings,
    core: &'static CoreLink,
    port: Port,
    client: Client,
    store: Mutex<Store>,
    buffers: Mutex<Buffers>,
    server: Mutex<Server>,
    in_flight: InFlight,
    /// The releases that run or are being fetched, which eviction spares.
    active: Mutex<HashMap<Ticket, Arc<Release>>>,
    /// The boot blocks that are being fetched, so that a download can be stopped.
    getting: Mutex<HashMap<Ticket, Arc<Meter>>>,
}

/// Serves the core until it goes.
pub fn cache_main() -> io::Result<()> {
    let core: &CoreLink = Box::leak(Box::new(CoreLink::new(pico_jail::adopt_channel()?)));
    let (ToCache::Settings(settings), [Some(control), Some(inbox)]) = core.receive()? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let store = Store::open(&settings)
        .inspect_err(|fault| core.send(&FromCache::Failed(fault.to_string())))
        .map_err(io::Error::other)?;
    pico_jail::forbid_files(false)?;
    filter().enforce_or_fail()?;
    let cache: &Cache = Box::leak(Box::new(Cache {
        settings,
        core,
        port: Port::new(control.into(), inbox.into()),
        client: Client::new(Arc::new(core)),
        store: Mutex::new(store),
        buffers: Mutex::default(),
        server: Mutex::default(),
        in_flight: InFlight::default(),
        active: Mutex::default(),
        getting: Mutex::default(),
    }));
    // A thread that has failed would leave its asker waiting; a new process starts clean.
    std::panic::set_hook(Box::new(|_| std::process::exit(101)));
    cache.run()
}

impl Cache {
    fn run(&'static self) -> io::Result<()> {
        let mut packet = vec![0; pico_abi::MAX_PACKET];
        loop {
            let timeout = self.heartbeat().and_then(|wait| Timespec::try_from(wait).ok());
            let mut waits = [
                PollFd::new(&self.core.channel, PollFlags::IN),
                PollFd::new(self.port.channels()[1], PollFlags::IN),
            ];
            rustix::io::retry_on_intr(|| poll(&mut waits, timeout.as_ref()))?;
            // The core admits an app before it starts the container, so its messages go first.
            if !waits[0].revents().is_empty() {
                match self.core.receive()? {
                    (ToCache::Command(ticket, command), _) => self.handle_command(ticket, command),
                    (ToCache::Uplink(started), [channel, _]) => self.core.adopt_uplink(started, channel),
                    (ToCache::Settings(_), _) => {}
                }
            } else if !waits[1].revents().is_empty() {
                let (packet, envelope) = self.port.receive_request(&mut packet).map_err(io::Error::other)?;
                self.handle_packet(packet, &envelope);
            }
        }
    }
}

/// No call here takes a path or makes a socket.
fn filter() -> Filter {
    use libc::*;
    pico_service_jail::filter_with_open_files().allow(&[SYS_sendto, SYS_recvfrom, SYS_poll]).allow_values(
        SYS_setsockopt,
        2,
        &[SO_RCVTIMEO as u64, SO_SNDTIMEO as u64],
    )
}
