//! What the jailed processes that hold sockets have in common: their settings, and their system calls.

use anyhow::{Context, Result};
use pico_jail::{Channel, Filter};
use pico_uplink_protocol::Settings;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// Reads the file that comes with a helper's first message. Call it before the process is jailed.
pub fn receive_settings(core: &Channel) -> Result<Settings> {
    let (_, [file, _]) = core.receive_message()?;
    let file = File::from(file.context("no settings came")?);
    let mut bytes = vec![0; file.metadata()?.len().try_into()?];
    // Other helpers share the file, and its position.
    file.read_exact_at(&mut bytes, 0)?;
    pico_control::decode(&bytes).context("bad settings")
}

pub fn filter() -> Filter {
    use libc::*;
    pico_service_jail::filter()
        // Not Unix sockets, which lead to the desktop's own services.
        .allow_values(SYS_socket, 0, &[AF_INET as u64, AF_INET6 as u64])
        .allow(&[SYS_bind, SYS_connect, SYS_sendto, SYS_recvfrom, SYS_shutdown])
        .allow(&[SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt])
        .allow(&[SYS_epoll_ctl, SYS_epoll_wait, SYS_epoll_pwait])
        .allow_values(SYS_ioctl, 1, &[FIONBIO])
        // For the end of its own reader of the system's files.
        .allow(&[SYS_wait4])
}

/// Call it before the filter is enforced.
pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_io().enable_time().build()
}
