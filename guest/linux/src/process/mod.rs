//! Processes and threads. Each thread is one of the OS's tasks.

pub mod delivery;
mod descriptors;
pub mod exit;
pub mod futex;
pub mod limits;
mod sending;
pub mod signal;
pub mod table;

pub use descriptors::{Descriptor, Descriptors};
pub use sending::{is_orphaned, send_to_group};
pub use table::current;

use crate::cpu::Context;
use crate::errno::*;
use crate::fs::locks::{END_OF_FILE, Owner};
use crate::fs::{Node, OpenFile};
use crate::memory::Space;
use crate::timers::Timer;
use crate::wait::Notifier;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use limits::Limits;
use linux_raw_sys::general::{O_CLOEXEC, O_PATH, RLIMIT_NOFILE};
use pico_os::tasks::TaskId;
use signal::{Action, AlternateStack, Pending};

pub type Pid = i32;

/// The parent of the first process, and of orphans. It has no process of its own.
pub const INIT: Pid = 1;

pub struct Process {
    pub pid: Pid,
    pub family: Family,
    pub group: Cell<Pid>,
    pub session: RefCell<Rc<Session>>,
    pub threads: RefCell<BTreeMap<Pid, Rc<Thread>>>,
    /// `None` once it has ended.
    pub space: RefCell<Option<Rc<Space>>>,
    pub program: RefCell<Rc<Program>>,
    pub descriptors: RefCell<Rc<Descriptors>>,
    pub folders: Rc<Folders>,
    pub actions: RefCell<[Action; signal::LAST as usize]>,
    pub pending: RefCell<Pending>,
    /// Tells of each signal that is sent to it or to any of its threads, and of its end.
    pub signalled: Notifier,
    pub is_stopped: Cell<bool>,
    /// Its status for `wait`, once it has been told to end.
    pub exit_status: Cell<Option<i32>>,
    pub limits: Cell<Limits>,
    pub settings: Cell<Settings>,
    /// That of its first thread, once that has ended. Linux answers for it until the process is waited for.
    pub last_scheduling: Rc<Cell<Scheduling>>,
    pub timers: RefCell<Timers>,
    /// When it began, on the monotonic clock.
    pub started: u64,
    /// The CPU's ticks in its threads' own code, and in that of the children that it has waited for.
    pub ticks: Cell<u64>,
    pub children_ticks: Cell<u64>,
}

#[derive(Default)]
pub struct Family {
    pub parent: RefCell<Weak<Process>>,
    pub children: RefCell<BTreeMap<Pid, Rc<Process>>>,
    /// The children that have an event for `wait` to report.
    pub changed: RefCell<BTreeSet<Pid>>,
    /// Tells of a change in any child, and of the end of each of this process's own threads.
    pub changes: Notifier,
    /// What `wait` has yet to report of this process.
    pub event: Cell<Option<Event>>,
    /// The signal that its parent gets when it ends.
    pub exit_signal: Cell<u32>,
    /// The signal that it gets when its parent ends.
    pub parent_death_signal: Cell<u32>,
    pub has_executed: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// With the status that `wait4` gives.
    Ended(i32),
    Stopped(u32),
    Continued,
}

pub struct Session {
    pub id: Pid,
    /// The controlling terminal.
    pub terminal: RefCell<Option<Weak<dyn Any>>>,
    /// The group that has the terminal.
    pub foreground: Cell<Pid>,
}

#[derive(Default)]
pub struct Program {
    pub file: Option<Rc<Node>>,
    /// Each string has its closing NUL.
    pub arguments: Vec<u8>,
    pub environment: Vec<u8>,
}

#[derive(Clone)]
pub struct Folders {
    pub working: RefCell<Rc<Node>>,
    pub umask: Cell<u32>,
}

/// As on Linux, each thread has its own. It changes nothing, since threads take equal turns.
#[derive(Clone, Copy, Default)]
pub struct Scheduling {
    pub niceness: i32,
    pub policy: u32,
}

/// What a process may set, and which changes nothing on one CPU with one user.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub is_not_dumpable: bool,
    pub has_no_new_privileges: bool,
    pub is_subreaper: bool,
}

#[derive(Default)]
pub struct Timers {
    /// That of `alarm` and `ITIMER_REAL`.
    pub real: Option<Rc<Timer>>,
    /// `ITIMER_VIRTUAL` and `ITIMER_PROF`.
    pub on_cpu: [CpuTimer; 2],
    pub posix: BTreeMap<i32, PosixTimer>,
    /// The CPU time, in seconds, at which `SIGXCPU` was last sent.
    pub warned_at: u64,
}

/// In nanoseconds of the process's CPU time. A deadline of 0 means that it is off.
#[derive(Clone, Copy, Default)]
pub struct CpuTimer {
    pub deadline: u64,
    pub interval: u64,
}

#[derive(Clone)]
pub struct PosixTimer {
    pub timer: Rc<Timer>,
    pub clock: i32,
    pub overruns: Rc<Cell<u32>>,
}

pub struct Thread {
    pub tid: Cell<Pid>,
    pub process: Rc<Process>,
    pub task: Cell<TaskId>,
    pub context: RefCell<Context>,
    pub name: RefCell<Vec<u8>>,
    pub mask: Cell<u64>,
    /// The mask to go back to, after a call that waits with another.
    pub saved_mask: Cell<Option<u64>>,
    pub pending: RefCell<Pending>,
    pub alternate_stack: Cell<AlternateStack>,
    /// The futex that is cleared and woken when it ends.
    pub clear_on_exit: Cell<u64>,
    pub robust_list: Cell<u64>,
    /// The deadline of a call that is to be restarted.
    pub restart_deadline: Cell<Option<u64>>,
    pub is_killed: Cell<bool>,
    pub ticks: Cell<u64>,
    pub scheduling: Rc<Cell<Scheduling>>,
}

impl Session {
    pub fn new(id: Pid) -> Rc<Self> {
        Rc::new(Self { id, terminal: RefCell::new(None), foreground: Cell::new(0) })
    }
}

impl Process {
    /// Makes a process with no thread, parent or descriptor, which leads its own session.
    pub fn new(pid: Pid, space: Rc<Space>, folders: Rc<Folders>) -> Self {
        Self {
            pid,
            family: Family::default(),
            group: Cell::new(pid),
            session: RefCell::new(Session::new(pid)),
            threads: RefCell::default(),
            space: RefCell::new(Some(space)),
            program: RefCell::default(),
            descriptors: RefCell::default(),
            folders,
            actions: RefCell::new([Action::default(); _]),
            pending: RefCell::default(),
            signalled: Notifier::default(),
            is_stopped: Cell::new(false),
            exit_status: Cell::new(None),
            limits: Cell::new(limits::initial()),
            settings: Cell::default(),
            last_scheduling: Rc::default(),
            timers: RefCell::default(),
            started: crate::clock::monotonic(),
            ticks: Cell::new(0),
            children_ticks: Cell::new(0),
        }
    }

    pub fn parent(&self) -> Option<Rc<Self>> {
        self.family.parent.borrow().upgrade()
    }

    pub fn parent_pid(&self) -> Pid {
        self.parent().map_or(INIT, |parent| parent.pid)
    }

    pub fn session(&self) -> Rc<Session> {
        self.session.borrow().clone()
    }

    pub fn has_ended(&self) -> bool {
        self.space.borrow().is_none()
    }

    pub fn limit(&self, resource: u32) -> u64 {
        self.limits.as_array_of_cells()[resource as usize].get().soft
    }

    pub fn action(&self, signal: u32) -> Action {
        self.actions.borrow()[signal as usize - 1]
    }

    pub fn descriptors(&self) -> Rc<Descriptors> {
        self.descriptors.borrow().clone()
    }

    pub fn free_descriptor(&self, least: usize) -> Result<i32> {
        self.descriptors().free_number(least, self.limit(RLIMIT_NOFILE))
    }

    /// Gives an open file the lowest free descriptor. Of `flags`, only `O_CLOEXEC` counts.
    pub fn add_descriptor(&self, open: Rc<OpenFile>, flags: u32) -> Result<i32> {
        let fd = self.free_descriptor(0)?;
        self.descriptors().set(fd, Descriptor { open, closes_on_exec: flags & O_CLOEXEC != 0 });
        Ok(fd)
    }

    pub fn close(&self, fd: i32) -> Result {
        self.discard(self.descriptors().take(fd)?);
        Ok(())
    }

    /// Closing any descriptor of a file ends all of the process's locks on it.
    pub fn discard(&self, descriptor: Descriptor) {
        if !descriptor.open.has_flag(O_PATH) {
            descriptor.open.node.inode.locks.release(Owner::Process(self.pid), 0..END_OF_FILE);
        }
    }
}

impl Thread {
    pub fn new(tid: Pid, process: Rc<Process>, context: Context) -> Self {
        Self {
            tid: Cell::new(tid),
            process,
            task: Cell::new(TaskId::FIRST),
            context: RefCell::new(context),
            name: RefCell::default(),
            mask: Cell::new(0),
            saved_mask: Cell::new(None),
            pending: RefCell::default(),
            alternate_stack: Cell::default(),
            clear_on_exit: Cell::new(0),
            robust_list: Cell::new(0),
            restart_deadline: Cell::new(None),
            is_killed: Cell::new(false),
            ticks: Cell::new(0),
            scheduling: Rc::default(),
        }
    }
}

pub fn this() -> Rc<Process> {
    current().process.clone()
}

/// Returns the open file behind one of the current process's descriptors, even one that was opened with `O_PATH`.
pub fn any_file(fd: i32) -> Result<Rc<OpenFile>> {
    Ok(current().process.descriptors.borrow().get(fd)?.open)
}

pub fn file(fd: i32) -> Result<Rc<OpenFile>> {
    Some(any_file(fd)?).filter(|open| !open.has_flag(O_PATH)).ok_or(EBADF)
}
