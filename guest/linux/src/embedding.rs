//! What the runtime's own tasks use to start programs, and to talk to them.

use crate::calls::{self, paths};
use crate::cpu::Context;
use crate::errno::*;
use crate::exec::{self, Command};
use crate::fs::{self, Follow, Node, OpenFile};
use crate::memory::Space;
use crate::net::{Address, Socket};
use crate::process::{Folders, Process, Thread, table};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::{O_NONBLOCK, S_IFREG};
use pico_os::tasks;

const UMASK: u32 = 0o022;

/// What a program is started with, beside its arguments.
#[derive(Clone)]
pub struct Surroundings {
    /// Each is `NAME=value`.
    pub environment: Vec<Vec<u8>>,
    pub working_folder: Rc<Node>,
    pub streams: [Rc<OpenFile>; 3],
}

/// A process that has no parent, and leads a session.
pub struct Child(pub Rc<Process>);

impl Surroundings {
    pub fn variable(&self, name: &str) -> Option<&[u8]> {
        value_in(&self.environment, name)
    }

    /// Sets a variable, unless it is set already.
    pub fn set_default(&mut self, name: &str, value: &str) {
        if self.variable(name).is_none() {
            self.environment.push(alloc::format!("{name}={value}").into());
        }
    }

    /// Starts the program that the first argument names, which is looked up in `PATH` unless it has a slash.
    pub fn spawn(&self, arguments: Vec<Vec<u8>>) -> Result<Child> {
        let (path, node) = self.find_program(arguments.first().ok_or(ENOENT)?)?;
        let command = Command { path, arguments, environment: self.environment.clone() };
        let prepared = exec::prepare(node, command, &self.working_folder)?;
        let folders = Folders { working: RefCell::new(self.working_folder.clone()), umask: Cell::new(UMASK) };
        let pid = table::new_id(u64::MAX)?;
        let process = Rc::new(Process::new(pid, Space::empty(), Rc::new(folders)));
        for stream in &self.streams {
            process.add_descriptor(stream.clone(), 0)?;
        }
        let thread = Rc::new(Thread::new(pid, process.clone(), Context::new(0, 0)));
        table::start(&thread.clone(), move || {
            prepared.start(&thread);
            calls::run_thread(&thread);
        })?;
        Ok(Child(process))
    }

    fn find_program(&self, name: &[u8]) -> Result<(Vec<u8>, Rc<Node>)> {
        let find = |path: Vec<u8>| {
            fs::lookup::find(&self.working_folder, &path, Follow::Yes).map(|node| (path, node))
        };
        if name.contains(&b'/') {
            return find(name.into());
        }
        let folders = self.variable("PATH").unwrap_or_default().split(|&byte| byte == b':');
        let mut found = folders.flat_map(|folder| find([folder, name].join(&b'/')));
        found.find(|(_, node)| node.inode.file_type() == S_IFREG).ok_or(ENOENT)
    }
}

pub fn value_in<'a>(environment: &'a [Vec<u8>], name: &str) -> Option<&'a [u8]> {
    environment.iter().rev().find_map(|variable| variable.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

impl Child {
    /// Returns its status as a shell gives it, once it has ended. That wakes [`wait`], and the event loop's waits.
    pub fn exit_status(&self) -> Option<u8> {
        let status = self.0.has_ended().then(|| self.0.exit_status.get().unwrap_or(0))?;
        let signal = status & 0x7f;
        Some(if signal == 0 { status >> 8 } else { 128 + signal } as u8)
    }
}

/// Opens a path. `flags` are those of `open`; no read or write of the result waits.
pub fn open(path: &[u8], flags: u32, mode: u32) -> Result<Rc<OpenFile>> {
    paths::open_from(&fs::lookup::root()?, path, flags | O_NONBLOCK, mode)
}

/// Connects to the Unix stream socket at an absolute path.
pub fn connect(path: &[u8]) -> Result<Rc<OpenFile>> {
    let socket = Socket::unix_stream();
    socket.connect(&Address::Path(path.into()))?;
    socket.into_open_file(O_NONBLOCK)
}

/// Lets other tasks run, until one of these files changes, the container has an event, or the deadline passes.
pub fn wait(files: &[&OpenFile], deadline: u64) {
    files.iter().flat_map(|open| open.file.notifier()).for_each(|notifier| notifier.subscribe());
    tasks::park_until_event(deadline);
}
