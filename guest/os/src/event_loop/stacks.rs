//! Each task's stack, and the switch from one to another.

use crate::memory;
use crate::{Errno, Result};
use alloc::vec::Vec;

/// The registers that `switch` keeps on a stack, below its return address.
const SAVED_REGISTERS: u64 = 6;

/// The stacks have no guard pages between them, so that a snapshot sees thousands of them as one region. The code
/// that runs on them must bound its own depth.
#[derive(Clone, Copy, Default)]
pub struct Stack {
    bottom: u64,
    size: u64,
    /// The stack pointer, while the task isn't running.
    pub pointer: u64,
}

/// The stacks of tasks that have ended.
pub struct Pool(Vec<Stack>);

impl Pool {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Returns a stack on which `switch` would enter `entry`.
    pub fn take(&mut self, size: u64, entry: extern "C" fn() -> !) -> Result<Stack> {
        let bottom = match self.0.iter().rposition(|stack| stack.size == size) {
            Some(index) => self.0.swap_remove(index).bottom,
            None => memory::map(size).map_err(|_| Errno::NOMEM)?,
        };
        // A function begins with its stack pointer one word below a multiple of 16.
        let return_address = bottom + size - 16;
        let pointer = return_address - SAVED_REGISTERS * 8;
        // SAFETY: the stack is mapped, and no task is using it.
        unsafe {
            (pointer as *mut u64).write_bytes(0, SAVED_REGISTERS as usize);
            (return_address as *mut [u64; 2]).write([entry as usize as u64, 0]);
        }
        Ok(Stack { bottom, size, pointer })
    }

    pub fn give(&mut self, stack: Stack) {
        self.0.push(stack);
    }

    pub fn clear(&self) {
        for stack in &self.0 {
            // SAFETY: no task is using a stack of the pool.
            unsafe { stack.clear_below(stack.bottom + stack.size) };
        }
    }
}

impl Stack {
    /// Zeroes what is no longer in use, so that a snapshot doesn't hold it.
    ///
    /// # Safety
    /// Nothing below `pointer` may be in use.
    pub unsafe fn clear_below(&self, pointer: u64) {
        if (self.bottom + 1..=self.bottom + self.size).contains(&pointer) {
            let length = (pointer - self.bottom) as usize;
            // SAFETY: the range is part of this stack, which the caller says is not in use.
            pico_sys::clear(unsafe { core::slice::from_raw_parts_mut(self.bottom as *mut u8, length) });
        }
    }
}

/// Stores this stack's pointer at `from`, and goes on from the pointer `to`.
///
/// # Safety
/// `to` must be from [`Pool::take`] or from an earlier switch, and must not have been switched to since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut u64, to: u64) {
    core::arch::naked_asm!(
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        ".endr",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        ".irp register, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}
