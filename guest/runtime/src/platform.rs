//! The functions that Wasmtime expects of an operating system. Each returns zero for success.

use crate::faults::{TRAP_HANDLER, TrapHandler};
use crate::local::Local;
use crate::regions::{self, Kind};
use crate::{pager, snapshot, space, spare_copy};
use core::ptr::null_mut;
use pico_abi::{Access, Error, PAGE};
use pico_sys::calls;
use zerocopy::{IntoBytes, TryFromBytes};

static THREAD_LOCALS: Local<[*mut u8; 2]> = Local::new([null_mut(); 2]);

/// The pager maps all of the code as executable already.
pub struct CodeInPlace;

impl wasmtime::CustomCodeMemory for CodeInPlace {
    fn required_alignment(&self) -> usize {
        PAGE as usize
    }

    fn publish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }

    fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
        Ok(())
    }
}

/// Wasmtime's protection bits are the kernel's.
fn with_access(bits: u32, work: impl FnOnce(Access) -> Result<(), Error>) -> i32 {
    status(Access::try_read_from_bytes(u64::from(bits).as_bytes()).map_err(|_| Error::Invalid).and_then(work))
}

fn note(address: u64, size: u64, access: Access) {
    regions::note(address, size, (access != Access::None).then_some(Kind::Lazy));
}

/// Faults in this range no longer ask for its pages.
fn forget(address: u64, size: u64) {
    pager::forget(address, size);
    snapshot::forget(address, size);
    spare_copy::forget(address, size);
}

fn status(result: Result<(), Error>) -> i32 {
    result.map_or_else(|error| error as i32, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_mmap_new(size: u64, protection: u32, result: &mut u64) -> i32 {
    with_access(protection, |access| {
        *result = space::map_scratch(size, access)?;
        note(*result, size, access);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_mmap_remap(address: u64, size: u64, protection: u32) -> i32 {
    forget(address, size);
    with_access(protection, |access| {
        note(address, size, access);
        // SAFETY: Wasmtime passes only ranges that it owns, here and below.
        if size == 0 { Ok(()) } else { unsafe { calls::map_zeroes(address, size, access) } }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_munmap(address: u64, size: u64) -> i32 {
    forget(address, size);
    // SAFETY: as above.
    status(unsafe { space::unmap(address, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_mprotect(address: u64, size: u64, protection: u32) -> i32 {
    with_access(protection, |access| {
        note(address, size, access);
        // SAFETY: as above.
        if size == 0 { Ok(()) } else { unsafe { calls::protect(address, size, access) } }
    })
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_page_size() -> u64 {
    PAGE
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_init_traps(handler: TrapHandler) -> i32 {
    TRAP_HANDLER.with(|slot| *slot = Some(handler));
    0
}

/// An image is its address in the code. Given none, Wasmtime copies instead.
#[unsafe(no_mangle)]
extern "C" fn wasmtime_memory_image_new(source: u64, length: u64, result: &mut u64) -> i32 {
    *result = if pager::can_alias(source, length) { source } else { 0 };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmtime_memory_image_map_at(image: u64, address: u64, length: u64) -> i32 {
    note(address, length, Access::ReadWrite);
    // SAFETY: as above.
    status(unsafe { pager::alias(image, address, length) })
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_memory_image_free(_: u64) {}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_tls_get(slot: usize) -> *mut u8 {
    THREAD_LOCALS.with(|slots| slots[slot])
}

#[unsafe(no_mangle)]
extern "C" fn wasmtime_tls_set(slot: usize, value: *mut u8) {
    THREAD_LOCALS.with(|slots| slots[slot] = value);
}
