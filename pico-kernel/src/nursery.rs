//! The nursery: a fresh process that holds no secret, from which monitors are forked.

use crate::{Isolation, monitor};
use pico_jail::{Channel, Port};
use rustix::process::{Pid, getpid, getppid};
use rustix::thread::UnshareFlags;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use zerocopy::{IntoBytes, TryFromBytes};

/// The coordinator's side. A nursery that has died is started again.
pub(crate) struct Nursery {
    command: Command,
    running: Option<(Child, Channel)>,
}

impl Nursery {
    pub fn new(mut command: Command) -> io::Result<Self> {
        command.env_clear().current_dir("/").stderr(Stdio::null());
        let running = Some(pico_jail::spawn_helper(&mut command)?);
        Ok(Self { command, running })
    }

    /// Forks a monitor that owns `port`, as a child of the calling thread.
    pub fn fork(&mut self, isolation: Isolation, port: &Port) -> io::Result<Pid> {
        self.request(isolation, port).or_else(|_| {
            self.stop();
            self.running = Some(pico_jail::spawn_helper(&mut self.command)?);
            self.request(isolation, port)
        })
    }

    fn request(&self, isolation: Isolation, port: &Port) -> io::Result<Pid> {
        let (_, channel) = self.running.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        channel.send(&[IoSlice::new(isolation.as_bytes())], &port.channels().map(AsFd::as_fd))?;
        let mut answer = 0i32;
        channel.receive(&mut [IoSliceMut::new(answer.as_mut_bytes())])?;
        Pid::from_raw(answer.max(0)).ok_or_else(|| io::Error::from_raw_os_error(-answer))
    }

    fn stop(&mut self) {
        if let Some((mut child, _)) = self.running.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Nursery {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Serves the coordinator until it goes. Call this before the process starts a thread.
pub fn nursery_main() -> io::Result<()> {
    let channel = pico_jail::adopt_channel()?;
    let core = getppid();
    // Under memory pressure Linux should take an app before the shell. Monitors inherit this.
    let _ = std::fs::write("/proc/self/oom_score_adj", "900");
    leave_namespaces();
    loop {
        let mut kind = [0u8];
        // Whoever is waiting for the coordinator's process to end needn't wait for this one too.
        let received = channel.receive(&mut [IoSliceMut::new(&mut kind)]).inspect_err(|_| give_way(getpid()));
        let (_, [Some(control), Some(inbox)]) = received? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let isolation = Isolation::try_read_from_bytes(&kind).map_err(|_| io::ErrorKind::InvalidData)?;
        // SAFETY: this process has one thread, so the child's copy of memory is consistent. CLONE_PARENT
        // makes the monitor the coordinator's child, which can then wait for it and outlive this process.
        let child = unsafe { libc::syscall(libc::SYS_clone, libc::CLONE_PARENT | libc::SIGCHLD, 0, 0, 0, 0) };
        let answer = match child {
            0 => {
                drop(channel);
                monitor::run(isolation, Port::new(control.into(), inbox.into()), core)
            }
            ..0 => -io::Error::last_os_error().raw_os_error().unwrap_or(libc::EAGAIN),
            _ => child as i32,
        };
        channel.send(&[IoSlice::new(answer.as_bytes())], &[])?;
    }
}

/// Lets every other process have a CPU before one that is ending. If Linux refuses, that costs only speed.
pub(crate) fn give_way(pid: Pid) {
    let parameters = libc::sched_param { sched_priority: 0 };
    // SAFETY: the call only reads its parameters.
    unsafe { libc::sched_setscheduler(pid.as_raw_pid(), libc::SCHED_IDLE, &raw const parameters) };
    if pid == getpid() {
        std::thread::yield_now();
    }
}

/// Cuts monitors off from the host's System V IPC and host name, where user namespaces are allowed.
///
/// A network namespace would add a millisecond to every start, and monitors can make no socket.
fn leave_namespaces() {
    // Where AppArmor restricts user namespaces, entering one moves the process under a stricter profile.
    let restricted = std::fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if !restricted.is_ok_and(|setting| setting.starts_with(b"1")) {
        let fresh = UnshareFlags::NEWUSER | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
        // SAFETY: the flags do not include the descriptor table, which is what makes `unshare` unsafe.
        let _ = unsafe { rustix::thread::unshare_unsafe(fresh) };
    }
}
