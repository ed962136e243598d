//! The point that a snapshot resumes at: a call that returns once here, and once in each later container.

use super::segment::{self, From, Heading, Piece};
use crate::pager::Code;
use crate::regions::{self, Kind, Region};
use crate::{chores, layout, space};
use core::mem::MaybeUninit;
use pico_abi::{Access, Address, BufferId};
use pico_sys::Start;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Wasmtime's memories are in other segments.
    Runtime,
    /// One segment has all that a child needs.
    Whole,
}

pub enum Gathered {
    Here(BufferId),
    /// With the new container's address. The next thing to do is to [`settle`](super::settle).
    Elsewhere(Address),
}

/// Seals the first segment. No static of the runtime's may be in use.
pub fn gather(heading: Heading, code: &Code, scope: Scope) -> Result<Gathered, &'static str> {
    let is_included =
        |region: &Region| !region.is_empty() && (region.kind != Kind::Lazy || scope == Scope::Whole);
    let regions = regions::all().ok_or("its memory is in too many pieces")?;
    let room =
        segment::room_for(regions.iter().filter(|it| is_included(it)).map(|it| it.end - it.start).sum());
    let scratch =
        space::map_scratch(room, Access::ReadWrite).map_err(|_| "it has no room left to make one")?;
    let fixed = [
        Piece::new(layout::code(), Access::ReadExecute, From::Runtime, 0),
        Piece::new(code.view..code.view + code.length, Access::ReadExecute, From::Code, 0),
    ];
    // SAFETY: the lines are open, and no answer is in use across a wait, which is where snapshots are taken.
    unsafe { pico_sys::tidy_lines() };
    let (then, mut start, mut sealed) = (chores::now(), MaybeUninit::uninit(), Ok(None));
    let mut work = |stack: u64| {
        let spans =
            regions.iter().filter(|it| is_included(it)).map(|&Region { start, end, kind }| match kind {
                Kind::Stack | Kind::HandlerStack if (start..end).contains(&stack) => (start..end, stack),
                Kind::HandlerStack => (start..end, end),
                _ => (start..end, start),
            });
        let heading = Heading { entry: resumed as *const () as u64, stack, ..heading };
        let fixed = &fixed[..if scope == Scope::Whole { 2 } else { 1 }];
        // SAFETY: regions are readable, `code` is the pager's, and the scratch memory is ours alone.
        sealed = unsafe {
            let scratch = core::slice::from_raw_parts_mut(scratch as *mut u8, room as usize);
            segment::pack(spans, (code, fixed), heading, scratch)
        };
    };
    // SAFETY: `work` changes only `sealed`, which a later container doesn't read.
    if unsafe { checkpoint(&mut (&mut work as &mut dyn FnMut(u64)), start.as_mut_ptr()) } {
        // SAFETY: `resumed` filled `start`, with this container's gate. The scratch range is ours, and is empty here.
        unsafe {
            pico_sys::calls::rejoin(start.assume_init().gate, then);
            let _ = space::unmap(scratch, room);
            return Ok(Gathered::Elsewhere(start.assume_init().address()));
        }
    }
    // SAFETY: nothing borrows from it any more.
    let _ = unsafe { space::unmap(scratch, room) };
    sealed?.map(Gathered::Here).ok_or("it holds nothing")
}

/// Puts the registers that a callee must keep on the stack, and gives `work` the stack pointer. Returns false here,
/// and true by way of `resumed`.
#[unsafe(naked)]
unsafe extern "C" fn checkpoint(work: &mut &mut dyn FnMut(u64), start: *mut Start) -> bool {
    extern "C" fn run(work: &mut &mut dyn FnMut(u64), stack: u64) {
        work(stack);
    }
    core::arch::naked_asm!(
        ".irp register, rbp, rbx, r12, r13, r14, r15, rsi",
        "push \\register",
        ".endr",
        "mov rsi, rsp",
        "call {run}",
        "add rsp, 56",
        "xor eax, eax",
        "ret",
        run = sym run,
    )
}

/// Entered as a guest is, but on the stack that `checkpoint` left.
#[unsafe(naked)]
unsafe extern "C" fn resumed() {
    core::arch::naked_asm!(
        "pop rax",
        "mov [rax], rdi",
        "mov [rax + 8], rsi",
        "mov [rax + 16], rdx",
        "mov [rax + 24], rcx",
        ".irp register, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "mov eax, 1",
        "ret",
    )
}
