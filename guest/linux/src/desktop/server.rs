//! The X server: Debian's Xvfb, as one more process of the container.

use super::session;
use crate::devices::system_v;
use crate::embedding::{self, Child, Surroundings};
use crate::errno::*;
use crate::fs::{OpenFile, READABLE};
use crate::memory::SharedMemory;
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::fmt::Display;
use linux_raw_sys::general::{O_CREAT, O_RDWR, O_WRONLY};
use pico_os::time::{self, MILLISECOND, NEVER};
use pico_os::{report, tasks};
use pico_services::display::Size;
use pico_services::session::Report;
use pico_x11::{Error, Server};

const PROGRAM: &str = "/usr/bin/Xvfb";
/// `-displayfd` spares it a lock file. `-dumbSched` spares it a thread, and a timer's signals.
const OPTIONS: &str =
    ":0 -displayfd 1 -dumbSched -nocursor -nolisten tcp -noreset -shmem -extension GLX -screen 0";
const SOCKET_FOLDER: &[u8] = b"/tmp/.X11-unix";
const SOCKET: &[u8] = b"/tmp/.X11-unix/X0";
const LOG: &[u8] = b"/run/Xvfb.log";
/// How much of the log goes in the report of a failure.
const MAX_LOG: usize = 1024;
/// The server is the first process, so its framebuffer is the first segment of shared memory.
const FRAMEBUFFER_ID: i32 = 0;
/// The screen can never be larger than it begins, and all of it takes memory.
const MIN_WIDTH: u32 = 3840;
const MIN_HEIGHT: u32 = 2160;

#[derive(Clone)]
pub struct Xvfb {
    socket: Rc<OpenFile>,
    /// The server makes it after its socket, but before it answers.
    framebuffer: OnceCell<Option<Rc<SharedMemory>>>,
}

impl Xvfb {
    /// Returns once the server listens. Its screen can be as large as the tab is, or as a 4K monitor.
    pub fn start(surroundings: &Surroundings, tab: Size) -> Result<Self> {
        // The server makes this folder only if it runs as root.
        session::create_folder(SOCKET_FOLDER, 0o777)?;
        let nothing = embedding::open(b"/dev/null", O_RDWR, 0)?;
        let log = embedding::open(LOG, O_WRONLY | O_CREAT, 0o644)?;
        let surroundings = Surroundings { streams: [nothing.clone(), nothing, log], ..surroundings.clone() };
        let command =
            format!("{PROGRAM} {OPTIONS} {}x{}x24", tab.width.max(MIN_WIDTH), tab.height.max(MIN_HEIGHT));
        let child = surroundings.spawn(command.split(' ').map(Vec::from).collect()).unwrap_or_else(|errno| {
            let advice = "a graphical app's image needs the package xvfb";
            report::fatal(
                Report::Refused,
                format_args!("can't start {PROGRAM} (error {}): {advice}", errno.0),
            )
        });
        Ok(Self { socket: connect(&child), framebuffer: OnceCell::new() })
    }

    pub fn socket(&self) -> &OpenFile {
        &self.socket
    }

    pub fn has_sent_more(&self) -> bool {
        self.socket.file.readiness() & READABLE != 0
    }

    /// Repeats a read or write for as long as it would have to wait.
    fn retry(&self, mut attempt: impl FnMut() -> Result<usize>) -> Result<usize> {
        loop {
            match attempt() {
                Err(EAGAIN) => embedding::wait(&[&self.socket], NEVER),
                outcome => return outcome,
            }
        }
    }
}

impl Server for Xvfb {
    fn send(&mut self, mut bytes: &[u8]) -> core::result::Result<(), Error> {
        while !bytes.is_empty() {
            let written = self.retry(|| self.socket.file.write(&self.socket, bytes));
            bytes = &bytes[written.map_err(|_| Error::Disconnected)?..];
        }
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], may_wait: bool) -> core::result::Result<usize, Error> {
        let mut read = || self.socket.file.read(&self.socket, buffer);
        match if may_wait { self.retry(read) } else { read() } {
            Err(EAGAIN) => Ok(0),
            Ok(0) | Err(_) => Err(Error::Disconnected),
            Ok(length) => Ok(length),
        }
    }

    fn read_framebuffer(&self, offset: usize, bytes: &mut [u8]) {
        let Some(memory) = self.framebuffer.get_or_init(|| system_v::segment(FRAMEBUFFER_ID).ok()) else {
            return;
        };
        let offsets = offset as u64..(offset + bytes.len()) as u64;
        memory.for_each_loaded(offsets, |start, part| bytes[start..start + part.len()].copy_from_slice(part));
    }
}

fn connect(server: &Child) -> Rc<OpenFile> {
    loop {
        if let Ok(socket) = embedding::connect(SOCKET) {
            return socket;
        }
        if let Some(status) = server.exit_status() {
            fail(format_args!("the X server has exited, with status {status}"));
        }
        tasks::park(time::now() + 2 * MILLISECOND);
    }
}

/// Ends the container, with the last that the server has logged.
pub fn fail(cause: impl Display) -> ! {
    let log = session::read_file(LOG).unwrap_or_default();
    let end = String::from_utf8_lossy(&log[log.len().saturating_sub(MAX_LOG)..]);
    report::fatal(Report::Trapped, format_args!("{cause}\n{}", end.trim()))
}
