//! Tells the salt of Expat's hash tables from a secret, which is as long.
//!
//! Every desktop app has Expat read its fonts' settings, early in its start-up. Later launches may share those salts.

use crate::memory::{Backing, user};
use crate::process::table;
use pico_abi::Access;

const SALT_LENGTH: usize = 16;
/// In bytes. The C library's frames, between its caller's salt and the system call, take less.
const MAX_FRAMES: u64 = 256;

/// Whether the bytes that the current thread asks for are a variable in one of Expat's functions.
pub fn is_expats_salt(address: u64, length: usize) -> bool {
    let thread = table::current();
    let stack_pointer = thread.context.borrow().registers.rsp;
    let depth = address.wrapping_sub(stack_pointer);
    if length != SALT_LENGTH || depth > MAX_FRAMES {
        return false;
    }
    let Ok(frames) = user::read_array::<u64>(stack_pointer, depth as usize / size_of::<u64>()) else {
        return false;
    };
    let areas = thread.process.space.borrow().as_ref().map(|space| space.areas()).unwrap_or_default();

    // The return address of whoever asks is among these words. Any others that are left over only make this say no.
    let mut has_expat = false;
    for word in frames {
        let Some((_, area)) = areas.iter().find(|(range, _)| range.contains(&word)) else { continue };
        if !matches!(area.access, Access::ReadExecute | Access::All) {
            continue;
        }
        let Backing::File { file, .. } = &area.backing else { return false };
        let name = file.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if name.starts_with(b"libexpat.so") {
            has_expat = true;
        } else if !name.starts_with(b"libc.so") && !name.starts_with(b"ld-linux") {
            return false;
        }
    }
    has_expat
}
