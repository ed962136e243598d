//! The container's standard streams. One task carries their bytes, so that no thread waits for the shell itself.

use super::pipe::{self, take_bytes};
use super::terminal::Terminal;
use super::{bits, pty};
use crate::errno::*;
use crate::fs::{self, File, Inode, OpenFile, READABLE, WRITABLE};
use crate::process::Process;
use crate::wait::Notifier;
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use linux_raw_sys::general::*;
use pico_os::stdio::Stdio;
use pico_os::tasks::{self, TaskId};
use pico_os::time::NEVER;
use pico_os::{Local, event_loop, setup};
use pico_services::MAX_TAIL;
use pico_services::session::Stream;

const STACK_SIZE: u64 = 256 << 10;
/// The most output that waits to be sent.
const MAX_OUTPUT: usize = 2 * MAX_TAIL;

static CONSOLE: Local<Option<Rc<Console>>> = Local::new(None);

#[derive(Default)]
pub struct Console {
    /// For those of the streams that are terminals.
    terminal: Option<Rc<Terminal>>,
    task: Cell<Option<TaskId>>,
    input: RefCell<VecDeque<u8>>,
    is_input_wanted: Cell<bool>,
    has_input_ended: Cell<bool>,
    output: RefCell<VecDeque<(Stream, Vec<u8>)>>,
    output_size: Cell<usize>,
    is_sending: Cell<bool>,
    /// For each stream, why it takes no more.
    failures: [Cell<Option<Errno>>; 2],
    notifier: Notifier,
}

/// A stream that is no terminal. With no [`Stream`], it is the input.
#[derive(Clone)]
struct StreamFile(Rc<Console>, Option<Stream>);

/// Input is taken from the shell only once a program wants it, since it may be meant for the user's next command.
pub fn ask_for_input() {
    if let Some(console) = CONSOLE.with(|console| console.clone())
        && !console.is_input_wanted.replace(true)
    {
        console.wake();
    }
}

impl Console {
    /// Starts the task, and returns the three streams.
    pub fn start(stdio: Stdio) -> Result<(Rc<Self>, [Rc<OpenFile>; 3])> {
        let terminal = (0..3).any(setup::is_terminal).then(Rc::<Terminal>::default);
        let console = Rc::new(Self { terminal, ..Self::default() });
        let mut on_terminal = None;
        if let Some(terminal) = &console.terminal {
            // In a pipeline, another program may be using the user's terminal too.
            terminal.is_passing_through.set(!setup::is_terminal(0) || !setup::is_terminal(1));
            on_terminal = Some(OpenFile::new(pty::register(terminal)?.1, terminal.open(O_NOCTTY)?, O_RDWR));
        }
        let open = |number: u32, stream: Option<Stream>| match &on_terminal {
            Some(open) if setup::is_terminal(number) => Ok(open.clone()),
            _ => StreamFile(console.clone(), stream).open(),
        };
        let streams = [open(0, None)?, open(1, Some(Stream::Output))?, open(2, Some(Stream::Error))?];
        CONSOLE.set(console.clone());
        let own = console.clone();
        console.task.set(Some(tasks::spawn(STACK_SIZE, Box::new(move || own.run(stdio)))?));
        Ok((console, streams))
    }

    /// Makes its terminal that of a session's leader.
    pub fn give_to(&self, process: &Process) -> Result {
        self.terminal.as_ref().map_or(Ok(()), |terminal| terminal.become_controlling(process))
    }

    /// Waits until all output has gone to the shell.
    pub fn flush(&self) {
        self.wake();
        event_loop::wait_until(NEVER, || !self.has_output() && !self.is_sending.get());
    }

    fn wake(&self) {
        if let Some(task) = self.task.get() {
            tasks::unpark(task);
        }
    }

    fn has_output(&self) -> bool {
        let on_terminal =
            self.terminal.as_ref().is_some_and(|terminal| !terminal.discipline.borrow().output.is_empty());
        on_terminal || self.output_size.get() > 0
    }

    fn run(&self, mut stdio: Stdio) {
        let mut is_raw = false;
        let mut is_size_known = false;
        loop {
            if let Some(terminal) = &self.terminal {
                if (stdio.take_resize() || !core::mem::replace(&mut is_size_known, true))
                    && let Some(size) = stdio.terminal_size()
                {
                    terminal.resize([size.rows, size.columns, 0, 0]);
                }
                if !is_raw && !terminal.is_passing_through.get() {
                    is_raw = true;
                    stdio.set_raw(true);
                }
                terminal.notifier.subscribe();
            }
            let has_sent = self.send_output(&mut stdio);
            let has_received = self.receive_input(&mut stdio, is_raw);
            if !has_sent && !has_received {
                tasks::park_until_event(NEVER);
            }
        }
    }

    /// Returns whether there was any.
    fn send_output(&self, stdio: &mut Stdio) -> bool {
        let Some((stream, bytes)) = self.take_output() else { return false };
        self.is_sending.set(true);
        if let Err(errno) = stdio.write(stream, &bytes) {
            self.failures[stream as usize].set(Some(errno.into()));
        }
        self.is_sending.set(false);
        self.notifier.notify();
        tasks::notify_waiters();
        true
    }

    fn take_output(&self) -> Option<(Stream, Vec<u8>)> {
        if let Some((stream, bytes)) = self.output.borrow_mut().pop_front() {
            self.output_size.update(|size| size - bytes.len());
            return Some((stream, bytes));
        }
        let terminal = self.terminal.as_ref()?;
        let bytes: Vec<u8> = core::mem::take(&mut terminal.discipline.borrow_mut().output).into();
        if bytes.is_empty() {
            return None;
        }
        terminal.notifier.notify();
        Some((if setup::is_terminal(1) { Stream::Output } else { Stream::Error }, bytes))
    }

    /// Returns whether there was any.
    fn receive_input(&self, stdio: &mut Stdio, is_raw: bool) -> bool {
        let terminal = self.terminal.as_ref().filter(|_| setup::is_terminal(0));
        if let Some(terminal) = terminal {
            let mut input = self.input.borrow_mut();
            let count = terminal.type_bytes(input.make_contiguous());
            input.drain(..count);
            if count > 0 {
                return true;
            }
        }
        // A raw terminal is always read, for the sake of Ctrl+C.
        let is_wanted = self.is_input_wanted.get() || is_raw && terminal.is_some();
        if !is_wanted || self.has_input_ended.get() || !self.input.borrow().is_empty() || !stdio.poll_input()
        {
            return false;
        }
        let mut bytes = alloc::vec![0; MAX_TAIL];
        let count = stdio.read(&mut bytes).unwrap_or_else(|errno| {
            log::warn!("standard input can't be read: error {}", errno.0);
            0
        });
        fs::node::start_epoch();
        self.is_input_wanted.set(false);
        match terminal {
            Some(terminal) if !is_raw => {
                terminal.discipline.borrow_mut().pass_through(&bytes[..count]);
                terminal.notifier.notify();
            }
            _ if count > 0 => self.input.borrow_mut().extend(&bytes[..count]),
            _ => {
                self.has_input_ended.set(true);
                terminal.inspect(|terminal| terminal.hang_up());
            }
        }
        self.notifier.notify();
        true
    }
}

impl StreamFile {
    fn open(self) -> Result<Rc<OpenFile>> {
        let access = if self.1.is_some() { O_WRONLY } else { O_RDONLY };
        let file = Rc::new(self.clone());
        // `/dev/stdout` and its kin open it again.
        let reopen = move |_| -> Result<Rc<dyn File>> { Ok(Rc::new(self.clone())) };
        let inode = Inode::device(S_IFIFO | 0o600, 0, Rc::new(reopen));
        let label = alloc::format!("pipe:[{}]", inode.attributes.get().number);
        Ok(OpenFile::new(fs::anonymous_node(&label, inode)?, file, access))
    }

    fn can_read(&self) -> bool {
        let can_read = !self.0.input.borrow().is_empty() || self.0.has_input_ended.get();
        if !can_read {
            ask_for_input();
        }
        can_read
    }
}

impl File for StreamFile {
    fn read(&self, _: &OpenFile, out: &mut [u8]) -> Result<usize> {
        require(self.1.is_none(), EBADF)?;
        require(out.is_empty() || self.can_read(), EAGAIN)?;
        Ok(take_bytes(&mut self.0.input.borrow_mut(), out))
    }

    fn write(&self, _: &OpenFile, bytes: &[u8]) -> Result<usize> {
        let console = &self.0;
        let stream = self.1.ok_or(EBADF)?;
        match console.failures[stream as usize].get() {
            Some(EPIPE) => return Err(pipe::broken()),
            Some(errno) => return Err(errno),
            None => require(console.output_size.get() < MAX_OUTPUT, EAGAIN)?,
        }
        let taken = &bytes[..bytes.len().min(MAX_TAIL)];
        let mut output = console.output.borrow_mut();
        match output.back_mut() {
            Some((last, queued)) if *last == stream && queued.len() + taken.len() <= MAX_TAIL => {
                queued.extend(taken)
            }
            _ if taken.is_empty() => {}
            _ => output.push_back((stream, taken.into())),
        }
        console.output_size.update(|size| size + taken.len());
        console.wake();
        Ok(taken.len())
    }

    fn readiness(&self) -> u32 {
        let console = &self.0;
        match self.1 {
            None => bits([(self.can_read(), READABLE), (console.has_input_ended.get(), POLLHUP)]),
            Some(stream) => bits([
                (console.output_size.get() < MAX_OUTPUT, WRITABLE),
                (console.failures[stream as usize].get().is_some(), POLLERR),
            ]),
        }
    }

    fn notifier(&self) -> Option<&Notifier> {
        Some(&self.0.notifier)
    }

    fn available(&self, _: &OpenFile) -> Result<usize> {
        Ok(if self.1.is_none() && self.can_read() { self.0.input.borrow().len() } else { 0 })
    }
}
