//! Starting and ending processes and threads.

use super::paths::{find, read_path, start_of};
use super::thread_loop::run_thread;
use crate::errno::*;
use crate::exec::{self, Command};
use crate::memory::{Space, user};
use crate::process::{self, Pid, Process, Thread, table};
use crate::{cpu, wait};
use alloc::rc::Rc;
use alloc::vec::Vec;
use linux_raw_sys::general::*;
use pico_os::tasks;
use pico_os::time::NEVER;

/// The most bytes in one argument or variable, and in all of them with their pointers.
const MAX_STRING: usize = 128 << 10;
const MAX_STRINGS: usize = 2 << 20;
const NAMESPACES: u32 =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
/// What a thread must share with its process.
const OF_THREAD: u32 = CLONE_VM | CLONE_SIGHAND | CLONE_FILES | CLONE_FS;
const ARCH_SET_GS: u32 = 0x1001;
const ARCH_GET_FS: u32 = 0x1003;
const ARCH_GET_GS: u32 = 0x1004;

pub fn clone(flags: u64, stack: u64, parent_tid: u64, child_tid: u64, tls: u64) -> Result<Pid> {
    let flags = flags as u32;
    let has = |flag: u32| flags & flag != 0;
    require(!has(NAMESPACES), EPERM)?;
    require(!has(CLONE_PIDFD), EINVAL)?;
    require(if has(CLONE_THREAD) { flags & OF_THREAD == OF_THREAD } else { !has(CLONE_SIGHAND) }, EINVAL)?;
    let parent = process::current();
    let mut context = parent.context.borrow().clone();
    context.registers.rax = 0;
    if stack != 0 {
        context.registers.rsp = stack;
    }
    if has(CLONE_SETTLS) {
        context.fs = cpu::canonical(tls).ok_or(EPERM)?;
    }
    let tid = table::new_id(parent.process.limit(RLIMIT_NPROC))?;
    if has(CLONE_PARENT_SETTID) {
        user::write(parent_tid, &tid)?;
    }
    let process =
        if has(CLONE_THREAD) { parent.process.clone() } else { copy_process(&parent.process, tid, flags)? };
    let child = Rc::new(Thread::new(tid, process.clone(), context));
    child.name.replace(parent.name.borrow().clone());
    child.mask.set(parent.mask.get());
    child.scheduling.set(parent.scheduling.get());
    if !has(CLONE_VM) || has(CLONE_VFORK) {
        child.alternate_stack.set(parent.alternate_stack.get());
    }
    if has(CLONE_CHILD_CLEARTID) {
        child.clear_on_exit.set(child_tid);
    }
    let own_tid = if has(CLONE_CHILD_SETTID) { child_tid } else { 0 };
    table::start(&child.clone(), move || {
        // As on Linux, a bad address here is not reported.
        let _ = user::write_optional(own_tid, &tid);
        run_thread(&child);
    })?;
    if let Some(adopter) = process.parent().filter(|_| !has(CLONE_THREAD)) {
        adopter.family.children.borrow_mut().insert(tid, process.clone());
    }
    if has(CLONE_VFORK) {
        wait_for_exec(&parent, &process);
    } else if !has(CLONE_VM) {
        // The child's memory is the one in place, and it is likely to be done with that soon.
        tasks::yield_now();
    }
    Ok(tid)
}

fn copy_process(original: &Rc<Process>, pid: Pid, flags: u32) -> Result<Rc<Process>> {
    let has = |flag: u32| flags & flag != 0;
    require(flags & CSIGNAL <= process::signal::LAST, EINVAL)?;
    let space = if has(CLONE_VM) { original.space.borrow().clone().ok_or(ESRCH)? } else { Space::fork()? };
    let folders = if has(CLONE_FS) { original.folders.clone() } else { Rc::new((*original.folders).clone()) };
    let copy = Process::new(pid, space, folders);
    let descriptors = original.descriptors();
    copy.descriptors.replace(if has(CLONE_FILES) { descriptors } else { Rc::new((*descriptors).clone()) });
    copy.family.parent.replace(if has(CLONE_PARENT) {
        original.family.parent.borrow().clone()
    } else {
        Rc::downgrade(original)
    });
    copy.family.exit_signal.set(flags & CSIGNAL);
    copy.group.set(original.group.get());
    copy.session.replace(original.session());
    copy.program.replace(original.program.borrow().clone());
    copy.actions.replace(*original.actions.borrow());
    copy.limits.set(original.limits.get());
    copy.settings.set(process::Settings { is_subreaper: false, ..original.settings.get() });
    Ok(Rc::new(copy))
}

/// Only `SIGKILL` ends this wait.
fn wait_for_exec(parent: &Thread, child: &Process) {
    while !child.family.has_executed.get() && !child.has_ended() && !parent.is_killed.get() {
        parent.process.family.changes.subscribe();
        tasks::park(NEVER);
    }
}

fn read_strings(mut address: u64, room: &mut usize) -> Result<Vec<Vec<u8>>> {
    let mut strings = Vec::new();
    while let Some(pointer @ 1..) = user::read_optional::<u64>(address)? {
        let string = user::read_string(pointer, MAX_STRING)
            .map_err(|errno| if errno == EFAULT { errno } else { E2BIG })?;
        *room = room.checked_sub(string.len() + 1 + size_of::<u64>()).ok_or(E2BIG)?;
        strings.push(string);
        address += size_of::<u64>() as u64;
    }
    Ok(strings)
}

pub fn execveat(fd: i32, path: u64, arguments: u64, environment: u64, flags: u32) -> Result {
    require(flags & !(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0, EINVAL)?;
    let mut path = read_path(path)?;
    let node = find(fd, &path, flags)?;
    require(node.inode.file_type() != S_IFLNK, ELOOP)?;
    if fd != AT_FDCWD && !path.starts_with(b"/") {
        let folder = alloc::format!("/dev/fd/{fd}").into_bytes();
        path = if path.is_empty() { folder } else { [folder, path].join(&b'/') };
    }
    let mut room = MAX_STRINGS;
    let mut arguments = read_strings(arguments, &mut room)?;
    if arguments.is_empty() {
        arguments.push(Vec::new());
    }
    let command = Command { path, arguments, environment: read_strings(environment, &mut room)? };
    exec::prepare(node, command, &start_of(AT_FDCWD, b"")?)?.start(&process::current());
    Ok(())
}

pub fn exit(status: i32) -> Result {
    let thread = process::current();
    if thread.process.threads.borrow().len() == 1 {
        return exit_group(status);
    }
    thread.kill();
    Ok(())
}

pub fn exit_group(status: i32) -> Result {
    process::this().end((status & 0xff) << 8);
    Ok(())
}

pub fn set_tid_address(address: u64) -> Result<Pid> {
    let thread = process::current();
    thread.clear_on_exit.set(address);
    Ok(thread.tid.get())
}

pub fn arch_prctl(command: u32, address: u64) -> Result {
    let thread = process::current();
    let mut context = thread.context.borrow_mut();
    match command {
        ARCH_SET_FS => context.fs = cpu::canonical(address).ok_or(EPERM)?,
        ARCH_SET_GS => context.gs = cpu::canonical(address).ok_or(EPERM)?,
        ARCH_GET_FS => user::write(address, &context.fs)?,
        ARCH_GET_GS => user::write(address, &context.gs)?,
        _ => return Err(EINVAL),
    }
    Ok(())
}

pub fn sched_yield() -> Result {
    wait::breathe();
    Ok(())
}
