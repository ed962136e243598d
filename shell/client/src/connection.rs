//! Reaches the profile's core, starting one if there is none.

use crate::start::start_core;
use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use pico_control::cache::Progress;
use pico_jail::{Channel, Descriptors, Port};
use pico_messages::connection::{self, Greeting, Hello, Response, VERSION};
use pico_messages::requests::{AnyRequest, Request};
use pico_profile::config::Setup;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(20);
pub const STOPPED: &str = "Picodesk's core has stopped";

/// A request that has been made. The core keeps running for as long as this is kept.
pub struct Connection<R> {
    channel: Channel,
    request: PhantomData<fn(R)>,
}

/// A connection that is made before its request, so that the core has a thread waiting for that. Clones share it.
#[derive(Clone, Default)]
pub struct SpareConnection(Arc<Mutex<Option<Channel>>>);

/// Makes a request that has one reply.
pub fn ask<R: Request>(setup: &Setup, request: R) -> Result<R::Reply> {
    ask_with_progress(setup, request, drop)
}

/// Makes a request that has one reply, and calls `show` with its progress meanwhile.
pub fn ask_with_progress<R: Request>(
    setup: &Setup,
    request: R,
    mut show: impl FnMut(Progress),
) -> Result<R::Reply> {
    let connection = connect(setup, request)?;
    loop {
        if let Some((reply, _)) = connection.next_response(&mut show)? {
            return Ok(reply);
        }
    }
}

pub fn connect<R: Request>(setup: &Setup, request: R) -> Result<Connection<R>> {
    Ok(Connection { channel: greet(setup, &request.into(), None)?, request: PhantomData })
}

impl SpareConnection {
    /// Does nothing if there is one already, or if no core is running.
    pub fn prepare(&self, setup: &Setup) {
        let mut channel = self.0.lock();
        if channel.is_none() {
            *channel = find_core(setup);
        }
    }

    /// Makes a request on this connection. If that is used up, or its core has gone, it makes a new one.
    pub fn connect<R: Request>(&self, setup: &Setup, request: R) -> Result<Connection<R>> {
        let spare = self.0.lock().take();
        Ok(Connection { channel: greet(setup, &request.into(), spare)?, request: PhantomData })
    }
}

impl<R: Request> Connection<R> {
    /// Waits for the next reply. A failure is an error.
    pub fn next(&self) -> Result<(R::Reply, Descriptors)> {
        loop {
            if let Some(reply) = self.next_response(drop)? {
                return Ok(reply);
            }
        }
    }

    /// Waits for the core's next message. If that is a report of progress, it goes to `show`.
    pub fn next_response(&self, show: impl FnOnce(Progress)) -> Result<Option<(R::Reply, Descriptors)>> {
        match connection::receive(&self.channel) {
            Ok((Response::Reply(reply), descriptors)) => Ok(Some((reply, descriptors))),
            Ok((Response::Progress(progress), _)) => {
                show(progress);
                Ok(None)
            }
            Ok((Response::Failed(cause), _)) => bail!(cause),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!(STOPPED),
            Err(error) if error.kind() == ErrorKind::InvalidData => bail!(
                "Picodesk's core answered another question, so it may be of another build\n\
                 Close Picodesk, and try again."
            ),
            Err(error) => Err(error).context("can't read the answer of Picodesk's core"),
        }
    }

    pub fn send(&self, follow_up: &R::FollowUp) {
        // If the core has gone, the next read says so.
        let _ = connection::send(&self.channel, follow_up, &[]);
    }

    /// Leaves the core, and wakes any thread that waits for a reply.
    pub fn shut_down(&self) {
        self.channel.shut_down();
    }

    /// Whether the core has gone. It waits a moment, because a dying process closes its sockets one by one.
    pub fn has_stopped(&self) -> bool {
        let mut waits = [PollFd::new(&self.channel, PollFlags::empty())];
        let moment = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
        poll(&mut waits, Some(&moment)).is_ok() && waits[0].revents().contains(PollFlags::HUP)
    }

    /// The port whose two channels have come with a reply.
    pub fn port(&self, descriptors: Descriptors) -> Result<Port> {
        match descriptors {
            [Some(control), Some(inbox)] => Ok(Port::new(control.into(), inbox.into())),
            _still_open => Err(self.missing_descriptors()),
        }
    }

    /// The error for a reply that came without its descriptors. Linux drops those that it can't give this process.
    ///
    /// Call it while any that did come are still open.
    pub fn missing_descriptors(&self) -> anyhow::Error {
        let failure = "can't receive a file from Picodesk's core";
        match self.channel.as_fd().try_clone_to_owned() {
            Err(error) => anyhow::Error::new(error).context(failure),
            Ok(_) => anyhow!(failure),
        }
    }
}

impl<R> AsFd for Connection<R> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }
}

fn greet(setup: &Setup, request: &AnyRequest, mut spare: Option<Channel>) -> Result<Channel> {
    let hello = Hello {
        version: VERSION.into(),
        settings: setup.settings.digest(),
        request: pico_control::encode(request),
    };
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        let channel = match spare.take().or_else(|| find_core(setup)) {
            Some(channel) => Some(channel),
            None => start_core(setup)?,
        };
        if let Some(channel) = channel {
            // A core that can't start says why without reading this.
            let _ = connection::send(&channel, &hello, &[]);
            match connection::receive(&channel) {
                Ok((Greeting::Welcome { has_same_settings }, _)) => {
                    if !has_same_settings && setup.config.is_some() {
                        warn_of_other_settings();
                    }
                    return Ok(channel);
                }
                Ok((Greeting::Refused(cause), _)) => bail!(cause),
                Err(error) => log::debug!("a core has ended before its greeting: {error}"),
            }
        }
        // That core was ending, or another is just starting.
        std::thread::sleep(began.elapsed().min(Duration::from_millis(200)));
    }
    bail!(
        "can't reach the Picodesk that holds {}\nEnd its process, and try again.",
        setup.profile.lock().display()
    )
}

fn warn_of_other_settings() {
    static WARNED: Once = Once::new();
    let note = "Picodesk is already running on this profile with other settings, and those apply";
    WARNED.call_once(|| pico_profile::say("note", note));
}

fn find_core(setup: &Setup) -> Option<Channel> {
    let address = SocketAddrUnix::new_abstract_name(&std::fs::read(setup.profile.lock()).ok()?).ok()?;
    let socket =
        net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None).ok()?;
    net::connect(&socket, &address).ok()?;
    Some(socket.into()).filter(connection::is_own)
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_messages::requests::IsRunning;

    #[test]
    fn a_reply_of_another_type_is_an_error() {
        let (channel, core) = Channel::pair().unwrap();
        let connection = Connection::<IsRunning> { channel, request: PhantomData };
        connection::send(&core, &Response::Reply("a link"), &[]).unwrap();
        let error = connection.next().unwrap_err();
        assert!(error.to_string().contains("answered another question"), "{error}");
    }
}
