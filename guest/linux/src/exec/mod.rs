//! Replaces a process's program.

mod elf;
mod stack;

pub use stack::CLOCK_TICKS_PER_SECOND;

use self::elf::Elf;
use crate::contents::Contents;
use crate::cpu::Context;
use crate::errno::*;
use crate::fs::{self, Follow, Node};
use crate::memory::{self, Space};
use crate::process::signal::{Action, IGNORE};
use crate::process::{Process, Program, Thread, futex, table};
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::{RLIMIT_STACK, S_IFREG, SIGCHLD, SIGSEGV, X_OK};
use pico_os::tasks;
use pico_os::time::NEVER;

/// How much of a file says what kind of program it is.
const HEAD_SIZE: usize = 256;
/// How many scripts may lead one to the next.
const MAX_SCRIPTS: usize = 5;
const MAX_NAME: usize = 15;

#[derive(Clone)]
pub struct Command {
    /// The path by which the program was found.
    pub path: Vec<u8>,
    pub arguments: Vec<Vec<u8>>,
    pub environment: Vec<Vec<u8>>,
}

/// A command whose files have been found and checked.
pub struct Prepared {
    command: Command,
    node: Rc<Node>,
    program: Elf,
    linker: Option<Elf>,
}

struct Opened {
    contents: Rc<dyn Contents>,
    head: Vec<u8>,
}

fn open(node: &Node) -> Result<Opened> {
    require(node.inode.file_type() == S_IFREG, EACCES)?;
    node.inode.check_access(X_OK)?;
    let contents = fs::open_contents(node, true, false)?;
    let mut head = alloc::vec![0; HEAD_SIZE];
    let length = contents.read_at(0, &mut head)?;
    head.truncate(length);
    Ok(Opened { contents, head })
}

/// Returns a script's interpreter, and then its argument if it has one.
fn interpreter_words(head: &[u8]) -> Option<Vec<Vec<u8>>> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n' || byte == 0).next()?;
    let start = line.iter().position(|byte| !is_blank(byte))?;
    let end = line.iter().rposition(|byte| !is_blank(byte))? + 1;
    let mut words = line[start..end].splitn(2, is_blank);
    let interpreter = words.next()?.to_vec();
    let argument = words.next().map(|rest| rest.iter().copied().skip_while(is_blank).collect());
    Some([interpreter].into_iter().chain(argument).collect())
}

/// `working` is the folder from which an interpreter's relative path starts.
pub fn prepare(mut node: Rc<Node>, mut command: Command, working: &Rc<Node>) -> Result<Prepared> {
    let mut script_path = command.path.clone();
    for _ in 0..MAX_SCRIPTS {
        let opened = open(&node)?;
        let Some(words) = interpreter_words(&opened.head) else {
            let program = Elf::parse(&node, opened.contents, &opened.head)?;
            let linker = program.interpreter.as_ref().map(|path| open_linker(working, path)).transpose()?;
            return Ok(Prepared { command, node, program, linker });
        };
        node = fs::lookup::find(working, &words[0], Follow::Yes)?;
        let script = core::mem::replace(&mut script_path, words[0].clone());
        command.arguments.splice(..1, words.into_iter().chain([script]));
    }
    Err(ELOOP)
}

fn open_linker(working: &Rc<Node>, path: &[u8]) -> Result<Elf> {
    let node = fs::lookup::find(working, path, Follow::Yes)?;
    let opened = open(&node)?;
    Elf::parse(&node, opened.contents, &opened.head)
}

impl Prepared {
    /// Makes the current thread run the program. There is no way back, so a failure ends the process.
    pub fn start(self, thread: &Rc<Thread>) {
        end_other_threads(thread);
        if thread.is_killed.get() {
            return;
        }
        futex::release(thread);
        let process = &thread.process;
        let space = Space::empty();
        space.enter();
        process.space.replace(Some(space));
        reset(process);
        thread.alternate_stack.take();
        let file_name = self.command.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        thread.name.replace(file_name[..file_name.len().min(MAX_NAME)].into());
        match self.load(process) {
            Ok(context) => _ = thread.context.replace(context),
            Err(errno) => {
                log::warn!("a program could not be loaded: error {}", errno.0);
                process.end(SIGSEGV as i32);
            }
        }
        let join = |strings: &[Vec<u8>]| {
            strings.iter().flat_map(|string| string.iter().copied().chain([0])).collect()
        };
        process.program.replace(Rc::new(Program {
            file: Some(self.node),
            arguments: join(&self.command.arguments),
            environment: join(&self.command.environment),
        }));
        if let Some(parent) = process.parent() {
            // It may be waiting in `vfork`.
            parent.family.changes.notify();
        }
    }

    fn load(&self, process: &Process) -> Result<Context> {
        let program = self.program.load()?;
        memory::with(|memory| memory.start_heap(program.end))?;
        let linker = self.linker.as_ref().map(Elf::load).transpose()?;
        let linker_bias = linker.as_ref().map_or(0, |linker| linker.bias);
        let stack = stack::build(&self.command, &program, linker_bias, process.limit(RLIMIT_STACK))?;
        Ok(Context::new(linker.map_or(program.entry, |linker| linker.entry), stack))
    }
}

fn end_other_threads(thread: &Rc<Thread>) {
    let process = &thread.process;
    for other in process.threads.borrow().values().filter(|other| !Rc::ptr_eq(other, thread)) {
        other.kill();
    }
    while process.threads.borrow().len() > 1 && !thread.is_killed.get() {
        process.family.changes.subscribe();
        tasks::park(NEVER);
    }
    if !thread.is_killed.get() {
        table::make_leader(thread);
    }
}

/// Drops what a process doesn't keep across `exec`.
fn reset(process: &Process) {
    if Rc::strong_count(&process.descriptors.borrow()) > 1 {
        let own = Rc::new((*process.descriptors()).clone());
        process.descriptors.replace(own);
    }
    let descriptors = process.descriptors();
    for fd in descriptors.numbers() {
        if descriptors.get(fd).is_ok_and(|descriptor| descriptor.closes_on_exec)
            && let Ok(descriptor) = descriptors.take(fd)
        {
            process.discard(descriptor);
        }
    }
    for action in process.actions.borrow_mut().iter_mut() {
        *action = Action { handler: if action.handler == IGNORE { IGNORE } else { 0 }, ..Action::default() };
    }
    process.timers.borrow_mut().posix.clear();
    process.family.exit_signal.set(SIGCHLD);
    process.family.has_executed.set(true);
}

#[cfg(test)]
mod tests {
    use super::interpreter_words;

    #[test]
    fn all_that_follows_an_interpreter_is_one_argument() {
        let words = interpreter_words(b"#! /usr/bin/env  -S a b \nbody").unwrap();
        assert_eq!(words, [&b"/usr/bin/env"[..], b"-S a b"]);
    }

    #[test]
    fn a_first_line_with_no_interpreter_is_no_script() {
        assert_eq!(interpreter_words(b"#!  \n/bin/sh"), None);
    }
}
