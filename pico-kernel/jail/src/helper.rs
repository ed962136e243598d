//! Starts a helper process that inherits nothing but one channel.

use crate::Channel;
use rustix::process::{Signal, set_parent_process_death_signal};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Runs `command` with a channel as its standard input, and no standard output. Its standard error is the caller's
/// to set.
///
/// The helper is killed when the calling *thread* ends.
pub fn spawn_helper(command: &mut Command) -> io::Result<(Child, Channel)> {
    let (ours, theirs) = Channel::pair()?;
    // In its own process group, Ctrl-C reaches only the command that the user typed.
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).process_group(0);
    let child = command.spawn();
    // The command still owns the helper's ends, which would hide the helper's death.
    command.stdin(Stdio::null()).stderr(Stdio::null());
    Ok((child?, ours))
}

/// The helper's side of [`spawn_helper`]. Call it first, while the process has one thread.
pub fn adopt_channel() -> io::Result<Channel> {
    // If the parent has died already, the first read of the channel says so.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    close_inherited()?;
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Closes whatever the user's own shell left open. Call it before the process opens anything.
pub fn close_inherited() -> io::Result<()> {
    let inherited: Vec<i32> = std::fs::read_dir("/proc/self/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in inherited.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor yet; the listing's own is closed already.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// For a process whose threads come and go. The C library would give them up to eight heaps for each CPU, and each would
/// grow to the most that any thread had needed. Call it before a second thread starts.
pub fn use_one_heap() {
    // SAFETY: it sets a limit, and no other thread is allocating.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

/// For this process and all that it starts. A session that ends signals every process at once, and apps can be
/// suspended only if the helpers outlast the window. They end when it has gone.
pub fn ignore_termination() {
    for signal in [libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}
