//! Tells random bytes that a well-known library asks for from a secret, which is as long.

use crate::memory::{Backing, user};
use crate::process::table;
use pico_abi::Access;

const SALT_LENGTH: usize = 16;
/// In bytes. The C library's frames, between its caller's variable and the system call, take less.
const MAX_FRAMES: u64 = 256;

/// Every desktop app has Expat read its fonts' settings, early in its start-up. Later launches may share the salts of
/// its hash tables.
pub fn is_expats_salt(address: u64, length: usize) -> bool {
    length == SALT_LENGTH && is_variable_of(b"libexpat.so", address)
}

/// GLib reads `/dev/urandom` only to seed a generator.
pub fn is_glibs_seed(address: u64) -> bool {
    is_variable_of(b"libglib-2.0.so", address)
}

/// Whether the current thread's system call is to fill a variable in one of this library's functions.
fn is_variable_of(library: &[u8], address: u64) -> bool {
    let thread = table::current();
    let stack_pointer = thread.context.borrow().registers.rsp;
    let depth = address.wrapping_sub(stack_pointer);
    if depth > MAX_FRAMES {
        return false;
    }
    let Ok(frames) = user::read_array::<u64>(stack_pointer, depth as usize / size_of::<u64>()) else {
        return false;
    };
    let areas = thread.process.space.borrow().as_ref().map(|space| space.areas()).unwrap_or_default();

    // The return address of whoever asks is among these words. Any others that are left over only make this say no.
    let mut has_library = false;
    for word in frames {
        let Some((_, area)) = areas.iter().find(|(range, _)| range.contains(&word)) else { continue };
        if !matches!(area.access, Access::ReadExecute | Access::All) {
            continue;
        }
        let Backing::File { file, .. } = &area.backing else { return false };
        let name = file.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if name.starts_with(library) {
            has_library = true;
        } else if !name.starts_with(b"libc.so") && !name.starts_with(b"ld-linux") {
            return false;
        }
    }
    has_library
}
