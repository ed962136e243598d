//! How a command hands a link to the profile's window.
//!
//! The window holds a lock on `window.lock`, and writes in that file the name of the socket that it listens on. The name
//! is abstract, so it works on any file system. Such a socket has no permissions, so each end checks the other's user.

use crate::files::grants::Grant;
use anyhow::{Context, Result, bail};
use pico_client::Connection;
use pico_client::ending::Ending;
use pico_jail::Channel;
use pico_messages::connection::{VERSION, is_own, receive, send};
use pico_messages::requests::KeepAlive;
use pico_profile::Choice;
use pico_profile::config::Setup;
use pico_profile::profile::{Profile, random};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType};
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Real tokens are under 200 bytes. A Wayland message of over 4 KiB would end the window's connection.
const MAX_TOKEN: usize = 1024;
/// A command that has connected and then says nothing holds up the others for this long.
const TIME_TO_SPEAK: Duration = Duration::from_secs(2);
/// How long the window waits when it can't accept a connection, which is most likely for want of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// How long a command tries to reach a window that is starting or closing.
const PATIENCE: Duration = Duration::from_secs(60);

/// What a command asks of the window.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    /// With none, the window is only raised.
    pub link: Option<String>,
    pub grants: Vec<Grant>,
    pub isolation: Choice,
    /// Whether the answer waits for the app's first frame.
    pub awaits_frame: bool,
    /// Whether the app gets a window of its own, and not a tab.
    pub own_window: bool,
    pub activation: Activation,
}

/// The tokens that a process was started with. They prove to the desktop that the user has clicked.
#[derive(Default, Serialize, Deserialize)]
pub struct Activation {
    pub wayland: Option<String>,
    pub x11: Option<String>,
}

pub enum Outcome {
    NoWindow,
    /// The window has the link. This is the command's exit status, which is the app's own if the command waited for a
    /// frame that never came.
    Taken(u8),
}

/// Paces a command's tries to reach a window that is starting or closing.
pub struct Patience {
    began: Instant,
    lock: PathBuf,
}

/// The first message from each end. Any release can read it.
#[derive(Serialize, Deserialize)]
struct Greeting {
    version: String,
    /// From the command, an encoded [`Handover`]. From the window, the digest of its settings.
    contents: Vec<u8>,
}

impl Activation {
    pub fn from_environment() -> Self {
        let read =
            |name: &str| std::env::var(name).ok().filter(|token| (1..=MAX_TOKEN).contains(&token.len()));
        let x11 = read("DESKTOP_STARTUP_ID");
        // Programs on GTK 3 pass a Wayland token under the older name.
        Self { wayland: read("XDG_ACTIVATION_TOKEN").or(x11.clone()), x11 }
    }
}

impl Handover {
    pub fn send(&self, setup: &Setup) -> Result<Outcome> {
        let Some(window) = connect(&setup.profile) else { return Ok(Outcome::NoWindow) };
        let greeting = Greeting { version: VERSION.into(), contents: pico_control::encode(self) };
        // A window that is closing drops the connections that it has not yet answered.
        let Ok((reply, _)) = send(&window, &greeting, &[]).and_then(|()| receive::<Greeting>(&window)) else {
            return Ok(Outcome::NoWindow);
        };
        if reply.version != VERSION {
            bail!("Picodesk {} is running on this profile\nClose it, and try again.", reply.version);
        }
        if setup.config.is_some() && reply.contents != setup.settings.digest() {
            pico_profile::say(
                "note",
                "Picodesk is already running on this profile with other settings, and those apply",
            );
        }
        let (ending, _) = receive::<Option<Ending>>(&window)
            .context("the window gave no answer, so it may have been closed")?;
        Ok(Outcome::Taken(ending.map_or(0, |ending| ending.report())))
    }
}

impl Patience {
    pub fn new(setup: &Setup) -> Self {
        Self { began: Instant::now(), lock: lock_path(&setup.profile) }
    }

    /// Waits before the next try, or fails if there have been enough.
    pub fn pause(&self) -> Result<()> {
        let waited = self.began.elapsed();
        if waited > PATIENCE {
            bail!(
                "can't reach the window that holds {}\nEnd its process, and try again.",
                self.lock.display()
            );
        }
        std::thread::sleep((waited / 20).clamp(Duration::from_micros(500), Duration::from_millis(50)));
        Ok(())
    }
}

/// Starts the profile's core if need be. It runs for at least as long as the result is kept.
pub fn keep_core_alive(setup: &Setup) -> Result<Connection<KeepAlive>> {
    pico_client::connect(setup, KeepAlive)
}

/// The right to be the profile's one window, with the socket on which commands reach it.
pub struct Listener {
    lock: File,
    socket: OwnedFd,
    settings_digest: [u8; 32],
    is_closed: AtomicBool,
}

/// A command that waits for the window's answer.
pub struct Caller {
    channel: Channel,
}

impl Listener {
    /// `None` if another process is the window. The profile must exist.
    pub fn claim(setup: &Setup) -> Result<Option<Self>> {
        let path = lock_path(&setup.profile);
        let claim = || {
            let mut lock = File::options().write(true).create(true).truncate(false).open(&path)?;
            match lock.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            let name = format!("picodesk-window-{}", blake3::Hash::from(random::<32>()?));
            let socket = new_socket()?;
            net::bind(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
            net::listen(&socket, 1024)?;
            lock.write_all(name.as_bytes())?;
            lock.set_len(name.len() as u64)?;
            let settings_digest = setup.settings.digest();
            anyhow::Ok(Some(Self { lock, socket, settings_digest, is_closed: AtomicBool::new(false) }))
        };
        claim().with_context(|| format!("can't lock {}", path.display()))
    }

    /// Waits for the next command. `None` once the listener is closed and has turned away all that were waiting.
    pub fn next(&self) -> Option<(Handover, Caller)> {
        loop {
            let accepted = net::accept_with(&self.socket, SocketFlags::CLOEXEC).map(Channel::from);
            match accepted {
                Err(_) if self.is_closed() => return None,
                Err(error) => {
                    log::warn!("the window can't accept a link: {error}");
                    std::thread::sleep(ACCEPT_RETRY);
                }
                Ok(channel) if self.is_closed() || !is_own(&channel) => {}
                Ok(channel) => match self.greet(&channel) {
                    Ok(handover) => return Some((handover, Caller { channel })),
                    Err(error) => log::info!("a command did not hand its link over: {error:#}"),
                },
            }
        }
    }

    /// Lets another process be the window, while this one finishes its work.
    pub fn close(&self) {
        if self.is_closed.swap(true, Ordering::SeqCst) {
            return;
        }
        let stopped = net::shutdown(&self.socket, Shutdown::Both).map_err(io::Error::from);
        if let Err(error) = stopped.and_then(|()| self.lock.unlock()) {
            log::warn!("no other window can open until this one has gone: {error}");
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    fn greet(&self, channel: &Channel) -> Result<Handover> {
        set_socket_timeout(channel, Timeout::Recv, Some(TIME_TO_SPEAK))?;
        let (greeting, _) = receive::<Greeting>(channel)?;
        send(channel, &Greeting { version: VERSION.into(), contents: self.settings_digest.into() }, &[])?;
        if greeting.version != VERSION {
            bail!("it is of another release");
        }
        pico_control::decode(&greeting.contents).context("its message can't be read")
    }
}

impl Caller {
    /// `ending` says how the app ended, if the command waited for a frame that never came.
    pub fn answer(self, ending: Option<Ending>) {
        if let Err(error) = send(&self.channel, &ending, &[]) {
            log::debug!("a command left before the window's answer: {error}");
        }
    }
}

fn lock_path(profile: &Profile) -> PathBuf {
    profile.folder().join("window.lock")
}

fn new_socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

fn connect(profile: &Profile) -> Option<Channel> {
    let name = fs::read(lock_path(profile)).ok()?;
    let socket = new_socket().ok()?;
    net::connect(&socket, &SocketAddrUnix::new_abstract_name(&name).ok()?).ok()?;
    Some(socket.into()).filter(is_own)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setup_in(folder: &tempfile::TempDir) -> Setup {
        Setup::load_in(Profile::at(folder.path().into()), None, None).unwrap()
    }

    fn handover() -> Handover {
        let link = Some("pico://demo.test/app".into());
        Handover {
            link,
            grants: Vec::new(),
            isolation: Choice::Auto,
            awaits_frame: true,
            own_window: false,
            activation: Activation::default(),
        }
    }

    #[test]
    fn a_profile_has_one_window_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let setup = setup_in(&folder);
        let first = Listener::claim(&setup).unwrap().unwrap();
        assert!(Listener::claim(&setup).unwrap().is_none());
        first.close();
        assert!(Listener::claim(&setup).unwrap().is_some());
    }

    #[test]
    fn a_command_hears_how_its_app_ended() {
        let folder = tempfile::tempdir().unwrap();
        let setup = setup_in(&folder);
        let listener = Listener::claim(&setup).unwrap().unwrap();
        let command = std::thread::spawn(move || handover().send(&setup).unwrap());
        let (received, caller) = listener.next().unwrap();
        assert_eq!(received.link, handover().link);
        caller.answer(Some(Ending::Exited(7)));
        assert!(matches!(command.join().unwrap(), Outcome::Taken(7)));
    }

    #[test]
    fn a_closing_window_turns_a_waiting_command_away() {
        let folder = tempfile::tempdir().unwrap();
        let setup = setup_in(&folder);
        let listener = Listener::claim(&setup).unwrap().unwrap();
        let waiting = connect(&setup.profile).unwrap();
        listener.close();
        assert!(listener.next().is_none());
        assert!(receive::<Greeting>(&waiting).is_err());
        assert!(matches!(handover().send(&setup).unwrap(), Outcome::NoWindow));
    }
}
